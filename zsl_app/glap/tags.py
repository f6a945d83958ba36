"""Each class's own probability of being in a photo, whatever else is there or is listed."""

from dataclasses import dataclass

import numpy as np

from zsl_app.glap.algebra import lengths, sigmoid, softmax, unit
from zsl_app.glap.hierarchy import Hierarchy
from zsl_app.glap.scoring import Mixture

_AGREEING = 3  # views that a word of the vocabulary needs: among so many, some word wins any one region
_QUERY_SLOPE = 0.3  # it changes no order, and keeps the best photos' scores apart


@dataclass(frozen=True)
class TagWeights:
    whole: float  # the whole frame's share, against that of the best region
    threshold: float  # the lead over the background at which a class is as likely there as not
    slope: float


@dataclass(frozen=True)
class Tagger:
    """Features are the whole frame's vector, and then each region's."""

    classes: Mixture
    background: Mixture  # one class of all everyday words, the same for every list
    weights: TagWeights
    rest: np.ndarray  # classes such as "other", which apply where no other does
    hierarchy: Hierarchy | None = None  # the vocabulary's, whose words compete within each region

    def __call__(self, features: np.ndarray) -> np.ndarray:
        photos, size = len(features), self.classes.rows.shape[1]
        views = unit(features.reshape(-1, size))
        scores = self.classes(views)
        scores = self.hierarchy.totals(softmax(scores)) if self.hierarchy else scores - self.background(views)
        scores = scores.reshape(photos, features.shape[1] // size, scores.shape[1])
        best = np.sort(scores, axis=1)[:, -_AGREEING:].mean(axis=1) if self.hierarchy else scores.max(axis=1)
        pooled = self.weights.whole * scores[:, 0] + (1 - self.weights.whole) * best
        chances = pooled if self.hierarchy else sigmoid(self.weights.slope * (pooled - self.weights.threshold))
        chances[:, self.rest] = 1 - np.delete(chances, self.rest, axis=1).max(axis=1, initial=0, keepdims=True)
        return chances


@dataclass(frozen=True)
class Query:
    """How well photos match some words. A photo that everyday words describe better still counts for less."""

    words: Mixture  # one class
    background: Mixture
    weight: float  # of the background

    def __call__(self, features: np.ndarray, prepared: np.ndarray | None = None) -> np.ndarray:
        sizes, background = np.hsplit(self.prepare(features) if prepared is None else prepared, 2)
        return sigmoid(_QUERY_SLOPE * (self.words(features, sizes) - self.weight * background)[:, 0].astype(float))

    def prepare(self, features: np.ndarray) -> np.ndarray:
        """(photos, 2): what is the same for every query."""
        return np.hstack([sizes := lengths(features), self.background(features, sizes)])
