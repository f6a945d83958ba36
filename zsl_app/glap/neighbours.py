"""GLaP without training photos: a classifier's rows stand in for the seen means, and each class uses its nearest."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from zsl_app.glap import reconstruction
from zsl_app.glap.algebra import balance, best_columns, softmax, unit
from zsl_app.glap.scoring import Background, Mixture, Pull, Scorer
from zsl_app.glap.settings import Settings

# docs/method.md says how these were chosen.
_NEIGHBOURS = 32
_COVER_IN_MEAN = 0.7  # the weight of the seen classes that a name covers, against its reconstruction
_COVER_IN_MIXTURE = 0.55
_LIKENESS = 8.0  # log-weight for each unit of similarity, among loosely covered classes
_TRAINED_POWER = 0.7  # a short row belongs to a class that had few photos, and counts for less
_COSINE = 15.0  # against the mixture's 1
_MIXTURE_POWER = 1.25
_BIAS = 0.5  # the rest of a classifier's bias is the class's frequency in ImageNet
_RIVAL_WEIGHT = 1.75  # of the best seen class's cosine, against a listed class's
_RIVAL_COSINES = (0.15, 0.55)
_KIND_MARGIN = 2.5  # the best of many kinds is high by chance
_DENSE_CELLS = 4_000_000  # a smaller mixture is quicker dense, and needs no SciPy


@dataclass(frozen=True)
class Classifier:
    rows: np.ndarray  # (seen, size), centred over the classes
    bias: np.ndarray
    lengths: np.ndarray  # of the rows
    parts: list[int]


@dataclass(frozen=True)
class Kinship:
    """What a hierarchy of classes says about one name."""

    covered: np.ndarray  # the seen classes that are this class or kinds of it
    cover: np.ndarray  # their weights
    seen_share: float  # the chance that the name means something that covers any
    related: Sequence[tuple[np.ndarray, float]]  # seen classes, with what is added to their similarity
    loose: np.ndarray  # seen classes of which only some belong: those most like the name
    loose_cover: float  # their mean weight


@dataclass(frozen=True)
class Built:
    """Classes as arrays. The mixture is in compressed sparse rows."""

    means: np.ndarray
    starts: np.ndarray
    columns: np.ndarray
    weights: np.ndarray
    seen_shares: np.ndarray
    transferability: np.ndarray
    kinds: np.ndarray  # the seen classes that surely belong to some listed class


def build(
    classifier: Classifier,
    seen: np.ndarray,
    unseen: np.ndarray,
    kinships: Sequence[Kinship],
    settings: Settings,
    *,
    kinds: np.ndarray,
    certain: bool,
) -> Built:
    """Steps 1 and 2 for unit vectors `unseen`. A zero row of `seen` is a class that cannot be a neighbour.

    Where the senses are `certain`, a class that covers seen classes is made of those alone.
    """
    in_mean, in_mixture = (1, 1) if certain else (_COVER_IN_MEAN, _COVER_IN_MIXTURE)
    trained = (classifier.lengths / np.median(classifier.lengths)) ** _TRAINED_POWER
    unusable = np.flatnonzero(~seen.any(axis=1))
    means, columns, weights, explained = [], [], [], []
    for start in range(0, len(unseen), 128):
        vectors, chunk = unseen[start : start + 128], kinships[start : start + 128]
        similarity = vectors @ seen.T
        for row, kinship in zip(similarity, chunk, strict=True):
            for related, bonus in kinship.related:
                row[related] += bonus
        similarity[:, unusable] = -9
        nearest = best_columns(similarity, _NEIGHBOURS)
        local, closeness = seen[nearest], np.take_along_axis(similarity, nearest, 1)[..., None]
        solved = reconstruction.kernel(local @ local.mT, closeness, settings.width, settings.penalty)
        explained.append(reconstruction.transferability(vectors, (solved @ local)[:, 0]))
        for row, near, w, kinship in zip(similarity, nearest, solved[:, 0] * trained[nearest], chunk, strict=True):
            share, covered_mean = kinship.seen_share, kinship.cover @ classifier.rows[kinship.covered]
            means.append(
                unit((1 - in_mean * share) * unit(w @ classifier.rows[near]) + in_mean * share * unit(covered_mean))
            )
            positive = w.clip(min=0) ** 2
            likeness = (
                len(kinship.loose) * softmax(_LIKENESS * row[kinship.loose].clip(min=0))
                if len(kinship.loose)
                else row[:0]
            )
            rebuilt = (1 - in_mixture * share) * positive / positive.sum()
            mixed = np.concatenate([rebuilt, in_mixture * kinship.cover, kinship.loose_cover * likeness])
            used, places = np.unique(
                np.concatenate([near, kinship.covered, kinship.loose])[mixed > 0], return_inverse=True
            )
            columns.append(used)
            weights.append(np.bincount(places, mixed[mixed > 0]))
    return Built(
        np.array(means, np.float32),
        np.cumsum([0, *map(len, columns)], dtype=np.int32),
        np.concatenate(columns, dtype=np.int32),
        np.concatenate(weights, dtype=np.float32),
        np.array([kinship.seen_share for kinship in kinships], np.float32),
        np.concatenate(explained),
        kinds,
    )


def scorer(classifier: Classifier, built: Built, settings: Settings) -> Scorer:
    used, columns = np.unique(built.columns, return_inverse=True)
    count = len(built.means)
    if count * len(used) <= _DENSE_CELLS:
        weights = np.zeros((count, len(used)), np.float32)
        weights[np.repeat(np.arange(count), np.diff(built.starts)), columns] = built.weights
        rows, bias = classifier.rows[used], classifier.bias[used]
    else:
        from scipy.sparse import csr_array

        rows, bias = (
            classifier.rows,
            classifier.bias,
        )  # nearly all rows take part, so they stay mapped rather than copied
        weights = csr_array((built.weights, built.columns, built.starts), (count, len(classifier.rows)))
    mixture = Mixture(rows, _BIAS * bias, weights, _MIXTURE_POWER)
    precision = _COSINE * settings.precision
    rival = _RIVAL_WEIGHT * precision

    embed = partial(balance, parts=classifier.parts)

    def best_rival(features: np.ndarray) -> np.ndarray:
        """A photo that some seen class explains far better than the list does is of something unlisted."""
        products = embed(features) @ classifier.rows.T
        return rival * np.divide(products, classifier.lengths, out=products).max(axis=1)

    @cache
    def kinds() -> tuple[np.ndarray, np.ndarray, float]:
        return classifier.rows[built.kinds], _BIAS * classifier.bias[built.kinds], float(np.median(classifier.lengths))

    def best_kind(features: np.ndarray) -> np.ndarray:
        """Each kind scored as a class of its own. With a typical length for every row, that is one product."""
        rows, bias, length = kinds()
        scores = (features + _COSINE / length * embed(features)) @ rows.T + bias
        return settings.precision * (scores.max(axis=1, initial=-np.inf) - _KIND_MARGIN)

    zero_shot = 1 - built.seen_shares  # such a class is less sure of itself, so photos move it further
    return Scorer(
        embed,
        built.means,
        precision,
        np.zeros(count, np.float32),
        Background(best_rival, rival * _RIVAL_COSINES[0], rival * _RIVAL_COSINES[1]),
        settings.fit_threshold,
        examples_pull=Pull(1.5, 0.5, 14 * 2.15**zero_shot, 0.19),
        folder_pull=Pull(1.5, 0.5, 3.6 * 2.15**zero_shot, 0.27),
        slack=1.5 * (1 + zero_shot),
        mixture=mixture,
        temperature=1 / settings.precision,
        best_kind=best_kind,
    )
