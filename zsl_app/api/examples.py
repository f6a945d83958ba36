"""Labelled example photos, as features."""

import itertools
import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import xxhash

from embeddings.senses import ClassSpec
from extractors.pipeline import Batch
from zsl_app.api.features import Features, Photos
from zsl_app.classes.examples import Example, class_names, find_places, is_none_of_these, read_examples
from zsl_app.classes.work import Work
from zsl_app.glap.algebra import lengths, unit
from zsl_app.models.class_set import ClassSet
from zsl_common.errors import ZslError
from zsl_common.files import StrPath

log = logging.getLogger("zsl")

Source = StrPath | Mapping[str, Photos]
Examples = Source | Iterable[Source] | None
NONE = -1  # the place of "none of these"

_MOVED = " If it has moved, run `zsl cache` on its new folder."
_SAME = 0.9999  # the cosine of a photo with itself, allowing for rounding
_SAME_FRAME = 0.998  # or with itself through the network for regions, which rounds otherwise
_AKIN = 0.8  # from here on, a photo that gets an example's label is no poor fit
_ALIKE = 0.9  # from here on, as between the frames of a burst, an example's "none of these" or its tag is passed on


def sources(examples: Examples) -> list[Source]:
    return [examples] if isinstance(examples, str | os.PathLike | Mapping) else list(examples or ())


@dataclass(frozen=True)
class Learnt:
    labels: tuple[str, ...]
    features: np.ndarray
    is_complete: bool  # it has no other tags


def read(examples: Examples) -> list[Example]:
    """In the order given."""
    found = []
    for source in sources(examples):
        if isinstance(source, Mapping):
            found += [Example((name,), photos) for name, photos in source.items()]
        else:
            found += read_examples(source)
    return found


def own_classes(examples: Examples, found: Sequence[Example]) -> list[ClassSpec]:
    """The list that goes with them: that of the app's work, or else the folders' names."""
    paths = [it for it in sources(examples) if not isinstance(it, Mapping)]
    for path in reversed(paths):
        if Work.is_one(path) and (listed := Work.load(path).listed):
            return [it.spec for it in listed.values()]
    return list(map(ClassSpec, class_names(found))) if any(map(os.path.isdir, paths)) else []


def features_of(source: Features, examples: Sequence[Example]) -> Iterator[tuple[Example, str, np.ndarray]]:
    """Each usable photo, with its example. A correction is looked for by its content, and only then at its path."""
    known = source.recall(it.content for it in examples if it.content)
    for is_listed, group in itertools.groupby(examples, lambda it: bool(it.source)):
        if is_listed:
            yield from _listed(source, list(group), known)
            continue
        for example in group:
            for batch in source.stream(example.photos):
                yield from ((example, where, row) for where, row, _ in filter(None, _usable(batch)))


def extract(source: Features, examples: Sequence[Example]) -> list[Learnt]:
    """Each photo once. One that stands under two classes keeps the later."""
    last: dict[bytes, Learnt] = {}
    for example, where, row in features_of(source, examples):
        key = xxhash.xxh3_128_digest(row.tobytes())
        if key in last and last[key].labels != example.labels:
            names = last[key].labels[0], example.labels[0]
            log.warning("%s is an example of both %r and %r; the second counts.", where, *names)
        last[key] = Learnt(example.labels, row, bool(example.content))
    if not last:
        raise ZslError("None of the example photos can be read. Replace them, or leave out the examples.")
    log.info("Learnt from %d example photos of %d classes.", len(last), len({it.labels[0] for it in last.values()}))
    return list(last.values())


def _listed(
    source: Features, examples: list[Example], known: Mapping[bytes, np.ndarray]
) -> Iterator[tuple[Example, str, np.ndarray]]:
    is_there = {it.photos: os.path.exists(it.photos) for it in examples if it.content not in known}  # noqa: PTH110
    paths = [path for path in is_there if is_there[path]]
    read = dict(zip(paths, (it for batch in source.stream(paths) for it in _usable(batch)), strict=True))
    for it in examples:
        if it.content and it.content in known:
            yield it, it.photos, known[it.content]
        elif not is_there[it.photos]:
            log.warning(
                "The example %s in %s does not exist, and is left out.%s",
                it.photos,
                it.source,
                _MOVED * bool(it.content),
            )
        elif found := read[it.photos]:
            if it.content in {None, found[2]}:
                yield it, found[0], found[1]
            else:
                log.warning(
                    "%s is no longer the photo that was corrected in %s, and is left out.%s",
                    it.photos,
                    it.source,
                    _MOVED,
                )


def _usable(batch: Batch) -> Iterator[tuple[str, np.ndarray, bytes | None] | None]:
    """For each photo, its name, features and content, if it can be read."""
    rows = zip(batch.features, batch.digests, strict=True)
    for photo, error in zip(batch.photos, batch.errors, strict=True):
        where = photo if isinstance(photo, str) else "an image"
        if error:
            log.warning("The example %s is left out: %s.", where, error)
        yield None if error else (where, *next(rows))


@dataclass(frozen=True)
class Taught:
    """The examples that belong to one list."""

    features: np.ndarray
    tags: list[list[int]]  # each one's places in the list
    places: np.ndarray  # the first of those, or NONE
    is_complete: np.ndarray
    size: int  # of the first network's features, which every photo has

    @classmethod
    def of(cls, examples: Sequence[Learnt], classes: ClassSet, size: int) -> "Taught | None":
        names = {name for it in examples for name in it.labels}
        place_of = dict.fromkeys(filter(is_none_of_these, names), NONE) | find_places(names, classes.labels)
        if not (found := [it for it in examples if place_of.keys() & it.labels]):
            return None
        tags = [[place_of[name] for name in it.labels if name in place_of] for it in found]
        places, is_complete = np.array([it[0] for it in tags]), np.array([it.is_complete for it in found])
        return cls(np.array([it.features for it in found]), tags, places, is_complete | (places == NONE), size)

    def verdicts(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each photo's nearest example's place, whether it is akin to that, and whether that settles its label."""
        cosines = self._cosines(features)
        places, nearest = self.places[cosines.argmax(axis=1)], cosines.max(axis=1)
        return places, nearest >= _AKIN, nearest >= np.where(places == NONE, _ALIKE, _SAME)

    def tagged(self, features: np.ndarray, chances: np.ndarray) -> np.ndarray:
        cosines = self._cosines(features)
        likeness = np.interp(cosines, (2 * _ALIKE - _SAME, _SAME), (0, 1)).astype(np.float32)
        nearest = cosines.argmax(axis=1)  # a corrected photo has its own tags, and none from those like it
        is_corrected = self.is_complete[nearest] & (cosines.max(axis=1) >= _SAME_FRAME)
        likeness[is_corrected] = np.arange(len(self.tags)) == nearest[is_corrected, None]
        chances = chances * (1 - likeness[:, self.is_complete].max(axis=1, initial=0, keepdims=True))
        for example, places in enumerate(self.tags):
            for place in set(places) - {NONE}:
                np.maximum(chances[:, place], likeness[:, example], out=chances[:, place])
        return chances

    def _cosines(self, features: np.ndarray) -> np.ndarray:
        theirs = features[:, : self.size]
        return theirs @ self._points.T / lengths(theirs)

    @cached_property
    def _points(self) -> np.ndarray:
        return unit(self.features[:, : self.size])
