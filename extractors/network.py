"""A backbone that is ready to run, described without importing torch."""

import json
import logging
from functools import cached_property
from pathlib import Path

import numpy as np

from extractors.preprocessing import Preprocessing
from extractors.registry import Backbone
from zsl_common.files import built, file_digest, reading_built
from zsl_common.tensors import map_array

log = logging.getLogger("zsl")

BUILD_VERSION = 2  # raise it when `export` writes something else
PIXELS_VERSION = 1  # raise it when the loader or the preprocessing gives other pixels


class Network:
    """Downloads and exports the backbone on first use."""

    def __init__(self, backbone: Backbone) -> None:
        self.backbone = backbone
        weights = file_digest(backbone.checkpoint).hex() if backbone.checkpoint else "published"
        self.folder = built(f"{backbone.model}-{backbone.layer}-{weights}-v{BUILD_VERSION}", self._export)
        with reading_built(self.folder):
            description = json.loads((self.folder / "network.json").read_bytes())
            self.preprocessing = Preprocessing(**description["preprocessing"])
            self.size: int = description["size"]
            self.digest: str = description["digest"]

    def cache_key(self, precision: str, *, reduced: bool) -> str:
        """Everything but the photo that decides a feature."""
        decode = self.preprocessing.decode_side if reduced else "full"
        what = [self.backbone.model, self.backbone.layer, precision, self.digest, self.preprocessing.key, decode]
        return " ".join(map(str, [*what, PIXELS_VERSION]))

    @cached_property
    def wordnet_ids(self) -> list[str]:
        """The ImageNet classes of the backbone's own classifier; empty if it has none."""
        with reading_built(self.folder):
            return (self.folder / "wordnet_ids.txt").read_text().split()

    def classifier(self) -> list[np.ndarray]:
        """Centred weights (classes, size) over this network's features, biases and row lengths, mapped into memory."""
        return [map_array(self.folder, name) for name in ("weight", "bias", "lengths")]

    def _export(self, folder: Path) -> None:
        log.info("Preparing %s for this machine (once).", self.backbone.model)
        from extractors.export import export

        export(self.backbone, folder)
