"""Photos with their features, loaded once."""

from collections.abc import Iterator
from typing import Unpack

from extractors.pipeline import Batch, Extractor
from zsl_app.api.features import Features, Photos, Runtime, open_model
from zsl_app.models.model import Model
from zsl_common.errors import ZslError
from zsl_common.files import StrPath

_ROWS = 4096  # scored at a time


class Collection:
    """Photos that can be scored any number of times without being read again.

    It holds the features that a `Classifier` with the same `model`, `extractor` and `fast` needs.
    `photos` and `errors` have an entry for every photo, and `features` a row for each readable one.
    """

    def __init__(
        self,
        photos: Photos,
        *,
        model: Model | StrPath | None = None,
        extractor: str | None = None,
        fast: bool = False,
        **runtime: Unpack[Runtime],
    ) -> None:
        kind = open_model(model, runtime, fast=fast, extractor=extractor)
        with Features.of(kind.all_views, runtime) as source:
            whole = Batch.joined(source.stream(photos), source.extractor.size)
        self.extractor, self._parts = source.extractor.name, _parts(source.extractor)
        self.photos, self.errors, self.features = whole.photos, whole.errors, whole.features

    def __len__(self) -> int:
        return len(self.photos)

    def batches(self, wanted: Extractor) -> Iterator[Batch]:
        """As `wanted` would give them."""
        if _parts(wanted) != self._parts:
            raise ZslError(
                f"The collection holds features of {self.extractor}, and the classifier needs those of "
                f"{wanted.name}. Give both the same model, extractor, fast and checkpoints."
            )
        return Batch(self.photos, self.errors, self.features, 0).split(_ROWS)


def _parts(extractor: Extractor) -> list[tuple[str, int]]:
    return [(network.digest, network.size) for network in extractor.networks]
