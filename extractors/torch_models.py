"""Backbones as torch modules with their real weights. Only the first run and the GPU path import this."""

import difflib
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import timm
import timm.data
import torch
import torchvision
import xxhash

from extractors.preprocessing import Preprocessing
from extractors.registry import BACKBONES, Backbone
from zsl_common import downloads, hub, siglip
from zsl_common.errors import ZslError
from zsl_common.files import built


class Normalised(torch.nn.Module):
    """A backbone that takes pixels from 0 to 255, of shape (photos, height, width, 3)."""

    def __init__(self, body: torch.nn.Module, config: Mapping[str, Any]) -> None:
        super().__init__()
        self.body = body
        self.register_buffer("mean", 255 * torch.tensor(config["mean"]).view(3, 1, 1))
        self.register_buffer("scale", 1 / (255 * torch.tensor(config["std"]).view(3, 1, 1)))

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return self.body((pixels.permute(0, 3, 1, 2).to(self.mean.dtype) - self.mean) * self.scale)


@dataclass
class Loaded:
    module: Normalised
    preprocessing: Preprocessing
    digest: str  # of the tensors, so the same weights agree whichever file they came in
    classifier: tuple[np.ndarray, np.ndarray] | None  # weights and biases over the features, if for ImageNet
    wordnet_ids: list[str]  # of the classifier's rows


def load(backbone: Backbone) -> Loaded:
    """Build the backbone and load its weights strictly. There is no path to random weights."""
    model, config, head = _LIBRARIES[backbone.library](backbone)
    digest = xxhash.xxh3_128()
    for name, tensor in sorted(model.state_dict().items()):
        if tensor.is_floating_point():
            digest.update(name.encode())
            digest.update(tensor.contiguous().numpy().tobytes())

    subset = timm.data.infer_imagenet_subset(config) if head is not None and config.get("num_classes") else None
    ids = timm.data.ImageNetInfo(subset).label_names() if subset else []
    classifier = None
    if ids and backbone.layer == "logits":  # the features are the classifier's outputs already
        classifier = np.eye(len(ids), dtype=np.float32), np.zeros(len(ids), np.float32)
    elif ids:
        classifier = _affine(head if isinstance(head, tuple) else (head,))

    if backbone.library == "torchvision":
        model.fc = torch.nn.Identity()
    elif backbone.library == "timm" and backbone.layer == "pooled":
        model.reset_classifier(0)
    _, height, width = config["input_size"]
    preprocessing = Preprocessing(width, height, config["crop_pct"], config["crop_mode"], config["interpolation"])
    module = Normalised(model, config).eval().requires_grad_(False)
    return Loaded(module, preprocessing, digest.hexdigest(), classifier, ids)


@torch.no_grad()
def _affine(heads: tuple[torch.nn.Module, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The weights and biases of a classifier: a linear layer, a 1 x 1 convolution or, for distilled models, the mean of
    two, each perhaps with a batch norm."""
    if len(heads) == 1 and isinstance(head := heads[0], torch.nn.Linear | torch.nn.Conv2d):
        bias = torch.zeros(len(head.weight)) if head.bias is None else head.bias
        return head.weight.detach().flatten(1).numpy(), bias.detach().numpy()
    size = next(layer.in_features for layer in heads[0].modules() if isinstance(layer, torch.nn.Linear))
    outputs = torch.stack([head.eval()(torch.vstack([torch.zeros(size), torch.eye(size)])) for head in heads]).mean(
        dim=0
    )
    return (outputs[1:] - outputs[0]).T.contiguous().numpy(), outputs[0].numpy()


def _from_timm(backbone: Backbone) -> tuple[Any, dict[str, Any], Any]:
    known = timm.list_pretrained()
    if backbone.model not in known and backbone.model not in {name.partition(".")[0] for name in known}:
        close = difflib.get_close_matches(backbone.model, [*BACKBONES, *known])
        hint = f"Did you mean {' or '.join(close)}?" if close else "Use fc8, goog, res_fc or a pretrained timm model."
        raise ZslError(f"There is no extractor called {backbone.model!r}. {hint}")
    repo = timm.get_pretrained_cfg(backbone.model).hf_hub_id
    if not (repo or backbone.checkpoint):
        raise ZslError(f"{backbone.model} is not on Hugging Face. Give its weights with --checkpoint.")
    path = backbone.checkpoint or hub.fetch(hub.named(repo), "model.safetensors")
    overlay = {"state_dict": _tensors(path), "custom_load": False}
    try:
        model = timm.create_model(backbone.model, pretrained=True, pretrained_cfg_overlay=overlay)
    except (RuntimeError, KeyError, ValueError) as error:
        raise _misfit(path, backbone, error) from error
    return model, model.pretrained_cfg | timm.data.resolve_model_data_config(model), model.get_classifier()


def _from_torchvision(backbone: Backbone) -> tuple[Any, dict[str, Any], Any]:
    weights = torchvision.models.get_model_weights(backbone.model).IMAGENET1K_V1

    def download(folder: Path) -> None:
        checksum = "sha256:" + Path(weights.url).stem.rpartition("-")[2]  # torchvision names its files so
        remedy = "get that file elsewhere and pass --checkpoint goog=FILE"
        downloads.from_url(weights.url, folder / "weights.pth", remedy, checksum)

    path = backbone.checkpoint or built(f"{backbone.model}-download", download) / "weights.pth"
    # torchvision turns `transform_input` on only for its own download, yet these weights always need it.
    model = torchvision.models.get_model(backbone.model, transform_input=True, aux_logits=False, init_weights=False)
    try:
        model.load_state_dict({name: tensor for name, tensor in _tensors(path).items() if not name.startswith("aux")})
    except RuntimeError as error:
        raise _misfit(path, backbone, error) from error
    recipe = weights.transforms()
    config = {
        "input_size": (3, recipe.crop_size[0], recipe.crop_size[0]),
        "crop_pct": recipe.crop_size[0] / recipe.resize_size[0],
        "crop_mode": "center",
        "interpolation": recipe.interpolation.value,
        "mean": recipe.mean,
        "std": recipe.std,
        "num_classes": model.fc.out_features,
    }
    return model, config, model.fc


def _from_siglip(backbone: Backbone) -> tuple[Any, dict[str, Any], Any]:
    path = backbone.checkpoint or hub.fetch(hub.SIGLIP, "model.safetensors")
    try:
        tower = siglip.load(siglip.ImageTower, path)
    except (RuntimeError, safetensors.SafetensorError) as error:
        raise _misfit(path, backbone, error) from error
    if backbone.layer == "regions":
        tower.pool_regions()
    config = {
        "input_size": (3, siglip.SIDE, siglip.SIDE),
        "crop_pct": 1.0,
        "crop_mode": "fold",
        "interpolation": "bilinear",
        "mean": (0.5,) * 3,
        "std": (0.5,) * 3,
    }
    return tower, config, None


_LIBRARIES = {"timm": _from_timm, "torchvision": _from_torchvision, "siglip": _from_siglip}


def _tensors(path: Path) -> dict[str, torch.Tensor]:
    try:
        if path.suffix == ".safetensors":
            state = safetensors.torch.load_file(path)
        else:
            with warnings.catch_warnings(action="ignore"):
                state = torch.load(path, map_location="cpu", weights_only=True)  # tensors only: it runs no code
        state = timm.models.clean_state_dict(state.get("state_dict", state))
        if not state or not all(isinstance(tensor, torch.Tensor) for tensor in state.values()):
            raise TypeError("not a state dict")
    except Exception as error:
        raise ZslError(
            f"{path} is damaged, or holds more than plain tensors. Give a .safetensors file, or a .pth state dict."
        ) from error
    return state


def _misfit(path: Path, backbone: Backbone, error: Exception) -> ZslError:
    detail = " ".join(str(error).split())[:160]
    return ZslError(
        f"The checkpoint {path} does not fit {backbone.model} ({detail}...). Give that model's own weights."
    )
