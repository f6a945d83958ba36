"""Probabilities over classes that are kinds of one another."""

from collections.abc import Callable, Iterator, Mapping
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

    def answers(self, probabilities: np.ndarray, count: int) -> Iterator[tuple[list[int], list[float]]]:
        """For each photo, up to `count` classes, none above another, each with all its kinds' probability."""
        for row in self.totals(probabilities):
            places = self._descend(row.item, count)
            yield places, row[places].tolist()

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
