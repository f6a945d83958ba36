"""Data drawn from the paper's generative model."""

import numpy as np

from zsl_app.glap.algebra import unit

SEEN, UNSEEN = 30, 6
FIXED = {"penalty": 0.1, "ridge": 1.0, "width": 0.8, "doubt": 0.3, "diagonal": 0.0, "power": 1.0}


def world(seed, noise=1.0, photos=30):
    """Features and semantics as two linear views of latent prototypes of length 1."""
    random = np.random.default_rng(seed)
    latent = unit(random.normal(size=(SEEN + UNSEEN, 5)))
    latent[SEEN // 2 : SEEN] = -latent[: SEEN // 2]
    means, vectors = latent @ random.normal(size=(5, 40)), latent @ np.linalg.qr(random.normal(size=(60, 5))).Q.T
    labels = np.repeat(np.arange(SEEN + UNSEEN), photos)
    features = means[labels] + noise * random.normal(size=(len(labels), 40))
    train = labels < SEEN
    return features[train], labels[train], vectors, features[~train], labels[~train], means
