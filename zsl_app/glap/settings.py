"""Everything that can be chosen about a model."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from zsl_common.errors import ZslError

RECONSTRUCTIONS = ("kernel", "ridge", "lasso")

Choices = Mapping[str, Any]  # fields of Settings that a caller fixes


@dataclass(frozen=True)
class Settings:
    """`methods.settings_for` makes these, and checks them against their method."""

    method: str = "posterior"
    reconstruction: str = "kernel"
    lam: float | None = None  # the weight of seen data in step 4; the method's own by default
    instances: int | None = None  # virtual instances a class; by default infinitely many, in closed form
    sigma: float | None = None  # their spread; by default that of the seen classes
    seed: int = 0

    # Chosen on validation classes.
    penalty: float = 0.3  # on the reconstruction weights; ESZSL's on semantics; SJE's step size
    width: float = 0.8  # of the kernel exp(width (cos - 1))
    ridge: float = 1.0  # on features, in units of their variance: the paper's gamma, and the posterior's shrinkage
    doubt: float = 0.3  # the weight of the reconstruction's own error in the posterior's covariance
    diagonal: float = 0.0  # the share of that error's covariance that is taken along the means' own axes
    power: float = 1.0  # of each attribute's value, which below 1 makes its mere presence count for more
    word_share: float = 0.5  # of word vectors against attributes, where there are both
    text_share: float = 0.0  # of SigLIP 2's text vectors against those two, where it has them
    precision: float = 0.3  # turns scores into calibrated log-probabilities
    seen_offset: float = 0.0  # calibrated stacking: taken off the scores of seen classes
    fit_threshold: float = 0.0  # a photo that fits worse is "none of these"
    min_familiarity: float = -1.0  # and so is one whose cosine with every seen mean is below this
    own: tuple[tuple[str, float], ...] = ()  # what only this method has, by name

    def __post_init__(self) -> None:
        if self.reconstruction not in RECONSTRUCTIONS:
            raise ZslError(
                f"There is no reconstruction {self.reconstruction!r}. Choose from {', '.join(RECONSTRUCTIONS)}."
            )
        if not (
            0 <= (self.lam or 0) <= 1 and (self.sigma or 0) >= 0 and (self.instances is None or self.instances > 0)
        ):
            raise ZslError("Lambda must be from 0 to 1, sigma at least 0, and instances at least 1.")

    def __getitem__(self, name: str) -> Any:
        return self.as_dict()[name]

    def as_dict(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "own"} | dict(self.own)

    def changed(self, **values: Any) -> "Settings":
        own = tuple((name, values.pop(name, value)) for name, value in self.own)
        return replace(self, own=own, **values)
