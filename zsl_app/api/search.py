"""Finding photos by words, or by a photo."""

import heapq
import logging
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Unpack

import numpy as np

from extractors.registry import SIGLIP
from zsl_app.api.collection import Collection
from zsl_app.api.features import Features, Photos, Runtime, open_model
from zsl_app.classes import lists
from zsl_app.glap.algebra import unit
from zsl_common.errors import ZslError

log = logging.getLogger("zsl")

DEFAULT_TOP = 20


@dataclass(frozen=True)
class Hit:
    path: str | None  # None for an image in memory
    score: float  # for words, from 0 to 1; for a photo, the cosine
    place: int  # among the photos that were searched


class Hits(list[Hit]):
    """Best first."""

    searched = 0
    unreadable = 0


def search_photos(
    photos: Photos | Collection,
    *,
    text: str | None = None,
    like: Photos = None,
    top: int = DEFAULT_TOP,
    **runtime: Unpack[Runtime],
) -> Hits:
    """The `top` photos that best match `text`, in any language, or that are most `like` one photo or several."""
    if (text is None) == (like is None) or top < 1:
        raise ZslError("Give either words or a photo to search by, and a number of photos of at least 1.")
    kind, hits = open_model(None, runtime, extractor=SIGLIP), Hits()
    with Features.of(kind.extractor, runtime) as source:
        if text is None:
            target = unit(unit(source.extract(like)[1]).sum(axis=0))
        else:
            query = kind.query(lists.checked([text], "The search")[0])
            kind.close()

        def scored() -> Iterator[Hit]:
            is_stored = isinstance(photos, Collection)
            for batch in photos.batches(kind.extractor) if is_stored else source.stream(photos):
                rows = batch.features
                scores = iter((np.minimum(unit(rows) @ target, 1) if text is None else query(rows)).tolist())
                for photo, error in zip(batch.photos, batch.errors, strict=True):
                    path = photo if isinstance(photo, str) else None
                    hits.searched += 1
                    if error:
                        log.warning("Skipped %s: %s.", path or "an image", error)
                        hits.unreadable += 1
                    else:
                        yield Hit(path, next(scores), hits.searched - 1)

        hits.extend(heapq.nlargest(top, scored(), key=lambda hit: hit.score))
    return hits
