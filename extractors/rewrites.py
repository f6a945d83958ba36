"""Rewrites that leave a network's arithmetic the same, and make it quicker, smaller or more accurate once exported."""

import timm
import torch


class _RowScaled(torch.nn.Module):
    """A linear layer that brings each position's activations to the same range first.

    int8 has one scale for a whole tensor. In the last stage a few positions are far larger than the rest, and would
    leave those only a handful of levels.
    """

    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = torch.nn.Parameter(linear.weight.T.contiguous()), linear.bias

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        scale = x.amax(dim=-1, keepdim=True).clamp(min=0.5)
        return (x / scale) @ self.weight * scale + self.bias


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


@torch.no_grad()
def convnext_for_int8(model: torch.nn.Module) -> None:
    for stage in model.stages:
        for block in stage.blocks:
            block.mlp.fc2.weight *= block.gamma[:, None]
            block.mlp.fc2.bias *= block.gamma
            block.gamma = None
    for stage in model.stages[1:]:
        stage.downsample[1] = _Patches(stage.downsample[1])
    for block in model.stages[-1].blocks:
        block.mlp.fc2 = _RowScaled(block.mlp.fc2)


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
