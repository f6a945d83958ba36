"""Array operations that several steps share."""

from collections.abc import Sequence

import numpy as np


def lengths(rows: np.ndarray) -> np.ndarray:
    """As a column, and never quite 0."""
    return np.sqrt(np.einsum("...i,...i->...", rows, rows)).clip(min=1e-12)[..., None]


def unit(rows: np.ndarray) -> np.ndarray:
    """Rows scaled to length 1; a zero row stays zero."""
    return rows / lengths(rows)


def softmax(scores: np.ndarray) -> np.ndarray:
    """SciPy has this, but importing it would add a third to the time for one photo."""
    powers = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


def sigmoid(scores: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -scores))


def log_sum_exp(scores: np.ndarray) -> np.ndarray:
    return np.logaddexp.reduce(scores, axis=-1)


def balance(features: np.ndarray, parts: Sequence[int]) -> np.ndarray:
    """Centre each photo's part from each backbone and give the parts equal length, so that none drowns the others."""
    if not parts:
        return features
    pieces = np.split(features, np.cumsum(parts)[:-1], axis=1)
    return np.hstack([unit(piece - piece.mean(axis=1, keepdims=True)) for piece in pieces]) / len(parts) ** 0.5


def best_columns(scores: np.ndarray, count: int) -> np.ndarray:
    """For each row, the columns of its `count` highest scores, best first."""
    if count == 1:
        return scores.argmax(axis=1)[:, None]
    count = min(count, scores.shape[1])
    columns = np.sort(np.argpartition(scores, -count, axis=1)[:, -count:], axis=1)
    order = np.argsort(-np.take_along_axis(scores, columns, 1), axis=1, kind="stable")
    return np.take_along_axis(columns, order, 1)
