"""The kind of model that learnt its seen classes from photos."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NoReturn

import numpy as np

from embeddings.attributes import AttributeTable, read_attributes
from embeddings.encoders import Encoder, open_encoder
from embeddings.names import identity, union
from embeddings.senses import ClassSpec, name_vectors
from extractors.registry import parse
from zsl_app.glap import methods, semantics, solving
from zsl_app.glap.adaptation import Adaptation, Pull, Schedule
from zsl_app.glap.algebra import balance
from zsl_app.glap.blending import Blend, Blended
from zsl_app.glap.rejection import Thresholds
from zsl_app.glap.scoring import Scorer
from zsl_app.glap.seen import Seen
from zsl_app.glap.statistics import Gathered
from zsl_app.models.class_set import SOURCES_SHOWN, ClassSet, Shares, origin
from zsl_app.models.kind import Kind, Options
from zsl_app.models.model import Model
from zsl_app.models.names import Names
from zsl_common.errors import ZslError, quoted

log = logging.getLogger("zsl")

NAME = "trained"


class Trained(Kind):
    """It takes the very features that it was made with."""

    has_classes = True

    def __init__(self, model: Model, options: Options) -> None:
        super().__init__(model, options)
        if not model.extractor:
            raise ZslError(
                "The model was trained on precomputed features, so it cannot read photos. Train it on photos."
            )
        if options.extractor and list(parse(options.extractor)) != model.extractor.split("+"):
            raise ZslError(
                f"The model was trained on {model.extractor}, not {options.extractor}. Leave out --extractor."
            )
        self.extractor = options.open(model.extractor, {**model.checkpoints, **options.checkpoints})
        if [network.digest for network in self.extractor.networks] != model.digests:
            raise ZslError(
                f"The model was trained with other weights for {model.extractor} than these. "
                "Give the same ones with --checkpoint, or train it again."
            )
        self._open_encoder, self._names = cache(open_encoder), names_of(model, options)

    def classes(self, specs: Sequence[ClassSpec] | None) -> ClassSet:
        model, options = self.model, self.options
        table = read_attributes(options.attributes) if options.attributes else None
        own = [*model.seen, *model.unseen] if options.generalized else model.targets
        specs = specs or [ClassSpec(name) for name in union(own, table.classes if table else [])]
        grown = with_classes(model, specs, table, options.vectors, self._names, self._open_encoder)
        return class_set(grown, specs, self._names)

    def own_classes_and(self, more: Sequence[ClassSpec]) -> ClassSet:
        return self.classes([*map(ClassSpec, self.classes(None).labels), *more])

    def close(self) -> None:
        super().close()
        self._open_encoder.cache_clear()
        if self._names:
            self._names.close()


@dataclass(frozen=True)
class _Sources:
    seen: list[str]
    listed: np.ndarray  # each class's place among the seen classes followed by the listed unseen ones
    weights: np.ndarray
    transferability: np.ndarray

    def of(self, place: int) -> tuple[float, Shares, Shares]:
        if (row := self.listed[place] - len(self.seen)) < 0:
            return 1.0, [(self.seen[self.listed[place]], 1.0)], []
        weights = self.weights[row]
        sources = [(self.seen[i], float(weights[i])) for i in np.argsort(-weights)[:SOURCES_SHOWN] if weights[i] > 0]
        return float(self.transferability[row]), sources, []


@dataclass(frozen=True)
class _AsPublished:
    """The adaptation of a method that has no class means to move."""

    method: str

    def from_examples(self, points: np.ndarray, labels: np.ndarray, scores: np.ndarray) -> NoReturn:
        raise ZslError(f"{self.method} cannot learn from examples. Add them with `zsl train --update`.")

    def to_folder(self, points: np.ndarray, scores: np.ndarray) -> NoReturn:
        raise ZslError(f"{self.method} runs only as it was published. Leave out --adapt, or use the default method.")


def names_of(model: Model, options: Options) -> Names | None:
    return Names.open(model.extractor, model.parts, model.checkpoints, options) if "texts" in model.blocks else None


def learn(gathered: Gathered, features: np.ndarray, labels: np.ndarray, parts: Sequence[int]) -> None:
    """Add photos, normalised as this kind's scorers normalise them."""
    gathered.add(balance(features, parts), labels)


def with_classes(
    model: Model,
    classes: Sequence[ClassSpec],
    table: AttributeTable | None,
    vectors: str | None,
    reader: Names | None,
    encoders: Callable[[str], Encoder] = open_encoder,
) -> Model:
    """The model with those of `classes` that it lacks as new unseen classes, and with the table's rows.

    `vectors` is where the model's word vectors are now, if they have moved.
    """
    if vectors and not model.vectors:
        raise ZslError("The model was trained without word vectors. Leave out --vectors.")
    if table and not model.attributes:
        raise ZslError("The model was trained without attributes, so it cannot use a table of them. Give class names.")
    names = [*model.seen, *model.unseen]
    known = set(map(identity, names))
    new = [spec for spec in classes if identity(spec.name) not in known]
    names += [spec.name for spec in new]
    blocks = dict(model.blocks)
    if model.attributes:
        blocks["attributes"] = np.vstack([blocks["attributes"], np.full((len(new), len(model.attributes)), np.nan)])
        in_table = set(map(identity, table.classes if table else ()))
        if table and (rows := [row for row, name in enumerate(names) if identity(name) in in_table]):
            blocks["attributes"][rows] = table.rows([names[row] for row in rows], model.attributes)
        reads_names = (model.vectors or reader) and not methods.find(model.settings.method).needs_attributes
        if not reads_names and (bare := [spec.name for spec in new if identity(spec.name) not in in_table]):
            raise ZslError(
                f"The model knows classes by attributes, and has none for {quoted(bare)}. Add rows with --attributes."
            )
    if model.vectors and (new or vectors):
        encoder = encoders(vectors or model.vectors)
        if encoder.fingerprint != model.fingerprint:
            raise ZslError(
                f"The model was trained with other vectors than {encoder.source}. Give those with --vectors."
            )
        model = replace(model, vectors=encoder.source)
        if new:
            blocks["words"] = np.vstack([blocks["words"], name_vectors(encoder, new)[0]])
    if reader and new:
        blocks["texts"] = np.vstack([blocks["texts"], reader.vectors(new)])
    return replace(model, unseen=names[len(model.seen) :], blocks=blocks)


def class_set(
    model: Model,
    specs: Sequence[ClassSpec],
    names: Names | None = None,
    unlabelled: np.ndarray | None = None,
    photos: Seen | None = None,
) -> ClassSet:
    """`specs` are classes of the model, in any spelling. A transductive method needs the `unlabelled` features.

    `photos` are the model's seen classes, where work on them has been done already.
    """
    assert model.statistics
    count, labels = len(model.seen), [spec.name for spec in specs]
    place_of = {identity(name): place for place, name in enumerate([*model.seen, *model.unseen])}
    places = np.array([place_of[identity(label)] for label in labels])
    seen = (photos or Seen(model.statistics, {}, model.sample)).described(semantics.select(model.blocks, slice(count)))
    unseen = semantics.select(model.blocks, places[places >= count])
    semantics.check_transferable(seen.blocks, unseen, [labels[i] for i in np.flatnonzero(places >= count).tolist()])
    first: dict[bytes, str] = {}
    for label, place in zip(labels, places.tolist(), strict=True):
        description = b"".join(block[place].tobytes() for block in model.blocks.values())
        if place >= count and (twin := first.setdefault(description, label)) != label:
            log.warning("%r and %r have the same attributes or vector, so they cannot be told apart.", twin, label)
    listed = np.where(places < count, places, count - 1 + np.cumsum(places >= count))
    settings = model.settings
    if unlabelled is None and methods.find(settings.method).transductive:
        raise ZslError(f"{settings.method} learns from the test photos, so only `zsl evaluate` can use it.")
    alone = replace(settings, seen_offset=0.0) if model.blend else settings
    trained, relations = solving.build(seen, unseen, listed, alone, model.parts, unlabelled)
    scorer: Scorer | Blended = trained
    if model.blend and names:
        is_seen = places < count
        scorer = Blended(
            trained, names.scores(specs), Blend(**model.blend), is_seen, solving.stacking(is_seen, settings)
        )
    return ClassSet(
        list(labels),
        [origin(place < count) for place in places],
        scorer,
        Thresholds(model.statistics.means, model.parts, settings.fit_threshold, settings.min_familiarity),
        adaptation(model, trained.means) if methods.find(settings.method).has_means else _AsPublished(settings.method),
        _Sources(model.seen, listed, relations.weights, relations.transferability),
    )


def adaptation(model: Model, means: np.ndarray) -> Adaptation:
    """Precisions are relative to the model's. Where points are not of length 1, tolls are relative to their square."""
    constants, cosine = model.constants, methods.find(model.settings.method).cosine
    square = 1.0 if cosine else float((means**2).sum(axis=1).mean())
    examples, folder = (
        replace(pull, precision=pull.precision * model.settings.precision, toll=pull.toll * square, denoise=not cosine)
        for pull in (Pull(**constants["cosine_" * cosine + name]) for name in ("examples", "folder"))
    )
    slack = np.full(len(means), constants["doubt"]["slack"])
    return Adaptation(means, examples, folder, slack, Schedule(**constants["schedule"]))
