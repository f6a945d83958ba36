"""A data set to a model."""

import copy
import logging
import os
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Self, Unpack

import numpy as np

from embeddings.attributes import AttributeTable, read_attributes
from embeddings.encoders import DEFAULT, open_encoder
from embeddings.senses import ClassSpec, name_vectors
from zsl_app.api.features import Runtime
from zsl_app.api.sources import Source
from zsl_app.datasets import splits
from zsl_app.datasets.readers import Dataset, read_dataset
from zsl_app.glap import blending, calibration, methods, semantics, solving, tuning
from zsl_app.glap.folds import MIN_CLASSES, Folds
from zsl_app.glap.seen import Seen
from zsl_app.glap.settings import Choices, Settings
from zsl_app.glap.statistics import Gathered, Sample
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
    """A data set with its split. Its photos are read, and its folds built, once for any number of models."""

    def __init__(
        self,
        dataset: StrPath,
        attributes: Attributes,
        unseen: splits.Unseen,
        *,
        hold_out: bool = False,
        generalized: bool = False,
        seed: int = 0,
    ) -> None:
        self.dataset = read_dataset(dataset)
        self.table = attribute_table(self.dataset, attributes)
        described = self.table.classes if self.table else ()
        self._choose = partial(
            splits.choose, self.dataset, unseen, hold_out=hold_out, generalized=generalized, described=described
        )
        self.seed = seed
        self._use(self._choose(seed=seed))

    def with_seed(self, seed: int) -> Self:
        """For other folds, and for other unseen classes unless those are given."""
        other = copy.copy(self)
        other.seed = seed
        if self.split.name == splits.SEEDED:
            other._use(self._choose(seed=seed))
        return other

    def _use(self, split: splits.Split) -> None:
        if len(split.seen) < 2:
            raise ZslError(
                f"Training needs photos of two seen classes, and {self.dataset.name} has {len(split.seen)}. Add more."
            )
        # A benchmark's classes without photos are never predicted, so they need no word vector.
        self.split, self.unseen = split, split.unseen + ([] if self.dataset.published else split.others)

    def run(self, source: Callable[[], Source], vectors: str | None, chosen: Choices, *, names: bool) -> Model:
        """All the steps, with everything that can be refused checked before the photos are read."""
        if methods.find(method := methods.settings_for(chosen).method).needs_attributes and not self.table:
            raise solving.needs_attributes(method)
        description = self.describe(vectors)
        self.read(source(), names=names)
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

    def read(self, source: Source, *, names: bool = True) -> None:
        classes = self.split.seen
        self.source, gathered = source, Gathered.empty(len(classes), sum(source.parts))
        self.names, raw = source.names if names else None, Sample(len(classes))
        source.gather(self.split.train, classes, gathered, raw=raw if self.names else None)
        self.seen = Seen(gathered.statistics, {}, gathered.sample.arrays())
        self._folds, self._texts = Folds(self.seen, self.seed), {}
        if self.names:
            self._texts["texts"] = self.names.vectors(list(map(ClassSpec, classes + self.unseen)))
            self._by_names = self.names.scores(list(map(ClassSpec, classes)))(raw.arrays()[0])

    def fit(self, description: Description, chosen: Choices, *, calibrate: bool = True) -> Model:
        """`chosen` are the settings that the caller fixes; the rest are tuned."""
        description = replace(description, blocks={**description.blocks, **self._texts})
        blocks, folds = semantics.select(description.blocks, slice(len(self.split.seen))), self._folds
        settings, accuracy, blend = methods.settings_for({**chosen, "seed": self.seed}), None, None
        is_blended = self.names and methods.find(settings.method).starts_from_names
        if folds:
            settings, accuracy = tuning.search(folds, blocks, settings, chosen)
            if calibrate:
                closeness = tuning.closeness(folds, blocks, settings)
                settings = calibration.calibrated(settings, folds, closeness)
                if is_blended:
                    settings, blend, accuracy = blending.fit(settings, folds, closeness, self._by_names)
        else:
            log.warning(
                "With under %d seen classes, settings cannot be tuned and scores are not calibrated.", MIN_CLASSES
            )
            blend = blending.untuned(settings, has_attributes="attributes" in blocks) if is_blended else None
        return Model(
            trained.NAME,
            settings=settings,
            targets=self.split.unseen or self.split.seen + self.unseen,
            **self.source.made_by,
            blend=asdict(blend) if blend else None,
            seen=self.split.seen,
            unseen=self.unseen,
            validation_accuracy=accuracy,
            statistics=self.seen.statistics,
            sample=self.seen.sample if methods.find(settings.method).needs_photos else None,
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
    names: bool = True,
    **runtime: Unpack[Runtime],
) -> Model:
    """Learn the seen classes of `dataset`. What `settings` does not fix is chosen by cross-validation.

    Without `names`, SigLIP 2 does not read the class names even if its features are used.
    """
    chosen = {"method": method, **(settings or {})}
    if methods.find(chosen["method"]).transductive:
        raise ZslError(f"{chosen['method']} learns from the test photos, so it makes no model. Use `zsl evaluate`.")
    training = Training(dataset, attributes, unseen, seed=chosen.get("seed", 0))
    return training.run(partial(Source.open, training.dataset, extractor, runtime), vectors, chosen, names=names)
