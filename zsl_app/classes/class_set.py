"""Classes that are ready to score, whichever kind of model built them."""

from collections.abc import Callable
from dataclasses import dataclass

from zsl_app.glap.scoring import Scorer


@dataclass(frozen=True)
class Explanation:
    label: str
    origin: str  # "seen" or "zero-shot"
    transferability: float
    built_from: list[tuple[str, float]]  # seen classes and their weights, largest first
    senses: list[tuple[str, float]]  # what the name was taken to mean, with shares


@dataclass(frozen=True)
class ClassSet:
    labels: list[str]
    origins: list[str]
    scorer: Scorer
    explain: Callable[[int], Explanation]


SOURCES_SHOWN = 5


def origin(seen: bool) -> str:
    return "seen" if seen else "zero-shot"
