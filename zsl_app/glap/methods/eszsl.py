"""ESZSL (Romera-Paredes and Torr, 2015).

V = (X Xᵀ + gamma I)⁻¹ X Y Sᵀ (S Sᵀ + lambda I)⁻¹. A class scores xᵀ V k.
"""

import numpy as np

from zsl_app.glap.methods.base import PENALTIES, RIDGES, Grids, Method, Problem
from zsl_app.glap.paper import Moments
from zsl_app.glap.seen import NoiseShares, Seen
from zsl_app.glap.settings import Settings

_PENALTY_SCALE = 10  # brings the shared grid of penalties to the size of S Sᵀ


class Eszsl(Method):
    def grids(self, settings: Settings) -> Grids:
        return RIDGES | PENALTIES

    def noise(self, seen: Seen, settings: Settings, *, any_unseen: bool) -> NoiseShares:
        return 1, settings.ridge * seen.statistics.variance()

    def solve(self, problem: Problem, settings: Settings) -> tuple[np.ndarray, np.ndarray]:
        k = problem.k_seen
        moments = Moments.of(problem.means, k, problem.seen.statistics.counts)
        left = np.linalg.solve(moments.xx + problem.noise, moments.xk)
        mapping = np.linalg.solve(k.T @ k + _PENALTY_SCALE * settings.penalty * np.eye(k.shape[1]), left.T).T
        return mapping, np.vstack([k, problem.k_unseen])


ESZSL = Eszsl()
