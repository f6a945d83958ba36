"""Rewrites that leave a network's arithmetic the same, and make it quicker, smaller or more accurate once exported."""

import timm
import torch

from zsl_common import siglip
from zsl_common.graphs import RowScaled


class _Patches(torch.nn.Module):
    """A 2 x 2 convolution of stride 2 as a matrix product, which can be quantised."""

    def __init__(self, convolution: torch.nn.Conv2d) -> None:
        super().__init__()
        self.weight = torch.nn.Parameter(convolution.weight.permute(2, 3, 1, 0).flatten(0, 2).contiguous())
        self.bias = convolution.bias

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        _, channels, height, width = map(int, x.shape)
        rows = x.permute(0, 2, 3, 1).reshape(-1, 2, width // 2, 2 * channels).transpose(1, 2)
        return (rows.reshape(-1, height // 2, width // 2, 4 * channels) @ self.weight + self.bias).permute(0, 3, 1, 2)


def for_int8(model: torch.nn.Module) -> None:
    """For a network of matrix products."""
    if isinstance(model, siglip.ImageTower):
        random = torch.Generator().manual_seed(0)
        noise = (2 * torch.rand(1, 3, side, side, generator=random) - 1 for side in (2, 7, 28, 112))
        images = [torch.nn.functional.interpolate(it, siglip.SIDE, mode="bilinear") for it in noise]
        siglip.prepare_for_int8(model, torch.cat(images))
    else:
        _convnext_for_int8(model)


@torch.no_grad()
def _convnext_for_int8(model: torch.nn.Module) -> None:
    for stage in model.stages:
        for block in stage.blocks:
            block.mlp.fc2.weight *= block.gamma[:, None]
            block.mlp.fc2.bias *= block.gamma
            block.gamma = None
    for stage in model.stages[1:]:
        stage.downsample[1] = _Patches(stage.downsample[1])
    for block in model.stages[-1].blocks:
        block.mlp.fc2 = RowScaled(block.mlp.fc2)


def vgg_dense_layers(model: torch.nn.Module) -> None:
    """timm writes fc6 and fc7 as convolutions, whose 470 MB ONNX Runtime would copy twice at every start."""
    if not isinstance(model, timm.models.VGG):
        return
    layers: list[torch.nn.Module] = [torch.nn.Flatten()]
    for convolution in (model.pre_logits.fc1, model.pre_logits.fc2):
        linear = torch.nn.Linear(1, 1)
        linear.weight, linear.bias = torch.nn.Parameter(convolution.weight.flatten(1)), convolution.bias
        layers += [linear, torch.nn.ReLU()]
    model.pre_logits = torch.nn.Sequential(*layers, torch.nn.Unflatten(1, (-1, 1, 1))).eval()
