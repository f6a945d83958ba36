"""Moving each class's mean towards photos: labelled examples, or the unlabelled folder itself.

A built mean is a prior worth a few photos. With n photos that sum to s, the class's mean becomes
(prior mu + s) / (prior + n), and its score changes by the difference between the two Gaussians.
"""

from typing import Any

import numpy as np

from zsl_app.glap.algebra import softmax
from zsl_app.glap.scoring import Pull, Scorer

_ROUNDS = 12
_EVEN = (0.8, 0.9)  # of the perplexity of a folder's class shares, relative to the list: evening starts, and is full
_SKEWED = 0.6  # below this, classes that seem absent are marked down


class Evidence:
    """Photos gathered for each class. `shares` (photos, classes), dense or sparse, is how far each belongs to each."""

    def __init__(self, means: np.ndarray, pull: Pull, points: np.ndarray, shares: Any) -> None:
        self._prior_means, self._pull = pull.length * means, pull
        self.counts = shares.sum(axis=0)
        self._total = pull.prior * self._prior_means + shares.T @ points
        # A photo's own noise lengthens the mean that it joins, by more the more dimensions there are.
        self._squares = (self._total**2).sum(axis=1) - pull.denoise * ((shares**2).T @ (points**2).sum(axis=1))

    def gain(self, points: np.ndarray, own: np.ndarray | None = None) -> np.ndarray:
        """The change in scores. `own` takes a photo's shares back out, so that it cannot vouch for itself."""
        pull, products, squares, counts = self._pull, points @ self._total.T, self._squares, self.counts
        if own is not None:
            lengths = (points**2).sum(axis=1, keepdims=True)
            squares = squares - 2 * own * products + (1 + pull.denoise) * own**2 * lengths
            products, counts = products - own * lengths, counts - own
        weight = pull.prior + counts
        after = products / weight - squares / weight**2 / 2
        before = points @ self._prior_means.T - (self._prior_means**2).sum(axis=1) / 2
        return (pull.precision * (after - before - pull.toll * counts / weight)).astype(np.float32)


def from_examples(scorer: Scorer, points: np.ndarray, labels: np.ndarray) -> Evidence:
    from scipy.sparse import csr_array

    shares = csr_array(
        (np.ones(len(labels), np.float32), (np.arange(len(labels)), labels)), (len(labels), len(scorer.means))
    )
    return Evidence(scorer.means, scorer.examples_pull, points, shares)


class Folder:
    """What a folder's unlabelled photos say about the classes, by expectation-maximisation.

    Plain EM lets an absent class steal part of a large one. Three things prevent that here: no photo vouches for
    itself; in a skewed folder, classes that seem absent are marked down; and only a folder that already looks even is
    evened further, by no more than each class's slack.
    """

    def __init__(self, scorer: Scorer, points: np.ndarray, scores: np.ndarray) -> None:
        shares = softmax(scores).mean(axis=0)
        evenness = np.exp(-(shares * np.log(shares + 1e-12)).sum()) / len(shares)
        # A handful of photos looks even by chance, and says little about which classes exist.
        slack = scorer.slack * np.interp(evenness, _EVEN, (0, 1)) * np.interp(len(points), (10, 40), (0, 1))
        self._skew = float(np.interp(evenness, (0, _SKEWED), (1, 0)))
        self._offsets = np.zeros(len(shares), np.float32)
        self.scores = scores  # of the photos that it was fitted on
        for _ in range(_ROUNDS):
            own = softmax(self.scores)
            self._evidence = Evidence(scorer.means, scorer.folder_pull, points, own)
            moved = scores + self._gain(points, own)
            for _ in range(3 if slack.any() else 0):
                counts = softmax(moved + self._offsets).sum(axis=0)
                step = self._offsets - np.log((counts + 1) / (counts.mean() + 1))
                self._offsets = (0.9 * step).clip(-slack, slack).astype(np.float32)
            self.scores = moved + self._offsets

    def gain(self, points: np.ndarray) -> np.ndarray:
        """The change in scores for further photos from the same folder."""
        return self._gain(points, None) + self._offsets

    def _gain(self, points: np.ndarray, own: np.ndarray | None) -> np.ndarray:
        others = self._evidence.counts if own is None else (self._evidence.counts - own).clip(min=0)
        return self._evidence.gain(points, own) + self._skew * np.log1p(others)
