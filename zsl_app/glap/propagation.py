"""Neighbour graphs, and labels that spread over them (Zhou et al., 2004)."""

from typing import Any

import numpy as np
from scipy import sparse

_TOLERANCE = 1e-4


def strongest(weights: np.ndarray, counts: np.ndarray | int) -> Any:
    """A symmetric sparse graph of each row's `counts` strongest links to other nodes."""
    weights, counts = weights.copy(), np.broadcast_to(counts, len(weights)).clip(0, len(weights) - 1)
    np.fill_diagonal(weights, -np.inf)
    rows, columns = [np.empty(0, int)], [np.empty(0, int)]
    for count in np.unique(counts[counts > 0]):
        these = np.flatnonzero(counts == count)
        rows.append(np.repeat(these, count))
        columns.append(np.argpartition(weights[these], -count, axis=1)[:, -count:].ravel())
    places = np.concatenate(rows), np.concatenate(columns)
    links = sparse.csr_array((weights[places].clip(min=0), places), weights.shape)
    return links.maximum(links.T)


def likeness(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """exp(-d² / median d²), between unit vectors."""
    squares = (2 - 2 * rows @ columns.T).clip(min=0)
    return np.exp(-squares / max(np.median(squares[:: 1 + len(squares) // 100]), 1e-9))


def spread(links: Any, seeds: np.ndarray, alpha: float) -> np.ndarray:
    """(1 - alpha) (I - alpha D^-½ W D^-½)⁻¹ Y, as the limit of F <- alpha D^-½ W D^-½ F + (1 - alpha) Y."""
    scale = sparse.diags_array(links.sum(axis=1).clip(min=1e-12) ** -0.5)
    step, labels = alpha * scale @ links @ scale, seeds
    for _ in range(int(np.log(_TOLERANCE) / np.log(max(alpha, _TOLERANCE))) + 1):
        labels = step @ labels + (1 - alpha) * seeds
    return labels


def from_prototypes(links: Any, classes: int, alpha: float) -> np.ndarray:
    """Scores of the other nodes, where the last `classes` nodes are +1 for their own class and -1 for the rest."""
    seeds = np.zeros((links.shape[0], classes))
    seeds[-classes:] = 2 * np.eye(classes) - 1
    labels = spread(links, seeds, alpha)[:-classes]
    return labels / abs(labels).max(axis=1, keepdims=True).clip(min=1e-30)  # a far node's are tiny, and count the same
