"""The default method: a Gaussian around each transferred mean, in place of the paper's steps 3 to 5."""

import numpy as np

from zsl_app.glap import paper
from zsl_app.glap.methods.base import RIDGES, Grids, Method, Problem, reconstruction_grids
from zsl_app.glap.reconstruction import kernel_gram
from zsl_app.glap.seen import NoiseShares, Seen
from zsl_app.glap.settings import Settings


class Posterior(Method):
    cosine, whitened, starts_from_names = False, True, True

    def grids(self, settings: Settings) -> Grids:
        own = {"doubt": (0.0, 0.1, 0.3, 1.0, 3.0), "diagonal": (0.0, 0.5), "power": (0.5, 0.75, 1.0)}
        return {**RIDGES, **reconstruction_grids(settings), **own}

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
    if settings.diagonal:  # few classes say little about how the errors go together
        axes = np.linalg.svd(means, full_matrices=False).Vh
        along = np.linalg.norm(errors @ axes.T, axis=0)[:, None] * axes
        errors = np.vstack([errors * (1 - settings.diagonal) ** 0.5, along * settings.diagonal**0.5])
    covariance = np.eye(means.shape[1]) + settings.doubt * errors.T @ errors / len(means)
    return np.linalg.inv(np.linalg.cholesky(covariance)).T


POSTERIOR = Posterior()
