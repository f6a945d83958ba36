"""Classes built from a trained model's seen classes."""

import itertools
import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from embeddings.attributes import AttributeTable
from embeddings.encoders import open_encoder
from embeddings.names import identity
from embeddings.senses import ClassSpec, name_vectors
from zsl_app.classes.class_set import SOURCES_SHOWN, ClassSet, Explanation, origin
from zsl_app.glap import methods, semantics
from zsl_app.model import Model
from zsl_common.errors import ZslError, quoted

log = logging.getLogger("zsl")


def with_classes(
    model: Model, classes: Sequence[ClassSpec], table: AttributeTable | None, vectors: str | None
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
        if not model.vectors and (bare := [spec.name for spec in new if identity(spec.name) not in in_table]):
            raise ZslError(
                f"The model knows classes by attributes, and has none for {quoted(bare)}. Add rows with --attributes."
            )
    if model.vectors and (new or vectors):
        encoder = open_encoder(vectors or model.vectors)
        if encoder.fingerprint != model.fingerprint:
            raise ZslError(
                f"The model was trained with other vectors than {encoder.source}. Give those with --vectors."
            )
        model = replace(model, vectors=encoder.source)
        if new:
            blocks["words"] = np.vstack([blocks["words"], name_vectors(encoder, new)[0]])
    return replace(model, unseen=names[len(model.seen) :], blocks=blocks)


def union(*lists: Iterable[str]) -> list[str]:
    """Each class once, in its first spelling."""
    first: dict[str, str] = {}
    for name in itertools.chain(*lists):
        first.setdefault(identity(name), name)
    return list(first.values())


def class_set(model: Model, labels: Sequence[str]) -> ClassSet:
    """`labels` are classes of the model, in any spelling."""
    assert model.statistics
    count = len(model.seen)
    place_of = {identity(name): place for place, name in enumerate([*model.seen, *model.unseen])}
    places = np.array([place_of[identity(label)] for label in labels])
    seen = methods.Seen(model.statistics, semantics.select(model.blocks, slice(count)), model.sample)
    unseen = semantics.select(model.blocks, places[places >= count])
    semantics.check_transferable(seen.blocks, unseen, [labels[i] for i in np.flatnonzero(places >= count).tolist()])
    first: dict[bytes, str] = {}
    for label, place in zip(labels, places.tolist(), strict=True):
        description = b"".join(block[place].tobytes() for block in model.blocks.values())
        if place >= count and (twin := first.setdefault(description, label)) != label:
            log.warning("%r and %r have the same attributes or vector, so they cannot be told apart.", twin, label)
    listed = np.where(places < count, places, count - 1 + np.cumsum(places >= count))
    scorer, solution = methods.build(seen, unseen, listed, model.settings, model.parts)
    origins = [origin(place < count) for place in places]

    def explain(place: int) -> Explanation:
        if (row := listed[place] - count) < 0:
            return Explanation(labels[place], origins[place], 1.0, [(model.seen[listed[place]], 1.0)], [])
        weights = solution.weights[row]
        sources = [(model.seen[i], float(weights[i])) for i in np.argsort(-weights)[:SOURCES_SHOWN] if weights[i] > 0]
        return Explanation(labels[place], origins[place], float(solution.transferability[row]), sources, [])

    return ClassSet(list(labels), origins, scorer, explain)
