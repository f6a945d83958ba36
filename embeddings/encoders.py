"""What turns text into vectors: the sentence encoder, or any word vectors."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from embeddings import sentences
from zsl_common.errors import ZslError, quoted

DEFAULT = sentences.NAME


class Encoder(Protocol):
    source: str  # opens it again
    fingerprint: str  # changes when its vectors do

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """Unit vectors (texts, size), with a row of NaN for a text that it knows nothing of."""

    def knows(self, word: str) -> bool:
        """Whether the word has a vector of its own."""

    def close(self) -> None:
        """Free any network. It is loaded again if it is needed."""


def open_encoder(source: str) -> Encoder:
    if source.lower() == DEFAULT:
        return sentences.SentenceEncoder()
    from embeddings.word_vectors import WordVectors

    return WordVectors(source)


def require_known(encoder: Encoder, names: Sequence[str], vectors: np.ndarray) -> np.ndarray:
    """Return `vectors`, or list in one error every name that has none."""
    if unknown := [name for name, missing in zip(names, np.isnan(vectors[:, 0]), strict=True) if missing]:
        raise ZslError(
            f"The {encoder.source} vectors know no word of {quoted(unknown)}. "
            "Check the spelling, use more common English words, or choose other --vectors."
        )
    return vectors


def blend(vectors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The unit weighted sum of `vectors` (..., parts, size), without unknown parts; NaN if all are unknown."""
    total = np.einsum("p,...ps->...s", weights.astype(np.float32), np.nan_to_num(vectors))
    with np.errstate(invalid="ignore"):
        return total / np.linalg.norm(total, axis=-1, keepdims=True)
