"""Scores for a changed list, at once: from the first view, and only for the classes whose wordings have changed."""

import numpy as np

from zsl_app.glap.views import TwoViews


class FirstAnswer:
    def __init__(self, views: TwoViews, earlier: "FirstAnswer | None", scores: np.ndarray) -> None:
        """`scores` are those that the library's first rows have under the `earlier` list."""
        self._views, self._scores = views, scores if earlier else scores[:0]
        self._sums = views.language.weights @ views.language.rows  # of each class's wordings
        self._places = np.zeros(len(self._sums), int)  # in the earlier list
        is_same = np.zeros(len(self._sums), bool)
        if earlier:
            self._places = (self._sums @ earlier._sums.T - (earlier._sums**2).sum(axis=1) / 2).argmax(axis=1)
            is_same = np.isclose(self._sums, earlier._sums[self._places], atol=1e-3).all(axis=1)
        self._changed = np.flatnonzero(~is_same)
        self._of_changed = views.language.only(self._changed)

    def __call__(self, features: np.ndarray, rows: slice) -> np.ndarray:
        if rows.stop > len(self._scores):
            return self._views.language(self._views.embed(features))
        scores = self._scores[rows, self._places]
        if len(self._changed):
            scores[:, self._changed] = self._of_changed(self._views.embed(features))
        return scores
