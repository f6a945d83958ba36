"""The default model's `--adapt`: what a folder's own photos say about classes that are known only as texts."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from zsl_app.glap.adaptation import Evidence, Pull, evenness_of
from zsl_app.glap.algebra import best_columns, softmax, unit

_DIMENSIONS = 128  # principal ones that are kept
_NEIGHBOURS = 4
_EVENING_STEPS = 2  # in each round
_ROWS = 1024  # compared with all others at a time


@dataclass(frozen=True)
class Transduction:
    rounds: int
    whitening: float  # the power of its variance that divides each principal component
    centring: float  # the share of a class's mean score that is put down to its name rather than to the photos
    centring_from: float  # the evenness at which that starts
    language: float  # the weight of the scores from the names
    prior: float  # photos that a class is taken to have at the folder's centre
    precision: float  # of each class's Gaussian
    graph: float  # the weight of a photo's nearest neighbours' classes
    sharpening: float  # of the soft labels
    skew: float  # how far, in an uneven folder, classes that seem absent are marked down
    slack: float  # the most that evening lowers a class
    raising: float  # the share of that by which it may raise one
    even_from: float  # the evenness at which evening starts
    even_at: float  # and is full
    photos_from: float  # a smaller folder has no centre or axes to speak of, and is left as it is
    photos_at: float  # from here on, what the folder says counts in full


class Transduced:
    """Expectation-maximisation as in `adaptation.Folder`, in the folder's whitened space, with a neighbour graph."""

    def __init__(self, weights: Transduction, points: np.ndarray, scores: np.ndarray) -> None:
        self._weights, self._centre = weights, points.mean(axis=0)
        centred = unit(points - self._centre)
        variances, axes = np.linalg.eigh(centred.T @ centred / len(points))
        variances = variances[-_DIMENSIONS:].clip(min=1e-9)
        self._basis = axes[:, -_DIMENSIONS:] * (variances + variances.mean() / 2) ** -weights.whitening
        self._trust = float(np.interp(len(points), (weights.photos_from, weights.photos_at), (0, 1)))
        self._points, evenness = self._embed(points), evenness_of(scores)
        self._bias = float(np.interp(evenness, (weights.centring_from, 1), (0, weights.centring))) * scores.mean(axis=0)
        links = self._links(self._points, own=True)
        links = (links + links.T) / 2
        self._skew = max(0.0, 1 - evenness / weights.skew) if weights.skew else 0.0
        slack = self._trust * weights.slack * float(np.interp(evenness, (weights.even_from, weights.even_at), (0, 1)))
        self._offsets = np.zeros(scores.shape[1], np.float32)
        self.scores = scores - self._bias  # of the photos that it was fitted on
        means = np.zeros((scores.shape[1], self._points.shape[1]), np.float32)
        for _ in range(weights.rounds):
            self._shares = softmax(weights.sharpening * self.scores)
            self._evidence = Evidence(means, Pull(weights.prior, weights.precision), self._points, self._shares)
            moved = self._moved(self._points, scores, links, self._shares)
            for _ in range(_EVENING_STEPS if slack else 0):
                counts = softmax(moved + self._offsets).sum(axis=0)
                step = self._offsets - np.log((counts + 1) / (counts.mean() + 1))
                self._offsets = step.clip(-slack, slack * weights.raising)
            self.scores = moved + self._offsets

    def revise(self, points: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """For further photos from the same folder."""
        points = self._embed(points[:, : len(self._centre)])
        return self._moved(points, scores, self._links(points, own=False), None) + self._offsets

    def _embed(self, points: np.ndarray) -> np.ndarray:
        return unit(unit(points - self._centre) @ self._basis)

    def _moved(self, points: np.ndarray, scores: np.ndarray, links: Any, own: np.ndarray | None) -> np.ndarray:
        others = self._evidence.counts if own is None else (self._evidence.counts - own).clip(min=0)
        visual = self._evidence.gain(points, own) + self._weights.graph * (links @ self._shares)
        moved = self._weights.language * (scores - self._bias) + visual + self._skew * np.log1p(others)
        return scores + self._trust * (moved - scores)

    def _links(self, points: np.ndarray, *, own: bool) -> Any:
        """(points, fitted points): the cosine with each of the nearest, over their number."""
        from scipy.sparse import csr_array

        count = min(_NEIGHBOURS, len(self._points))
        columns, values = np.empty((len(points), count), int), np.empty((len(points), count), np.float32)
        for start in range(0, len(points), _ROWS):
            rows = slice(start, start + _ROWS)
            cosines = points[rows] @ self._points.T
            if own:
                np.fill_diagonal(cosines[:, start:], -1)
            columns[rows] = best_columns(cosines, count)
            values[rows] = np.take_along_axis(cosines, columns[rows], 1).clip(min=0) / count
        starts = count * np.arange(len(points) + 1)
        return csr_array((values.ravel(), columns.ravel(), starts), (len(points), len(self._points)))
