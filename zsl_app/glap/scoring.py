"""Features to scores. A scorer is arrays and numbers, so it can be stored and sent."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import xxhash

from zsl_app.glap.algebra import balance, unit

_DENSE_CELLS = 4_000_000  # a smaller mixture is quicker dense, and needs no SciPy


@dataclass(frozen=True)
class Embedding:
    """Features to points. Each step is optional, and they come in this order."""

    parts: Sequence[int] = ()  # sizes of the backbones' parts, to be centred and given equal length
    centre: np.ndarray | None = None
    mapping: np.ndarray | Callable[[np.ndarray], np.ndarray] | None = None
    cosine: bool = False  # points have length 1

    def __call__(self, features: np.ndarray) -> np.ndarray:
        points = balance(features, self.parts)
        points = points if self.centre is None else points - self.centre
        if self.mapping is not None:
            points = self.mapping(points) if callable(self.mapping) else points @ self.mapping
        return unit(points) if self.cosine else points


@dataclass(frozen=True)
class Mixture:
    """log sum_j w_j p(x | j) over a classifier's rows or over text vectors, up to a constant for each photo."""

    rows: np.ndarray  # (used rows, size)
    bias: np.ndarray
    weights: Any  # (classes, used rows), dense or sparse
    power: float  # sharpens the sum towards its largest term
    precision: float

    @classmethod
    def of(
        cls, rows: np.ndarray, bias: np.ndarray, sparse: Sequence[np.ndarray], power: float, precision: float
    ) -> Self:
        """`sparse` is the weights in compressed sparse rows: values, columns and starts."""
        values, columns, starts = sparse
        used, places = np.unique(columns, return_inverse=True)
        count = len(starts) - 1
        if not len(used) or count * len(used) > _DENSE_CELLS:
            from scipy.sparse import csr_array

            # Nearly all rows take part, so they stay mapped rather than copied.
            return cls(rows, bias, csr_array((values, columns, starts), (count, len(rows))), power, precision)
        weights = np.zeros((count, len(used)), np.float32)
        weights[np.repeat(np.arange(count), np.diff(starts)), places] = values
        return cls(rows[used], bias[used], weights, power, precision)

    def only(self, places: np.ndarray) -> Self:
        """The same for a few of its classes."""
        used = np.flatnonzero(self.weights[places].sum(axis=0))
        return replace(self, rows=self.rows[used], bias=self.bias[used], weights=self.weights[places][:, used])

    def __call__(self, features: np.ndarray, lengths: np.ndarray | None = None) -> np.ndarray:
        """Given their `lengths`, features count as unit vectors."""
        logits = features @ self.rows.T
        if lengths is not None:
            logits /= lengths
        logits += self.bias
        logits *= self.power
        highest = logits.max(axis=1, keepdims=True)
        logits -= highest
        # Denormal numbers would slow the product a hundredfold.
        powers = np.exp(np.maximum(logits, -60, out=logits), out=logits)
        return (np.log((self.weights @ powers.T).T + 1e-30) + highest) * (self.precision / self.power)


@dataclass(frozen=True)
class Scorer:
    """Each class is a Gaussian around its mean, in the space that `embed` maps features to."""

    embed: Embedding
    means: np.ndarray  # (classes, dimensions)
    precision: float
    offsets: np.ndarray  # (classes,), with the Gaussian's -precision |mean|² / 2
    mixture: Mixture | None = None

    def __call__(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.points(features), self.scores(features)

    def points(self, features: np.ndarray) -> np.ndarray:
        return self.embed(features)

    def scores(self, features: np.ndarray) -> np.ndarray:
        """(photos, classes), whose softmax is the calibrated probability."""
        scores = self.precision * (self.embed(features) @ self.means.T) + self.offsets
        return scores + self.mixture(features) if self.mixture else scores

    def fingerprint(self) -> str:
        """Of all that a list of classes decides. A mixture's rows are a network's, and are known by their biases."""
        parts: list[Any] = [self.means, self.offsets, self.precision]
        if it := self.mixture:
            weights = it.weights
            parts += [it.bias, it.power, it.precision]
            parts += [weights] if isinstance(weights, np.ndarray) else [weights.data, weights.indices, weights.indptr]
        return xxhash.xxh3_128_hexdigest(b"".join(np.asarray(part).tobytes() for part in parts))
