"""SigLIP 2's two towers as torch modules. Only the first run and the GPU path import this.

The towers share one checkpoint and one kind of layer, so both stand here, below `extractors` and `embeddings`.
"""

import itertools
from pathlib import Path

import numpy as np
import torch
from safetensors import safe_open
from torch import nn
from torch.nn import functional

from zsl_common.graphs import FusedAttention, Refined, RowScaled

WIDTH, HEADS, DEPTH = 768, 12, 12
SIDE, PATCH, TOKENS = 224, 16, 64
_EPSILON = 1e-6
_REGION, _STRIDE = 5, 3  # in patches, which gives 4 x 4 overlapping regions
_SMOOTHING = 0.6  # the power of a channel's excess that moves into the weights


class _Mlp(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.fc1, self.fc2 = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.fc2(functional.gelu(self.fc1(x), approximate="tanh"))


def _attend(queries: torch.Tensor, keys: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
    if torch.onnx.is_in_onnx_export() and int(queries.shape[1]) > TOKENS:  # for a text it gains nothing
        return FusedAttention.apply(queries, keys, values, HEADS)
    heads = (
        part.reshape(-1, int(part.shape[1]), HEADS, WIDTH // HEADS).transpose(1, 2) for part in (queries, keys, values)
    )
    return functional.scaled_dot_product_attention(*heads).transpose(1, 2).reshape(-1, int(queries.shape[1]), WIDTH)


class _Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layer_norm1, self.layer_norm2 = nn.LayerNorm(WIDTH, _EPSILON), nn.LayerNorm(WIDTH, _EPSILON)
        self.self_attn = nn.ModuleDict({f"{name}_proj": nn.Linear(WIDTH, WIDTH) for name in ("q", "k", "v", "out")})
        self.mlp = _Mlp()

    def forward(self, x: torch.Tensor, last_only: bool = False) -> torch.Tensor:
        normal, attention = self.layer_norm1(x), self.self_attn
        x, asking = (x[:, -1:], normal[:, -1:]) if last_only else (x, normal)
        x = x + attention.out_proj(
            _attend(attention.q_proj(asking), attention.k_proj(normal), attention.v_proj(normal))
        )
        return x + self.mlp(self.layer_norm2(x))


class _Pool(nn.Module):
    """Attention from one learnt query."""

    def __init__(self) -> None:
        super().__init__()
        self.probe = nn.Parameter(torch.empty(1, 1, WIDTH))
        self.attention = nn.MultiheadAttention(WIDTH, HEADS)
        self.layernorm, self.mlp = nn.LayerNorm(WIDTH, _EPSILON), _Mlp()

    def forward(self, tokens: torch.Tensor, masks: torch.Tensor | None = None) -> torch.Tensor:
        """With `masks` (views, tokens), which are added to the attention, it gives each view's vector in turn."""
        # With one fixed query, keys and values need not be computed for each token: the query goes back through the
        # keys' weights, and the values' weights are applied after the tokens are averaged.
        size = WIDTH // HEADS
        to_query, to_key, to_value = self.attention.in_proj_weight.view(3, HEADS, size, WIDTH)
        query_bias, _, value_bias = self.attention.in_proj_bias.view(3, HEADS, 1, size)
        directions = ((self.probe @ to_query.transpose(-1, -2) + query_bias) @ to_key).transpose(0, 1) / size**0.5
        attention = (directions @ tokens.transpose(-1, -2))[:, None]
        attention = attention if masks is None else attention + masks[:, None]
        means = (attention.softmax(dim=-1).flatten(1, 2) @ tokens).reshape(-1, HEADS, WIDTH)
        x = self.attention.out_proj(
            (torch.einsum("nhw,hsw->nhs", means, to_value) + value_bias[:, 0]).reshape(-1, WIDTH)
        )
        return (x + self.mlp(self.layernorm(x))).reshape(int(tokens.shape[0]), -1)


def _region_masks() -> torch.Tensor:
    """The whole frame, then each region."""
    side = SIDE // PATCH
    starts = range(0, side - _REGION + 1, _STRIDE)
    masks = np.full((1 + len(starts) ** 2, side, side), -1e4, np.float32)
    masks[0] = 0
    for mask, (top, left) in zip(masks[1:], itertools.product(starts, starts), strict=True):
        mask[top : top + _REGION, left : left + _REGION] = 0
    return torch.from_numpy(masks).flatten(1)


class ImageTower(nn.Module):
    """From (photos, 3, 224, 224), scaled to -1..1, to (photos, 768); after `pool_regions`, (photos, 17 x 768)."""

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("masks", None, persistent=False)
        self.patch_embedding = nn.Conv2d(3, WIDTH, PATCH, PATCH)
        self.position_embedding = nn.Embedding((SIDE // PATCH) ** 2, WIDTH)
        self.layers = nn.ModuleList(_Layer() for _ in range(DEPTH))
        self.post_layernorm, self.head = nn.LayerNorm(WIDTH, _EPSILON), _Pool()

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        x = self.patch_embedding(images).flatten(2).transpose(-1, -2) + self.position_embedding.weight
        for layer in self.layers:
            x = layer(x)
        return self.head(self.post_layernorm(x), self.masks)

    def pool_regions(self) -> None:
        self.masks = _region_masks()


class TextTower(nn.Module):
    """From the token table's rows (texts, 64, 768) to (texts, 768). Only the last position is pooled."""

    def __init__(self) -> None:
        super().__init__()
        self.position_embedding = nn.Embedding(TOKENS, WIDTH)
        self.layers = nn.ModuleList(_Layer() for _ in range(DEPTH))
        self.final_layer_norm, self.head = nn.LayerNorm(WIDTH, _EPSILON), nn.Linear(WIDTH, WIDTH)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        x = tokens + self.position_embedding.weight
        for layer in self.layers:
            x = layer(x, layer is self.layers[-1])
        return self.head(self.final_layer_norm(x[:, 0]))


def load(kind: type[ImageTower | TextTower], checkpoint: Path) -> ImageTower | TextTower:
    """A tower with its weights, which must fit exactly."""
    prefix = "vision_model." if kind is ImageTower else "text_model."
    with torch.device("meta"):
        tower = kind()
    with safe_open(checkpoint, "pt") as file:
        names = [name for name in file.keys() if name.startswith(prefix) and "token_embedding" not in name]  # noqa: SIM118
        state = {
            name.removeprefix(prefix).removeprefix("embeddings.").removeprefix("encoder."): file.get_tensor(
                name
            ).float()
            for name in names
        }
    tower.load_state_dict(state, assign=True)
    return tower.eval().requires_grad_(False)


@torch.no_grad()
def prepare_for_int8(tower: ImageTower | TextTower, examples: torch.Tensor) -> None:
    """Even out the activations, and leave the arithmetic the same. Plain int8 would bring the cosine down to 0.74.

    A few channels of each layer norm are far larger than the rest whatever the input, so any `examples` find them.
    """
    readers = {}
    for layer in tower.layers:
        readers[layer.layer_norm1] = [layer.self_attn[f"{name}_proj"] for name in "qkv"]
        readers[layer.layer_norm2] = [layer.mlp.fc1]
    peaks: dict[nn.Module, torch.Tensor] = {}
    hooks = [
        norm.register_forward_hook(lambda norm, _, output: peaks.update({norm: output.abs().amax(dim=(0, 1))}))
        for norm in readers
    ]
    tower(examples)
    for hook, (norm, linears) in zip(hooks, readers.items(), strict=True):
        hook.remove()
        excess = (peaks[norm] / peaks[norm].median()).clamp(min=1) ** _SMOOTHING
        norm.weight /= excess
        norm.bias /= excess
        for linear in linears:
            linear.weight *= excess
    for layer in tower.layers:
        if isinstance(tower, ImageTower) and layer is tower.layers[0]:
            # Its input lies in a few channels. On a plain background, all patches get the same error, which adds up.
            layer.self_attn["out_proj"] = Refined(layer.self_attn["out_proj"])
            layer.mlp.fc1, layer.mlp.fc2 = Refined(layer.mlp.fc1), Refined(layer.mlp.fc2)
        else:
            layer.mlp.fc2 = RowScaled(layer.mlp.fc2)
