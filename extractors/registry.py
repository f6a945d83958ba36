"""The backbones that have names of their own. Any other name is looked up in timm."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from zsl_common.errors import ZslError, quoted
from zsl_common.files import StrPath

DEFAULT = "convnext_tiny.fb_in22k"
SIGLIP, SIGLIP_REGIONS = "siglip2", "siglip2-regions"


@dataclass(frozen=True)
class Int8:
    """How a network runs in int8 on the CPU. Only one whose accuracy there has been measured has this."""

    bits: Literal[7, 8] = 8  # of its weights
    # For a network of convolutions: about how far photos' activations exceed those of the made-up pictures.
    headroom: float | None = None
    in_float: tuple[str, ...] = ()  # its submodules that would lose too much


@dataclass(frozen=True)
class Backbone:
    model: str
    layer: Literal["pooled", "logits", "regions"] = "pooled"
    library: Literal["timm", "torchvision", "siglip"] = "timm"
    int8: Int8 | None = None
    checkpoint: Path | None = None


_RESNET = Int8(headroom=1.3, in_float=("conv1", "act1", "maxpool", "layer1", "layer2", "fc"))

BACKBONES = {
    DEFAULT: Backbone(DEFAULT, int8=Int8(7)),
    SIGLIP: Backbone("siglip2-base-patch16-224", library="siglip", int8=Int8()),
    SIGLIP_REGIONS: Backbone("siglip2-base-patch16-224", "regions", library="siglip", int8=Int8()),
    "fc8": Backbone("vgg16.tv_in1k", "logits", int8=Int8(headroom=2.0)),
    "goog": Backbone("googlenet", library="torchvision"),
    "res_fc": Backbone("resnet50.a1_in1k", "logits", int8=_RESNET),
}


def parse(extractor: str, checkpoints: Mapping[str, StrPath] | None = None) -> dict[str, Backbone]:
    """The parts of a name such as `fc8:vgg19.tv_in1k+goog`, with local checkpoints in place of their downloads."""
    parts: dict[str, Backbone] = {}
    for text in extractor.split("+"):
        name = text.strip().lower().replace("timm/", "")
        if name in parts or not re.fullmatch(r"((fc8|res_fc):)?\w[\w.-]*", name):
            raise ZslError(
                f"Cannot read the extractor {extractor!r}. Join different parts with '+'; a part is siglip2, fc8, "
                "goog, res_fc, fc8:MODEL, res_fc:MODEL or a timm model's name."
            )
        _, _, other = name.partition(":")
        parts[name] = Backbone(other, "logits") if other else BACKBONES.get(name, Backbone(name))
    for name, path in (checkpoints or {}).items():
        if name not in parts:
            raise ZslError(f"A checkpoint is given for {name!r}, but the extractor's parts are {quoted(parts)}.")
        if not Path(path).expanduser().is_file():
            raise ZslError(f"The checkpoint {path} does not exist. Give its path with --checkpoint {name}=FILE.")
        parts[name] = replace(parts[name], checkpoint=Path(path).expanduser().absolute(), int8=None)
    return parts
