"""Pillow's antialiased resize as two batched matrix products, for photos of different sizes on equal canvases."""

import torch

from extractors.preprocessing import Preprocessing


def resize(
    canvases: torch.Tensor, geometry: torch.Tensor, preprocessing: Preprocessing, dtype: torch.dtype
) -> torch.Tensor:
    """From uint8 (photos, side, side, 3) to (photos, height, width, 3). See `staging` for the geometry."""
    photos, side = canvases.shape[:2]
    across = _weights(geometry[:, 0], preprocessing.width, side, preprocessing.interpolation).to(dtype)
    down = _weights(geometry[:, 1], preprocessing.height, side, preprocessing.interpolation).to(dtype)
    planes = canvases.permute(0, 3, 1, 2).to(dtype, memory_format=torch.contiguous_format)
    # Pillow rounds to 8 bits after each pass.
    narrow = (planes.view(photos, 3 * side, side) @ across.mT).round_().clamp_(0, 255)
    small = (down[:, None] @ narrow.view(photos, 3, side, -1)).round_().clamp_(0, 255)
    return small.permute(0, 2, 3, 1).contiguous()


def _weights(axis: torch.Tensor, size: int, side: int, interpolation: str) -> torch.Tensor:
    """(photos, size, side): what each source pixel gives to each output pixel."""
    start, step, length = axis[:, :, None, None].unbind(1)
    sources = torch.arange(side, device=axis.device) + 0.5
    centres = start + step * (torch.arange(size, device=axis.device)[:, None] + 0.5)
    x = ((sources - centres) / step.clamp(min=1)).abs_().clamp_(max=2)
    if interpolation == "bilinear":
        weights = (1 - x).clamp_(min=0)
    else:
        weights = torch.where(x < 1, (1.5 * x - 2.5) * x * x + 1, -0.5 * (x - 1) * (x - 2) ** 2)
    weights *= sources < length
    return weights / weights.sum(dim=2, keepdim=True).clamp(min=1e-6)
