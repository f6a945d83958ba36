"""Properties of the mathematics, on data drawn from the paper's generative model."""

import numpy as np
import pytest
from sklearn.base import clone
from worlds import FIXED, SEEN, UNSEEN, world

from zsl_app import GLaP, Model, ZslError
from zsl_app.glap import adaptation, methods, paper, reconstruction, semantics, solving, tuning
from zsl_app.glap.algebra import unit
from zsl_app.glap.seen import Seen
from zsl_app.glap.settings import Settings
from zsl_app.glap.statistics import Statistics
from zsl_app.models import trained

METHODS = [name for name in methods.METHODS if methods.find(name).has_means]  # the rest are in test_comparators.py
pytestmark = pytest.mark.parametrize("seed", range(3))


def test_streamed_statistics_match_batch(seed):
    x, y, *_ = world(seed)
    x, streamed = x + 1000, Statistics.empty(SEEN, 40)
    for rows in np.array_split(np.random.default_rng(seed).permutation(len(y)), 17):
        streamed.add(x[rows], y[rows])
    streamed.add(x[:40] + 5, y[:40])
    streamed.add(x[:40] + 5, y[:40], sign=-1)
    means = np.array([x[y == label].mean(axis=0) for label in range(SEEN)])
    np.testing.assert_allclose(streamed.means, means)
    np.testing.assert_allclose(streamed.scatter, (x - means[y]).T @ (x - means[y]), atol=1e-6)


def test_closed_form_moments_match_many_instances(seed):
    random = np.random.default_rng(seed)
    means, vectors = random.normal(size=(4, 6)), random.normal(size=(4, 3))
    drawn, closed = paper.generate(means, vectors, 0.7, 50_000, seed), paper.Moments.of(means, vectors)
    np.testing.assert_allclose(drawn.xx, closed.xx + 0.49 * np.eye(6), atol=0.02)
    np.testing.assert_allclose(drawn.xk, closed.xk, atol=0.02)


@pytest.mark.parametrize("method", ["glap1", "glap2", "glap3"])
def test_sampled_models_approach_the_closed_form(seed, method):
    x, y, vectors, test, *_ = world(seed)
    closed, few, many = (
        GLaP(method, instances=n, **FIXED).fit(x, y, vectors).predict_proba(test) for n in (None, 2, 20_000)
    )
    assert abs(many - closed).mean() < min(0.005, abs(few - closed).mean() / 10)


def test_step_4_is_a_ridge_regression_on_instances(seed):
    x, y, vectors, test, *_ = world(seed)
    model = GLaP("baseline", **FIXED).fit(x, y, vectors)
    (combined,) = semantics.combine({"attributes": vectors[:SEEN]}, {"attributes": vectors[SEEN:]}, Settings())
    k_seen, k_unseen = np.split(combined, [SEEN])
    centred, gamma = x - x.mean(axis=0), np.mean([x[y == label].var(axis=0) for label in range(SEEN)])
    mapping = np.linalg.solve(centred.T @ centred / len(x) + gamma * np.eye(40), centred.T @ k_seen[y] / len(x))
    expected = unit((test - x.mean(axis=0)) @ mapping) @ k_unseen.T
    np.testing.assert_allclose(model.decision_function(test) / model.settings_.precision + 0.5, expected, atol=1e-4)


@pytest.mark.parametrize("kind", ["kernel", "ridge", "lasso"])
def test_true_means_are_recovered(seed, kind):
    x, y, vectors, _, _, means = world(seed, noise=0.1)
    model = GLaP(reconstruction=kind, penalty=0.003, width=0.3).fit(x, y, vectors)
    assert np.linalg.norm(model.means_ - means[SEEN:]) < 0.08 * np.linalg.norm(means[SEEN:])
    assert model.transferability_.min() > 0.99


def test_the_lasso_is_sparse_and_optimal(seed):
    seen, unseen = np.split(unit(np.random.default_rng(seed).normal(size=(21, 30))), [20])
    (weights,) = reconstruction.lasso(seen, unseen, 1.0)
    gradient = 2 * seen @ (unseen[0] - weights @ seen)
    assert 0 < np.count_nonzero(weights) < 20
    np.testing.assert_allclose(gradient[weights != 0], 0.2 * np.sign(weights[weights != 0]), atol=0.005)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_learns_and_class_order_changes_nothing(seed, method):
    x, y, vectors, test, truth, _ = world(seed, noise=0.5)
    model = GLaP(method).fit(x, y, vectors)
    assert model.score(test, truth) > 0.7
    order = np.random.default_rng(seed).permutation(SEEN + UNSEEN)
    rows = np.argsort(order[y], kind="stable")
    shuffled = clone(model).fit(x[rows], y[rows], {label: vectors[label] for label in order})
    np.testing.assert_allclose(shuffled.predict_proba(test), model.predict_proba(test), atol=1e-4)


@pytest.mark.parametrize("method", METHODS[:-1])
def test_renaming_classes_changes_nothing(seed, method):
    x, y, vectors, test, *_ = world(seed)
    names = np.random.default_rng(seed).permutation(SEEN + UNSEEN)
    renamed = GLaP(method, **FIXED).fit(x, names[y], dict(zip(names.tolist(), vectors, strict=True)))
    np.testing.assert_array_equal(renamed.predict(test), names[GLaP(method, **FIXED).fit(x, y, vectors).predict(test)])


@pytest.mark.parametrize("method", METHODS)
def test_adding_online_matches_training_afresh(seed, method):
    x, y, vectors, test, *_ = world(seed)
    first = (y % 3 > 0) & (np.arange(len(y)) % 30 < 20)
    online = GLaP(method, **FIXED).fit(x[first], y[first], vectors[: SEEN + 2]).partial_fit(x[~first], y[~first])
    online.add_classes({label: vectors[label] for label in range(SEEN + 2, SEEN + UNSEEN)})
    afresh = GLaP(method, **FIXED).fit(x, y, vectors)
    scores = [model.decision_function(test) / model.settings_.precision for model in (online, afresh)]
    np.testing.assert_allclose(*scores, atol=1e-3)


@pytest.mark.parametrize("method", METHODS[:-1])
def test_tuning_in_the_span_of_the_means_ranks_as_the_full_model(seed, method):
    x, y, vectors, test, *_ = world(seed)
    statistics, settings, unseen = Statistics.empty(SEEN, 40), Settings(method), {"attributes": vectors[SEEN:]}
    statistics.add(x, y)
    seen = Seen(statistics, {"attributes": vectors[:SEEN]})
    full, _ = solving.build(seen, unseen, np.arange(SEEN + UNSEEN), settings, [])
    solver = methods.find(method)
    whitening = seen.whitening(solver.noise(seen, settings, any_unseen=True), reduced=True)
    problem = solving.pose(seen, unseen, np.arange(SEEN + UNSEEN), settings, seen.means @ whitening, np.eye(SEEN))
    mapping, points = solver.solve(problem, settings)
    reduced = solver.embedding(mapping)((test - seen.centre) @ whitening) @ points.T - (points**2).sum(axis=1) / 2
    np.testing.assert_allclose(settings.precision * reduced, full(test)[1], atol=1e-3)


@pytest.mark.parametrize(("useful", "useless", "share"), [("attributes", "words", 0), ("words", "attributes", 1)])
def test_a_useless_block_gets_no_weight(seed, useful, useless, share):
    x, y, vectors, *_ = world(seed)
    statistics = Statistics.empty(SEEN, 40)
    statistics.add(x, y)
    blocks = {useful: vectors[:SEEN], useless: np.random.default_rng(seed + 9).normal(size=(SEEN, 8))}
    settings, _ = tuning.tune(Seen(statistics, blocks, (x, y)), Settings())
    assert settings.word_share == pytest.approx(share, abs=0.25)


def test_generalized_predicts_both_kinds_of_class(seed):
    x, y, vectors, test, truth, _ = world(seed, noise=0.3)
    model = GLaP(generalized=True).fit(x[::2], y[::2], vectors)
    assert min(model.score(x[1::2], y[1::2]), model.score(test, truth)) > 0.7


def test_a_class_without_transferability_is_named(seed):
    x, y, vectors, *_ = world(seed)
    vectors = np.hstack([vectors, np.zeros((len(vectors), 1))])
    vectors[31] = np.arange(61) == 60
    with pytest.raises(ZslError, match="No transferability for '31'"):
        GLaP().fit(x, y, vectors)


def test_adapting_corrects_wrong_means_and_no_photo_vouches_for_itself(seed):
    x, y, vectors, test, truth, _ = world(seed, noise=0.5)
    vectors[SEEN:] += np.random.default_rng(seed).normal(0, 0.3, (UNSEEN, SEEN)) @ vectors[:SEEN] / 2
    model = GLaP().fit(x, y, vectors)
    points, scores = model._scorer(test)
    learning = trained.adaptation(Model("trained", None, model.settings_, []), model._scorer.means)
    before, after = (
        np.mean(it.argmax(axis=1) == truth - SEEN) for it in (scores, learning.to_folder(points, scores).scores)
    )
    assert after > before

    shares = np.random.default_rng(seed).dirichlet(np.ones(UNSEEN), len(points))
    everyone, others = (adaptation.Evidence(learning.means, learning.folder, points[n:], shares[n:]) for n in (0, 1))
    np.testing.assert_allclose(everyone.gain(points[:1], shares[:1]), others.gain(points[:1]), atol=1e-3)
