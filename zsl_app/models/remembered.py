"""Costly functions of a photo's features, through the feature cache. Without this they are most of a rerun."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

import numpy as np
import xxhash

from extractors.feature_cache import DERIVED, FeatureCache

OfFeatures = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Remembered:
    function: OfFeatures  # of each row on its own
    key: str  # everything but the row that decides its answer
    shape: tuple[int, ...]  # of one answer

    def __call__(self, features: np.ndarray) -> np.ndarray:
        key, digests = f"{DERIVED} {self.key}", [xxhash.xxh3_128_digest(row.tobytes()) for row in features]
        answers, missing = np.empty((len(features), np.prod(self.shape, dtype=int)), np.float32), []
        with closing(FeatureCache()) as store:
            for row, digest in enumerate(digests):
                if (answer := store.get(key, digest)) is None:
                    missing.append(row)
                else:
                    answers[row] = answer
            if missing:
                answers[missing] = self.function(features[missing]).reshape(len(missing), -1)
            store.put([(key, digests[row], answers[row]) for row in missing])
        return answers.reshape(-1, *self.shape)
