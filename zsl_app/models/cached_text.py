"""SigLIP 2's text vectors through the feature cache, which holds a hash of each text and not the text."""

from collections.abc import Sequence
from contextlib import closing, nullcontext

import numpy as np
import xxhash

from embeddings.siglip_text import SIZE, SiglipText
from extractors.feature_cache import FeatureCache
from zsl_app.models.kind import Options
from zsl_common.progress import progress_bar

_WORTH_A_BAR = 200  # new texts


class CachedText:
    def __init__(self, options: Options) -> None:
        self._encoder, self._options = SiglipText(exact=options.quality == "exact"), options

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        key, digests = self._encoder.key, [xxhash.xxh3_128_digest(text.encode()) for text in texts]
        vectors, missing = np.empty((len(texts), SIZE), np.float32), []
        with closing(FeatureCache()) if self._options.cache else nullcontext() as store:
            for row, digest in enumerate(digests):
                if store and (vector := store.get(key, digest)) is not None:
                    vectors[row] = vector
                else:
                    missing.append(row)
            is_long = self._options.progress and len(missing) > _WORTH_A_BAR
            with progress_bar(is_long, lambda: len(missing), "wordings") as advance:
                done = 0
                for found in self._encoder.encode([texts[row] for row in missing]) if missing else ():
                    rows, done = missing[done : done + len(found)], done + len(found)
                    vectors[rows] = found
                    if store:
                        store.put([(key, digests[row], vectors[row]) for row in rows])
                    advance(len(rows))
            if store:
                store.put([])  # dates the entries that were read
        return vectors

    def close(self) -> None:
        self._encoder.close()
