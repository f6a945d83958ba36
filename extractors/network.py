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

BUILD_VERSION = 3  # raise it when `export` writes something else
PIXELS_VERSION = 1  # raise it when the loader or the preprocessing gives other pixels


class Network:
    """Downloads and exports the backbone on first use."""

    def __init__(self, backbone: Backbone) -> None:
        self.backbone = backbone
        weights = file_digest(backbone.checkpoint).hex() if backbone.checkpoint else "published"
        name = f"{backbone.model}-{backbone.layer}-{weights}{'-int8' * bool(backbone.int8)}-v{BUILD_VERSION}"
        self.folder = built(name, self._export)
        with reading_built(self.folder):
            description = json.loads((self.folder / "network.json").read_bytes())
            self.preprocessing = Preprocessing(**description["preprocessing"])
            self.size: int = description["size"]
            self.digest: str = description["digest"]

    def cache_keys(self, precision: str, *, reduced: bool) -> list[str]:
        """The key for what is computed at this precision, then any whose features serve as well."""
        int8 = self.backbone.int8
        is_new = precision == "int8" and int8 and int8.headroom  # users have these networks' features in float32
        return [self._cache_key(name, reduced=reduced) for name in (precision, *["float32"] * bool(is_new))]

    def _cache_key(self, precision: str, *, reduced: bool) -> str:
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
