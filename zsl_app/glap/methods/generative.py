"""The paper's methods: steps 3 to 5 of `paper.py`, at different weights of seen against virtual data."""

from dataclasses import dataclass

import numpy as np

from zsl_app.glap import paper
from zsl_app.glap.methods.base import RIDGES, Grids, Method, Problem, reconstruction_grids
from zsl_app.glap.paper import Moments
from zsl_app.glap.seen import NoiseShares, Seen
from zsl_app.glap.settings import Settings


@dataclass(frozen=True)
class Generative(Method):
    lam: float  # unless the settings give one
    means_only: bool = False  # class means stand in for the seen photos
    generates = True

    def grids(self, settings: Settings) -> Grids:
        return RIDGES if self._lambda(settings) == 1 else {**RIDGES, **reconstruction_grids(settings)}

    def noise(self, seen: Seen, settings: Settings, *, any_unseen: bool) -> NoiseShares:
        lam = self._lambda(settings) if any_unseen else 1
        virtual = 0 if settings.instances else (1 - lam) * _sigma(seen, settings) ** 2
        return 0 if self.means_only else lam, settings.ridge * seen.statistics.variance() + virtual

    def solve(self, problem: Problem, settings: Settings) -> tuple[np.ndarray, np.ndarray]:
        assert problem.noise is not None
        seen, k_unseen, means = problem.seen, problem.k_unseen, paper.transfer(problem.weights, problem.means)
        virtual = real = Moments.of(problem.means, problem.k_seen, None if self.means_only else seen.statistics.counts)
        if len(k_unseen) and settings.instances:
            virtual = paper.generate(means, k_unseen, _sigma(seen, settings), settings.instances, settings.seed)
        elif len(k_unseen):
            virtual = Moments.of(means, k_unseen)
        return paper.fit(real, virtual, self._lambda(settings), problem.noise), np.vstack([problem.k_seen, k_unseen])

    def _lambda(self, settings: Settings) -> float:
        return self.lam if settings.lam is None else settings.lam


def _sigma(seen: Seen, settings: Settings) -> float:
    return seen.statistics.variance() ** 0.5 if settings.sigma is None else settings.sigma


BASELINE, GLAP1, GLAP2, GLAP3 = Generative(1.0), Generative(0.0), Generative(0.5), Generative(0.5, means_only=True)
