"""Choosing settings by cross-validation over the seen classes: each fold's classes play the unseen ones."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from zsl_app.glap import methods, semantics, solving
from zsl_app.glap.algebra import softmax
from zsl_app.glap.methods.base import Grids, Problem
from zsl_app.glap.metrics import harmonic_mean, per_class_accuracy
from zsl_app.glap.rejection import familiarity
from zsl_app.glap.seen import NoiseShares, Seen
from zsl_app.glap.settings import Settings
from zsl_app.glap.statistics import Statistics
from zsl_common.errors import ZslError

MIN_CLASSES = 4  # two to learn from and two to tell apart
_FOLDS = 5
_WORD_SHARES = (0.1, 0.25, 0.5, 0.75)
_MIXING_GAIN = 0.5  # points by which a mix of blocks must beat the better block; less than that is noise
_POOR_FIT, _UNFAMILIAR = 0.07, 0.02  # the shares of listed photos that each of --reject's two tests may turn away


class _Fold:
    def __init__(self, seen: Seen, unseen: np.ndarray) -> None:
        assert seen.sample
        features, labels = seen.sample
        # Every fifth photo of the remaining classes is held out too, to weigh seen classes against unseen ones.
        rank = np.arange(len(labels)) - labels.searchsorted(labels)
        held = unseen[labels] | (rank % 5 == 4)
        place = np.argsort(np.argsort(unseen, kind="stable"))  # seen classes first
        statistics = seen.statistics.widened(np.arange(len(unseen)), len(unseen))
        statistics.add(features[held], labels[held], sign=-1)
        scatter = statistics.scatter * (statistics.counts[~unseen].sum() / statistics.counts.sum())
        rest = Statistics(statistics.counts[~unseen], statistics.means[~unseen], scatter)
        self._source, self._rest = seen.sample[0], np.flatnonzero(~held)
        self._rest_labels = place[labels[~held]]
        self.seen, self.unseen = (
            Seen(rest, semantics.select(seen.blocks, ~unseen)),
            semantics.select(seen.blocks, unseen),
        )
        self.features, self.labels = features[held] - self.seen.centre.astype(features.dtype), place[labels[held]]
        self.first_unseen = int((~unseen).sum())
        self.is_unseen = self.labels >= self.first_unseen
        self._reduced = cache(self._reduce)

    def closeness(self, settings: Settings) -> np.ndarray:
        """Of each held-out photo to each class, seen ones first."""
        method = methods.find(settings.method)
        seen = replace(self.seen, sample=self.photos()) if method.needs_photos else self.seen
        shares = method.noise(seen, settings, any_unseen=True)
        means, features = self._reduced(shares)
        problem = Problem(
            seen,
            **vars(solving.relate(seen, self.unseen, settings)),
            means=means,
            noise=np.eye(means.shape[1]) if shares else None,
            unlabelled=features[self.is_unseen] if method.transductive else None,
        )
        mapping, points = method.solve(problem, settings)
        return method.embedding(mapping)(features) @ points.T - (points**2).sum(axis=1) / 2

    def accuracy(self, settings: Settings) -> float:
        scores = self.closeness(settings)[self.is_unseen, self.first_unseen :]
        return per_class_accuracy(self.labels[self.is_unseen] - self.first_unseen, scores.argmax(axis=1))

    def photos(self) -> tuple[np.ndarray, np.ndarray]:
        return self._source[self._rest], self._rest_labels

    def _reduce(self, shares: NoiseShares | None) -> tuple[np.ndarray, np.ndarray]:
        if shares is None:
            return self.seen.means, self.features
        whitening = self.seen.whitening(shares, reduced=True)
        return self.seen.means @ whitening, self.features @ whitening.astype(self.features.dtype)


def tune(seen: Seen, settings: Settings, fixed: Collection[str] = ()) -> tuple[Settings, float | None]:
    """The best settings, calibrated, and their validation accuracy. With too few classes, `settings` as they are."""
    if len(seen.means) < MIN_CLASSES:
        return settings, None
    folds = [_Fold(seen, group) for group in _groups(len(seen.means), settings.seed)]

    @cache
    def accuracy(candidate: Settings) -> float:
        return float(np.mean([fold.accuracy(candidate) for fold in folds]))

    def climb(best: Settings, grids: Grids) -> Settings:
        """Step to the best neighbouring grid point, one setting at a time, until none is better."""
        while (step := max([best, *_neighbours(best, grids)], key=accuracy)) != best:
            best = step
        return best

    grids = {name: grid for name, grid in methods.find(settings.method).grids(settings).items() if name not in fixed}
    best = replace(settings, instances=None)  # sampling only adds noise to the choice
    if len(seen.blocks) == 1 or "word_share" in fixed:
        best = climb(best, grids)
    else:
        best = max((climb(replace(best, word_share=share), grids) for share in (0.0, 1.0)), key=accuracy)
        mixed = climb(max((replace(best, word_share=share) for share in _WORD_SHARES), key=accuracy), grids)
        best = mixed if accuracy(mixed) > accuracy(best) + _MIXING_GAIN else best
    return replace(_calibrate(best, folds), instances=settings.instances), accuracy(best)


def as_if_unseen(seen: Seen, settings: Settings, features: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Predictions for photos of seen classes, each among its own fold's classes, which are built from the others."""
    if len(seen.means) < MIN_CLASSES:
        raise ZslError(
            f"Scoring seen classes as if they were unseen needs {MIN_CLASSES} of them. Use generalized=True."
        )
    predicted = np.empty_like(labels)
    for group in _groups(len(seen.means), settings.seed):
        if (rows := group[labels]).any():
            fold = _Fold(seen, group)
            listed = fold.first_unseen + np.arange(group.sum())
            rest = replace(fold.seen, sample=fold.photos())
            scorer, _ = solving.build(rest, fold.unseen, listed, settings, [], features[rows])
            predicted[rows] = np.flatnonzero(group)[scorer(features[rows])[1].argmax(axis=1)]
    return predicted


def _groups(classes: int, seed: int) -> list[np.ndarray]:
    """A mask over the classes for each fold."""
    order, count = np.random.default_rng(seed).permutation(classes), min(_FOLDS, classes // 2)
    return [order % count == group for group in range(count)]


def _neighbours(settings: Settings, grids: Grids) -> Iterator[Settings]:
    for name, grid in grids.items():
        place = grid.index(settings[name])
        for value in grid[max(0, place - 1) : place + 2]:
            yield settings.changed(**{name: value})


def _calibrate(settings: Settings, folds: list[_Fold]) -> Settings:
    """Set the precision by likelihood, the seen offset by harmonic mean, and the thresholds by the share kept."""
    scores = [fold.closeness(settings) for fold in folds]
    zero_shot = [
        (s[f.is_unseen, f.first_unseen :], f.labels[f.is_unseen] - f.first_unseen)
        for f, s in zip(folds, scores, strict=True)
    ]
    spread = float(np.mean([s.std(axis=1).mean() for s, _ in zero_shot])) or 1.0

    def loss(precision: float) -> float:
        return -sum(np.log(softmax(precision * s)[np.arange(len(y)), y] + 1e-4).sum() for s, y in zero_shot)

    precision = float(min(np.geomspace(0.1, 20, 40) / spread, key=loss))
    fits = precision * np.concatenate([score.max(axis=1) for score, _ in zero_shot])
    familiar = np.concatenate(
        [familiarity(fold.features[fold.is_unseen] + fold.seen.centre, fold.seen.statistics.means) for fold in folds]
    )
    return replace(
        settings,
        precision=precision,
        seen_offset=precision * _seen_offset(folds, scores),
        fit_threshold=float(np.quantile(fits, _POOR_FIT)),
        min_familiarity=float(np.quantile(familiar, _UNFAMILIAR)),
    )


def _seen_offset(folds: list[_Fold], scores: list[np.ndarray]) -> float:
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
