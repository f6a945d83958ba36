"""TMV (Fu, Hospedales, Xiang and Gong, 2015): labels spread over a hypergraph, in a space that all views share.

1. The views of the test photos are their features, and their predicted class vectors in each semantic space.
2. Multi-view CCA, C v = lambda blockdiag(C) v, projects each view, and each component is scaled by lambda⁴.
3. A prototype is the mean of the predictions nearest to its class vector. A visual one averages the semantic ones.
4. Each ordered pair of views gives a neighbour graph. Across two views it is z-scored by rows, then by columns.
5. The rows of the cross-view graphs are hyperedges, and H is the cosine between the nodes' weighted memberships.
6. The scores are Spread(0.75 H + 0.25 mean of the within-view graphs, Y, alpha), from the prototypes.
"""

import itertools
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from zsl_app.glap.algebra import best_columns, unit
from zsl_app.glap.instances import principal
from zsl_app.glap.methods.base import RIDGES, Grids, Problem
from zsl_app.glap.methods.comparator import Comparator, Given, Scores
from zsl_app.glap.propagation import from_prototypes, likeness, strongest
from zsl_app.glap.settings import Settings

_STABILISER, _POWER, _HYPERGRAPH = 1e-4, 4, 0.75


class Tmv(Comparator):
    """`pooled` and `reach`, the prototypes' neighbours in steps 3 and 4, are shares of the test photos a class."""

    transductive = True
    own_settings: ClassVar = {"dimensions": 50, "pooled": 0.4, "neighbours": 5, "reach": 0.45, "alpha": 0.35}

    def grids(self, settings: Settings) -> Grids:
        return RIDGES | {
            "dimensions": (10, 25, 50, 100, 200),
            "pooled": (0.15, 0.4, 0.83, 1.3),
            "neighbours": (2, 5, 10, 30),
            "reach": (0.1, 0.2, 0.45, 1.0),
            "alpha": (0.35, 0.7, 0.9),
        }

    def classify(self, problem: Problem, settings: Settings) -> Scores:
        test, photos, classes = problem.test, problem.seen.instances, len(problem.listed)
        each = len(test) / classes
        predicted = photos.ridge(problem.k_seen, settings.ridge)(test).astype(np.float32)
        axes = [problem.kept("axes", lambda: _axes(test)), *(_axes(predicted[:, it]) for it in problem.spaces)]
        visual, *semantic = canonical([it[:, : settings["dimensions"]] for it in axes])
        prototypes = []
        for space, view in zip(problem.spaces, semantic, strict=True):
            cosines = problem.vectors[problem.listed, space] @ unit(predicted[:, space]).T
            prototypes.append(view[best_columns(cosines, max(1, round(settings["pooled"] * each)))].mean(axis=1))
        pairs = zip([visual, *semantic], [np.mean(prototypes, axis=0), *prototypes], strict=True)
        counts = np.repeat([settings["neighbours"], max(1, round(settings["reach"] * each))], [len(test), classes])
        links = graph([unit(np.vstack(pair)) for pair in pairs], counts)
        return Given(test, from_prototypes(links, classes, settings["alpha"]))


def _axes(view: np.ndarray) -> np.ndarray:
    """Its z-scores in their principal axes. With more dimensions than photos, any two views would agree perfectly."""
    left, values, _ = principal(_z_scores(view, 0))
    return left * values


def canonical(views: list[np.ndarray]) -> list[np.ndarray]:
    """Each view's columns are uncorrelated, so blockdiag(C) is diagonal."""
    stacked = np.hstack(views)
    covariance = stacked.T @ stacked / len(stacked) + _STABILISER * np.eye(stacked.shape[1], dtype=stacked.dtype)
    scale = np.diag(covariance) ** -0.5
    values, vectors = np.linalg.eigh(covariance * scale * scale[:, None])
    blocks = np.split(scale[:, None] * vectors * values**_POWER, np.cumsum([view.shape[1] for view in views[:-1]]))
    return [view @ block for view, block in zip(views, blocks, strict=True)]


def graph(views: list[np.ndarray], counts: np.ndarray) -> Any:
    within = sum(strongest(likeness(view, view), counts) for view in views) / len(views)
    across = (_z_scores(_z_scores(likeness(*pair), 1), 0) for pair in itertools.permutations(views, 2))
    edges = sparse.vstack([strongest(it, counts) for it in across])
    edges = sparse.diags_array(np.sqrt(edges.sum(axis=1) / (edges > 0).sum(axis=1).clip(min=1))) @ edges
    edges = edges @ sparse.diags_array((edges**2).sum(axis=0).clip(min=1e-12) ** -0.5)
    cosines = edges.T @ edges
    return _HYPERGRAPH * (cosines - sparse.diags_array(cosines.diagonal())) + (1 - _HYPERGRAPH) * within


def _z_scores(values: np.ndarray, axis: int) -> np.ndarray:
    return (values - values.mean(axis, keepdims=True)) / values.std(axis, keepdims=True).clip(min=1e-9)


TMV = Tmv()
