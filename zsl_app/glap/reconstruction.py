"""Step 1: each unseen class as a weighted sum of seen ones. All vectors have length 1."""

import warnings

import numpy as np

from zsl_app.glap.algebra import unit


def ridge(seen: np.ndarray, unseen: np.ndarray, penalty: float) -> np.ndarray:
    """w = argmin |k_t - K_s w|² + penalty |w|², as (unseen, seen)."""
    return np.linalg.solve(seen @ seen.T + penalty * np.eye(len(seen)), seen @ unseen.T).T


def lasso(seen: np.ndarray, unseen: np.ndarray, penalty: float) -> np.ndarray:
    """w = argmin |k_t - K_s w|² + (penalty / 5) |w|₁, scaled so that the ridge's penalties suit it too."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import Lasso

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        solver = Lasso(penalty / 10 / seen.shape[1], fit_intercept=False, precompute=seen @ seen.T)
        return solver.fit(seen.T, unseen.T).coef_.reshape(len(unseen), len(seen))


def kernel(among_seen: np.ndarray, to_seen: np.ndarray, width: float, penalty: float) -> np.ndarray:
    """The ridge in the space of the kernel exp(width (cos - 1)), where near classes count for more.

    Takes cosines (..., seen, seen) and (..., seen, unseen), and gives weights (..., unseen, seen).
    """
    return np.linalg.solve(kernel_gram(among_seen, width, penalty), np.exp(width * (to_seen - 1))).mT


def kernel_gram(cosines: np.ndarray, width: float, penalty: float) -> np.ndarray:
    return np.exp(width * (cosines - 1)) + penalty * np.eye(cosines.shape[-1], dtype=cosines.dtype)


def transferability(unseen: np.ndarray, rebuilt: np.ndarray) -> np.ndarray:
    """The share of each k_t that lies along its reconstruction K_s w, from 0 to 1."""
    return np.einsum("ij,ij->i", unit(unseen), unit(rebuilt)).clip(0, 1) ** 2
