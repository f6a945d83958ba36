"""The default method: a Gaussian around each transferred mean, in place of the paper's steps 3 to 5."""

import numpy as np

from zsl_app.glap.reconstruction import kernel_gram
from zsl_app.glap.settings import Settings


def discount(means: np.ndarray, semantics: np.ndarray, settings: Settings) -> np.ndarray:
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
