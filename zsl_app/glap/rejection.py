"""Whether a photo is of any listed class at all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from zsl_app.glap.algebra import balance, unit
from zsl_app.glap.neighbours import Classifier, Weights

FAR = 1e6  # more than any score
_ROWS = 256  # photos set against all seen classes at once
_BLANK = 0.8  # the cosine with a blank frame; a nearly empty scanned page stays well below it


class Rejection(Protocol):
    """`best` is each photo's highest score, before any adaptation to the folder."""

    def margin(self, features: np.ndarray, best: np.ndarray) -> np.ndarray:
        """How much better each photo fits than it has to."""

    def fits(self, features: np.ndarray, best: np.ndarray) -> np.ndarray:
        """Whether the margin is at least 0, which may be quicker to tell."""


def familiarity(features: np.ndarray, means: np.ndarray) -> np.ndarray:
    """The cosine with the nearest mean, which is low for a photo from another domain altogether."""
    return (unit(features) @ unit(means).T).max(axis=1)


@dataclass(frozen=True)
class Thresholds:
    """A photo has to score well enough, and to resemble some seen class."""

    seen_means: np.ndarray
    parts: Sequence[int]
    min_score: float
    min_familiarity: float

    def margin(self, features: np.ndarray, best: np.ndarray) -> np.ndarray:
        lead = best - self.min_score
        foreign = familiarity(balance(features, self.parts), self.seen_means) < self.min_familiarity
        return np.where(foreign, -FAR, lead)

    def fits(self, features: np.ndarray, best: np.ndarray) -> np.ndarray:
        return self.margin(features, best) >= 0


@dataclass(frozen=True)
class Rivalry:
    rival_weight: float  # of the best seen class's cosine, against a listed class's
    rival_high: float  # the most that this cosine counts for
    kind_margin: float  # the best of many kinds is high by chance


@dataclass(frozen=True)
class BestRival:
    """A photo that some seen class explains far better than the list does is of something unlisted."""

    classifier: Classifier
    kinds: np.ndarray  # a photo is far from the mean of a broad class, yet fits it if it fits any one of its kinds
    weights: Weights
    rivalry: Rivalry
    likeness: Callable[[np.ndarray], np.ndarray]  # `best_cosine`, which no list changes
    precision: float
    threshold: float
    blanks: np.ndarray  # features of pictures of nothing, in which the classifier still sees some class

    def margin(self, features: np.ndarray, best: np.ndarray) -> np.ndarray:
        return np.where(self._is_blank(features), -FAR, self._listed(features, best) - self.rival(features))

    def fits(self, features: np.ndarray, best: np.ndarray) -> np.ndarray:
        """The margin's terms are costly, and the rival's bounds settle most photos."""
        high = self._scale * self.rivalry.rival_high
        lead = best - self.threshold
        doubtful = lead < high
        lead[doubtful] = self._listed(features[doubtful], best[doubtful])
        doubtful, fits = (lead >= 0) & (lead < high), lead >= high
        fits[doubtful] = lead[doubtful] >= self.rival(features[doubtful])
        return fits & ~self._is_blank(features)

    def _is_blank(self, features: np.ndarray) -> np.ndarray:
        return familiarity(*(balance(rows, self.classifier.parts) for rows in (features, self.blanks))) > _BLANK

    @property
    def _scale(self) -> float:
        return self.rivalry.rival_weight * self.weights.cosine * self.precision

    @cached_property
    def _kinds(self) -> tuple[np.ndarray, np.ndarray, float]:
        seen = self.classifier
        return seen.rows[self.kinds], self.weights.bias * seen.bias[self.kinds], float(np.median(seen.lengths))

    def _listed(self, features: np.ndarray, best: np.ndarray) -> np.ndarray:
        """Each kind is scored as a class of its own. With a typical length for every row, that is one product."""
        if not len(features):
            return best
        rows, bias, length = self._kinds
        scores = (features + self.weights.cosine / length * balance(features, self.classifier.parts)) @ rows.T + bias
        best_kind = self.precision * (scores.max(axis=1, initial=-np.inf) - self.rivalry.kind_margin)
        return np.maximum(best, best_kind) - self.threshold

    def rival(self, features: np.ndarray) -> np.ndarray:
        return self._scale * self.likeness(features).clip(0, self.rivalry.rival_high)


def best_cosine(classifier: Classifier, features: np.ndarray) -> np.ndarray:
    """Each photo's, with any seen class."""
    best = np.empty(len(features), np.float32)
    for start in range(0, len(features), _ROWS):
        products = balance(features[start : start + _ROWS], classifier.parts) @ classifier.rows.T
        best[start : start + _ROWS] = np.divide(products, classifier.lengths, out=products).max(axis=1)
    return best
