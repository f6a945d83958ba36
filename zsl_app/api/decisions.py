"""From a photo's scores to its answer."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from zsl_app.glap.algebra import best_columns
from zsl_app.models.class_set import ClassSet
from zsl_common.errors import ZslError

DEFAULT_TOP = 3
DEFAULT_MIN_TAG = 0.5

Ranking = Iterator[tuple[list[int], list[float]]]  # for each photo, its best classes and their probabilities


@dataclass(frozen=True)
class Prediction:
    path: str | None  # None for an image in memory
    label: str | None = None  # None for a rejected or unreadable photo
    score: float | None = None  # the best class's probability among those listed
    top: tuple[tuple[str, float], ...] = ()
    error: str | None = None
    origin: str | None = None  # "seen" or "zero-shot"
    poor_fit: bool | None = None  # probably of something unlisted; None if it was not judged
    tags: tuple[str, ...] | None = None  # if they were asked for: every class that applies, best first

    @property
    def labels(self) -> list[str]:
        """Its tags, or else its one label if it has one."""
        return list(filter(None, [self.label]) if self.tags is None else self.tags)


@dataclass(frozen=True)
class Scored:
    """Readable photos, with all that is known of them."""

    paths: list[str | None]
    probabilities: np.ndarray  # (photos, classes)
    poor_fit: np.ndarray | None  # if it was judged
    is_none: np.ndarray  # the examples say that it is of no listed class


class Decision(Protocol):
    def __call__(self, classes: ClassSet, scored: Scored) -> Iterator[Prediction]: ...


@dataclass(frozen=True)
class OneLabel:
    """The classes compete, and the likeliest wins."""

    top: int = DEFAULT_TOP
    reject: bool = False
    min_score: float | None = None

    def __post_init__(self) -> None:
        if self.top < 1:
            raise ZslError(f"The number of top classes must be at least 1, not {self.top}.")
        if not 0 <= (self.min_score or 0) <= 1:
            raise ZslError(f"The least score must be from 0 to 1, not {self.min_score}.")

    def __call__(self, classes: ClassSet, scored: Scored) -> Iterator[Prediction]:
        ranking = self._rank(classes, scored.probabilities)
        poor = [None] * len(scored.paths) if scored.poor_fit is None else scored.poor_fit.tolist()
        for path, (places, shares), is_poor, is_none in zip(
            scored.paths, ranking, poor, scored.is_none.tolist(), strict=True
        ):
            ranked = tuple((classes.labels[place], share) for place, share in zip(places, shares, strict=True))
            has_none = is_none or (self.reject and is_poor) or shares[0] < (self.min_score or 0)
            label, origin = (None, None) if has_none else (ranked[0][0], classes.origins[places[0]])
            yield Prediction(path, label, shares[0], ranked, None, origin, is_poor)

    def _rank(self, classes: ClassSet, probabilities: np.ndarray) -> Ranking:
        ranks = best_columns(probabilities, self.top)
        return zip(ranks.tolist(), np.take_along_axis(probabilities, ranks, 1).tolist(), strict=True)


@dataclass(frozen=True)
class Hedged(OneLabel):
    """In a hierarchy: the narrowest class that is likely enough, with the probability of all its kinds.

    Each runner-up is the same answer for what is left, so it is neither above nor below an earlier one.
    """

    def _rank(self, classes: ClassSet, probabilities: np.ndarray) -> Ranking:
        assert classes.hierarchy
        return classes.hierarchy.answers(probabilities, self.top)


@dataclass(frozen=True)
class Tags(OneLabel):
    """Every class that is likely enough on its own. The label is the best of them, and `top` holds them all."""

    def __call__(self, classes: ClassSet, scored: Scored) -> Iterator[Prediction]:
        least = DEFAULT_MIN_TAG if self.min_score is None else self.min_score
        for path, chances in zip(scored.paths, scored.probabilities, strict=True):
            count = int((chances >= least).sum())
            places = best_columns(chances[None], max(count, self.top))[0].tolist()
            ranked = tuple((classes.labels[place], float(chances[place])) for place in places)
            label, origin = (ranked[0][0], classes.origins[places[0]]) if count else (None, None)
            tags = tuple(name for name, _ in ranked[:count])
            yield Prediction(path, label, ranked[0][1], ranked, None, origin, not count, tags)
