"""Folds over the seen classes: each fold's classes play the unseen ones. They serve any method and vectors."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import xxhash
from threadpoolctl import ThreadpoolController

from zsl_app.glap import methods, semantics, solving
from zsl_app.glap.metrics import per_class_accuracy
from zsl_app.glap.seen import NoiseShares, Seen
from zsl_app.glap.semantics import Blocks
from zsl_app.glap.settings import Settings
from zsl_app.glap.statistics import Statistics

MIN_CLASSES = 4  # two to learn from and two to tell apart
_FOLDS = 5


class Fold:
    def __init__(self, seen: Seen, unseen: np.ndarray) -> None:
        assert seen.sample
        features, labels = seen.sample
        # Every fifth photo of the remaining classes is held out too, to weigh seen classes against unseen ones.
        rank = np.arange(len(labels)) - labels.searchsorted(labels)
        self.held = held = unseen[labels] | (rank % 5 == 4)
        self.order = np.argsort(unseen, kind="stable")  # the classes, seen ones first
        place = np.argsort(self.order)
        statistics = seen.statistics.widened(np.arange(len(unseen)), len(unseen))
        statistics.add(features[held], labels[held], sign=-1)
        scatter = statistics.scatter * (statistics.counts[~unseen].sum() / statistics.counts.sum())
        rest = Statistics(statistics.counts[~unseen], statistics.means[~unseen], scatter)
        self._seen, self._source = Seen(rest, {}), (features, place[labels])
        self.features, self.labels = features[held] - self._seen.centre.astype(features.dtype), place[labels[held]]
        self.first_unseen = int((~unseen).sum())
        self.is_unseen = self.labels >= self.first_unseen
        self._reduced: dict[NoiseShares | None, tuple[np.ndarray, np.ndarray]] = {
            None: (self._seen.means, self.features)
        }

    @property
    def means(self) -> np.ndarray:
        return self._seen.statistics.means

    @property
    def photos(self) -> np.ndarray:
        """The held-out features, as they were given."""
        return self._source[0][self.held]

    def split(self, blocks: Blocks, settings: Settings) -> tuple[Seen, Blocks]:
        if methods.find(settings.method).needs_photos and not self._seen.sample:
            self._seen.sample = self._source[0][~self.held], self._source[1][~self.held]
        seen, unseen = semantics.split(semantics.select(blocks, self.order), self.first_unseen)
        return self._seen.described(seen), unseen

    def closeness(self, blocks: Blocks, settings: Settings, *, generalized: bool) -> np.ndarray:
        """Of the held-out photos to all classes; or else of only the unseen classes' photos to those."""
        method, (seen, unseen) = methods.find(settings.method), self.split(blocks, settings)
        if (shares := method.noise(seen, settings, any_unseen=True)) not in self._reduced:
            assert shares
            whitening = seen.whitening(shares, reduced=True)
            self._reduced[shares] = seen.means @ whitening, self.features @ whitening.astype(self.features.dtype)
        means, features = self._reduced[shares]
        features = features if generalized else features[self.is_unseen]
        listed = np.arange(0 if generalized else self.first_unseen, len(self.order))
        noise, test = np.eye(means.shape[1]) if shares else None, features if method.transductive else None
        mapping, points = method.solve(solving.pose(seen, unseen, listed, settings, means, noise, test), settings)
        return method.embedding(mapping)(features) @ points[listed].T - (points[listed] ** 2).sum(axis=1) / 2

    def accuracy(self, blocks: Blocks, settings: Settings) -> float:
        found = self.closeness(blocks, settings, generalized=False).argmax(axis=1)
        return per_class_accuracy(self.labels[self.is_unseen] - self.first_unseen, found)


class Folds(list[Fold]):
    """Empty if there are too few classes."""

    def __init__(self, seen: Seen, seed: int) -> None:
        count = len(seen.means)
        order, folds = np.random.default_rng(seed).permutation(count), min(_FOLDS, count // 2) * (count >= MIN_CLASSES)
        super().__init__(Fold(seen, order % folds == group) for group in range(folds))
        self._accuracies: dict[object, float] = {}

    def best(self, blocks: Blocks, candidates: Sequence[Settings]) -> Settings:
        """The first of the most accurate. Folds run side by side, which uses the cores better than BLAS does."""
        if new := {key: it for it in candidates if (key := _key(blocks, it)) not in self._accuracies}:
            controller = ThreadpoolController().select(user_api="blas")
            threads = max((it["num_threads"] for it in controller.info()), default=1)
            with controller.limit(limits=max(1, threads // len(self))), ThreadPoolExecutor(threads) as pool:
                found = list(pool.map(lambda fold: [fold.accuracy(blocks, it) for it in new.values()], self))
            self._accuracies |= zip(new, np.mean(found, axis=0).tolist(), strict=True)
        return max(candidates, key=lambda it: self.accuracy(blocks, it))

    def accuracy(self, blocks: Blocks, settings: Settings) -> float:
        """Of one that `best` has tried."""
        return self._accuracies[_key(blocks, settings)]


def _key(blocks: Blocks, settings: Settings) -> object:
    """Only blocks that have any weight count, so a search over two repeats none over one."""
    shares = semantics.shares(blocks, settings)
    used = tuple((xxhash.xxh3_64_digest(blocks[name].tobytes()), share) for name, share in shares.items() if share)
    return used, settings.changed(word_share=0, text_share=0)
