"""HAP (Huang, Elhoseiny, Elgammal and Yang, 2015): attribute predictors that cut a hypergraph of the photos little.

Each attribute is an edge over the photos S that have it, of size delta_j and weight w_j = mean exp(-|x - x'|² / mu).

    L = I - V^-½ S diag(w / delta) Sᵀ V^-½,  V = diag(S w)
    (Xᵀ (L + gamma L') X + lambda Xᵀ X + eta I) B = lambda Xᵀ (2 S - 1)

L' has an edge for each class. A photo is classified by DAP, with r = sigmoid(sharpness x B).
"""

from typing import ClassVar

import numpy as np

from zsl_app.glap.instances import Affine, Instances
from zsl_app.glap.methods.base import RIDGES, Grids, Problem
from zsl_app.glap.methods.comparator import BINARY, BINARY_GRID, Comparator, Scores, Signatures
from zsl_app.glap.settings import Settings


class Hap(Comparator):
    needs_attributes = True
    own_settings: ClassVar = {"fidelity": 1.0, "gamma": 1.0, "sharpness": 4.0, **BINARY}

    def grids(self, settings: Settings) -> Grids:
        own = {"fidelity": (0.1, 1.0, 10.0, 1000.0), "gamma": (0.0, 1.0, 10.0), "sharpness": (1.0, 2.0, 4.0, 8.0, 16.0)}
        return RIDGES | own | BINARY_GRID

    def classify(self, problem: Problem, settings: Settings) -> Scores:
        signatures = Signatures.of(problem, settings)
        return signatures.direct(predictors(problem.seen.instances, signatures.seen, settings), settings["sharpness"])


def predictors(photos: Instances, signatures: np.ndarray, settings: Settings) -> Affine:
    """A class's photos share their edges, so S diag(w / delta) Sᵀ is only (classes, classes), and so is the solve."""
    counts, lam, gamma = photos.members.sum(axis=0), settings["fidelity"], settings["gamma"]
    edges = signatures[:, counts @ signatures > 1].astype(float)
    sizes = counts @ edges
    weights = ((edges * (photos.kept("heat", lambda: _heat(photos)) @ edges)).sum(axis=0) - sizes) / (
        sizes * (sizes - 1)
    )
    scaled = edges / np.sqrt((edges @ weights).clip(min=1e-12))[:, None]
    ties = scaled * (weights / sizes) @ scaled.T + gamma * np.diag(1 / counts)

    left, values, right = photos.spectrum
    sums = photos.members.T @ left * values
    diagonal = (1 + gamma + lam) * (values**2 + settings.ridge * photos.variance * counts.sum())
    mean = counts @ (2 * signatures - 1) / counts.sum()
    by_class = np.linalg.solve(np.eye(len(ties)) - ties @ (sums / diagonal) @ sums.T, lam * (2 * signatures - 1 - mean))
    mapping = right.T @ (sums / diagonal).T @ by_class.astype(np.float32)
    return Affine(mapping, mean - photos.mean @ mapping)


def _heat(photos: Instances) -> np.ndarray:
    """exp(-|x - x'|² / mu) summed over each pair of classes, where mu is the mean squared distance."""
    lengths = (photos.features**2).sum(axis=1)
    squares = (lengths[:, None] + lengths - 2 * photos.features @ photos.features.T).clip(min=0)
    return photos.members.T @ np.exp(-squares / max(squares.mean(), 1e-12)) @ photos.members


HAP = Hap()
