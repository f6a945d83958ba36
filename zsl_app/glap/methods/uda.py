"""UDA (Kodirov, Xiang, Fu and Gong, 2015): sparse codes of the test photos, in a dictionary adapted to them.

    D0 = (Sᵀ S + penalty I)⁻¹ Sᵀ X
    min over D and Z of |U - Z D|² + l1 |D - D0|² + l2 sum_ic w_ic |z_i - p_c|² + l3 |Z|₁

w is IAP's belief in each class, and stays fixed. The codes take their labels from the prototypes over a neighbour
graph, or with alpha 0 from the nearest.
"""

from typing import ClassVar

import numpy as np
import scipy.linalg

from zsl_app.glap.algebra import softmax, unit
from zsl_app.glap.instances import Instances
from zsl_app.glap.methods.base import PENALTIES, Grids, Problem
from zsl_app.glap.methods.comparator import COST, COST_GRID, Comparator, Given, Scores
from zsl_app.glap.propagation import from_prototypes, likeness, strongest
from zsl_app.glap.settings import Settings

ROUNDS, _STEPS = 5, 20  # the second of each lasso, which starts from the answer without l3
_NEIGHBOURS, _REACH = 5, 0.45  # of a code, and of a prototype as a share of the test photos a class


class Uda(Comparator):
    """Features and class vectors have length 1. `penalty` and `l1` are for each photo of a class."""

    transductive = True
    own_settings: ClassVar = {"l1": 1.0, "l2": 0.1, "l3": 0.0, "sharpness": 10.0, "alpha": 0.0, **COST}

    def grids(self, settings: Settings) -> Grids:
        return {
            **PENALTIES,
            **COST_GRID,
            "l1": (0.03, 0.1, 0.3, 1.0, 3.0, 10.0),
            "l2": (0.003, 0.01, 0.03, 0.1, 0.3, 1.0),
            "l3": (0.0, 0.001, 0.003),
            "sharpness": (1.0, 3.0, 10.0, 30.0),
            "alpha": (0.0, 0.6, 0.9),
        }

    def classify(self, problem: Problem, settings: Settings) -> Scores:
        photos, k = problem.seen.instances, problem.k_seen.astype(np.float32)
        prototypes, counts = problem.vectors[problem.listed].astype(np.float32), photos.members.sum(axis=0)
        sums, test = problem.kept("span", lambda: _in_their_span(photos, problem.test))
        gram = k.T * counts @ k + settings.penalty * counts.mean() * np.eye(k.shape[1], dtype=np.float32)
        likely = unit(photos.seen_probabilities(settings["cost"])(problem.test) @ k) @ prototypes.T
        targets, each = softmax(settings["sharpness"] * likely).astype("f") @ prototypes, len(test) / len(prototypes)
        weights = settings["l1"] * each, settings["l2"], settings["l3"]
        codes = unit(adapted_codes(test, np.linalg.solve(gram, k.T) @ sums, targets, *weights))
        if not settings["alpha"]:
            return Given(problem.test, codes @ prototypes.T)
        nodes = np.vstack([codes, prototypes])
        links = np.repeat([_NEIGHBOURS, max(1, round(_REACH * each))], [len(codes), len(prototypes)])
        return Given(
            problem.test, from_prototypes(strongest(likeness(nodes, nodes), links), len(prototypes), settings["alpha"])
        )


def _in_their_span(photos: Instances, test: np.ndarray) -> list[np.ndarray]:
    """The classes' sums and the test photos, in as few dimensions as hold them. No distance changes."""
    rows = np.vstack([photos.members.T @ unit(photos.features), unit(test)])
    return np.split(np.asarray(np.linalg.qr(rows.T, mode="r")).T.astype(np.float32), [photos.members.shape[1]])


def adapted_codes(
    test: np.ndarray, source: np.ndarray, targets: np.ndarray, l1: float, l2: float, l3: float
) -> np.ndarray:
    """Z. `targets` are sum_c w_ic p_c."""
    codes = lasso(test, source, 0 * targets, l2, l3)
    for _ in range(ROUNDS):
        codes = lasso(test, _inverse(codes.T @ codes, l1) @ (codes.T @ test + l1 * source), targets, l2, l3)
    return codes


def lasso(
    test: np.ndarray, atoms: np.ndarray, targets: np.ndarray, l2: float, l3: float, steps: int = _STEPS
) -> np.ndarray:
    """argmin |u - z D|² + l2 |z - target|² + l3 |z|₁ for all photos at once, by ADMM."""
    gram, pull = atoms @ atoms.T, test @ atoms.T + l2 * targets
    codes = pull @ _inverse(gram, l2)
    if l3:
        stiffness = l2 + float(np.trace(gram)) / len(gram)
        inverse, debt = _inverse(gram, l2 + stiffness), l3 / 2 / stiffness * np.sign(codes)
        for _ in range(steps):
            free = (pull + stiffness * (codes - debt)) @ inverse + debt
            debt = free.clip(-l3 / 2 / stiffness, l3 / 2 / stiffness)
            codes = free - debt
    return codes


def _inverse(gram: np.ndarray, added: float) -> np.ndarray:
    """NumPy's would work in float64."""
    return scipy.linalg.inv(gram + added * np.eye(len(gram), dtype=gram.dtype), check_finite=False)


UDA = Uda()
