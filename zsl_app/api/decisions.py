"""From a photo's scores to its answer."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from zsl_app.glap.algebra import best_columns, softmax
from zsl_app.models.class_set import ClassSet
from zsl_common.errors import ZslError

DEFAULT_TOP = 3


@dataclass(frozen=True)
class Prediction:
    path: str | None  # None for an image in memory
    label: str | None = None  # None for a rejected or unreadable photo
    score: float | None = None  # the best class's probability among those listed
    top: tuple[tuple[str, float], ...] = ()
    error: str | None = None
    origin: str | None = None  # "seen" or "zero-shot"
    poor_fit: bool | None = None  # probably of something unlisted; None unless it was asked for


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
        probabilities = softmax(scored.scores)
        ranks = best_columns(probabilities, self.top)
        poor = [None] * len(ranks) if scored.poor_fit is None else scored.poor_fit.tolist()
        rows = zip(
            scored.paths, ranks.tolist(), np.take_along_axis(probabilities, ranks, 1).tolist(), poor, strict=True
        )
        for path, places, chances, is_poor in rows:
            ranked = tuple((classes.labels[place], chance) for place, chance in zip(places, chances, strict=True))
            label, origin = (None, None) if self.reject and is_poor else (ranked[0][0], classes.origins[places[0]])
            yield Prediction(path, label, chances[0], ranked, None, origin, is_poor)
