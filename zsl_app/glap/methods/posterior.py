"""The default method: a Gaussian around each transferred mean, in place of the paper's steps 3 to 5."""

import numpy as np

from zsl_app.glap import paper
from zsl_app.glap.methods.base import RIDGES, Grids, Method, Problem, reconstruction_grids
from zsl_app.glap.reconstruction import kernel_gram
from zsl_app.glap.seen import NoiseShares, Seen
from zsl_app.glap.settings import Settings


class Posterior(Method):
    cosine, whitened = False, True

    def grids(self, settings: Settings) -> Grids:
        return {**RIDGES, **reconstruction_grids(settings), "doubt": (0.0, 0.1, 0.3, 1.0, 3.0)}

    def noise(self, seen: Seen, settings: Settings, *, any_unseen: bool) -> NoiseShares:
        return 1, settings.ridge * seen.statistics.variance()

    def solve(self, problem: Problem, settings: Settings) -> tuple[np.ndarray, np.ndarray]:
        mapping = _discount(problem.means, problem.k_seen, settings)
        return mapping, np.vstack([problem.means, paper.transfer(problem.weights, problem.means)]) @ mapping


def _discount(means: np.ndarray, semantics: np.ndarray, settings: Settings) -> np.ndarray:
    """A whitening of (I + doubt E), for means whose features already have unit covariance within a class.

    E is the covariance of the error made when each seen class is built from the others. A transferred mean is wrong in
    those same directions, so they should count for less.
    """
    cosines = semantics @ semantics.T
    if settings.reconstruction == "kernel":
        gram = kernel_gram(cosines, settings.width, settings.penalty)
    else:
        gram = cosines + settings.penalty * np.eye(len(cosines))
    inverse = np.linalg.inv(gram)
    errors = inverse @ means / np.diag(inverse)[:, None]  # leave-one-out residuals, in closed form
    covariance = np.eye(means.shape[1]) + settings.doubt * errors.T @ errors / len(errors)
    return np.linalg.inv(np.linalg.cholesky(covariance)).T


POSTERIOR = Posterior()
