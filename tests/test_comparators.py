"""Each comparator against a slow, literal version of its equations, or a case with a known answer."""

import itertools

import numpy as np
import pytest
import scipy.linalg
import scipy.stats
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from worlds import SEEN, UNSEEN, world

from zsl_app import GLaP, ZslError
from zsl_app.glap import methods, propagation, solving
from zsl_app.glap.algebra import sigmoid, softmax, unit
from zsl_app.glap.instances import Affine, Instances, platt
from zsl_app.glap.methods import amp, hap, pst, tmv, uda, udica, zslwua
from zsl_app.glap.methods.comparator import Signatures
from zsl_app.glap.seen import Seen
from zsl_app.glap.statistics import Statistics

COMPARATORS = ("hap", "zslwua", "pst", "tmv", "amp", "uda", "udica")


@pytest.fixture(params=range(2))
def random(request):
    return np.random.default_rng(request.param)


def photos_of(random, size=12):
    labels = np.repeat(np.arange(6), [3, 4, 5, 6, 7, 8])
    features = random.normal(size=(6, size))[labels] + random.normal(size=(len(labels), size))
    return Instances(features, labels, 1.0), (random.random((6, 9)) < 0.5).astype(np.float32)


def literal_spread(links, seeds, alpha):
    scale = np.diag(links.sum(axis=1) ** -0.5)
    return (1 - alpha) * np.linalg.inv(np.eye(len(links)) - alpha * scale @ links @ scale) @ seeds


def literal_neighbours(weights, counts):
    links = np.zeros_like(weights)
    for row, count in enumerate(np.broadcast_to(counts, len(weights))):
        for other in [it for it in np.argsort(-weights[row]) if it != row][:count]:
            links[row, other] = max(0, weights[row, other])
    return np.maximum(links, links.T)


@pytest.mark.parametrize("size", [12, 60])
def test_the_ridge_and_its_left_out_scores(random, size):
    photos, targets = photos_of(random, size)
    x, y, ridge = photos.features, targets[photos.labels], Ridge(0.5 * len(photos.labels))
    np.testing.assert_allclose(photos.ridge(targets, 0.5)(x), ridge.fit(x, y).predict(x), atol=1e-3)
    np.testing.assert_allclose(photos.left_out(targets, 0.5)[:1], ridge.fit(x[1:], y[1:]).predict(x[:1]), atol=1e-3)


def test_platts_scaling_is_a_logistic_regression(random):
    scores = random.normal(size=(4000, 1))
    truth = random.random((4000, 1)) < sigmoid(3 * scores - 1)
    expected = LogisticRegression(C=1e6).fit(scores, truth.ravel())
    np.testing.assert_allclose(np.ravel(platt(scores, truth)), [expected.coef_[0, 0], *expected.intercept_], atol=0.02)


def test_dap(random):
    seen, listed, logits = random.random((8, 5)) < 0.5, random.random((3, 5)) < 0.5, random.normal(size=(4, 5))
    seen[:, 0], seen[:2, 1:] = True, [[True], [False]]
    priors, r = np.r_[0.5, seen.mean(axis=0)[1:]], sigmoid(logits)
    literal = np.log(r / priors) @ listed.T + np.log((1 - r) / (1 - priors)) @ ~listed.T
    found = Signatures(seen * 1.0, listed * 1.0).direct(Affine(np.eye(5), np.zeros(5)))(logits)
    np.testing.assert_allclose(softmax(found), softmax(literal))


@pytest.mark.parametrize("size", [12, 60])
def test_hap(random, size):
    photos, signatures = photos_of(random, size)
    signatures[:, 0] = 1
    x, s, n = photos.features - photos.mean, signatures[photos.labels], len(photos.labels)
    squares = ((x[:, None] - x) ** 2).sum(axis=2)

    def laplacian(edges):
        edges = edges[:, edges.sum(axis=0) > 1]
        pairs = (itertools.combinations(np.flatnonzero(edge), 2) for edge in edges.T)
        w = np.array([np.mean([np.exp(-squares[it] / squares.mean()) for it in group]) for group in pairs])
        scale = np.diag((edges @ w) ** -0.5)
        return np.eye(n) - scale @ edges @ np.diag(w / edges.sum(axis=0)) @ edges.T @ scale

    settings = methods.settings_for({"method": "hap", "fidelity": 0.1, "gamma": 10.0, "ridge": 0.3})
    left = x.T @ (laplacian(s) + 10 * laplacian(photos.members)) @ x + 0.1 * x.T @ x + 11.1 * 0.3 * n * np.eye(size)
    expected = np.linalg.solve(left, 0.1 * x.T @ (2 * s - 1))
    np.testing.assert_allclose(hap.predictors(photos, signatures, settings).weights, expected, atol=1e-5)


def test_zslwua_measures_rates_and_learns_to_trust_the_reliable_attribute(random):
    """Either attribute would tell the two classes apart, but the second one's detector is a coin."""
    truth = random.random((300, 2)) < 0.5
    scores = np.c_[4 * truth[:, 0] - 2, np.zeros(300)] + random.normal(0, (0.8, 3), (300, 2))
    grower = zslwua.Grower(scores, truth, np.array([[1, 1], [0, 0]], np.float32))
    inside = scores[:, 0] > 0
    true, false = grower.rates(zslwua._bits(inside)[None], np.array([[1]]), np.array([[[0]]]))
    assert [true.item(), false.item()] == pytest.approx(
        [(scores[inside & (truth[:, 1] == it), 1] >= 0).mean() for it in (True, False)]
    )
    forests = zslwua.Forests(Affine(np.eye(2), np.zeros(2)), [grower.forest(label, random) for label in (0, 1)])
    chances = np.exp(forests(np.array([[2.0, -9], [-2, 9]])))
    np.testing.assert_allclose(chances, np.eye(2), atol=0.15)


def test_pst(random):
    chances, direct = random.random((40, 6)), random.normal(size=(40, 3))
    posteriors, distances = softmax(direct), abs(chances[:, None] - chances).sum(axis=2)
    seeds = posteriors * (posteriors >= np.sort(posteriors, axis=0)[-6])
    links = literal_neighbours(np.exp(-distances / np.sort(distances)[:, 1:6].mean()), 5)
    expected = literal_spread(links, seeds, 0.8)
    found = pst.propagate(chances, direct, methods.settings_for({"method": "pst", "neighbours": 5}))
    np.testing.assert_allclose(np.exp(found), expected / expected.sum(axis=1, keepdims=True), atol=2e-3)


def test_tmv_cca(random):
    shared = random.normal(size=(80, 3))
    views = [tmv._axes(shared @ random.normal(size=(3, size)) + random.normal(size=(80, size))) for size in (6, 4, 5)]
    covariance = np.cov(np.hstack(views).T, bias=True) + 1e-4 * np.eye(15)
    blocks = [slice(0, 6), slice(6, 10), slice(10, 15)]
    values, vectors = scipy.linalg.eigh(covariance, scipy.linalg.block_diag(*(covariance[it, it] for it in blocks)))
    expected = np.vstack([view @ vectors[it] * values**4 for view, it in zip(views, blocks, strict=True)])
    found = np.vstack(tmv.canonical(views))
    np.testing.assert_allclose(found @ found.T, expected @ expected.T, atol=1e-3)


def test_tmv_hypergraph(random):
    views, counts = [unit(random.normal(size=(24, 5))) for _ in range(2)], np.repeat([4, 8], [21, 3])

    def likeness(a, b):
        squares = ((a[:, None] - b) ** 2).sum(axis=2)
        return np.exp(-squares / np.median(squares))

    across = [scipy.stats.zscore(scipy.stats.zscore(likeness(*it), axis=1), axis=0) for it in (views, views[::-1])]
    edges = np.vstack([literal_neighbours(it, counts) for it in across])
    columns = unit(np.array([row * row[row > 0].mean() ** 0.5 for row in edges]).T)
    within = np.mean([literal_neighbours(likeness(it, it), counts) for it in views], axis=0)
    links = 0.75 * (columns @ columns.T - np.eye(24)) + 0.25 * within
    np.testing.assert_allclose(tmv.graph(views, counts).toarray(), links, atol=1e-6)
    labels = literal_spread(links, np.vstack([np.zeros((21, 3)), 2 * np.eye(3) - 1]), 0.35)[:21]
    found = propagation.from_prototypes(tmv.graph(views, counts), 3, 0.35)
    np.testing.assert_allclose(found, labels / abs(labels).max(axis=1, keepdims=True), atol=5e-3)


def test_amp(random):
    seen, unseen = np.split(unit(random.random((11, 4))), [8])
    walk = np.eye(11)
    walk[:8, :8] = literal_neighbours(seen @ seen.T, 2)
    walk[:8, 8:] = (seen @ unseen.T) * (seen @ unseen.T >= np.sort(seen @ unseen.T, axis=0)[-3])
    after_long = np.linalg.matrix_power(walk / walk.sum(axis=1, keepdims=True), 5000)
    np.testing.assert_allclose(amp.absorption(seen, unseen, 2, 3), after_long[:8, 8:], atol=1e-5)


def test_uda(random):
    test, source, targets = random.normal(size=(9, 12)), random.normal(size=(5, 12)), random.normal(size=(9, 5))

    def literal(atoms, targets):
        design, solver = np.vstack([atoms.T, 2**0.5 * np.eye(5)]), Lasso(3 / (2 * 17), fit_intercept=False, tol=1e-10)
        return np.array([solver.fit(design, np.r_[u, 2**0.5 * p]).coef_ for u, p in zip(test, targets, strict=True)])

    codes = literal(source, 0 * targets)
    np.testing.assert_allclose(uda.lasso(test, source, 0 * targets, 2, 3, steps=200), codes, atol=1e-5)
    assert (codes == 0).any()
    for _ in range(5):
        codes = literal(np.linalg.inv(codes.T @ codes + 4 * np.eye(5)) @ (codes.T @ test + 4 * source), targets)
    np.testing.assert_allclose(uda.adapted_codes(test, source, targets, 4, 2, 3), codes, atol=0.01)


def test_udica(random):
    photos, _ = photos_of(random)
    x, labels, n = unit(photos.features).astype(float), photos.labels, len(photos.labels)
    centring, sizes = np.eye(n) - 1 / n, np.bincount(labels)[labels]
    k = centring @ np.exp(-((x[:, None] - x) ** 2).sum(axis=2) / 2) @ centring
    q = (6 * (labels[:, None] == labels) - 1) / (36 * np.outer(sizes, sizes))
    expected = k @ scipy.linalg.eigh(k @ k / n, k @ q @ k + k + udica.EPSILON * np.eye(n))[1][:, :-6:-1]
    kernel, basis = udica.components(photos, 1.0)
    np.testing.assert_allclose(abs(kernel(photos.features) @ basis[:, :5]), abs(expected), atol=2e-3)


@pytest.mark.parametrize("method", COMPARATORS)
def test_it_is_tuned_and_learns_and_takes_any_number_of_photos(method):
    x, y, vectors, test, truth, _ = world(0, noise=0.5, photos=10)
    model = GLaP(method).fit(x, y, vectors)
    assert model.score(test, truth) > 0.6
    assert np.isfinite(model.predict_proba(test[:1])).all()
    assert set(GLaP(method, generalized=True).fit(x[:30], y[:30], vectors[:4]).predict(x[:30:3])) & {0, 1, 2}


@pytest.mark.parametrize("method", [name for name in COMPARATORS if methods.find(name).needs_attributes])
def test_word_vectors_are_no_attributes(method):
    x, y, vectors, test, *_ = world(0)
    (statistics := Statistics.empty(SEEN, 40)).add(x, y)
    seen, listed = Seen(statistics, {"words": vectors[:SEEN]}, (x, y)), SEEN + np.arange(UNSEEN)
    with pytest.raises(ZslError, match="works on attributes"):
        solving.build(seen, {"words": vectors[SEEN:]}, listed, methods.settings_for({"method": method}), [], test)
