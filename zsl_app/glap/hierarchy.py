"""Probabilities over classes that are kinds of one another."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

_STANDS_OUT = 0.7  # of a class's probability, the share that one of its kinds needs to be named in its place


@dataclass(frozen=True)
class Hierarchy:
    parents: np.ndarray  # -1 at the top; a parent comes before its kinds
    never_after: Mapping[int, int]  # for an answer, the top class that is never offered as a runner-up to it

    def totals(self, probabilities: np.ndarray) -> np.ndarray:
        """(photos, classes): each class's own probability with that of all below it."""
        totals = probabilities.T.copy()
        for kind in np.flatnonzero(self.parents >= 0)[::-1].tolist():
            totals[self.parents[kind]] += totals[kind]
        return totals.T.clip(max=1)

    def answers(self, probabilities: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """For each photo, `count` classes or else -1, none above another, and each with all its kinds' probability."""
        totals = self.totals(probabilities)
        places = np.full((len(totals), min(count, len(self.parents))), -1)
        for row, answer in zip(totals, places, strict=True):
            found = self._descend(row.item, count)
            answer[: len(found)] = found
        return places, np.take_along_axis(totals, places, 1)

    def cover(self, counts: np.ndarray, least: float) -> np.ndarray:
        """The counts again, where each class with fewer than `least` has given its own to its parent."""
        counts = counts.copy()
        for kind in np.flatnonzero(self.parents >= 0)[::-1].tolist():
            if counts[kind] < least:
                counts[self.parents[kind]] += counts[kind]
                counts[kind] = 0
        return counts

    @cached_property
    def _kinds(self) -> dict[int, list[int]]:
        kinds: dict[int, list[int]] = {}
        for kind, parent in enumerate(self.parents.tolist()):
            kinds.setdefault(parent, []).append(kind)
        return kinds

    def _descend(self, total: Callable[[int], float], count: int) -> list[int]:
        """From the likeliest open class, go down while one kind stands out. Those that are passed become open."""
        places: list[int] = []
        opened = set(self._kinds[-1])
        while opened and len(places) < count:
            place = max(opened, key=total)
            while (kinds := self._kinds.get(place)) and total(best := max(kinds, key=total)) > _STANDS_OUT * total(
                place
            ):
                opened = (opened | set(kinds)) - {place}
                place = best
            opened -= {place, self.never_after.get(place, place)}
            places.append(place)
        return [places[0], *sorted(places[1:], key=total, reverse=True)]
