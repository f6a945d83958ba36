"""Photos with their features, loaded once."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import Unpack

import numpy as np

from extractors.pipeline import Batch, Extractor
from zsl_app.api.features import Features, Photos, Runtime, open_model
from zsl_app.models.model import Model
from zsl_common.errors import ZslError
from zsl_common.files import StrPath

_ROWS = 4096  # scored at a time


class Collection:
    """Photos that can be scored any number of times without being read again.

    It holds the features that a `Classifier` with the same `model`, `extractor` and `fast` needs, and with `tags`
    those for tags too.
    `photos` and `errors` have an entry for every photo, and `features` a row for each readable one.
    """

    def __init__(
        self,
        photos: Photos,
        *,
        model: Model | StrPath | None = None,
        extractor: str | None = None,
        fast: bool = False,
        tags: bool = False,
        **runtime: Unpack[Runtime],
    ) -> None:
        kind = open_model(model, runtime, fast=fast, extractor=extractor)
        with Features.of(kind.with_regions if tags else kind.all_views, runtime) as source:
            whole = Batch.joined(source.stream(photos), source.extractor.size)
        self.extractor, self._parts = source.extractor.name, _parts(source.extractor)
        self.photos, self.errors, self.features = whole.photos, whole.errors, whole.features

    def __len__(self) -> int:
        return len(self.photos)

    def batches(self, wanted: Extractor) -> Iterator[Batch]:
        """As `wanted` would give them."""
        if not all(part in self._parts for part in _parts(wanted)):
            raise ZslError(
                f"The collection holds features of {self.extractor}, and these are needed: {wanted.name}. "
                "Give it the same model, extractor, fast, tags and checkpoints."
            )
        starts = dict(zip(self._parts, itertools.accumulate([0, *(size for _, size in self._parts)]), strict=False))
        for batch in Batch(self.photos, self.errors, self.features, 0).split(_ROWS):
            pieces = [batch.features[:, starts[part] : starts[part] + part[1]] for part in _parts(wanted)]
            yield replace(batch, features=np.hstack(pieces))


def _parts(extractor: Extractor) -> list[tuple[str, int]]:
    return [(network.digest, network.size) for network in extractor.networks]
