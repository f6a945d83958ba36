"""What the paper's comparators share. Each gives a score for every listed class, by a function of its own."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from zsl_app.glap.instances import Affine
from zsl_app.glap.methods.base import Method, Problem
from zsl_app.glap.settings import Settings

Scores = Callable[[np.ndarray], np.ndarray]  # (photos, features) to (photos, listed classes)

BINARY = {"by_column": 1}  # whether an attribute counts as present from its own mean, or from that of all
BINARY_GRID = {"by_column": (0, 1)}
COST, COST_GRID = {"cost": 10.0}, {"cost": (0.3, 2.0, 10.0, 100.0)}  # of the logistic regression over the seen classes


class Comparator(Method):
    cosine, needs_photos, has_means = False, True, False

    @abstractmethod
    def classify(self, problem: Problem, settings: Settings) -> Scores: ...

    def solve(self, problem: Problem, settings: Settings) -> tuple[Scores, np.ndarray]:
        """A photo's point is its scores, and each listed class lies along an axis of its own."""
        return self.classify(problem, settings), np.eye(len(problem.vectors))[:, problem.listed]


@dataclass(frozen=True)
class Given:
    """A transductive method's scores for the photos that it was given. Any other takes those of the nearest."""

    features: np.ndarray
    scores: np.ndarray

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return self.scores[(features @ self.features.T - (self.features**2).sum(axis=1) / 2).argmax(axis=1)]


@dataclass(frozen=True)
class Signatures:
    """Binary attributes."""

    seen: np.ndarray
    listed: np.ndarray

    @classmethod
    def of(cls, problem: Problem, settings: Settings) -> "Signatures":
        seen = problem.seen.blocks["attributes"]
        values = np.vstack([seen, problem.unseen["attributes"]])
        means = np.nansum(seen, axis=0) / (~np.isnan(seen)).sum(axis=0).clip(min=1)
        is_binary = np.isin(np.nan_to_num(values), (0, 1)).all(axis=0)
        bits = (values > np.where(is_binary, 0.5, means if settings["by_column"] else means.mean())).astype(np.float32)
        return cls(bits[: len(seen)], bits[problem.listed])

    def direct(self, log_odds: Affine, sharpness: float = 1.0) -> Affine:
        """DAP (Lampert et al., 2009): sum_j P_cj log(r_j / pi_j) + (1 - P_cj) log((1 - r_j) / (1 - pi_j)).

        Up to a constant for each photo that is sum_j P_cj (logit r_j - logit pi_j), so it is linear.
        """
        priors = self.seen.mean(axis=0)
        priors = np.where((priors == 0) | (priors == 1), 0.5, priors)
        bias = sharpness * log_odds.bias - np.log(priors / (1 - priors))
        return Affine(sharpness * log_odds.weights @ self.listed.T, bias @ self.listed.T)
