"""What a method is given, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import xxhash

from zsl_app.glap import paper
from zsl_app.glap.instances import T
from zsl_app.glap.reconstruction import transferability
from zsl_app.glap.scoring import Embedding
from zsl_app.glap.seen import NoiseShares, Seen
from zsl_app.glap.semantics import Blocks
from zsl_app.glap.settings import Settings

Grids = Mapping[str, Sequence[float]]  # for each setting, the values to search; its default is one of them

RIDGES = {"ridge": (0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0)}
PENALTIES = {"penalty": (0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0)}


def reconstruction_grids(settings: Settings) -> Grids:
    return {**PENALTIES, "width": (0.3, 0.8, 2.0)} if settings.reconstruction == "kernel" else PENALTIES


@dataclass(frozen=True)
class Problem:
    """Features are centred on the seen classes. `means`, `noise` and `unlabelled` share one basis."""

    seen: Seen
    unseen: Blocks
    listed: np.ndarray  # the classes to choose among, as places in `vectors`
    vectors: np.ndarray  # (seen + unseen, semantic size), of length 1
    spaces: list[slice]  # each block's columns there
    weights: np.ndarray  # (unseen, seen), from step 1
    means: np.ndarray  # of the seen classes
    noise: np.ndarray | None  # as `Method.noise` asked for it
    unlabelled: np.ndarray | None  # the test features, for a transductive method

    @property
    def k_seen(self) -> np.ndarray:
        return self.vectors[: len(self.means)]

    @property
    def k_unseen(self) -> np.ndarray:
        return self.vectors[len(self.means) :]

    @property
    def transferability(self) -> np.ndarray:
        return transferability(self.k_unseen, self.weights @ self.k_seen)

    @property
    def test(self) -> np.ndarray:
        assert self.unlabelled is not None
        return self.unlabelled.astype(np.float32, copy=False)

    def kept(self, name: str, make: Callable[[], T]) -> T:
        """For work on the photos alone, the test photos among them. Only the last set of those is remembered."""
        last: dict[str, Any] = self.seen.instances.kept(name, dict)
        mark = xxhash.xxh3_128_digest(self.test.tobytes())
        if last.get("mark") != mark:
            last.update(found=make(), mark=mark)
        return last["found"]

    @property
    def photos(self) -> tuple[np.ndarray, np.ndarray]:
        """Single training photos and their labels, for a method that `needs_photos` and has no `noise`."""
        assert self.seen.sample
        return self.seen.sample[0] - self.seen.centre, self.seen.sample[1]


class Method(ABC):
    """A way to compare photos with classes: a map from features to points, and a point for each class."""

    cosine = True  # points are compared by their cosine, not by their distance
    whitened = False  # it is always solved in the basis where its noise is the identity
    generates = False  # it has the paper's lambda, instances and sigma
    needs_photos = False  # it learns from single training photos, so a model has to keep them
    needs_attributes = False  # and it uses no other block
    has_means = True  # its points are in a space where examples and adaptation can move the classes
    starts_from_names = False  # where SigLIP 2 can read them; see `blending`
    transductive = False  # it learns from the test features, without their labels
    own_settings: ClassVar[Mapping[str, float]] = {}  # those that `Settings` lacks, with their defaults

    @abstractmethod
    def grids(self, settings: Settings) -> Grids:
        """The settings that cross-validation chooses."""

    def noise(self, seen: Seen, settings: Settings, *, any_unseen: bool) -> NoiseShares | None:
        """The part of its E[x xᵀ] that is not in the class means; None if it works on features as they are.

        A method that declares one is tuned in the span of the whitened means, which is far quicker.
        """
        return None

    @abstractmethod
    def solve(self, problem: Problem, settings: Settings) -> tuple[Any, np.ndarray]:
        """The map, as (size, dimensions) or a function; and the points of the seen classes, then the unseen."""

    def embedding(self, mapping: Any) -> Embedding:
        return paper.predict(mapping) if self.cosine else Embedding(mapping=mapping)
