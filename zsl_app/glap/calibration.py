"""Setting a tuned method's temperature, its balance of seen and unseen classes, and its thresholds, on the folds."""

from dataclasses import replace

import numpy as np

from zsl_app.glap.algebra import softmax
from zsl_app.glap.folds import Fold, Folds
from zsl_app.glap.metrics import harmonic_mean
from zsl_app.glap.rejection import familiarity
from zsl_app.glap.settings import Settings

_POOR_FIT, _UNFAMILIAR = 0.07, 0.02  # the shares of listed photos that each of --reject's two tests may turn away


def calibrated(settings: Settings, folds: Folds, closeness: list[np.ndarray]) -> Settings:
    """The precision by likelihood, the seen offset by harmonic mean, and the thresholds by the share that they keep."""
    cases = [zero_shot(fold, it) for fold, it in zip(folds, closeness, strict=True)]
    spread = float(np.mean([s.std(axis=1).mean() for s, _ in cases])) or 1.0

    def loss(precision: float) -> float:
        return -sum(np.log(softmax(precision * s)[np.arange(len(y)), y] + 1e-4).sum() for s, y in cases)

    precision = float(min(np.geomspace(0.1, 20, 40) / spread, key=loss))
    familiar = np.concatenate([familiarity(fold.photos[fold.is_unseen], fold.means) for fold in folds])
    scores = [precision * it for it in closeness]
    return replace(
        settings,
        precision=precision,
        seen_offset=_seen_offset(folds, scores),
        fit_threshold=least_fit(folds, scores),
        min_familiarity=float(np.quantile(familiar, _UNFAMILIAR)),
    )


def least_fit(folds: Folds, scores: list[np.ndarray]) -> float:
    fits = [zero_shot(fold, it)[0].max(axis=1) for fold, it in zip(folds, scores, strict=True)]
    return float(np.quantile(np.concatenate(fits), _POOR_FIT))


def zero_shot(fold: Fold, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The unseen classes' photos' scores and labels, among those classes."""
    return scores[fold.is_unseen, fold.first_unseen :], fold.labels[fold.is_unseen] - fold.first_unseen


def _seen_offset(folds: Folds, scores: list[np.ndarray]) -> float:
    """Calibrated stacking: the lead that a seen class needs over the unseen ones, for the best harmonic mean."""
    leads, right = [], []
    for fold, score in zip(folds, scores, strict=True):
        seen, unseen = np.split(score, [fold.first_unseen], axis=1)
        leads.append(seen.max(axis=1) - unseen.max(axis=1))
        winners = np.where(fold.is_unseen, fold.first_unseen + unseen.argmax(axis=1), seen.argmax(axis=1))
        right.append(winners == fold.labels)
    lead, correct, is_unseen = map(np.concatenate, (leads, right, [fold.is_unseen for fold in folds]))

    def harmonic(offset: float) -> float:
        return harmonic_mean(
            (correct & (lead > offset))[~is_unseen].mean(), (correct & (lead <= offset))[is_unseen].mean()
        )

    return 0.0 if is_unseen.all() else float(max(np.quantile(lead, np.linspace(0.02, 0.98, 49)), key=harmonic))
