"""Token merging (Bolya et al., 2023): patches that have come to say the same thing go on as one."""

import torch
from torch.nn import functional


def merged(
    x: torch.Tensor, sizes: torch.Tensor | None, likeness: torch.Tensor, attention: torch.Tensor, count: int
) -> tuple[torch.Tensor, torch.Tensor]:
    """`count` fewer tokens of one photo (1, tokens, width), and how many patches each stands for.

    Each even token may join the odd one that is nearest by `likeness`. Those join for which the distance, times the
    `attention` that they get, is least: the few tokens that all others read are like each other, yet must stay apart.
    """
    x, likeness, tokens = x[0], functional.normalize(likeness[0], dim=-1), int(x.shape[1])
    sizes = torch.ones(tokens, 1) if sizes is None else sizes[0]
    cosines, partners = (likeness[::2] @ likeness[1::2].T).max(dim=1)
    order = ((1 - cosines) * attention[0, ::2]).argsort()
    joining, staying = order[:count], order[count:]
    joins = (torch.arange(tokens // 2)[:, None] == partners[joining]) * sizes[2 * joining].T
    grown = sizes[1::2] + joins.sum(dim=1, keepdim=True)
    odd = (x[1::2] * sizes[1::2] + joins @ x[2 * joining]) / grown
    return torch.cat([odd, x[2 * staying]])[None], torch.cat([grown, sizes[2 * staying]])[None]
