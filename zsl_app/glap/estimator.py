"""GLaP on plain arrays, in scikit-learn's conventions."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from zsl_app.glap import methods, semantics, tuning
from zsl_app.glap.algebra import softmax
from zsl_app.glap.settings import Settings
from zsl_app.glap.statistics import Sample, Statistics
from zsl_common.errors import ZslError, quoted


class GLaP(ClassifierMixin, BaseEstimator):
    """A classifier for classes that have a semantic vector but no samples.

    `penalty`, `ridge`, `width` and `doubt` are chosen by cross-validation over the seen classes where they are None.
    `generalized` predicts the seen classes too. See `Settings` for the rest.

    Fitted: `classes_` (the classes that are predicted), `seen_classes_`, `unseen_classes_`, `settings_`,
    `weights_` (unseen, seen), `means_` (unseen, features) and `transferability_` (unseen,).
    """

    def __init__(
        self,
        method: str = "posterior",
        *,
        reconstruction: str = "kernel",
        lam: float | None = None,
        instances: int | None = None,
        sigma: float | None = None,
        penalty: float | None = None,
        ridge: float | None = None,
        width: float | None = None,
        doubt: float | None = None,
        generalized: bool = False,
        random_state: int = 0,
    ) -> None:
        self.method = method
        self.reconstruction = reconstruction
        self.lam = lam
        self.instances = instances
        self.sigma = sigma
        self.penalty = penalty
        self.ridge = ridge
        self.width = width
        self.doubt = doubt
        self.generalized = generalized
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, semantics: Mapping[Any, ArrayLike] | np.ndarray) -> Self:
        """Learn from `X` (samples, features) and `y`.

        `semantics` maps every class to its vector; an array has a row for each label 0, 1, ... The classes that are not
        in `y` are the unseen ones.
        """
        return self._learn(X, y, semantics, reset=True)

    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, semantics: Mapping[Any, ArrayLike] | np.ndarray | None = None
    ) -> Self:
        """Add samples, and any new classes' vectors, without the earlier samples. The settings stay as they are."""
        return self._learn(X, y, {} if semantics is None else semantics, reset=not hasattr(self, "settings_"))

    def add_classes(self, semantics: Mapping[Any, ArrayLike]) -> Self:
        """Add unseen classes."""
        check_is_fitted(self)
        self._vectors: dict[Any, ArrayLike] = self._vectors | dict(semantics)
        return self._solve()

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Scores (samples, classes), in the order of `classes_`."""
        check_is_fitted(self)
        return self._scorer(validate_data(self, X, reset=False, dtype=[np.float64, np.float32]))[1]

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        return softmax(self.decision_function(X))

    def predict(self, X: ArrayLike) -> np.ndarray:
        best = self.decision_function(X).argmax(axis=1)
        return self.classes_[best]

    def _learn(self, X: ArrayLike, y: ArrayLike, vectors: Mapping[Any, ArrayLike] | np.ndarray, *, reset: bool) -> Self:
        features, names = validate_data(self, X, y, reset=reset, dtype=[np.float64, np.float32])
        vectors = ({} if reset else self._vectors) | dict(
            vectors.items() if isinstance(vectors, Mapping) else enumerate(vectors)
        )
        classes = np.unique(names) if reset else np.union1d(self.seen_classes_, names)
        if absent := [name for name in classes.tolist() if name not in vectors]:
            raise ZslError(f"semantics has no vector for {quoted(absent)}. Give one for every class.")
        if len(classes) < 2:
            raise ZslError("GLaP needs samples of at least two classes.")
        statistics, sample = Statistics.empty(len(classes), features.shape[1]), Sample(len(classes))
        if not reset:
            rows = classes.searchsorted(self.seen_classes_)
            statistics = self._seen.statistics.widened(rows, len(classes))
            if self._seen.sample:
                sample.add(self._seen.sample[0], rows[self._seen.sample[1]])
        for start in range(0, len(features), 4096):
            batch = features[start : start + 4096], classes.searchsorted(names[start : start + 4096])
            statistics.add(*batch)
            sample.add(*batch)
        self._vectors = vectors
        self.seen_classes_: np.ndarray = classes
        self._seen: methods.Seen = methods.Seen(statistics, self._blocks(classes), sample.arrays())
        if reset:
            given = {name: value for name, value in self.get_params().items() if value is not None}
            del given["generalized"]
            self.settings_, _ = tuning.tune(self._seen, Settings(seed=given.pop("random_state", 0), **given), given)
        return self._solve()

    def _blocks(self, classes: np.ndarray) -> semantics.Blocks:
        if len(shapes := {np.shape(vector) for vector in self._vectors.values()}) != 1:
            raise ZslError(f"The semantic vectors have different shapes: {sorted(shapes)}. Give them one length.")
        rows = [self._vectors[name] for name in classes.tolist()]
        return {"attributes": np.array(rows, float).reshape(len(rows), *shapes.pop())}

    def _solve(self) -> Self:
        self.unseen_classes_ = np.array(sorted(set(self._vectors) - set(self.seen_classes_.tolist())))
        unseen = self._blocks(self.unseen_classes_)
        semantics.check_transferable(self._seen.blocks, unseen, self.unseen_classes_.tolist())
        names = np.array([*self.seen_classes_.tolist(), *self.unseen_classes_.tolist()])
        first = 0 if self.generalized or not len(self.unseen_classes_) else len(self.seen_classes_)
        listed = first + np.argsort(names[first:])
        self._scorer, solution = methods.build(self._seen, unseen, listed, self.settings_, [])
        self.classes_, self.weights_, self.transferability_ = names[listed], solution.weights, solution.transferability
        self.means_ = self._seen.centre + solution.weights @ self._seen.means
        return self
