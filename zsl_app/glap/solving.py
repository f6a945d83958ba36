"""From the statistics of seen classes to a scorer, by any method in the registry."""

from dataclasses import dataclass, replace

import numpy as np

from zsl_app.glap import methods, paper, semantics
from zsl_app.glap.algebra import balance
from zsl_app.glap.methods.base import Problem
from zsl_app.glap.reconstruction import transferability
from zsl_app.glap.scoring import Scorer
from zsl_app.glap.seen import Seen
from zsl_app.glap.semantics import Blocks
from zsl_app.glap.settings import Settings


@dataclass(frozen=True)
class Relations:
    """How the unseen classes stand to the seen ones, which is the same for every method."""

    k_seen: np.ndarray
    k_unseen: np.ndarray
    weights: np.ndarray  # (unseen, seen)

    @property
    def transferability(self) -> np.ndarray:
        return transferability(self.k_unseen, self.weights @ self.k_seen)


def relate(seen: Seen, unseen: Blocks, settings: Settings) -> Relations:
    k_seen, k_unseen = semantics.combine(seen.blocks, unseen, settings.word_share)
    return Relations(k_seen, k_unseen, paper.reconstruct(k_seen, k_unseen, settings))


def build(
    seen: Seen,
    unseen: Blocks,
    listed: np.ndarray,
    settings: Settings,
    parts: list[int],
    unlabelled: np.ndarray | None = None,
) -> tuple[Scorer, Relations]:
    """A scorer for `listed`, which indexes the seen classes followed by the unseen ones.

    A transductive method needs the `unlabelled` features that are to be scored.
    """
    method, relations = methods.find(settings.method), relate(seen, unseen, settings)
    shares = method.noise(seen, settings, any_unseen=bool(len(relations.k_unseen)))
    test = None if unlabelled is None else balance(unlabelled, parts) - seen.centre
    if shares and method.whitened:
        basis = seen.whitening(shares, reduced=False)
        test = None if test is None else test @ basis
        problem = Problem(seen, **vars(relations), means=seen.means @ basis, noise=np.eye(len(basis)), unlabelled=test)
        mapping, points = method.solve(problem, settings)
        mapping = basis @ mapping
    else:
        noise = seen.noise(shares) if shares else None
        problem = Problem(seen, **vars(relations), means=seen.means, noise=noise, unlabelled=test)
        mapping, points = method.solve(problem, settings)

    means, is_seen = points[listed].astype(np.float32), listed < len(seen.means)
    offsets = -settings.precision * (means**2).sum(axis=1) / 2 - settings.seen_offset * (is_seen & ~is_seen.all())
    embed = replace(method.embedding(mapping.astype(np.float32)), parts=parts, centre=seen.centre.astype(np.float32))
    return Scorer(embed, means, settings.precision, offsets.astype(np.float32)), relations
