"""From the statistics of seen classes to a scorer, by any of the methods."""

from dataclasses import dataclass, field, replace

import numpy as np
import scipy.linalg

from zsl_app.glap import paper, posterior, rivals, semantics
from zsl_app.glap.algebra import balance, unit
from zsl_app.glap.paper import Moments
from zsl_app.glap.reconstruction import transferability
from zsl_app.glap.scoring import Background, Pull, Scorer
from zsl_app.glap.semantics import Blocks
from zsl_app.glap.settings import PAPER_LAMBDAS, Settings
from zsl_app.glap.statistics import Statistics

_FOREIGN = 1e6  # more than any score


@dataclass
class Seen:
    """The seen classes."""

    statistics: Statistics
    blocks: Blocks
    sample: tuple[np.ndarray, np.ndarray] | None = None  # features and labels; only SJE learns from single photos
    centre: np.ndarray = field(init=False)
    means: np.ndarray = field(init=False)  # relative to the centre

    def __post_init__(self) -> None:
        self.centre = self.statistics.means.mean(axis=0)
        self.means = self.statistics.means - self.centre

    def familiarity(self, features: np.ndarray) -> np.ndarray:
        """The cosine with the nearest seen mean, which is low for a photo from another domain altogether."""
        return (unit(features) @ unit(self.statistics.means).T).max(axis=1)

    def noise(self, shares: tuple[float, float]) -> np.ndarray:
        """A sum of the covariance within classes and the identity."""
        noise = self.statistics.scatter * (shares[0] / self.statistics.counts.sum())
        noise.flat[:: len(noise) + 1] += shares[1]
        return noise

    def whitening(self, shares: tuple[float, float], *, reduced: bool) -> np.ndarray:
        """A map (size, dimensions) under which the noise is the identity.

        `reduced` keeps only the span of the means. That changes no ranking, and makes trying a setting cheap.
        """
        factor = scipy.linalg.cholesky(self.noise(shares).T, overwrite_a=True, check_finite=False)
        if not reduced:
            return scipy.linalg.lapack.dtrtri(factor, overwrite_c=True)[0]
        basis = np.linalg.qr(scipy.linalg.solve_triangular(factor, self.means.T, trans="T", check_finite=False)).Q
        return scipy.linalg.solve_triangular(factor, basis, check_finite=False)


@dataclass(frozen=True)
class Solution:
    mapping: np.ndarray  # from (whitened) features to points
    means: np.ndarray  # points of the seen classes, then the unseen ones
    weights: np.ndarray  # (unseen, seen)
    transferability: np.ndarray
    cosine: bool  # points have length 1

    def points(self, features: np.ndarray) -> np.ndarray:
        return paper.project(features, self.mapping) if self.cosine else features @ self.mapping


def noise_shares(seen: Seen, settings: Settings, *, any_unseen: bool = True) -> tuple[float, float] | None:
    """The part of a method's E[x xᵀ] that is not in the class means; None if it works on raw features."""
    gamma = settings.ridge * seen.statistics.variance()
    if settings.method in {"posterior", "eszsl"}:
        return 1, gamma
    if settings.method == "sje":
        return None
    lam = _lambda(settings, any_unseen)
    virtual = 0 if settings.instances else (1 - lam) * _sigma(seen, settings) ** 2
    return 0 if settings.method == "glap3" else lam, gamma + virtual


def solve(
    seen: Seen, unseen: Blocks, settings: Settings, means: np.ndarray, noise: np.ndarray | None = None
) -> Solution:
    """`means` are the seen means in any basis, and `noise` is in the same one: the identity by default."""
    k_seen, k_unseen = semantics.combine(seen.blocks, unseen, settings.word_share)
    weights = paper.reconstruct(k_seen, k_unseen, settings)
    unseen_means, points = paper.transfer(weights, means), np.vstack([k_seen, k_unseen])
    noise = np.eye(means.shape[1]) if noise is None else noise
    if settings.method == "posterior":
        mapping = posterior.discount(means, k_seen, settings)
        points = np.vstack([means, unseen_means]) @ mapping
    elif settings.method == "sje":
        assert seen.sample
        mapping = rivals.sje(seen.sample[0] - seen.centre, seen.sample[1], k_seen, settings.penalty, settings.seed)
    elif settings.method == "eszsl":
        mapping = rivals.eszsl(Moments.of(means, k_seen, seen.statistics.counts), k_seen, noise, 10 * settings.penalty)
    else:
        virtual = real = Moments.of(means, k_seen, None if settings.method == "glap3" else seen.statistics.counts)
        if len(k_unseen) and settings.instances:
            virtual = paper.generate(unseen_means, k_unseen, _sigma(seen, settings), settings.instances, settings.seed)
        elif len(k_unseen):
            virtual = Moments.of(unseen_means, k_unseen)
        mapping = paper.fit(real, virtual, _lambda(settings, bool(len(k_unseen))), noise)
    explained = transferability(k_unseen, weights @ k_seen)
    return Solution(mapping, points, weights, explained, cosine=settings.method != "posterior")


def build(
    seen: Seen, unseen: Blocks, listed: np.ndarray, settings: Settings, parts: list[int]
) -> tuple[Scorer, Solution]:
    """A scorer for `listed`, which indexes the seen classes followed by the unseen ones."""
    shares = noise_shares(seen, settings, any_unseen=bool(len(next(iter(unseen.values())))))
    if shares and settings.method == "posterior":
        whitening = seen.whitening(shares, reduced=False)
        solution = solve(seen, unseen, settings, seen.means @ whitening)
        mapping = whitening @ solution.mapping
    else:
        solution = solve(seen, unseen, settings, seen.means, seen.noise(shares) if shares else None)
        mapping = solution.mapping
    solution, centre = replace(solution, mapping=mapping.astype(np.float32)), seen.centre.astype(np.float32)

    def foreign(features: np.ndarray) -> np.ndarray:
        return np.where(seen.familiarity(balance(features, parts)) < settings.min_familiarity, _FOREIGN, 0)

    means = solution.means[listed].astype(np.float32)
    squares, is_seen = (means**2).sum(axis=1), listed < len(seen.means)
    offsets = -settings.precision * squares / 2 - settings.seen_offset * (is_seen & ~is_seen.all())
    if solution.cosine:
        examples, folder = Pull(1, 1, settings.precision, 0.12), Pull(4, 0.6, settings.precision, 0)
    else:
        square, precision = float(squares.mean()), settings.precision / 2
        examples, folder = Pull(6, 1, precision, square, denoise=True), Pull(10, 1, precision, square / 4, denoise=True)
    scorer = Scorer(
        lambda features: solution.points(balance(features, parts) - centre),
        means,
        settings.precision,
        offsets.astype(np.float32),
        Background(foreign, 0, _FOREIGN),
        settings.fit_threshold,
        examples_pull=examples,
        folder_pull=folder,
        slack=np.full(len(listed), 3.0),
    )
    return scorer, solution


def _lambda(settings: Settings, any_unseen: bool) -> float:
    if not any_unseen:
        return 1.0
    return PAPER_LAMBDAS[settings.method] if settings.lam is None else settings.lam


def _sigma(seen: Seen, settings: Settings) -> float:
    return seen.statistics.variance() ** 0.5 if settings.sigma is None else settings.sigma
