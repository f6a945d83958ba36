"""Learning from photos where classes are texts.

A text's vector is no mean of photos: the two lie far apart, by an amount that differs from domain to domain. So
examples correct the scores near them, and a folder's classes start from the folder's own centre.
"""

from dataclasses import dataclass

import numpy as np

from zsl_app.glap.adaptation import Adaptation, Folder, Pull, Schedule
from zsl_app.glap.algebra import softmax, unit

MAX_EXAMPLES = 5000  # that the kernel is solved for; more are sampled evenly within each class


@dataclass(frozen=True)
class Local:
    sharpness: float  # of the kernel exp(sharpness (cos - 1))
    ridge: float
    overshoot: float  # the multiple of a mislabelled example's deficit that it asks for, since the kernel fades
    strength: float  # the lead that an example asks for over the other classes with examples
    softening: float  # of the scores, so that an example that is only just right still asks for some


@dataclass(frozen=True)
class Corrections:
    """A kernel regression of what the scores lack at the examples."""

    points: np.ndarray  # (examples, dimensions)
    coefficients: np.ndarray  # (examples, taught classes)
    taught: np.ndarray
    classes: int
    sharpness: float

    def gain(self, points: np.ndarray) -> np.ndarray:
        gain = np.zeros((len(points), self.classes), np.float32)
        gain[:, self.taught] = np.exp(self.sharpness * (points @ self.points.T - 1)) @ self.coefficients
        return gain


@dataclass(frozen=True)
class CentredFolder:
    centre: np.ndarray
    folder: Folder

    @property
    def scores(self) -> np.ndarray:
        return self.folder.scores

    def gain(self, points: np.ndarray) -> np.ndarray:
        return self.folder.gain(unit(points - self.centre))


@dataclass(frozen=True)
class LocalAdaptation:
    examples: Local
    folder: Pull
    slack: float
    schedule: Schedule

    def from_examples(self, points: np.ndarray, labels: np.ndarray, scores: np.ndarray) -> Corrections:
        points, labels, scores = (array[_sample(labels)] for array in (points, labels, scores))
        local, (taught, places) = self.examples, np.unique(labels, return_inverse=True)
        own = np.eye(len(taught), dtype=np.float32)[places]
        deficit = scores.max(axis=1) - scores[np.arange(len(labels)), labels]
        lacking = local.overshoot * own * deficit[:, None] + local.strength * (
            own - softmax(local.softening * scores[:, taught])
        )
        gram = np.exp(local.sharpness * (points @ points.T - 1))
        gram.flat[:: len(gram) + 1] += local.ridge
        return Corrections(points, np.linalg.solve(gram, lacking), taught, scores.shape[1], local.sharpness)

    def to_folder(self, points: np.ndarray, scores: np.ndarray) -> CentredFolder:
        centre, classes = points.mean(axis=0), scores.shape[1]
        means = np.zeros((classes, points.shape[1]), np.float32)
        gaussians = Adaptation(means, self.folder, self.folder, np.full(classes, self.slack), self.schedule)
        return CentredFolder(centre, Folder(gaussians, unit(points - centre), scores))


def _sample(labels: np.ndarray) -> np.ndarray:
    """Every class's first example, then every class's second, and so on."""
    order = np.argsort(labels, kind="stable")
    rank = np.arange(len(labels)) - labels[order].searchsorted(labels[order])
    return order[np.argsort(rank, kind="stable")[:MAX_EXAMPLES]]
