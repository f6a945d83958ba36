"""Classes that are ready to score, whichever kind of model built them."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from zsl_app.glap.adaptation import Revision
from zsl_app.glap.blending import Blended
from zsl_app.glap.hierarchy import Hierarchy
from zsl_app.glap.rejection import Rejection
from zsl_app.glap.scoring import Scorer
from zsl_app.glap.views import Background, TwoViews

SOURCES_SHOWN = 5

Shares = list[tuple[str, float]]  # largest first


@dataclass(frozen=True)
class Explanation:
    label: str
    origin: str  # "seen" or "zero-shot"
    transferability: float
    built_from: Shares  # seen classes and their weights
    senses: Shares  # what the name was taken to mean


class Learning(Protocol):
    def from_examples(self, points: np.ndarray, labels: np.ndarray, scores: np.ndarray) -> Revision: ...

    def to_folder(self, points: np.ndarray, scores: np.ndarray) -> Any:
        """A revision, which also has the `scores` of the photos that it was fitted on."""


class Sources(Protocol):
    def of(self, place: int) -> tuple[float, Shares, Shares]:
        """A class's transferability, the seen classes that it was built from, and its senses."""


@dataclass(frozen=True)
class ClassSet:
    labels: list[str]
    origins: list[str]
    scorer: Scorer | TwoViews | Blended
    rejection: Rejection
    adaptation: Learning
    sources: Sources
    hierarchy: Hierarchy | None = None  # where classes are kinds of one another
    unknown: tuple[int, ...] = ()  # classes whose names were not understood, which only examples can teach

    @property
    def has_second_view(self) -> bool:
        return isinstance(self.scorer, TwoViews) and self.scorer.transfer is not None

    def wants_second_view(self, features: np.ndarray) -> np.ndarray:
        """From the first view's features: the photos whose class or whose fit is in doubt."""
        assert isinstance(self.scorer, TwoViews) and self.scorer.transfer and isinstance(self.rejection, Background)
        scores = self.scorer.scores(features)
        wanted = self.scorer.transfer.wanted(scores)
        wanted[~wanted] = self.rejection.is_close(self.rejection.margin(features[~wanted], scores[~wanted].max(axis=1)))
        return wanted

    def explain(self, place: int) -> Explanation:
        if place in self.unknown:
            return Explanation(
                self.labels[place], self.origins[place], 0.0, [], [("nothing that this model knows", 1.0)]
            )
        return Explanation(self.labels[place], self.origins[place], *self.sources.of(place))


def origin(seen: bool) -> str:
    return "seen" if seen else "zero-shot"
