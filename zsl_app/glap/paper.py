"""GLaP's five steps (Li and Wang, 2017), as docs/method.md reconstructs them.

Seen classes have mean features M_s and semantic vectors K_s. Both are linear views of the same latent prototypes, so a
relation that holds among semantic vectors also holds among mean features.
"""

from dataclasses import dataclass

import numpy as np

from zsl_app.glap import reconstruction
from zsl_app.glap.scoring import Embedding
from zsl_app.glap.settings import Settings


@dataclass(frozen=True)
class Moments:
    xx: np.ndarray  # E[x xᵀ], (size, size)
    xk: np.ndarray  # E[x kᵀ], (size, semantic size)

    @classmethod
    def of(cls, features: np.ndarray, semantics: np.ndarray, counts: np.ndarray | None = None) -> "Moments":
        weighted = features.T / len(features) if counts is None else features.T * (counts / counts.sum())
        return cls(weighted @ features, weighted @ semantics)


def reconstruct(seen: np.ndarray, unseen: np.ndarray, settings: Settings) -> np.ndarray:
    """1. w = argmin |k_t - K_s w|² + penalty(w), as (unseen, seen)."""
    if settings.reconstruction == "kernel":
        return reconstruction.kernel(seen @ seen.T, seen @ unseen.T, settings.width, settings.penalty)
    solve = reconstruction.lasso if settings.reconstruction == "lasso" and len(unseen) else reconstruction.ridge
    return solve(seen, unseen, settings.penalty)


def transfer(weights: np.ndarray, seen_means: np.ndarray) -> np.ndarray:
    """2. mu_t = M_s w."""
    return weights @ seen_means


def generate(means: np.ndarray, semantics: np.ndarray, sigma: float, instances: int, seed: int) -> Moments:
    """3. The moments of virtual instances x ~ N(mu_t, sigma² I).

    With infinitely many, E[x xᵀ] = mu_t mu_tᵀ + sigma² I, and nothing needs to be drawn.
    """
    random = np.random.default_rng(seed)
    xx, xk = np.zeros((means.shape[1],) * 2), np.zeros((means.shape[1], semantics.shape[1]))
    rows = np.lexsort(semantics.T)  # draws follow the classes, not their order
    for start in range(0, len(means) * instances, 4096):
        classes = rows[np.arange(start, min(start + 4096, len(means) * instances)) // instances]
        virtual = means[classes] + sigma * random.standard_normal((len(classes), means.shape[1]))
        xx += virtual.T @ virtual
        xk += virtual.T @ semantics[classes]
    return Moments(xx / (len(means) * instances), xk / (len(means) * instances))


def fit(seen: Moments, virtual: Moments, lam: float, noise: np.ndarray) -> np.ndarray:
    """4. Aᵀ = (lam E_s[x xᵀ] + (1 - lam) E_t[x xᵀ] + gamma I)⁻¹ (lam E_s[x kᵀ] + (1 - lam) E_t[x kᵀ]).

    Moments of class means leave out the spread around them, so `noise` holds that spread as well as gamma I.
    """
    return np.linalg.solve(lam * seen.xx + (1 - lam) * virtual.xx + noise, lam * seen.xk + (1 - lam) * virtual.xk)


def predict(mapping: np.ndarray) -> Embedding:
    """5. A x at length 1. Its product with a class's k is their cosine, and the highest is the prediction."""
    return Embedding(mapping=mapping, cosine=True)
