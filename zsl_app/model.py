"""A model and its file. The default model is one of these too."""

from dataclasses import asdict, dataclass, field, fields
from pathlib import Path

import numpy as np

from zsl_app.glap.semantics import Blocks
from zsl_app.glap.settings import Settings
from zsl_app.glap.statistics import Statistics
from zsl_common import tensors
from zsl_common.files import WEIGHTS, StrPath

DEFAULT_FILE = WEIGHTS / "default.safetensors"
KIND, FORMAT_VERSION = "zsl model", 1
_NOT_METADATA = ("statistics", "blocks", "sample", "unreadable")


@dataclass
class Model:
    """Seen classes, and how to build others from them.

    A pretrained model has no `statistics`: its seen classes are its backbone's classifier, and its `targets` are
    WordNet ids.
    """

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
    statistics: Statistics | None = None
    blocks: Blocks = field(default_factory=dict)  # a row for each seen class, then each unseen one
    sample: tuple[np.ndarray, np.ndarray] | None = None  # SJE's training photos
    unreadable: list[str] = field(default_factory=list)  # photos that training had to skip; not saved

    def save(self, path: StrPath) -> None:
        meta = {item.name: getattr(self, item.name) for item in fields(self) if item.name not in _NOT_METADATA}
        arrays = {f"semantics.{name}": block for name, block in self.blocks.items()}
        if self.statistics:
            arrays |= vars(self.statistics)
        if self.sample:
            arrays |= {"sample.features": self.sample[0], "sample.labels": self.sample[1]}
        tensors.write(path, KIND, FORMAT_VERSION, arrays, meta | {"settings": asdict(self.settings)})

    @classmethod
    def load(cls, path: StrPath = DEFAULT_FILE) -> "Model":
        arrays, meta = tensors.read(Path(path).expanduser(), KIND, FORMAT_VERSION)
        model = cls(settings=Settings(**meta.pop("settings")), **meta)
        model.blocks = {
            name.partition(".")[2]: block for name, block in arrays.items() if name.startswith("semantics.")
        }
        if "means" in arrays:
            model.statistics = Statistics(arrays["counts"], arrays["means"], arrays["scatter"])
        if "sample.labels" in arrays:
            model.sample = arrays["sample.features"], arrays["sample.labels"]
        return model
