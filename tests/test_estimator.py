"""`GLaP` among scikit-learn's tools."""

import pickle

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator
from worlds import FIXED, SEEN, world

from zsl_app import GLaP, ZslError
from zsl_app.glap.methods import METHODS

X, Y, VECTORS, TEST, TRUTH, _ = world(0, noise=0.5)


@pytest.mark.parametrize("method", ["posterior", "glap2"])
def test_scikit_learns_checks(method):
    results = check_estimator(GLaP(method), on_skip=None, on_fail=None)
    others = {it["check_name"]: it["exception"] for it in results if it["status"] != "passed"}
    others.pop("check_array_api_input", None)  # GLaP takes NumPy arrays only
    assert len(results) > 50
    assert not others


@pytest.mark.parametrize("method", METHODS)
def test_it_pickles(method):
    model = GLaP(method, **FIXED).fit(X[:90:3], Y[:90:3], VECTORS[:6])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(TEST), model.predict_proba(TEST))


@pytest.mark.parametrize(
    "change",
    [
        lambda model: model.add_classes({99: np.zeros(60)}),
        lambda model: model.add_classes({99: np.ones(3)}),
        lambda model: model.partial_fit(X[:5], [99] * 5),
        lambda model: model.partial_fit(X[:5], Y[:5], {99: np.zeros(60)}),
        lambda model: model.fit(X[:, :7], Y, VECTORS[:3]),
    ],
)
def test_a_refusal_changes_nothing(change):
    model = GLaP(**FIXED).fit(X, Y, VECTORS)
    before = pickle.dumps(model)
    with pytest.raises(ZslError):
        change(model)
    assert pickle.dumps(model) == before


def test_a_refused_first_fit_leaves_it_unfitted():
    model = GLaP()
    with pytest.raises(ZslError):
        model.partial_fit(X, Y, VECTORS[:3])
    with pytest.raises(NotFittedError):
        model.predict(TEST)


def test_two_classes_give_one_score():
    model = GLaP(**FIXED).fit(X, Y, VECTORS[: SEEN + 2])
    lead = model.decision_function(TEST)
    np.testing.assert_array_equal(model.predict(TEST), SEEN + (lead > 0))
    np.testing.assert_allclose(model.predict_proba(TEST)[:, 1], 1 / (1 + np.exp(-lead)), atol=1e-6)


@pytest.mark.parametrize("folds", [{}, {"cv": GroupKFold(3)}])
def test_a_grid_search_finds_the_setting_that_transfers(folds):
    """A kernel this narrow builds nothing from other classes, yet would recognise the seen ones perfectly."""
    grid = {"width": [60.0, 0.8]}
    search = GridSearchCV(GLaP(**FIXED), grid, **folds).fit(X, Y, groups=Y if folds else None, semantics=VECTORS)
    narrow, wide = search.cv_results_["mean_test_score"]
    assert wide > max(0.7, narrow + 0.05)
    assert search.score(TEST, TRUTH) > 0.7


def test_semantics_in_the_constructor_reach_through_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), GLaP(semantics=VECTORS, **FIXED))
    assert pipeline.fit(X, Y).score(TEST, TRUTH) > 0.7
