"""From the statistics of seen classes to a scorer, by any method in the registry."""

from dataclasses import replace

import numpy as np

from zsl_app.glap import methods, paper, semantics
from zsl_app.glap.algebra import balance
from zsl_app.glap.methods.base import Problem
from zsl_app.glap.scoring import Scorer
from zsl_app.glap.seen import Seen
from zsl_app.glap.semantics import Blocks
from zsl_app.glap.settings import Settings
from zsl_common.errors import ZslError


def pose(
    seen: Seen,
    unseen: Blocks,
    listed: np.ndarray,
    settings: Settings,
    means: np.ndarray,
    noise: np.ndarray | None = None,
    unlabelled: np.ndarray | None = None,
) -> Problem:
    """With how the unseen classes stand to the seen ones, which is the same for every method."""
    if methods.find(settings.method).needs_attributes and "attributes" not in seen.blocks:
        raise needs_attributes(settings.method)
    parts = semantics.combine(seen.blocks, unseen, settings)
    vectors, ends = np.hstack(parts), np.cumsum([0, *(part.shape[1] for part in parts)]).tolist()
    weights = paper.reconstruct(vectors[: len(means)], vectors[len(means) :], settings)
    return Problem(seen, unseen, listed, vectors, list(map(slice, ends, ends[1:])), weights, means, noise, unlabelled)


def needs_attributes(method: str) -> ZslError:
    return ZslError(f"{method} works on attributes, and word vectors are none. Add --attributes, or choose another.")


def build(
    seen: Seen,
    unseen: Blocks,
    listed: np.ndarray,
    settings: Settings,
    parts: list[int],
    unlabelled: np.ndarray | None = None,
) -> tuple[Scorer, Problem]:
    """A scorer for `listed`, which indexes the seen classes followed by the unseen ones.

    A transductive method needs the `unlabelled` features that are to be scored.
    """
    method = methods.find(settings.method)
    shares = method.noise(seen, settings, any_unseen=bool(len(next(iter(unseen.values())))))
    test = None if unlabelled is None else balance(unlabelled, parts) - seen.centre
    if shares and method.whitened:
        basis = seen.whitening(shares, reduced=False)
        test = None if test is None else test @ basis
        problem = pose(seen, unseen, listed, settings, seen.means @ basis, np.eye(len(basis)), test)
        mapping, points = method.solve(problem, settings)
        mapping = basis @ mapping
    else:
        problem = pose(seen, unseen, listed, settings, seen.means, seen.noise(shares) if shares else None, test)
        mapping, points = method.solve(problem, settings)

    means, mapping = points[listed].astype(np.float32), mapping if callable(mapping) else mapping.astype(np.float32)
    offsets = -settings.precision * (means**2).sum(axis=1) / 2 + stacking(listed < len(seen.means), settings)
    embed = replace(method.embedding(mapping), parts=parts, centre=seen.centre.astype(np.float32))
    return Scorer(embed, means, settings.precision, offsets.astype(np.float32)), problem


def stacking(is_seen: np.ndarray, settings: Settings) -> np.ndarray:
    """What is added to each listed class's score, to weigh the seen ones against the unseen."""
    return -np.float32(settings.seen_offset) * (is_seen & ~is_seen.all())
