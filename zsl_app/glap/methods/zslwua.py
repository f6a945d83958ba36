"""ZSLwUA (Jayaraman and Grauman, 2014): random forests grown on signatures, knowing how unreliable each attribute is.

Each listed class has a forest against the others. A split asks whether attribute j scores at least t. Its true and
false positive rates are measured on the validation photos that reach the node. A signature's mass goes right by

    p_cj TPR + (1 - p_cj) FPR,  p_cj = (1 - flip) P_cj

The split with the greatest information gain is kept, and a leaf holds its class's share of the mass.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import entr

from zsl_app.glap.instances import Affine
from zsl_app.glap.methods.base import RIDGES, Grids, Problem
from zsl_app.glap.methods.comparator import BINARY, BINARY_GRID, Comparator, Scores, Signatures
from zsl_app.glap.settings import Settings

TREES, DEPTH, ATTRIBUTES, THRESHOLDS = 100, 9, 10, 7
_LEAST_MASS, _LEAST_PHOTOS = 0.05, 10  # of all mass, to split a node; with either truth value, to trust its own rates
_VALIDATION, _QUANTILES = 512, 31  # photos, and the thresholds among their scores that can be drawn


class Zslwua(Comparator):
    needs_attributes = True
    own_settings: ClassVar = {"flip": 0.15, **BINARY}

    def grids(self, settings: Settings) -> Grids:
        return RIDGES | {"flip": (0.0, 0.15, 0.3)} | BINARY_GRID

    def classify(self, problem: Problem, settings: Settings) -> Scores:
        signatures, photos, random = (
            Signatures.of(problem, settings),
            problem.seen.instances,
            np.random.default_rng(settings.seed),
        )
        detectors, left_out = photos.detectors(signatures.seen, settings.ridge)
        rows = random.permutation(len(left_out))[:_VALIDATION]
        grower = Grower(
            left_out[rows], signatures.seen[photos.labels[rows]] > 0, (1 - settings["flip"]) * signatures.listed
        )
        return Forests(detectors, [grower.forest(label, random) for label in range(len(signatures.listed))])


@dataclass(frozen=True)
class Level:
    """The nodes of one depth in all of a forest's trees. The children of the k-th split are nodes k and splits + k."""

    shares: np.ndarray
    is_split: np.ndarray
    attributes: np.ndarray  # of each split
    thresholds: np.ndarray


@dataclass(frozen=True)
class Forests:
    detectors: Affine
    forests: list[list[Level]]

    def __call__(self, features: np.ndarray) -> np.ndarray:
        scores = np.ascontiguousarray(self.detectors(features).T)
        return np.log(np.stack([_vote(levels, scores) for levels in self.forests], axis=1) + 1e-6)


def _vote(levels: list[Level], scores: np.ndarray) -> np.ndarray:
    reached, total = np.ones((TREES, scores.shape[1]), bool), np.zeros(scores.shape[1], np.float32)
    for level in levels:
        total += level.shares[~level.is_split] @ reached[~level.is_split]
        reached, is_above = reached[level.is_split], scores[level.attributes] >= level.thresholds[:, None]
        reached = np.vstack([reached & ~is_above, reached & is_above])
    return total / TREES


class Grower:
    """A set of validation photos is a row of bits."""

    def __init__(self, scores: np.ndarray, truth: np.ndarray, chances: np.ndarray) -> None:
        quantiles = np.quantile(scores, np.linspace(0, 1, _QUANTILES + 2)[1:-1], axis=0)
        self._thresholds = np.vstack([np.zeros(scores.shape[1]), quantiles]).T.astype(np.float32)  # 0 is a chance of ½
        self._above = _bits(scores.T[:, None] >= self._thresholds[..., None])
        self._truth, self._everyone, self._chances = _bits(truth.T), _bits(np.ones(len(truth), bool)), chances

    def forest(self, label: int, random: np.random.Generator) -> list[Level]:
        masses, photos, levels = (
            np.ones((TREES, len(self._chances)), np.float32),
            np.tile(self._everyone, (TREES, 1)),
            [],
        )
        for depth in range(DEPTH + 1):
            totals = masses.sum(axis=1)
            shares = masses[:, label] / totals.clip(min=1e-12)
            is_split = (totals > _LEAST_MASS * len(self._chances)) & (shares > 0) & (shares < 1) & (depth < DEPTH)
            masses, photos = masses[is_split], photos[is_split]
            attributes, places, passing = self._best_splits(masses, photos, label, random)
            levels.append(Level(shares, is_split, attributes, self._thresholds[attributes, places]))
            above = self._above[attributes, places]
            masses, photos = (
                np.vstack([masses * (1 - passing), masses * passing]),
                np.vstack([photos & ~above, photos & above]),
            )
        return levels

    def rates(self, photos: np.ndarray, attributes: np.ndarray, places: np.ndarray) -> list[np.ndarray]:
        """TPR and FPR (nodes, attributes, thresholds)."""
        truth, above = self._truth[attributes], self._above[attributes[..., None], places]
        is_enough = np.minimum(_count(photos[:, None] & truth), _count(photos[:, None] & ~truth)) > _LEAST_PHOTOS
        photos = np.where(is_enough[..., None], photos[:, None], self._everyone)
        sides = (photos & truth, photos & ~truth)
        return [(_count(above & it[:, :, None]) / _count(it).clip(min=1)[..., None]).astype("f") for it in sides]

    def _best_splits(
        self, masses: np.ndarray, photos: np.ndarray, label: int, random: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each node's attribute, its threshold's place, and the share of each class's mass that goes right."""
        nodes = np.arange(len(masses))
        attributes = random.integers(len(self._truth), size=(len(nodes), ATTRIBUTES))
        places = random.integers(1, _QUANTILES + 1, (len(nodes), ATTRIBUTES, THRESHOLDS)) * (np.arange(THRESHOLDS) > 0)
        true, false = self.rates(photos, attributes, places)
        own, total = masses[:, label, None, None], masses.sum(axis=1)[:, None, None]
        having = np.take_along_axis(masses @ self._chances, attributes, 1)[..., None]
        right = having * true + (total - having) * false
        own_right = own * (false + self._chances[label][attributes][..., None] * (true - false))
        impurity = _impurity(own_right, right) + _impurity(own - own_right, total - right)
        best = nodes, *np.divmod(impurity.reshape(len(nodes), ATTRIBUTES * THRESHOLDS).argmin(axis=1), THRESHOLDS)
        chances = self._chances.T[attributes[best[:2]]]
        return attributes[best[:2]], places[best], false[best][:, None] + chances * (true - false)[best][:, None]


def _impurity(own: np.ndarray, total: np.ndarray) -> np.ndarray:
    """The mass times its entropy."""
    return entr(own.clip(min=0)) + entr((total - own).clip(min=0)) - entr(total.clip(min=0))


def _bits(flags: np.ndarray) -> np.ndarray:
    padded = np.pad(flags, [*[(0, 0)] * (flags.ndim - 1), (0, -flags.shape[-1] % 64)])
    return np.ascontiguousarray(np.packbits(padded, axis=-1)).view(np.uint64)


def _count(bits: np.ndarray) -> np.ndarray:
    return np.bitwise_count(bits) @ np.ones(bits.shape[-1], np.float32)


ZSLWUA = Zslwua()
