"""The seen classes, as every method is given them."""

import copy
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from zsl_app.glap.instances import Instances
from zsl_app.glap.semantics import Blocks
from zsl_app.glap.statistics import Statistics

NoiseShares = tuple[float, float]  # of the covariance within classes, and of the identity


@dataclass
class Seen:
    statistics: Statistics
    blocks: Blocks
    sample: tuple[np.ndarray, np.ndarray] | None = None  # features and labels of single photos
    centre: np.ndarray = field(init=False)
    means: np.ndarray = field(init=False)  # relative to the centre
    _instances: list[Instances] = field(init=False, default_factory=list)  # made once, and shared with copies

    def __post_init__(self) -> None:
        self.centre = self.statistics.means.mean(axis=0)
        self.means = self.statistics.means - self.centre

    def described(self, blocks: Blocks) -> Self:
        """The same photos, and whatever has been worked out from them, with other class vectors."""
        other = copy.copy(self)
        other.blocks = blocks
        return other

    @property
    def instances(self) -> Instances:
        """The sample, relative to the centre."""
        if not self._instances:
            assert self.sample
            self._instances.append(Instances(self.sample[0] - self.centre, self.sample[1], self.statistics.variance()))
        return self._instances[0]

    def noise(self, shares: NoiseShares) -> np.ndarray:
        noise = self.statistics.scatter * (shares[0] / self.statistics.counts.sum())
        noise.flat[:: len(noise) + 1] += shares[1]
        return noise

    def whitening(self, shares: NoiseShares, *, reduced: bool) -> np.ndarray:
        """A map (size, dimensions) under which the noise is the identity.

        `reduced` keeps only the span of the means. That changes no ranking, and makes trying a setting cheap.
        """
        import scipy.linalg  # here, since it would add a quarter to the time for one photo

        factor = scipy.linalg.cholesky(self.noise(shares).T, overwrite_a=True, check_finite=False)
        if not reduced:
            return scipy.linalg.lapack.dtrtri(factor, overwrite_c=True)[0]
        basis = np.linalg.qr(scipy.linalg.solve_triangular(factor, self.means.T, trans="T", check_finite=False)).Q
        return scipy.linalg.solve_triangular(factor, basis, check_finite=False)
