"""From a photo's scores to its answer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from extractors.pipeline import Batch
from zsl_app.glap.algebra import best_columns
from zsl_app.models.class_set import ClassSet
from zsl_common.errors import ZslError

DEFAULT_TOP = 3
DEFAULT_MIN_TAG = 0.5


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

    probabilities: np.ndarray  # (photos, classes)
    best: np.ndarray  # the score that its fit is judged by
    is_none: np.ndarray  # the examples say that it is of no listed class
    is_vouched: np.ndarray  # they say that it fits

    @classmethod
    def plain(cls, probabilities: np.ndarray, best: np.ndarray) -> Self:
        return cls(probabilities, best, *np.zeros((2, len(best)), bool))

    @classmethod
    def joined(cls, pieces: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*(vars(piece).values() for piece in pieces), strict=True)))


@dataclass(frozen=True)
class Verdicts:
    """Readable photos' answers."""

    places: np.ndarray  # (photos, ranks): the best classes, filled out with -1
    shares: np.ndarray  # their probabilities
    counts: np.ndarray  # how many of them are its labels
    poor_fit: np.ndarray | None  # if it was judged
    are_tags: bool = False

    def predictions(self, batch: Batch, classes: ClassSet) -> Iterator[Prediction]:
        """For the photos that these rows are of, and the unreadable ones between them."""
        poor = [None] * len(self.counts) if self.poor_fit is None else self.poor_fit.tolist()
        rows = zip(self.places.tolist(), self.shares.tolist(), self.counts.tolist(), poor, strict=True)
        for photo, error in zip(batch.photos, batch.errors, strict=True):
            path = photo if isinstance(photo, str) and photo else None
            if error:
                yield Prediction(path, error=error, tags=() if self.are_tags else None)
                continue
            places, shares, count, is_poor = next(rows)
            top = tuple([(classes.labels[at], share) for at, share in zip(places, shares, strict=True) if at >= 0])
            label, origin = (top[0][0], classes.origins[places[0]]) if count else (None, None)
            tags = tuple(name for name, _ in top[:count]) if self.are_tags else None
            yield Prediction(path, label, shares[0], top, None, origin, is_poor, tags)


@dataclass(frozen=True)
class OneLabel:
    """The classes compete, and the likeliest wins.

    In a hierarchy, that is the narrowest class that is likely enough, with the probability of all its kinds.
    """

    top: int = DEFAULT_TOP
    reject: bool = False
    min_score: float | None = None

    def __post_init__(self) -> None:
        if self.top < 1:
            raise ZslError(f"The number of top classes must be at least 1, not {self.top}.")
        if not 0 <= (self.min_score or 0) <= 1:
            raise ZslError(f"The least score must be from 0 to 1, not {self.min_score}.")

    def __call__(self, classes: ClassSet, scored: Scored, fits: np.ndarray | None) -> Verdicts:
        rank = classes.hierarchy.answers if classes.hierarchy else _ranked
        places, shares = rank(scored.probabilities, self.top)
        poor = None if fits is None else scored.is_none | ~(fits | scored.is_vouched)
        has_none = poor if self.reject and poor is not None else scored.is_none
        return Verdicts(places, shares, 1 - (has_none | (shares[:, 0] < np.float64(self.min_score or 0))), poor)


@dataclass(frozen=True)
class Tags(OneLabel):
    """Every class that is likely enough on its own. The label is the best of them, and `top` holds them all."""

    def __call__(self, classes: ClassSet, scored: Scored, fits: np.ndarray | None) -> Verdicts:
        counts = (scored.probabilities >= (DEFAULT_MIN_TAG if self.min_score is None else self.min_score)).sum(axis=1)
        places, shares = _ranked(scored.probabilities, counts.max(initial=self.top))
        places[np.arange(places.shape[1]) >= counts.clip(min=self.top)[:, None]] = -1
        return Verdicts(places, shares, counts, counts == 0, are_tags=True)


def _ranked(probabilities: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    places = best_columns(probabilities, count)
    return places, np.take_along_axis(probabilities, places, 1)
