"""A model and its file. The built-in models are such files too."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np

from zsl_app.glap import methods
from zsl_app.glap.semantics import Blocks
from zsl_app.glap.settings import Settings
from zsl_app.glap.statistics import Statistics
from zsl_app.models import KINDS
from zsl_common import destinations, tensors
from zsl_common.errors import ZslError
from zsl_common.files import WEIGHTS, StrPath

DEFAULT_FILE = WEIGHTS / "default.safetensors"
FAST_FILE = WEIGHTS / "fast.safetensors"
CONSTANTS_FILE = WEIGHTS / "constants.json"
FORMAT, FORMAT_VERSION = "zsl model", 3
_NOT_METADATA = ("statistics", "blocks", "sample", "photos", "unreadable")

Constants = dict[str, dict[str, Any]]  # by group, then by name


def shipped_constants(kind: str) -> Constants:
    return json.loads(CONSTANTS_FILE.read_bytes()).get(kind, {})


@dataclass
class Model:
    """Seen classes, and how to build others from them.

    Its `kind` says how to read the rest. `constants` that it is not given are those that ship for its kind.
    """

    kind: str
    extractor: str | None  # None if it was trained on precomputed features
    settings: Settings
    targets: list[str]  # the classes that it predicts unless it is given others
    digests: list[str] = field(default_factory=list)  # of each part's weights
    parts: list[int] = field(default_factory=list)  # the size of each part
    checkpoints: dict[str, str] = field(default_factory=dict)
    vectors: str | None = None  # the source of word vectors
    fingerprint: str | None = None  # of those vectors
    attributes: list[str] = field(default_factory=list)
    seen: list[str] = field(default_factory=list)
    unseen: list[str] = field(default_factory=list)
    validation_accuracy: float | None = None
    blend: dict[str, Any] | None = None  # if it starts from what the names give: the fields of a `Blend`
    statistics: Statistics | None = None
    blocks: Blocks = field(default_factory=dict)  # a row for each seen class, then each unseen one
    sample: tuple[np.ndarray, np.ndarray] | None = None  # for a method that learns from single photos
    photos: np.ndarray | None = None  # a hash of each training photo, so that an update counts none twice
    constants: Constants = field(default_factory=dict)
    unreadable: list[str] = field(default_factory=list)  # photos that training had to skip; not saved

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise ZslError(f"There is no kind of model called {self.kind!r}. Upgrade zsl.")
        self.constants = {
            group: {name: self.constants.get(group, {}).get(name, value) for name, value in shipped.items()}
            for group, shipped in shipped_constants(self.kind).items()
        }

    @staticmethod
    def claim(path: StrPath, *, force: bool = False, inputs: Iterable[object] = ()) -> None:
        """Refuse a place that `save` would, before the work of training."""
        destinations.claim(path, lambda file: tensors.is_kind(file, FORMAT), force=force, inputs=inputs)

    def save(self, path: StrPath, *, force: bool = False) -> None:
        """It replaces only another model, unless by `force`."""
        self.claim(path, force=force, inputs=[*self.checkpoints.values(), self.vectors])
        meta = {item.name: getattr(self, item.name) for item in fields(self) if item.name not in _NOT_METADATA}
        arrays = {f"semantics.{name}": block for name, block in self.blocks.items()}
        if self.statistics:
            arrays |= vars(self.statistics)
        if self.sample:
            arrays |= {"sample.features": self.sample[0], "sample.labels": self.sample[1]}
        if self.photos is not None:
            arrays["photos"] = self.photos
        tensors.write(path, FORMAT, FORMAT_VERSION, arrays, meta | {"settings": self.settings.as_dict()})

    @classmethod
    def load(cls, path: StrPath = DEFAULT_FILE) -> "Model":
        arrays, meta = tensors.read(Path(path).expanduser(), FORMAT, FORMAT_VERSION)
        meta.setdefault("kind", "trained" if "means" in arrays else "imagenet")  # version 1 did not say
        model = cls(settings=methods.settings_for(meta.pop("settings")), **meta)
        model.blocks = {
            name.partition(".")[2]: block for name, block in arrays.items() if name.startswith("semantics.")
        }
        if "means" in arrays:
            model.statistics = Statistics(arrays["counts"], arrays["means"], arrays["scatter"])
        if "sample.labels" in arrays:
            model.sample = arrays["sample.features"], arrays["sample.labels"]
        model.photos = arrays.get("photos")
        return model
