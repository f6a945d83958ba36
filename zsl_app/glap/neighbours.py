"""GLaP without training photos: a classifier's rows stand in for the seen means, and each class uses its nearest."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from zsl_app.glap import reconstruction
from zsl_app.glap.algebra import best_columns, unit
from zsl_app.glap.scoring import Embedding, Mixture, Scorer
from zsl_app.glap.settings import Settings


@dataclass(frozen=True)
class Weights:
    neighbours: int
    cover_in_mean: float  # the weight of the seen classes that a name covers, against its reconstruction
    cover_in_mixture: float
    trained_power: float  # a short row belongs to a class that had few photos, and counts for less
    cosine: float  # against the mixture's 1
    mixture_power: float
    bias: float  # the share that is kept of a classifier's bias; the rest is the class's frequency in ImageNet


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
    loose: np.ndarray  # seen classes of which only some belong
    loose_cover: float  # the weight of each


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
    constants: Weights,
    *,
    kinds: np.ndarray,
    certain: bool,
) -> Built:
    """Steps 1 and 2 for unit vectors `unseen`. A zero row of `seen` is a class that cannot be a neighbour.

    Where the senses are `certain`, a class that covers seen classes is made of those alone.
    """
    in_mean, in_mixture = (1, 1) if certain else (constants.cover_in_mean, constants.cover_in_mixture)
    trained = (classifier.lengths / np.median(classifier.lengths)) ** constants.trained_power
    unusable = np.flatnonzero(~seen.any(axis=1))
    means, columns, weights, explained = [], [], [], []
    for start in range(0, len(unseen), 128):
        vectors, chunk = unseen[start : start + 128], kinships[start : start + 128]
        similarity = vectors @ seen.T
        for row, kinship in zip(similarity, chunk, strict=True):
            for related, bonus in kinship.related:
                row[related] += bonus
        similarity[:, unusable] = -9
        nearest = best_columns(similarity, constants.neighbours)
        local, closeness = seen[nearest], np.take_along_axis(similarity, nearest, 1)[..., None]
        solved = reconstruction.kernel(local @ local.mT, closeness, settings.width, settings.penalty)
        explained.append(reconstruction.transferability(vectors, (solved @ local)[:, 0]))
        for near, w, kinship in zip(nearest, solved[:, 0] * trained[nearest], chunk, strict=True):
            share, covered_mean = kinship.seen_share, kinship.cover @ classifier.rows[kinship.covered]
            means.append(
                unit((1 - in_mean * share) * unit(w @ classifier.rows[near]) + in_mean * share * unit(covered_mean))
            )
            positive = w.clip(min=0) ** 2
            rebuilt = (1 - in_mixture * share) * positive / positive.sum()
            mixed = np.concatenate(
                [rebuilt, in_mixture * kinship.cover, np.full(len(kinship.loose), kinship.loose_cover)]
            )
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


def scorer(classifier: Classifier, built: Built, settings: Settings, constants: Weights) -> Scorer:
    sparse, count = (built.weights, built.columns, built.starts), len(built.means)
    bias = constants.bias * classifier.bias
    mixture = Mixture.of(classifier.rows, bias, sparse, constants.mixture_power, settings.precision)
    precision = constants.cosine * settings.precision
    return Scorer(Embedding(classifier.parts), built.means, precision, np.zeros(count, np.float32), mixture)
