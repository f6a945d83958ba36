"""A trained model that starts from what the class names give.

    score_c = a closeness_c + b names_c

Training says much about a class with photos, and may say nothing about one without. So there is a pair (a, b) for the
seen classes, one for the unseen, and a third that decides between the best of each. Each is fitted by likelihood on
held-out classes and photos, from (0, 1), which is the model without training. The unseen classes keep that unless
training is clearly better for the held-out ones.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from zsl_app.glap import calibration
from zsl_app.glap.algebra import softmax
from zsl_app.glap.folds import Folds
from zsl_app.glap.metrics import class_accuracies, per_class_accuracy
from zsl_app.glap.scoring import Scorer
from zsl_app.glap.settings import Settings

Pair = Sequence[float]
Case = tuple[np.ndarray, np.ndarray, np.ndarray]  # closeness, the names' scores, and labels

# A class's photos share their errors, so the evidence is counted in classes. This many count as much as the start.
_PRIOR_CLASSES = 1.0
_OFFSET_SCALE = 0.1  # the offset has to follow a, so it is only kept finite


@dataclass(frozen=True)
class Blend:
    seen: Pair
    unseen: Pair
    between: Pair

    def __call__(self, closeness: np.ndarray, names: np.ndarray, is_seen: np.ndarray) -> np.ndarray:
        scores = np.empty(closeness.shape, np.float32)
        for columns, own in ((is_seen, self.seen), (~is_seen, self.unseen)):
            if columns.any():
                within, level = (a * closeness[:, columns] + b * names[:, columns] for a, b in (own, self.between))
                scores[:, columns] = within + (level.max(axis=1) - within.max(axis=1))[:, None]
        return scores


@dataclass(frozen=True)
class Blended:
    """A scorer with the names' scores. Its points are the trained scorer's."""

    trained: Scorer  # whose scores are closeness times its precision
    names: Callable[[np.ndarray], np.ndarray]
    blend: Blend
    is_seen: np.ndarray
    offsets: np.ndarray

    def __call__(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.points(features), self.scores(features)

    def points(self, features: np.ndarray) -> np.ndarray:
        return self.trained.points(features)

    def scores(self, features: np.ndarray) -> np.ndarray:
        closeness = self.trained.scores(features) / self.trained.precision
        return self.blend(closeness, self.names(features), self.is_seen) + self.offsets


def untuned(settings: Settings, *, has_attributes: bool) -> Blend:
    """With too few classes for folds. Names alone build nothing from two or three classes, but attributes may."""
    trained = settings.precision, 1.0
    return Blend(trained, *[trained if has_attributes else (0.0, 1.0)] * 2)


def fit(
    settings: Settings, folds: Folds, closeness: list[np.ndarray], names: np.ndarray
) -> tuple[Settings, Blend, float]:
    """With the validation accuracy. `names` are the scores of the sample's photos, among all seen classes."""
    whole = [(near, names[fold.held][:, fold.order], fold.labels) for fold, near in zip(folds, closeness, strict=True)]
    seen, unseen = [], []
    for fold, (near, named, labels) in zip(folds, whole, strict=True):
        rows, count = ~fold.is_unseen, fold.first_unseen
        seen.append((near[rows, :count], named[rows, :count], labels[rows]))
        unseen.append((calibration.zero_shot(fold, near)[0], *calibration.zero_shot(fold, named)))
    classes, sides = names.shape[1], [np.arange(len(fold.order)) < fold.first_unseen for fold in folds]
    of_unseen = _weights(unseen, classes)[:2]
    if _lead(unseen, of_unseen) <= 0:
        of_unseen = (0.0, 1.0)
    has_seen_photos = any(len(labels) for _, _, labels in seen)  # a class of under five has none to spare
    of_seen = _weights(seen, classes)[:2] if has_seen_photos else (settings.precision, 1.0)
    *between, offset = _weights(whole, classes, sides) if has_seen_photos else (*of_unseen, 0.0)
    blend = Blend(of_seen, of_unseen, between)
    scores = [blend(near, named, is_seen) for (near, named, _), is_seen in zip(whole, sides, strict=True)]
    cases = (calibration.zero_shot(fold, it) for fold, it in zip(folds, scores, strict=True))
    accuracy = np.mean([per_class_accuracy(labels, it.argmax(axis=1)) for it, labels in cases])
    settings = replace(settings, seen_offset=-offset, fit_threshold=calibration.least_fit(folds, scores))
    return settings, blend, float(accuracy)


def _lead(cases: list[Case], pair: Pair) -> float:
    """The mean gain of a held-out class over the names alone, less its standard error."""
    gains = [
        class_accuracies(labels, (pair[0] * near + pair[1] * named).argmax(axis=1))
        - class_accuracies(labels, named.argmax(axis=1))
        for near, named, labels in cases
    ]
    each = np.concatenate(gains)
    return float(each.mean() - each.std() / len(each) ** 0.5)


def _weights(cases: list[Case], classes: int, sides: list[np.ndarray] | None = None) -> Pair:
    """a, b and, with `sides`, an offset for the seen classes. The two sides' photos then weigh the same."""
    from scipy.optimize import minimize

    groups = [sides[number][labels] * 1 if sides else 0 * labels for number, (_, _, labels) in enumerate(cases)]
    counts = np.bincount(np.concatenate(groups))
    shares = [1 / counts[group] / len(counts) for group in groups]
    spread = float(np.mean([near.std(axis=1).mean() for near, _, labels in cases if len(labels)])) or 1.0

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        away = (weights - (0, 1, 0)) * (1, 1, _OFFSET_SCALE)
        total, slope = (
            _PRIOR_CLASSES * (away**2).sum() / 2 / classes,
            _PRIOR_CLASSES * away * (1, 1, _OFFSET_SCALE) / classes,
        )
        for number, (near, named, labels) in enumerate(cases):
            parts = np.stack([near / spread, named, np.broadcast_to(sides[number] if sides else 0, near.shape)], -1)
            chances, rows = softmax(parts @ weights), np.arange(len(labels))
            total -= shares[number] @ np.log(chances[rows, labels] + 1e-300)
            slope += shares[number] @ (np.einsum("nc,nck->nk", chances, parts) - parts[rows, labels])
        return total, slope

    a, b, offset = minimize(loss, (0, 1, 0), jac=True, bounds=[(0, None), (0, None), (None, None)]).x
    return float(a / spread), float(b), float(offset)
