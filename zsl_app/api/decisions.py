"""From a photo's scores to its answer."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from zsl_app.glap.algebra import best_columns, softmax
from zsl_app.models.class_set import ClassSet
from zsl_common.errors import ZslError

DEFAULT_TOP = 3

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


@dataclass(frozen=True)
class Scored:
    """Readable photos, with all that is known of them."""

    paths: list[str | None]
    scores: np.ndarray  # (photos, classes)
    poor_fit: np.ndarray | None  # if it was judged


class Decision(Protocol):
    def __call__(self, classes: ClassSet, scored: Scored) -> Iterator[Prediction]: ...


@dataclass(frozen=True)
class OneLabel:
    """The classes compete, and the likeliest wins."""

    top: int = DEFAULT_TOP
    reject: bool = False

    def __post_init__(self) -> None:
        if self.top < 1:
            raise ZslError(f"The number of top classes must be at least 1, not {self.top}.")

    def __call__(self, classes: ClassSet, scored: Scored) -> Iterator[Prediction]:
        ranking = self._rank(classes, softmax(scored.scores))
        poor = [None] * len(scored.paths) if scored.poor_fit is None else scored.poor_fit.tolist()
        for path, (places, shares), is_poor in zip(scored.paths, ranking, poor, strict=True):
            ranked = tuple((classes.labels[place], share) for place, share in zip(places, shares, strict=True))
            label, origin = (None, None) if self.reject and is_poor else (ranked[0][0], classes.origins[places[0]])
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
