"""SJE (Akata et al., 2015): the structured hinge loss max_y [y ≠ y_n] + xᵀ V (k_y - k_n), by averaged SGD.

There is no regulariser but the small number of passes and the step size, which is the setting `penalty`.
"""

import numpy as np

from zsl_app.glap.methods.base import PENALTIES, Grids, Method, Problem
from zsl_app.glap.settings import Settings

PASSES, BATCH = 10, 64


class Sje(Method):
    needs_photos = True

    def grids(self, settings: Settings) -> Grids:
        return PENALTIES

    def solve(self, problem: Problem, settings: Settings) -> tuple[np.ndarray, np.ndarray]:
        (features, labels), random = problem.photos, np.random.default_rng(settings.seed)
        scale = float(np.sqrt((features**2).sum(axis=1).mean())) or 1.0
        features, k = (features / scale).astype(np.float32), problem.k_seen.astype(np.float32)
        mapping = np.zeros((features.shape[1], k.shape[1]), np.float32)
        total = np.zeros_like(mapping)
        for _ in range(PASSES):
            for rows in np.array_split(random.permutation(len(labels)), -(-len(labels) // BATCH)):
                scores = features[rows] @ mapping @ k.T
                scores[np.arange(len(rows)), labels[rows]] -= 1
                mapping += settings.penalty * features[rows].T @ (k[labels[rows]] - k[scores.argmax(axis=1)])
            total += mapping
        return total / (PASSES * scale), np.vstack([problem.k_seen, problem.k_unseen])


SJE = Sje()
