"""Learning from photos where classes are texts.

A text's vector is no mean of photos: the two lie far apart, by an amount that differs from domain to domain. So
examples correct the scores near them, and a folder's classes start from the folder's own centre.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from zsl_app.glap.algebra import log_sum_exp, softmax, unit
from zsl_app.glap.transduction import Transduced, Transduction

MAX_EXAMPLES = 5000  # that the kernels are solved for; more are sampled evenly within each class


@dataclass(frozen=True)
class Local:
    """Kernels are exp(sharpness (cos - 1))."""

    ridge: float
    sharpness: float  # of the kernel that tells the classes with examples apart
    strength: float  # the lead that an example asks for over the others of those
    growth: float  # the power of the examples a class by which that grows
    softening: float  # of the scores, so that an example that is only just right still asks for some
    repair_sharpness: float  # of the narrower kernel that repairs a mislabelled example's surroundings
    overshoot: float  # the multiple of its deficit that it asks for, since that kernel fades
    nameless: float  # a name's lag behind the best class plus that behind everyday words, past which it says nothing
    reach: float  # such a class leads from this cosine with its examples' mean
    reach_slope: float


@dataclass(frozen=True)
class Corrections:
    """Two kernel regressions of what the scores lack at the examples. Coefficients are (examples, taught classes)."""

    points: np.ndarray
    taught: np.ndarray
    contrasts: np.ndarray
    repairs: np.ndarray
    nameless: np.ndarray  # places in `taught` of classes, such as a pet, that only their examples describe
    means: np.ndarray  # of each taught class's examples, at length 1
    local: Local

    def revise(self, points: np.ndarray, scores: np.ndarray) -> np.ndarray:
        distances, before = points @ self.points.T - 1, scores[:, self.taught]
        after = before + np.exp(self.local.sharpness * distances) @ self.contrasts
        # The best taught class keeps its score, so this takes no photo from a class without examples.
        after += (before.max(axis=1) - after.max(axis=1))[:, None]
        revised = scores.copy()
        revised[:, self.taught] = after + np.exp(self.local.repair_sharpness * distances) @ self.repairs
        if len(self.nameless):
            cosines, classes = points @ self.means.T, self.taught[self.nameless]
            # It leads only where its examples are near, and nearer than any other class's.
            ours, nearest = cosines[:, self.nameless], cosines.max(axis=1, keepdims=True)
            leads = np.where(ours < nearest, -np.inf, self.local.reach_slope * (ours - self.local.reach))
            revised[:, classes] = np.maximum(revised[:, classes], log_sum_exp(revised)[:, None] + leads)
        return revised


@dataclass(frozen=True)
class LocalAdaptation:
    examples: Local
    folder: Transduction
    size: int  # of the first view's part of a point, which every photo has
    everyday: Callable[[np.ndarray], np.ndarray]  # the score of all everyday words, in that view

    def from_examples(self, points: np.ndarray, labels: np.ndarray, scores: np.ndarray) -> Corrections:
        import scipy.linalg

        rows = _sample(labels)
        points, labels, scores = points[rows], labels[rows], scores[rows]
        local, (taught, places) = self.examples, np.unique(labels, return_inverse=True)
        own, distances = np.eye(len(taught), dtype=np.float32)[places], points @ points.T - 1

        def solve(sharpness: float, targets: np.ndarray) -> np.ndarray:
            gram = sharpness * distances
            np.exp(gram, out=gram)
            gram.flat[:: len(gram) + 1] += local.ridge
            return scipy.linalg.cho_solve(scipy.linalg.cho_factor(gram.T, overwrite_a=True), targets)

        def deficits(scores: np.ndarray) -> np.ndarray:
            return (scores.max(axis=1) - scores[np.arange(len(labels)), labels])[:, None]

        strength = local.strength * (len(labels) / len(taught)) ** local.growth
        contrasts = solve(local.sharpness, strength * (own - softmax(local.softening * scores[:, taught])))
        behind = self.everyday(unit(points[:, : self.size])) - np.take_along_axis(scores, labels[:, None], 1)
        counts, lags = own.sum(axis=0), deficits(scores)
        # One example that its name does not describe may just be a poor photo.
        is_nameless = (counts > 1) & ((own * (behind + lags > local.nameless)).sum(axis=0) == counts)
        is_needed = (own * (lags > 0)).sum(axis=0) >= counts / 2
        nameless, means = np.flatnonzero(is_nameless & is_needed), unit(own.T @ points)
        first = Corrections(points, taught, contrasts, np.zeros_like(own), nameless, means, local)
        repairs = solve(local.repair_sharpness, local.overshoot * own * deficits(first.revise(points, scores)))
        return replace(first, repairs=repairs)

    def to_folder(self, points: np.ndarray, scores: np.ndarray) -> Transduced:
        return Transduced(self.folder, points[:, : self.size], scores)


def _sample(labels: np.ndarray) -> np.ndarray:
    """Every class's first example, then every class's second, and so on."""
    order = np.argsort(labels, kind="stable")
    rank = np.arange(len(labels)) - labels[order].searchsorted(labels[order])
    return order[np.argsort(rank, kind="stable")[:MAX_EXAMPLES]]
