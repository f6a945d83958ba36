"""GLaP on plain arrays, in scikit-learn's conventions."""

import copy
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from zsl_app.glap import methods, semantics, solving, tuning
from zsl_app.glap.algebra import softmax
from zsl_app.glap.scoring import Scorer
from zsl_app.glap.seen import Seen
from zsl_app.glap.settings import Settings
from zsl_app.glap.statistics import Gathered
from zsl_common.errors import ZslError, quoted

Semantics = Mapping[Any, ArrayLike] | np.ndarray
_ROWS = 4096  # added to the statistics at a time


class GLaP(ClassifierMixin, BaseEstimator):
    """A classifier for classes that have a semantic vector but no samples.

    `semantics` maps every class to its vector; an array has a row for each label 0, 1, ... The classes without samples
    are the unseen ones. Without any semantics, it is a plain classifier of the classes that it is fitted on.
    The settings from `penalty` to `power` are chosen by cross-validation over the seen classes where they are None.
    `generalized` predicts the seen classes too. See `Settings` for the rest.

    Fitted: `classes_` (the classes that are predicted), `seen_classes_`, `unseen_classes_`, `settings_`,
    `weights_` (unseen, seen), `means_` (unseen, features) and `transferability_` (unseen,).
    """

    def __init__(
        self,
        method: str = Settings.method,
        *,
        semantics: Semantics | None = None,
        reconstruction: str = Settings.reconstruction,
        lam: float | None = None,
        instances: int | None = None,
        sigma: float | None = None,
        penalty: float | None = None,
        ridge: float | None = None,
        width: float | None = None,
        doubt: float | None = None,
        diagonal: float | None = None,
        power: float | None = None,
        generalized: bool = False,
        random_state: int = 0,
    ) -> None:
        self.method = method
        self.semantics = semantics
        self.reconstruction = reconstruction
        self.lam = lam
        self.instances = instances
        self.sigma = sigma
        self.penalty = penalty
        self.ridge = ridge
        self.width = width
        self.doubt = doubt
        self.diagonal = diagonal
        self.power = power
        self.generalized = generalized
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, semantics: Semantics | None = None) -> Self:
        """Learn from `X` (samples, features) and `y`. `semantics` takes the place of the constructor's."""
        with self._draft() as draft:
            draft._learn(X, y, semantics, reset=True)
        return self

    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, semantics: Semantics | None = None, *, classes: ArrayLike | None = None
    ) -> Self:
        """Add samples, and any new classes' vectors, without the earlier samples. The settings stay as they are.

        `classes` is scikit-learn's list of all classes to come. Here a class can arrive at any time, so it is not used.
        """
        with self._draft() as draft:
            draft._learn(X, y, semantics, reset=not hasattr(self, "settings_"))
        return self

    def add_classes(self, semantics: Mapping[Any, ArrayLike]) -> Self:
        """Add unseen classes."""
        check_is_fitted(self)
        with self._draft() as draft:
            draft._vectors = self._vectors | _by_class(semantics)
            draft._solve()
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Scores (samples, classes) in the order of `classes_`; for two classes, the second's lead (samples,)."""
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        return softmax(self._scores(X))

    def predict(self, X: ArrayLike) -> np.ndarray:
        best = self._scores(X).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy of `predict`.

        It never answers with a seen class unless that is in `classes_`, so a sample of one is scored as if its class
        were unseen: a fifth of the seen classes at a time are built from the rest, and told apart from each other.
        """
        predicted, truth = self.predict(X).astype(object), column_or_1d(y)
        hidden = np.isin(truth, self.seen_classes_) & ~np.isin(truth, self.classes_)
        if hidden.any():
            labels = self.seen_classes_.searchsorted(truth[hidden])
            guesses = tuning.as_if_unseen(self._seen, self.settings_, self._features(X)[hidden], labels)
            predicted[hidden] = self.seen_classes_[guesses]
        return float(accuracy_score(np.ones(len(truth), bool), predicted == truth, sample_weight=sample_weight))

    @contextmanager
    def _draft(self) -> Iterator[Self]:
        """A copy to change, which takes this one's place only if nothing was refused."""
        draft = copy.copy(self)
        yield draft
        self.__dict__ = draft.__dict__

    def _features(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, reset=False, dtype=[np.float64, np.float32])

    def _scores(self, X: ArrayLike) -> np.ndarray:
        features = self._features(X)
        return (self._scorer or self._build(features)).scores(features)

    def _learn(self, X: ArrayLike, y: ArrayLike, given: Semantics | None, *, reset: bool) -> None:
        features, names = validate_data(self, X, y, reset=reset, dtype=[np.float64, np.float32])
        check_classification_targets(names)
        given = self.semantics if given is None and reset else given
        self._vectors: dict[Any, ArrayLike] = ({} if reset else self._vectors) | _by_class(given)
        classes = np.unique(names) if reset else np.union1d(self.seen_classes_, names)
        if len(classes) < 2:
            raise ZslError("GLaP needs samples of at least two classes, and has one class.")
        if reset:
            gathered = Gathered.empty(len(classes), features.shape[1])
        else:
            rows = classes.searchsorted(self.seen_classes_)
            gathered = Gathered.resumed(self._seen.statistics, self._seen.sample, rows, len(classes))
        for start in range(0, len(features), _ROWS):
            gathered.add(features[start : start + _ROWS], classes.searchsorted(names[start : start + _ROWS]))
        self.seen_classes_: np.ndarray = classes
        self._seen: Seen = Seen(gathered.statistics, self._blocks(classes), gathered.sample.arrays())
        if reset:
            chosen = {name: value for name, value in self.get_params().items() if value is not None}
            chosen["seed"] = chosen.pop("random_state", 0)
            chosen = {name: value for name, value in chosen.items() if name not in {"generalized", "semantics"}}
            settings = methods.settings_for(chosen)
            self.settings_: Settings = tuning.tune(self._seen, settings, chosen)[0] if self._vectors else settings
        self._solve()

    def _blocks(self, classes: np.ndarray) -> semantics.Blocks:
        if not self._vectors:
            return {"attributes": (classes[:, None] == self.seen_classes_).astype(float)}
        if absent := [name for name in classes.tolist() if name not in self._vectors]:
            raise ZslError(f"semantics has no vector for {quoted(absent)}. Give one for every class.")
        if len(shapes := {np.shape(vector) for vector in self._vectors.values()}) != 1:
            raise ZslError(f"The semantic vectors have different shapes: {sorted(shapes)}. Give them one length.")
        rows = [self._vectors[name] for name in classes.tolist()]
        return {"attributes": np.array(rows, float).reshape(len(rows), *shapes.pop())}

    def _solve(self) -> None:
        seen = self.seen_classes_.tolist()
        unseen = sorted(set(self._vectors) - set(seen))
        names = np.array(seen + unseen) if unseen else self.seen_classes_
        self.unseen_classes_ = names[len(seen) :]
        self._seen = Seen(self._seen.statistics, self._blocks(self.seen_classes_), self._seen.sample)
        self._unseen = self._blocks(self.unseen_classes_)
        semantics.check_transferable(self._seen.blocks, self._unseen, unseen)
        first = 0 if self.generalized or not unseen else len(seen)
        self._listed = first + np.argsort(names[first:])
        self.classes_ = names[self._listed]
        relations = solving.pose(self._seen, self._unseen, self._listed, self.settings_, self._seen.means)
        self.weights_, self.transferability_ = relations.weights, relations.transferability
        self.means_ = self._seen.centre + relations.weights @ self._seen.means
        self._scorer = None if methods.find(self.settings_.method).transductive else self._build(None)

    def _build(self, unlabelled: np.ndarray | None) -> Scorer:
        return solving.build(self._seen, self._unseen, self._listed, self.settings_, [], unlabelled)[0]


def _by_class(vectors: Semantics | None) -> dict[Any, ArrayLike]:
    pairs = () if vectors is None else vectors.items() if isinstance(vectors, Mapping) else enumerate(vectors)
    return {name: np.array(vector) for name, vector in pairs}
