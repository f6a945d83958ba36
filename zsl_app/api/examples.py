"""Labelled example photos, as features."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import xxhash

from zsl_app.api.features import Features, Photos
from zsl_app.classes.examples import find_places, is_none_of_these, read_examples
from zsl_app.glap.algebra import unit
from zsl_app.models.class_set import ClassSet
from zsl_common.errors import ZslError
from zsl_common.files import StrPath

log = logging.getLogger("zsl")

Source = StrPath | Mapping[str, Photos]
Examples = Source | Iterable[Source] | None
NONE = -1  # the place of "none of these"

_SAME = 0.9999  # the cosine of a photo with itself, allowing for rounding
_AKIN = 0.8  # from here on, a photo that gets an example's label is no poor fit
_ALIKE = 0.9  # from here on, as between the frames of a burst, an example's "none of these" or its tag is passed on


def sources(examples: Examples) -> list[Source]:
    return [examples] if isinstance(examples, str | os.PathLike | Mapping) else list(examples or ())


def read(examples: Examples) -> list[tuple[str, Photos]]:
    """Each class's name and photos, in the order given."""
    return [pair for it in sources(examples) for pair in (it if isinstance(it, Mapping) else read_examples(it)).items()]


def extract(source: Features, examples: Sequence[tuple[str, Photos]]) -> list[tuple[str, np.ndarray]]:
    """Each photo once. One that stands under two classes keeps the later."""
    last: dict[bytes, tuple[str, np.ndarray]] = {}
    for name, photos in examples:
        for batch in source.stream(photos):
            rows = iter(batch.features)
            for photo, error in zip(batch.photos, batch.errors, strict=True):
                where = photo if isinstance(photo, str) else "an image"
                if error:
                    log.warning("The example %s is left out: %s.", where, error)
                    continue
                key = xxhash.xxh3_128_digest((row := next(rows)).tobytes())
                if key in last and last[key][0] != name:
                    log.warning("%s is an example of both %r and %r; the second counts.", where, last[key][0], name)
                last[key] = name, row
    if not last:
        raise ZslError("None of the example photos can be read. Replace them, or leave out the examples.")
    log.info("Learnt from %d example photos of %d classes.", len(last), len({name for name, _ in last.values()}))
    return list(last.values())


@dataclass(frozen=True)
class Taught:
    """The examples that belong to one list."""

    features: np.ndarray
    places: np.ndarray  # in the list, or NONE
    size: int  # of the first network's features, which every photo has

    @classmethod
    def of(cls, examples: Sequence[tuple[str, np.ndarray]], classes: ClassSet, size: int) -> "Taught | None":
        names = {name for name, _ in examples}
        place_of = dict.fromkeys(filter(is_none_of_these, names), NONE) | find_places(names, classes.labels)
        found = [(row, place_of[name]) for name, row in examples if name in place_of]
        return cls(np.array([row for row, _ in found]), np.array([at for _, at in found]), size) if found else None

    def verdicts(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each photo's nearest example's place, whether it is akin to that, and whether that settles its label."""
        cosines = self._cosines(features)
        places, nearest = self.places[cosines.argmax(axis=1)], cosines.max(axis=1)
        return places, nearest >= _AKIN, nearest >= np.where(places == NONE, _ALIKE, _SAME)

    def tagged(self, features: np.ndarray, chances: np.ndarray) -> np.ndarray:
        likeness = np.interp(self._cosines(features), (2 * _ALIKE - _SAME, _SAME), (0, 1)).astype(np.float32)
        chances = chances * (1 - likeness[:, self.places == NONE].max(axis=1, initial=0, keepdims=True))
        for place in np.unique(self.places[self.places != NONE]):
            chances[:, place] = np.maximum(chances[:, place], likeness[:, self.places == place].max(axis=1))
        return chances

    def _cosines(self, features: np.ndarray) -> np.ndarray:
        ours = self.features[:, : self.size]
        return unit(features[:, : self.size]) @ ours.T / np.linalg.norm(ours, axis=1)
