"""Single training photos, and the classifiers that several methods build on them."""

import warnings
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from zsl_app.glap.algebra import softmax

T = TypeVar("T")

_PLATT_STEPS = 10
_LOGISTIC_DIMENSIONS = 512


@dataclass(frozen=True)
class Affine:
    weights: np.ndarray
    bias: np.ndarray

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return features @ self.weights + self.bias


class Instances:
    """X = mean + left diag(values) right. With that, a ridge of any strength on any targets is two products."""

    def __init__(self, features: np.ndarray, labels: np.ndarray, variance: float) -> None:
        self.features, self.labels, self.variance = features.astype(np.float32), labels, variance
        self.mean = self.features.mean(axis=0)
        self.members = np.eye(labels.max() + 1, dtype=np.float32)[labels]  # (photos, classes)
        self._kept: dict[Hashable, Any] = {}

    def kept(self, key: Hashable, make: Callable[[], T]) -> T:
        """For work that no class vector affects, so that every setting and method can share it."""
        if key not in self._kept:
            self._kept[key] = make()
        return self._kept[key]

    @property
    def spectrum(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.kept("spectrum", lambda: principal(self.features - self.mean))

    def ridge(self, targets: np.ndarray, strength: float) -> Affine:
        """To `targets` (classes, size). `strength` is in units of a feature's variance, as for every method."""
        left, values, right = self.spectrum
        mean, factors = targets[self.labels].mean(axis=0), values / (values**2 + self._penalty(strength))
        weights = ((right.T * factors) @ (left.T @ self.members) @ (targets - mean)).astype(np.float32)
        return Affine(weights, mean - self.mean @ weights)

    def left_out(self, targets: np.ndarray, strength: float) -> np.ndarray:
        """What that ridge would give each photo, had it been fitted without it."""
        left, values, _ = self.spectrum
        rows, kept = targets[self.labels], values**2 / (values**2 + self._penalty(strength))
        fitted = rows.mean(axis=0) + (left * kept) @ (left.T @ self.members) @ (targets - rows.mean(axis=0))
        leverage = (left**2 @ kept + 1 / len(rows)).clip(max=0.999)
        return rows - (rows - fitted) / (1 - leverage[:, None])

    def detectors(self, signatures: np.ndarray, strength: float) -> tuple[Affine, np.ndarray]:
        """Each attribute's log-odds, by a least-squares SVM with Platt's scaling; and the photos' own, left out."""
        targets = 2 * signatures - 1
        margins, scores = self.ridge(targets, strength), self.left_out(targets, strength)
        slope, offset = platt(scores, signatures[self.labels])
        return Affine(margins.weights * slope, margins.bias * slope + offset), scores * slope + offset

    def seen_probabilities(self, cost: float) -> Callable[[np.ndarray], np.ndarray]:
        """A multinomial logistic regression, on the leading principal components."""
        return _Softmax(self.kept(("logistic", cost), lambda: self._logistic(cost)))

    def _logistic(self, cost: float) -> Affine:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import LogisticRegression

        basis = self.spectrum[2][:_LOGISTIC_DIMENSIONS].T / np.sqrt((self.spectrum[1] ** 2).sum() / len(self.labels))
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model = LogisticRegression(C=cost).fit((self.features - self.mean) @ basis, self.labels)
        weights, bias = basis @ model.coef_.T, model.intercept_
        if len(bias) == 1:  # of two classes, it gives only the second's lead
            weights, bias = np.pad(weights, ((0, 0), (1, 0))), np.pad(bias, (1, 0))
        return Affine(weights, bias - self.mean @ weights)

    def _penalty(self, strength: float) -> float:
        return strength * self.variance * len(self.labels)


@dataclass(frozen=True)
class _Softmax:
    logits: Affine

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return softmax(self.logits(features))


def principal(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The singular value decomposition without its null part, by the smaller Gram matrix, which is far quicker."""
    if len(rows) > rows.shape[1]:
        right, values, left = principal(rows.T)
        return left.T, values, right.T
    squares, vectors = np.linalg.eigh(rows @ rows.T)
    order = np.flatnonzero(squares >= 1e-6 * squares[-1])[::-1]
    left, values = vectors[:, order], np.sqrt(squares[order].clip(min=1e-30))
    return left, values, (left / values).T @ rows


def platt(scores: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each column, the slope and offset that make log-odds of its scores (Platt, 1999), by Newton's method."""
    ones = truth.sum(axis=0)
    zeros = len(truth) - ones
    targets = np.where(truth, (ones + 1) / (ones + 2), 1 / (zeros + 2)).astype(np.float32)
    slope, offset, scores = np.zeros_like(targets[0]), np.log((ones + 1) / (zeros + 1), dtype="f"), scores.astype("f")
    for _ in range(_PLATT_STEPS):
        chances = (1 + np.tanh((slope * scores + offset) / 2)) / 2
        errors, weights = chances - targets, chances * (1 - chances)
        by_slope, by_offset = (errors * scores).sum(axis=0), errors.sum(axis=0)
        a, b, c = (weights * scores**2).sum(axis=0) + 1, (weights * scores).sum(axis=0), weights.sum(axis=0) + 1
        step = np.array([c * by_slope - b * by_offset, a * by_offset - b * by_slope]) / (a * c - b**2)
        slope, offset = np.array([slope, offset]) - step / (abs(step).max(axis=0) / 4).clip(min=1)
    return slope, offset
