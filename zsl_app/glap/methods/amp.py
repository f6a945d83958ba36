"""AMP (Fu, Xiang, Kodirov and Gong, 2015): a walk over a graph of classes, which the unseen ones absorb.

Each seen class is joined to its k1 nearest seen classes, and each unseen one to its k2, by the cosine of their vectors.
With the seen rows scaled to sum to 1, as Q (to seen) and R (to unseen), a walk is absorbed by M = (I - Q)⁻¹ R.
A photo starts at T: the K largest of its seen-class probabilities. Its scores are T M.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from zsl_app.glap.algebra import best_columns, softmax, unit
from zsl_app.glap.instances import Affine
from zsl_app.glap.methods.base import RIDGES, Grids, Problem
from zsl_app.glap.methods.comparator import COST, COST_GRID, Comparator, Scores
from zsl_app.glap.settings import Settings


class Amp(Comparator):
    own_settings: ClassVar = {"k1": 2, "k2": 8, "starts": 10, "sharpness": 10.0, **COST}

    def grids(self, settings: Settings) -> Grids:
        own = {
            "k1": (0, 1, 2, 3, 5),
            "k2": (2, 4, 8, 16, 32),
            "starts": (4, 10, 30),
            "sharpness": (3.0, 10.0, 30.0, 100.0),
        }
        return RIDGES | own | COST_GRID

    def classify(self, problem: Problem, settings: Settings) -> Scores:
        photos, k_seen, is_seen = problem.seen.instances, problem.k_seen, problem.listed < len(problem.k_seen)
        ends = np.zeros((len(k_seen), len(is_seen)))  # a listed seen class is scored by where the walk starts
        ends[problem.listed[is_seen], is_seen] = 1
        ends[:, ~is_seen] = absorption(
            k_seen, problem.vectors[problem.listed[~is_seen]], settings["k1"], settings["k2"]
        )
        mapping, logistic = photos.ridge(k_seen, settings.ridge), photos.seen_probabilities(settings["cost"])
        return _Walk(logistic, mapping, settings["sharpness"] * k_seen, settings["starts"], ends)


def absorption(seen: np.ndarray, unseen: np.ndarray, k1: int, k2: int) -> np.ndarray:
    """M (seen, unseen). A walk that can reach no unseen class has a row of zeros."""
    among = _largest((seen @ seen.T - 2 * np.eye(len(seen))).clip(min=0), k1)
    among, out = np.maximum(among, among.T), _largest((unseen @ seen.T).clip(min=0), k2).T
    totals = (among.sum(axis=1) + out.sum(axis=1))[:, None] * (1 + 1e-9) + 1e-12  # which keeps I - Q regular
    return np.linalg.solve(np.eye(len(seen)) - among / totals, out / totals)


def _largest(values: np.ndarray, count: int) -> np.ndarray:
    kept = np.zeros_like(values)
    if count:
        columns = best_columns(values, count)
        np.put_along_axis(kept, columns, np.take_along_axis(values, columns, 1), 1)
    return kept


@dataclass(frozen=True)
class _Walk:
    logistic: Callable[[np.ndarray], np.ndarray]
    mapping: Affine
    vectors: np.ndarray
    starts: int
    ends: np.ndarray

    def __call__(self, features: np.ndarray) -> np.ndarray:
        chances = (self.logistic(features) + softmax(unit(self.mapping(features)) @ self.vectors.T)) / 2
        return np.log((_largest(chances, self.starts) @ self.ends).clip(min=0) + 1e-6)


AMP = Amp()
