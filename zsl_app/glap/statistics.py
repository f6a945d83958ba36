"""All that training keeps of the photos: class means, counts and one scatter matrix."""

from dataclasses import dataclass

import numpy as np


@dataclass
class Statistics:
    counts: np.ndarray  # (classes,)
    means: np.ndarray  # (classes, size)
    scatter: np.ndarray  # (size, size): the sum of (x - class mean)(x - class mean)ᵀ

    @classmethod
    def empty(cls, classes: int, size: int) -> "Statistics":
        return cls(np.zeros(classes), np.zeros((classes, size)), np.zeros((size, size)))

    def add(self, features: np.ndarray, labels: np.ndarray, sign: int = 1) -> None:
        """Take in a batch (Chan's update), or with `sign` -1 take out one that was added."""
        classes, local, counts = np.unique(labels, return_inverse=True, return_counts=True)
        order, starts = np.argsort(local, kind="stable"), np.cumsum(counts) - counts
        means = np.add.reduceat(features[order], starts, dtype=np.float64) / counts[:, None]
        before, after = self.counts[classes], self.counts[classes] + sign * counts
        share = np.divide(counts, after, out=np.zeros(len(classes)), where=after > 0)
        shift = means - self.means[classes]
        rows = np.vstack([features - means[local], shift * np.sqrt(before * share)[:, None]], dtype=features.dtype)
        (np.add if sign > 0 else np.subtract)(self.scatter, rows.T @ rows, out=self.scatter)
        self.means[classes] += sign * share[:, None] * shift
        self.counts[classes] = after

    def widened(self, rows: np.ndarray, classes: int) -> "Statistics":
        """A copy with room for `classes` classes, in which the present ones take `rows`."""
        wider = Statistics.empty(classes, len(self.scatter))
        wider.counts[rows], wider.means[rows], wider.scatter[:] = self.counts, self.means, self.scatter
        return wider

    def variance(self) -> float:
        """The mean variance of a feature within a class: the scale for every setting in feature units."""
        between = float(self.means.var(axis=0).mean())
        return max(float(np.trace(self.scatter) / self.counts.sum() / len(self.scatter)), 0.01 * between, 1e-12)


class Sample:
    """The first photos of each class, up to a fixed total, for validation."""

    def __init__(self, classes: int, total: int = 8000, least: int = 10) -> None:
        self._room = np.full(classes, max(least, total // classes))
        self._features: list[np.ndarray] = []
        self._labels: list[np.ndarray] = []

    def add(self, features: np.ndarray, labels: np.ndarray) -> None:
        for label in np.unique(labels[self._room[labels] > 0]):
            rows = np.flatnonzero(labels == label)[: self._room[label]]
            self._room[label] -= len(rows)
            self._features.append(features[rows])
            self._labels.append(labels[rows])

    def arrays(self) -> tuple[np.ndarray, np.ndarray]:
        """Features and labels, in order of label."""
        labels = np.concatenate(self._labels)
        order = np.argsort(labels, kind="stable")
        return np.concatenate(self._features)[order], labels[order]


@dataclass
class Gathered:
    """What has been learnt from photos so far. Training and every kind of online update add to one of these."""

    statistics: Statistics
    sample: Sample

    @classmethod
    def empty(cls, classes: int, size: int) -> "Gathered":
        return cls(Statistics.empty(classes, size), Sample(classes))

    @classmethod
    def resumed(
        cls, statistics: Statistics, sample: tuple[np.ndarray, np.ndarray] | None, rows: np.ndarray, classes: int
    ) -> "Gathered":
        """A copy of earlier work with room for `classes` classes, in which the present ones take `rows`."""
        gathered = cls(statistics.widened(rows, classes), Sample(classes))
        if sample:
            gathered.sample.add(sample[0], rows[sample[1]])
        return gathered

    def add(self, features: np.ndarray, labels: np.ndarray) -> None:
        self.statistics.add(features, labels)
        self.sample.add(features, labels)
