"""Two views of a photo: how its picture matches each class's wordings, and what GLaP's transfer makes of it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from zsl_app.glap.algebra import lengths, log_sum_exp, softmax, unit
from zsl_app.glap.rejection import FAR
from zsl_app.glap.scoring import Mixture


@dataclass(frozen=True)
class Transfer:
    """The second view. It moves probability among the classes that it is trusted on, and keeps their total."""

    scores: Callable[[np.ndarray], np.ndarray]  # (photos, its own classes)
    rival: Callable[[np.ndarray], np.ndarray]  # the fit of the best of all its seen classes
    trusted: np.ndarray  # places in the list
    columns: np.ndarray  # the same classes' places in `scores`
    weight: float
    independence: float  # the views err on the same photos, so their sum counts for less
    sure: float  # from this probability on, the first view is left alone

    def wanted(self, scores: np.ndarray) -> np.ndarray:
        return np.isin(scores.argmax(axis=1), self.trusted) & (softmax(scores).max(axis=1) < self.sure)

    def lead(self, features: np.ndarray) -> np.ndarray:
        """Of this view's best listed class, over the best of all its seen ones."""
        return self.scores(features).max(axis=1) - self.rival(features)

    def revise(self, scores: np.ndarray, features: np.ndarray) -> np.ndarray:
        # No class counts for less than the best unlisted one. So if this view sees none of the list, perhaps because
        # the subject is outside its crop or a name was mistaken, its evidence is flat and changes nothing.
        evidence = np.logaddexp(self.scores(features)[:, self.columns], self.rival(features)[:, None])
        before = scores[:, self.trusted]
        after = self.independence * (before + self.weight * evidence)
        scores[:, self.trusted] = after + (log_sum_exp(before) - log_sum_exp(after))[:, None]
        return scores


@dataclass(frozen=True)
class TwoViews:
    """Features are the first view's, and then, in the rows that are `wanted`, the second's."""

    language: Mixture  # over unit vectors
    transfer: Transfer | None
    second_share: float  # of a point's squared length

    def embed(self, features: np.ndarray) -> np.ndarray:
        return unit(features[:, : self.language.rows.shape[1]])

    def __call__(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.points(features), self.scores(features)

    def points(self, features: np.ndarray) -> np.ndarray:
        """Both views' parts, with zeros for one that is not there."""
        points, size = features.copy(), self.language.rows.shape[1]
        first, second = points[:, :size], points[:, size:]
        if second.size:
            second[np.isnan(second[:, 0])] = 0
            second -= second.mean(axis=1, keepdims=True)
        for part, share in ((first, 1 - self.second_share), (second, self.second_share)):
            part *= share**0.5 / lengths(part)
        return points

    def scores(self, features: np.ndarray) -> np.ndarray:
        first = self.embed(features)
        scores, second = self.language(first), features[:, first.shape[1] :]
        if self.transfer and second.size:
            # Rounding in another batch can move a photo across `sure`, so a row without features is never taken.
            rows = self.transfer.wanted(scores) & ~np.isnan(second[:, 0])
            if rows.any():
                scores[rows] = self.transfer.revise(scores[rows], second[rows])
        return scores


@dataclass(frozen=True)
class Background:
    """A photo that everyday words outside the list describe far better than the list does is of something unlisted.

    So, probably, is one in which the second view sees some other class than those listed.
    """

    unlisted: Mixture  # one class, over unit vectors
    blank: Mixture  # the words for a picture of nothing
    transfer: Transfer | None
    weight: float
    threshold: float
    blank_lead: float  # over the best class, from which a photo is blank
    second: float = 0  # the weight of the second view's lead
    second_limit: float = 0  # the most that this adds or takes, so it is needed only that near the threshold
    second_allowance: float = 0  # that lead is below 0 for many listed photos too, which this makes up for

    def margin(self, features: np.ndarray, best: np.ndarray) -> np.ndarray:
        size = self.unlisted.rows.shape[1]
        points = unit(features[:, :size])
        margin = best - self.weight * self.unlisted(points)[:, 0] - self.threshold
        margin += self.second_allowance * bool(self.transfer) + self._second_share(features[:, size:])
        return np.where(self.blank(points)[:, 0] - best > self.blank_lead, -FAR, margin)

    def fits(self, features: np.ndarray, best: np.ndarray) -> np.ndarray:
        size = self.unlisted.rows.shape[1]
        rows = self.is_close(margin := self.margin(features[:, :size], best))
        margin[rows] += self._second_share(features[rows, size:])
        return margin >= 0

    def _second_share(self, second: np.ndarray) -> np.ndarray:
        lead = np.zeros(len(second), np.float32)
        if self.transfer and second.size and (rows := ~np.isnan(second[:, 0])).any():
            lead[rows] = self.second * self.transfer.lead(second[rows])
        return lead.clip(-self.second_limit, self.second_limit)

    def is_close(self, margin: np.ndarray) -> np.ndarray:
        return abs(margin) < self.second_limit * bool(self.transfer)
