"""Adding classes and photos to a trained model, without the photos that it has already seen."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from typing import Unpack

import numpy as np

from embeddings.names import identity, union
from embeddings.senses import ClassSpec
from zsl_app.api.features import Features, Runtime, open_model, options_for
from zsl_app.api.sources import Source
from zsl_app.api.training import Attributes, attribute_table
from zsl_app.classes import lists
from zsl_app.datasets.readers import read_dataset
from zsl_app.glap import semantics
from zsl_app.glap.statistics import Gathered
from zsl_app.models import trained
from zsl_app.models.model import Model
from zsl_common.errors import ZslError
from zsl_common.files import StrPath

log = logging.getLogger("zsl")


def update_model(
    model: Model,
    dataset: StrPath | None = None,
    *,
    classes: str | Iterable[str | ClassSpec] | None = None,
    attributes: Attributes = None,
    vectors: str | None = None,
    **runtime: Unpack[Runtime],
) -> Model:
    """The model with the photos of `dataset`, `classes` and the rows of `attributes` added. Settings are kept."""
    if model.kind != trained.NAME:
        raise ZslError(
            "Only a trained model can be updated. Give the default model new classes with --classes or --examples."
        )
    data = read_dataset(dataset, least=1) if dataset else None
    table = attribute_table(data, attributes)
    photographed = [data.classes[label] for label in np.unique(data.labels)] if data else []
    named = {spec.name: spec for spec in lists.checked(classes)} if classes is not None else {}
    names = union(named, photographed, table.classes if table else [])
    if not names:
        raise ZslError("There is nothing to add. Give a folder of photos, --classes or --attributes.")

    predicts_all = len(model.targets) == len(model.seen) + len(model.unseen)
    known = {identity(name) for name in (*model.seen, *model.unseen)}
    specs, reader = (
        [named.get(name, ClassSpec(name)) for name in names],
        trained.names_of(model, options_for(runtime, fast=True)),
    )
    grown = trained.with_classes(model, specs, table, vectors, reader)
    everything = [*grown.seen, *grown.unseen]
    with_photos = {identity(name) for name in (*model.seen, *photographed)}
    seen = sorted((name for name in everything if identity(name) in with_photos), key=identity)
    unseen = [name for name in everything if identity(name) not in with_photos]
    place_of = {name: place for place, name in enumerate(everything)}
    blocks = semantics.select(grown.blocks, np.array([place_of[name] for name in seen + unseen]))
    if model.attributes and np.isnan(blocks["attributes"][: len(seen)]).all(axis=1).any():
        raise ZslError(
            "The model uses attributes, so each new class with photos needs a row. Give them with --attributes."
        )
    semantics.check_transferable(*semantics.split(blocks, len(seen)), unseen)

    rows = np.array([seen.index(name) for name in model.seen])
    assert model.statistics
    gathered = Gathered.resumed(model.statistics, model.sample, rows, len(seen))
    if data:
        if data.features is not None:
            raise ZslError(f"{dataset} holds precomputed features, and an update takes photos. Train on it afresh.")
        source = Source(data, Features.of(open_model(model, runtime).extractor, runtime), runtime)
        if model.photos is None:
            log.warning("The model is from zsl 0.1.0 and has no record of its photos. Give it only new ones.")
        earlier = np.empty(0, np.uint64) if model.photos is None else model.photos
        source.gather(data.labels >= 0, seen, gathered, set(earlier.tolist()))
        grown.photos = np.union1d(earlier, np.array(source.gathered, np.uint64))
        grown.unreadable = sorted(source.unreadable)
    new = [name for name in unseen if identity(name) not in known]
    return replace(
        grown,
        targets=seen + unseen if predicts_all else model.targets + new,
        seen=seen,
        unseen=unseen,
        blocks=blocks,
        statistics=gathered.statistics,
        sample=gathered.sample.arrays() if model.sample else None,
    )
