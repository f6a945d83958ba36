"""Labelled features, streamed from a data set."""

import logging
from collections.abc import Container, Iterator
from typing import Any

import numpy as np

from embeddings.names import identity
from extractors.pipeline import Batch
from extractors.registry import DEFAULT, SIGLIP
from zsl_app.api.features import Features, Runtime, options_for
from zsl_app.datasets.readers import Dataset
from zsl_app.glap.statistics import Gathered, Sample
from zsl_app.models import trained
from zsl_app.models.names import Names
from zsl_common.errors import ZslError, quoted

log = logging.getLogger("zsl")

TRAINING_DEFAULT = f"{SIGLIP}+{DEFAULT}"  # the default model's own, so that training starts from it
_ROWS = 2048  # features added to the statistics at a time; smaller batches spend their time on the scatter matrix


class Source:
    """A data set's features, from its photos or as it ships them."""

    def __init__(self, dataset: Dataset, features: Features | None, runtime: Runtime) -> None:
        self.dataset, self.features = dataset, features
        size = 0 if dataset.features is None else dataset.features.shape[1]
        unknown: dict[str, Any] = {"extractor": None, "digests": [], "parts": [size], "checkpoints": {}}
        self.made_by = features.description if features else dataset.made_by or unknown
        self.extractor, self.parts = self.made_by["extractor"], self.made_by["parts"]
        self.names = Names.open(
            self.extractor, self.parts, self.made_by["checkpoints"], options_for(runtime, fast=True)
        )
        self.unreadable: set[str] = set()
        self.gathered: list[int] = []  # a hash of each photo that `gather` added

    @classmethod
    def open(cls, dataset: Dataset, extractor: str | None, runtime: Runtime) -> "Source":
        if dataset.features is None:
            return cls(dataset, Features(extractor or TRAINING_DEFAULT, fast=True, **runtime), runtime)
        if extractor:
            raise ZslError(f"{dataset.name} holds precomputed features, not photos. Leave out --extractor.")
        return cls(dataset, None, runtime)

    def batches(self, mask: np.ndarray, kept: list[int]) -> Iterator[Batch]:
        """The chosen photos. `kept` gets the label of each feature row before its batch is yielded."""
        rows = np.flatnonzero(mask)
        if self.features is None:
            assert self.dataset.features is not None
            for chunk in np.split(rows, range(_ROWS, len(rows), _ROWS)):
                kept += self.dataset.labels[chunk].tolist()
                yield Batch([""] * len(chunk), [None] * len(chunk), self.dataset.features[chunk].astype(np.float32), 0)
        elif len(rows):
            labels = iter(self.dataset.labels[rows].tolist())
            for batch in self.features.stream([self.dataset.photos[row] for row in rows]):
                for photo, error, label in zip(batch.photos, batch.errors, labels, strict=False):
                    if error:
                        log.warning("Skipped %s: %s.", photo, error)
                        self.unreadable.add(str(photo))
                    else:
                        kept.append(label)
                yield batch

    def places(self, classes: list[str]) -> np.ndarray:
        """Where each of the data set's classes stands in `classes`."""
        place_of = {identity(name): place for place, name in enumerate(classes)}
        return np.array([place_of.get(identity(name), -1) for name in self.dataset.classes])

    def gather(
        self,
        mask: np.ndarray,
        classes: list[str],
        gathered: Gathered,
        known: Container[int] = (),
        raw: Sample | None = None,
    ) -> None:
        """Add the chosen photos as members of `classes`, without those whose hashes are `known`.

        `raw` gets the same sample as `gathered`, but with the features as they come.
        """
        self.gathered = []
        places = self.places(classes)
        labels: list[int] = []
        held: list[np.ndarray] = []

        def flush() -> None:
            if labels:
                trained.learn(gathered, features := np.concatenate(held), places[labels], self.parts)
                if raw:
                    raw.add(features, places[labels])
            labels.clear()
            held.clear()

        repeated = 0
        for batch in self.batches(mask, labels):
            hashes = [int.from_bytes((digest or b"")[:8]) for digest in batch.digests]
            is_new = np.array([it not in known for it in hashes] or [True] * len(batch.features), bool)
            start = len(labels) - len(is_new)
            labels[start:] = np.array(labels[start:], int)[is_new].tolist()
            held.append(batch.features[is_new])
            self.gathered += [it for it in hashes if it not in known]
            repeated += len(is_new) - is_new.sum()
            if len(labels) >= _ROWS:
                flush()
        flush()
        if repeated:
            log.warning("%d of the photos are in the model already, and are not counted again.", repeated)
        if empty := [name for name, count in zip(classes, gathered.statistics.counts, strict=True) if not count]:
            raise ZslError(f"No new photo of {quoted(empty)} could be read. Replace the photos, or remove the folder.")
