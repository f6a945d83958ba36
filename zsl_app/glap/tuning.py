"""Choosing settings by cross-validation over the seen classes. Every method gets the same search."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from zsl_app.glap import calibration, methods, solving
from zsl_app.glap.folds import MIN_CLASSES, Folds
from zsl_app.glap.methods.base import Grids
from zsl_app.glap.seen import Seen
from zsl_app.glap.semantics import Blocks
from zsl_app.glap.settings import Settings
from zsl_common.errors import ZslError

_SHARES = (0.1, 0.25, 0.5, 0.75)
_MIXING_GAIN = 0.5  # points by which a mix of blocks must beat the better side; less than that is noise


def tune(seen: Seen, settings: Settings, fixed: Collection[str] = ()) -> tuple[Settings, float | None]:
    """The best settings, calibrated, and their validation accuracy. With too few classes, `settings` as they are."""
    if not (folds := Folds(seen, settings.seed)):
        return settings, None
    best, accuracy = search(folds, seen.blocks, settings, fixed)
    return calibration.calibrated(best, folds, closeness(folds, seen.blocks, best)), accuracy


def search(folds: Folds, blocks: Blocks, settings: Settings, fixed: Collection[str] = ()) -> tuple[Settings, float]:
    method, accuracy = methods.find(settings.method), partial(folds.accuracy, blocks)
    grids = {name: grid for name, grid in method.grids(settings).items() if name not in fixed}

    def climb(best: Settings) -> Settings:
        """Step to the best neighbouring grid point, one setting at a time, until none is better."""
        while (step := folds.best(blocks, [best, *_neighbours(best, grids)])) != best:
            best = step
        return best

    start = replace(settings, instances=None)  # sampling only adds noise to the choice
    has_both = blocks.keys() >= {"attributes", "words"}
    wanted = {"word_share": has_both, "text_share": "texts" in blocks}
    shares = [name for name in wanted if wanted[name] and name not in fixed and not method.needs_attributes]
    start = start.changed(**dict.fromkeys(shares, 0.0))
    best = climb(start)
    for name in shares:
        best = max(best, climb(start.changed(**{name: 1.0})), key=accuracy)
        mixed = climb(folds.best(blocks, [best.changed(**{name: share}) for share in _SHARES]))
        best = mixed if accuracy(mixed) > accuracy(best) + _MIXING_GAIN else best
    return replace(best, instances=settings.instances), accuracy(best)


def closeness(folds: Folds, blocks: Blocks, settings: Settings) -> list[np.ndarray]:
    return [fold.closeness(blocks, replace(settings, instances=None), generalized=True) for fold in folds]


def as_if_unseen(seen: Seen, settings: Settings, features: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Predictions for photos of seen classes, each among its own fold's classes, which are built from the others."""
    if not (folds := Folds(seen, settings.seed)):
        raise ZslError(
            f"Scoring seen classes as if they were unseen needs {MIN_CLASSES} of them. Use generalized=True."
        )
    predicted = np.empty_like(labels)
    for fold in folds:
        listed = np.arange(fold.first_unseen, len(fold.order))
        if (rows := np.isin(labels, fold.order[listed])).any():
            scorer, _ = solving.build(*fold.split(seen.blocks, settings), listed, settings, [], features[rows])
            predicted[rows] = fold.order[listed][scorer.scores(features[rows]).argmax(axis=1)]
    return predicted


def _neighbours(settings: Settings, grids: Grids) -> Iterator[Settings]:
    for name, grid in grids.items():
        place = grid.index(settings[name])
        for value in grid[max(0, place - 1) : place + 2]:
            yield settings.changed(**{name: value})
