"""Two views of a photo: how its picture matches each class's wordings, and what GLaP's transfer makes of it."""

from dataclasses import dataclass

import numpy as np

from zsl_app.glap.algebra import log_sum_exp, softmax, unit
from zsl_app.glap.rejection import BestRival
from zsl_app.glap.scoring import Mixture, Scorer


@dataclass(frozen=True)
class Transfer:
    """The second view. It moves probability among the classes that it is trusted on, and keeps their total."""

    scorer: Scorer
    rivals: BestRival
    trusted: np.ndarray  # places in the list
    columns: np.ndarray  # the same classes' places in `scorer`
    weight: float
    independence: float  # the views err on the same photos, so their sum counts for less
    sure: float  # from this probability on, the first view is left alone

    def wanted(self, scores: np.ndarray) -> np.ndarray:
        return np.isin(scores.argmax(axis=1), self.trusted) & (softmax(scores).max(axis=1) < self.sure)

    def revise(self, scores: np.ndarray, features: np.ndarray) -> np.ndarray:
        # No class counts for less than the best unlisted one. So if this view sees none of the list, perhaps because
        # the subject is outside its crop or a name was mistaken, its evidence is flat and changes nothing.
        evidence = np.logaddexp(self.scorer(features)[1][:, self.columns], self.rivals.rival(features)[:, None])
        before = scores[:, self.trusted]
        after = self.independence * (before + self.weight * evidence)
        scores[:, self.trusted] = after + (log_sum_exp(before) - log_sum_exp(after))[:, None]
        return scores


@dataclass(frozen=True)
class TwoViews:
    """Features are the first view's, and then, in the rows that are `wanted`, the second's."""

    language: Mixture  # over unit vectors
    transfer: Transfer | None

    def embed(self, features: np.ndarray) -> np.ndarray:
        return unit(features[:, : self.language.rows.shape[1]])

    def wanted(self, features: np.ndarray) -> np.ndarray:
        if not self.transfer:
            return np.zeros(len(features), bool)
        return self.transfer.wanted(self.language(self.embed(features)))

    def __call__(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        points = self.embed(features)
        scores = self.language(points)
        if self.transfer:
            second = features[:, points.shape[1] :]
            # Rounding in another batch can move a photo across `sure`, so a row without features is never taken.
            rows = self.transfer.wanted(scores) & ~np.isnan(second[:, 0])
            if rows.any():
                scores[rows] = self.transfer.revise(scores[rows], second[rows])
        return points, scores
