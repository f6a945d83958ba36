"""Two other zero-shot methods, for comparison. Each gives a map V, and a class scores xᵀ V k."""

import numpy as np

from zsl_app.glap.paper import Moments


def eszsl(seen: Moments, semantics: np.ndarray, noise: np.ndarray, penalty: float) -> np.ndarray:
    """Romera-Paredes and Torr (2015): V = (X Xᵀ + gamma I)⁻¹ X Y Sᵀ (S Sᵀ + lambda I)⁻¹."""
    left = np.linalg.solve(seen.xx + noise, seen.xk)
    return np.linalg.solve(semantics.T @ semantics + penalty * np.eye(semantics.shape[1]), left.T).T


def sje(features: np.ndarray, labels: np.ndarray, semantics: np.ndarray, step: float, seed: int) -> np.ndarray:
    """Akata et al. (2015): the structured hinge loss max_y [y ≠ y_n] + xᵀ V (k_y - k_n), by averaged SGD.

    There is no regulariser but the small number of passes and the step size.
    """
    random = np.random.default_rng(seed)
    scale = float(np.sqrt((features**2).sum(axis=1).mean())) or 1.0
    features, semantics = (features / scale).astype(np.float32), semantics.astype(np.float32)
    mapping = np.zeros((features.shape[1], semantics.shape[1]), np.float32)
    total = np.zeros_like(mapping)
    for _ in range(10):
        for rows in np.array_split(random.permutation(len(labels)), -(-len(labels) // 64)):
            scores = features[rows] @ mapping @ semantics.T
            scores[np.arange(len(rows)), labels[rows]] -= 1
            mapping += step * features[rows].T @ (semantics[labels[rows]] - semantics[scores.argmax(axis=1)])
        total += mapping
    return total / (10 * scale)
