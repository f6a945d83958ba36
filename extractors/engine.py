"""What every device's engine does: take photos that need computing, and give their features."""

from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from PIL import Image

from extractors import identity, photos
from extractors.photos import InMemory, Photo


@dataclass
class Job:
    photo: Photo
    parts: list[int]  # the parts of the extractor that are not cached


@dataclass
class Outcome:
    features: dict[int, np.ndarray] = field(default_factory=dict)  # by part
    digest: bytes | None = None  # of the very bytes that were decoded, in case the file changes during the run
    error: str | None = None


class Engine(Protocol):
    batch: int  # jobs in one call of `submit`, at most
    depth: int  # calls to keep in flight

    def submit(self, jobs: list[Job]) -> Future[list[Outcome]]: ...

    def close(self) -> None: ...


def decode(job: Job, sides: Sequence[int | None]) -> tuple[Outcome, dict[int, Image.Image]]:
    """The job's image for each of its parts. Parts that allow the same reduction share one decode."""
    outcome = Outcome()
    try:
        source = job.photo if isinstance(job.photo, InMemory) else photos.read(job.photo)
        if isinstance(source, bytes) and source is not job.photo:
            outcome.digest = identity.of_bytes(source)
        images = {side: photos.decode(source, side) for side in {sides[part] for part in job.parts}}
    except (photos.UnreadableError, OSError) as error:
        return Outcome(error=photos.reason(error)), {}
    return outcome, {part: images[sides[part]] for part in job.parts}
