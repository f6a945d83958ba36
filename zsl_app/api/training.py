"""A data set to a model."""

import logging
import os
from dataclasses import dataclass
from typing import Unpack

import numpy as np

from embeddings.attributes import AttributeTable, read_attributes
from embeddings.encoders import DEFAULT, open_encoder
from embeddings.senses import ClassSpec, name_vectors
from zsl_app.api.features import Runtime
from zsl_app.api.sources import Source
from zsl_app.datasets import splits
from zsl_app.datasets.readers import Dataset, read_dataset
from zsl_app.glap import methods, semantics, tuning
from zsl_app.glap.seen import Seen
from zsl_app.glap.settings import Choices, Settings
from zsl_app.glap.statistics import Gathered
from zsl_app.models import trained
from zsl_app.models.model import Model
from zsl_common.errors import ZslError
from zsl_common.files import StrPath

log = logging.getLogger("zsl")

Attributes = bool | StrPath | None  # True for the data set's own


@dataclass
class Description:
    """The semantic side of a model: a row for each seen class, then each other one."""

    blocks: semantics.Blocks
    attributes: list[str]
    vectors: str | None
    fingerprint: str | None


class Training:
    """A data set with its split. Its photos are read once, however many models are fitted."""

    def __init__(
        self,
        dataset: StrPath,
        attributes: Attributes,
        unseen: splits.Unseen,
        *,
        hold_out: bool = False,
        generalized: bool = False,
    ) -> None:
        self.dataset = read_dataset(dataset)
        self.table = attribute_table(self.dataset, attributes)
        described = self.table.classes if self.table else ()
        self.split = splits.choose(
            self.dataset, unseen, hold_out=hold_out, generalized=generalized, described=described
        )
        if len(self.split.seen) < 2:
            raise ZslError(
                f"Training needs photos of two seen classes, and {dataset} has {len(self.split.seen)}. Add more."
            )
        # A benchmark's classes without photos are never predicted, so they need no word vector.
        self.unseen = self.split.unseen + ([] if self.dataset.published else self.split.others)

    def run(self, extractor: str | None, vectors: str | None, chosen: Choices, runtime: Runtime) -> Model:
        """All the steps, with everything that can be refused checked before the photos are read."""
        methods.settings_for(chosen)
        description = self.describe(vectors)
        self.read(Source.open(self.dataset, extractor, runtime))
        return self.fit(description, chosen)

    def describe(self, vectors: str | None, *, attributes: bool = True) -> Description:
        """With neither attributes nor `vectors`, names are embedded as the default model embeds them."""
        names, table = self.split.seen + self.unseen, self.table if attributes else None
        blocks = {"attributes": table.rows(names)} if table else {}
        encoder = open_encoder(vectors or DEFAULT) if vectors or not table else None
        if encoder:
            blocks["words"] = name_vectors(encoder, [ClassSpec(name) for name in names])[0]
        semantics.check_transferable(*semantics.split(blocks, len(self.split.seen)), self.unseen)
        return Description(
            blocks,
            table.columns if table else [],
            encoder.source if encoder else None,
            encoder.fingerprint if encoder else None,
        )

    def read(self, source: Source) -> None:
        self.source, gathered = source, Gathered.empty(len(self.split.seen), sum(source.parts))
        source.gather(self.split.train, self.split.seen, gathered)
        self._statistics, self._sample = gathered.statistics, gathered.sample.arrays()

    def fit(self, description: Description, chosen: Choices) -> Model:
        """`chosen` are the settings that the caller fixes; the rest are tuned."""
        seen = Seen(self._statistics, semantics.select(description.blocks, slice(len(self.split.seen))), self._sample)
        settings, accuracy = tuning.tune(seen, methods.settings_for(chosen), chosen)
        if accuracy is None:
            log.warning(
                "With under %d seen classes, settings cannot be tuned and scores are not calibrated.",
                tuning.MIN_CLASSES,
            )
        features = self.source.features
        return Model(
            trained.NAME,
            features.extractor.name if features else None,
            settings,
            self.split.unseen or self.split.seen + self.unseen,
            digests=features.digests if features else [],
            parts=self.source.parts,
            checkpoints=features.extractor.checkpoints if features else {},
            seen=self.split.seen,
            unseen=self.unseen,
            validation_accuracy=accuracy,
            statistics=self._statistics,
            sample=self._sample if methods.find(settings.method).needs_photos else None,
            photos=np.unique(np.array(self.source.gathered, np.uint64)),
            unreadable=sorted(self.source.unreadable),
            **vars(description),
        )


def attribute_table(dataset: Dataset | None, attributes: Attributes) -> AttributeTable | None:
    if isinstance(attributes, str | os.PathLike):
        return read_attributes(attributes).named(dataset.ids if dataset else {})
    if attributes and not (dataset and dataset.attributes):
        raise ZslError(
            "This data set has no attributes of its own. Give a table with --attributes FILE, or use --vectors."
        )
    return dataset.attributes if attributes and dataset else None


def train_model(
    dataset: StrPath,
    *,
    extractor: str | None = None,
    attributes: Attributes = None,
    vectors: str | None = None,
    unseen: splits.Unseen = None,
    method: str = Settings.method,
    settings: Choices | None = None,
    **runtime: Unpack[Runtime],
) -> Model:
    """Learn the seen classes of `dataset`. What `settings` does not fix is chosen by cross-validation."""
    chosen = {"method": method, **(settings or {})}
    if methods.find(chosen["method"]).transductive:
        raise ZslError(f"{chosen['method']} learns from the test photos, so it makes no model. Use `zsl evaluate`.")
    return Training(dataset, attributes, unseen).run(extractor, vectors, chosen, runtime)
