"""UDICA (Gan, Yang and Gong, 2016): attribute detectors on kernel features in which the seen classes look alike.

K is the centred RBF kernel of the unit features, and tr(K Q) the variance of the class means under it. The features
are K B, for the leading eigenvectors of

    (K² / n) v = lambda (K Q K + K + epsilon I) v

Detectors are trained on those, and a photo is classified by DAP.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from zsl_app.glap.algebra import unit
from zsl_app.glap.instances import Affine, Instances
from zsl_app.glap.methods.base import Grids, Problem
from zsl_app.glap.methods.comparator import BINARY, BINARY_GRID, Comparator, Scores, Signatures
from zsl_app.glap.settings import Settings

EPSILON, _MOST_PHOTOS, _MOST_COMPONENTS = 1e-3, 3000, 1200


class Udica(Comparator):
    needs_attributes = True
    own_settings: ClassVar = {"components": 300, "bandwidth": 1.0, "shrinkage": 0.1, "sharpness": 1.0, **BINARY}

    def grids(self, settings: Settings) -> Grids:
        return BINARY_GRID | {
            "components": (30, 75, 150, 300, 600, _MOST_COMPONENTS),
            "bandwidth": (0.5, 1.0, 2.0, 4.0),
            "shrinkage": (0.01, 0.1, 1.0),
            "sharpness": (0.5, 1.0, 2.0, 4.0),
        }

    def classify(self, problem: Problem, settings: Settings) -> Scores:
        photos, signatures = problem.seen.instances, Signatures.of(problem, settings)
        bandwidth, count = settings["bandwidth"], settings["components"]
        kernel, basis = photos.kept(("udica", bandwidth), lambda: components(photos, bandwidth))

        def project() -> Instances:
            features = photos.kept(("udica features", bandwidth), lambda: kernel(photos.features) @ basis)[:, :count]
            return Instances(features, photos.labels, float(features.var(axis=0).mean()) + 1e-12)

        projected = photos.kept(("udica", bandwidth, count), project)
        direct = signatures.direct(
            projected.detectors(signatures.seen, settings["shrinkage"])[0], settings["sharpness"]
        )
        return _OnKernel(kernel, Affine(basis[:, :count] @ direct.weights, direct.bias))


@dataclass(frozen=True)
class Kernel:
    anchors: np.ndarray  # unit features of the training photos
    bandwidth: float
    means: np.ndarray  # of the anchors' own kernel

    def __call__(self, features: np.ndarray) -> np.ndarray:
        values = np.exp((unit(features) @ self.anchors.T - 1) / self.bandwidth**2) - self.means
        return values - values.mean(axis=1, keepdims=True)


def components(photos: Instances, bandwidth: float) -> tuple[Kernel, np.ndarray]:
    """The kernel and B.

    With K = E diag(k) Eᵀ and v = E c / k, the c are the least eigenvectors of Eᵀ Q E + diag(1 / k + epsilon / k²).
    """
    step = -(-len(photos.labels) // _MOST_PHOTOS)
    anchors, members = unit(photos.features[::step]), photos.members[::step]
    gram = np.exp((anchors @ anchors.T - 1) / bandwidth**2)
    means = gram.mean(axis=0)
    values, vectors = np.linalg.eigh(gram - means - means[:, None] + means.mean())
    values, vectors = values[-_MOST_COMPONENTS:].clip(min=1e-6).astype(float), vectors[:, -_MOST_COMPONENTS:]
    members = members[:, members.any(axis=0)]
    class_means = (members / members.sum(axis=0)).T @ vectors
    class_means -= class_means.mean(axis=0)
    costs, turns = np.linalg.eigh(
        class_means.T @ class_means / len(class_means) + np.diag(1 / values + EPSILON / values**2)
    )
    return Kernel(anchors, bandwidth, means), vectors @ (turns / values[:, None] / np.sqrt(costs)).astype(np.float32)


@dataclass(frozen=True)
class _OnKernel:
    kernel: Kernel
    scores: Affine

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return self.scores(self.kernel(features))


UDICA = Udica()
