"""Moving each class's mean towards photos: labelled examples, or the unlabelled folder itself.

A built mean is a prior worth a few photos. With n photos that sum to s, the class's mean becomes
(prior mu + s) / (prior + n), and its score changes by the difference between the two Gaussians.
"""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from zsl_app.glap.algebra import softmax

_EVENING_STEPS = 3  # in each round


class Revision(Protocol):
    def revise(self, points: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """The photos' scores (photos, classes), in the light of what was learnt."""


@dataclass(frozen=True)
class Pull:
    """How strongly photos move the means of their classes."""

    prior: float  # photos that a class's built mean is worth
    precision: np.ndarray | float  # of the evidence, for each class
    toll: float = 0.0  # evens out that real photos resemble each other more than they resemble any built mean
    length: float = 1.0  # of a real class's mean point, relative to the built one
    denoise: bool = False  # for points whose length is mostly noise


@dataclass(frozen=True)
class Schedule:
    rounds: int
    even_from: float  # the evenness at which evening starts
    even_at: float  # and is full
    skewed_below: float  # the evenness below which classes that seem absent are marked down
    photos_from: float  # a handful of photos looks even by chance, so evening starts at this many
    photos_at: float  # and is full
    damping: float  # the share of a class's offset that each step of evening keeps


@dataclass(frozen=True)
class Adaptation:
    """How a list of classes learns from photos."""

    means: np.ndarray  # (classes, dimensions)
    examples: Pull
    folder: Pull
    slack: np.ndarray  # (classes,): how far off each class's scores may be
    schedule: Schedule

    def from_examples(self, points: np.ndarray, labels: np.ndarray, scores: np.ndarray) -> Revision:
        from scipy.sparse import csr_array

        places = np.arange(len(labels)), labels
        shares = csr_array((np.ones(len(labels), np.float32), places), (len(labels), len(self.means)))
        return Evidence(self.means, self.examples, points, shares)

    def to_folder(self, points: np.ndarray, scores: np.ndarray) -> "Folder":
        return Folder(self, points, scores)


class Evidence:
    """Photos gathered for each class. `shares` (photos, classes), dense or sparse, is how far each belongs to each."""

    def __init__(self, means: np.ndarray, pull: Pull, points: np.ndarray, shares: Any) -> None:
        self._prior_means, self._pull = pull.length * means, pull
        self.counts = shares.sum(axis=0)
        self._total = pull.prior * self._prior_means + shares.T @ points
        # A photo's own noise lengthens the mean that it joins, by more the more dimensions there are.
        self._squares = (self._total**2).sum(axis=1) - pull.denoise * ((shares**2).T @ (points**2).sum(axis=1))

    def revise(self, points: np.ndarray, scores: np.ndarray) -> np.ndarray:
        return scores + self.gain(points)

    def gain(self, points: np.ndarray, own: np.ndarray | None = None) -> np.ndarray:
        """The change in scores. `own` takes a photo's shares back out, so that it cannot vouch for itself."""
        pull, products, squares, counts = self._pull, points @ self._total.T, self._squares, self.counts
        if own is not None:
            lengths = (points**2).sum(axis=1, keepdims=True)
            squares = squares - 2 * own * products + (1 + pull.denoise) * own**2 * lengths
            products, counts = products - own * lengths, counts - own
        weight = pull.prior + counts
        after = products / weight - squares / weight**2 / 2
        before = points @ self._prior_means.T - (self._prior_means**2).sum(axis=1) / 2
        return (pull.precision * (after - before - pull.toll * counts / weight)).astype(np.float32)


def evenness_of(scores: np.ndarray) -> float:
    """The perplexity of a folder's class shares, relative to the length of the list."""
    shares = softmax(scores).mean(axis=0)
    return float(np.exp(-(shares * np.log(shares + 1e-12)).sum()) / len(shares))


class Folder:
    """What a folder's unlabelled photos say about the classes, by expectation-maximisation.

    Plain EM lets an absent class steal part of a large one. Three things prevent that here: no photo vouches for
    itself; in a skewed folder, classes that seem absent are marked down; and only a folder that already looks even is
    evened further, by no more than each class's slack.
    """

    def __init__(self, adaptation: Adaptation, points: np.ndarray, scores: np.ndarray) -> None:
        schedule, evenness = adaptation.schedule, evenness_of(scores)
        slack = adaptation.slack * np.interp(evenness, (schedule.even_from, schedule.even_at), (0, 1))
        slack *= np.interp(len(points), (schedule.photos_from, schedule.photos_at), (0, 1))
        self._skew = float(np.interp(evenness, (0, schedule.skewed_below), (1, 0)))
        self._offsets = np.zeros(scores.shape[1], np.float32)
        self.scores = scores  # of the photos that it was fitted on
        for _ in range(schedule.rounds):
            own = softmax(self.scores)
            self._evidence = Evidence(adaptation.means, adaptation.folder, points, own)
            moved = scores + self._gain(points, own)
            for _ in range(_EVENING_STEPS if slack.any() else 0):
                counts = softmax(moved + self._offsets).sum(axis=0)
                step = self._offsets - np.log((counts + 1) / (counts.mean() + 1))
                self._offsets = (schedule.damping * step).clip(-slack, slack).astype(np.float32)
            self.scores = moved + self._offsets

    def revise(self, points: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """For further photos from the same folder."""
        return scores + self._gain(points, None) + self._offsets

    def _gain(self, points: np.ndarray, own: np.ndarray | None) -> np.ndarray:
        others = self._evidence.counts if own is None else (self._evidence.counts - own).clip(min=0)
        return self._evidence.gain(points, own) + self._skew * np.log1p(others)
