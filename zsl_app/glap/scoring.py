"""The one scorer, for the default model and trained ones alike."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Mixture:
    """log sum_j w_j p(x | j) over the backbone's own classifier, up to a constant for each photo."""

    rows: np.ndarray  # (used seen classes, size)
    bias: np.ndarray
    weights: Any  # (classes, used seen classes), dense or sparse
    power: float  # sharpens the sum towards its largest term

    def __call__(self, features: np.ndarray) -> np.ndarray:
        logits = self.power * (features @ self.rows.T + self.bias)
        highest = logits.max(axis=1, keepdims=True)
        powers = np.exp((logits - highest).clip(min=-60))  # denormal numbers would slow the product a hundredfold
        return (np.log((self.weights @ powers.T).T + 1e-30) + highest) / self.power


@dataclass(frozen=True)
class Background:
    """What the best listed class has to beat, by the threshold, for a photo to be of something listed."""

    score: Callable[[np.ndarray], np.ndarray]  # of features; clipped to the bounds
    low: float
    high: float


@dataclass(frozen=True)
class Pull:
    """How strongly photos move the means of their classes. See `adaptation`."""

    prior: float  # photos that a class's built mean is worth
    length: float  # of a real class's mean point, relative to the built one
    precision: np.ndarray | float  # of the evidence, for each class
    toll: float  # evens out that real photos resemble each other more than they resemble any built mean
    denoise: bool = False  # for points whose length is mostly noise


@dataclass(frozen=True)
class Scorer:
    """Each class is a Gaussian around its mean, in the space that `embed` maps features to."""

    embed: Callable[[np.ndarray], np.ndarray]
    means: np.ndarray  # (classes, dimensions)
    precision: float
    offsets: np.ndarray  # (classes,), with the Gaussian's -precision |mean|² / 2
    background: Background
    fit_threshold: float
    examples_pull: Pull
    folder_pull: Pull
    slack: np.ndarray  # (classes,): how far off each class's scores may be
    mixture: Mixture | None = None
    temperature: float = 1.0  # of the mixture
    # A photo is far from the mean of a broad class, yet fits it if it fits any one of its kinds.
    best_kind: Callable[[np.ndarray], np.ndarray] | None = None

    def __call__(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Points (photos, dimensions) and scores (photos, classes), whose softmax is the calibrated probability."""
        points = self.embed(features)
        scores = self.precision * (points @ self.means.T) + self.offsets
        if self.mixture:
            scores += self.mixture(features) / self.temperature
        return points, scores

    def fit(self, features: np.ndarray, best: np.ndarray) -> np.ndarray:
        """How much better the list explains each photo than the background does, given its `best` score."""
        return self._listed(features, best) - self._rival(features)

    def fits(self, features: np.ndarray, best: np.ndarray) -> np.ndarray:
        """Whether `fit` reaches the threshold. Its terms are costly, and the background's bounds settle most photos."""
        lead = best - self.fit_threshold
        doubtful = lead < self.background.high
        lead[doubtful] = self._listed(features[doubtful], best[doubtful]) - self.fit_threshold
        doubtful = (self.background.low <= lead) & (lead < self.background.high)
        fits = lead >= self.background.high
        fits[doubtful] = lead[doubtful] >= self._rival(features[doubtful])
        return fits

    def _listed(self, features: np.ndarray, best: np.ndarray) -> np.ndarray:
        return np.maximum(best, self.best_kind(features)) if self.best_kind and len(features) else best

    def _rival(self, features: np.ndarray) -> np.ndarray:
        return self.background.score(features).clip(self.background.low, self.background.high)
