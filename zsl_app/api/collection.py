"""Photos with their features, loaded once."""

from collections.abc import Iterable, Iterator
from typing import Unpack

import numpy as np

from extractors.photos import Photo
from extractors.pipeline import Batch
from zsl_app.api.features import Features, Photos, Runtime, open_model
from zsl_app.models.model import Model
from zsl_common.errors import ZslError
from zsl_common.files import StrPath

_ROWS = 4096  # scored at a time


class Collection:
    """Photos that can be scored any number of times without being read again.

    It holds the features that a `Classifier` with the same `model` and `extractor` needs: `photos` and `errors` have an
    entry for every photo, and `features` a row for each one without an error.
    """

    def __init__(
        self,
        photos: Photos,
        *,
        model: Model | StrPath | None = None,
        extractor: str | None = None,
        exclude: Iterable[StrPath] = (),
        **runtime: Unpack[Runtime],
    ) -> None:
        with Features.of(open_model(model, runtime, extractor=extractor).extractor, runtime) as source:
            batches = list(source.stream(photos, exclude=list(exclude)))
        self.extractor, self._digests = source.extractor.name, source.digests
        self.photos: list[Photo] = [photo for batch in batches for photo in batch.photos]
        self.errors = [error for batch in batches for error in batch.errors]
        self.features = np.concatenate([batch.features for batch in batches])

    def __len__(self) -> int:
        return len(self.photos)

    def batches(self, wanted: Features) -> Iterator[Batch]:
        """As `wanted` would give them."""
        if (wanted.digests, wanted.extractor.size) != (self._digests, self.features.shape[1]):
            raise ZslError(
                f"The collection holds features of {self.extractor}, and the classifier needs those of "
                f"{wanted.extractor.name}. Give both the same model, extractor and checkpoints."
            )
        return Batch(self.photos, self.errors, self.features, 0).split(_ROWS)
