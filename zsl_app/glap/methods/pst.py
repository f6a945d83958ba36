"""PST (Rohrbach, Ebert and Schiele, 2013): DAP's surest answers, spread over a graph of the test photos.

1. Attribute probabilities R give each test photo DAP's posteriors.
2. Y keeps each class's posteriors for its best `seeds` share of the photos.
3. Photos are linked to their `neighbours` nearest by the L1 distance d between rows of R, with weight exp(-d / mean d).
4. The scores are Spread(W, Y, alpha). DAP decides where those are all 0.
"""

from typing import ClassVar

import numpy as np
from scipy.spatial.distance import pdist, squareform

from zsl_app.glap.algebra import best_columns, sigmoid, softmax
from zsl_app.glap.methods.base import RIDGES, Grids, Problem
from zsl_app.glap.methods.comparator import BINARY, BINARY_GRID, Comparator, Given, Scores, Signatures
from zsl_app.glap.propagation import spread, strongest
from zsl_app.glap.settings import Settings


class Pst(Comparator):
    needs_attributes = transductive = True
    own_settings: ClassVar = {"neighbours": 10, "alpha": 0.8, "seeds": 0.15, **BINARY}

    def grids(self, settings: Settings) -> Grids:
        own = {
            "neighbours": (3, 5, 10, 20, 50),
            "alpha": (0.3, 0.6, 0.8, 0.9),
            "seeds": (0.005, 0.01, 0.02, 0.05, 0.15, 0.3),
        }
        return RIDGES | own | BINARY_GRID

    def classify(self, problem: Problem, settings: Settings) -> Scores:
        signatures, test = Signatures.of(problem, settings), problem.test
        detectors, _ = problem.seen.instances.detectors(signatures.seen, settings.ridge)
        return Given(test, propagate(sigmoid(detectors(test)), signatures.direct(detectors)(test), settings))


def propagate(chances: np.ndarray, direct: np.ndarray, settings: Settings) -> np.ndarray:
    """Log scores, from the attributes' probabilities and DAP's scores."""
    posteriors, seeds = softmax(direct.astype(float)), np.zeros(direct.shape)
    best = best_columns(posteriors.T, max(1, round(settings["seeds"] * len(seeds)))).T
    np.put_along_axis(seeds, best, np.take_along_axis(posteriors, best, 0), 0)
    distances = squareform(pdist(chances, "cityblock"))
    typical = np.sort(distances, axis=1)[:, 1 : settings["neighbours"] + 1].sum() / len(seeds) / settings["neighbours"]
    labels = spread(
        strongest(np.exp(-distances / max(typical, 1e-9)), settings["neighbours"]), seeds, settings["alpha"]
    )
    labels = np.where(labels.any(axis=1, keepdims=True), labels, posteriors)
    return np.log(labels / labels.sum(axis=1, keepdims=True) + 1e-6)


PST = Pst()
