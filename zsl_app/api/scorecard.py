"""Predictions against the user's own labels."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from embeddings.names import identity
from zsl_app.api.decisions import Prediction
from zsl_app.classes.examples import NONE_OF_THESE
from zsl_app.classes.truth import Truth
from zsl_common.files import StrPath


@dataclass(frozen=True)
class ClassScore:
    name: str
    photos: int  # that truly are of it
    given: int  # that were given it
    right: int

    @property
    def precision(self) -> float | None:
        return 100 * self.right / self.given if self.given else None

    @property
    def recall(self) -> float | None:
        return 100 * self.right / self.photos if self.photos else None


class Scorecard:
    """Counts predictions as they come. Figures are in percent. A true label that is not listed is "none of these"."""

    def __init__(
        self,
        truth: Truth | StrPath | Iterable[StrPath],
        classes: Sequence[str],
        predictions: Iterable[Prediction] = (),
    ) -> None:
        self._truth = truth if isinstance(truth, Truth) else Truth(truth)
        bare = {identity(name.partition("(")[0]): name for name in classes}  # a hint in brackets need not be repeated
        self._listed, self._order = bare | {identity(name): name for name in classes}, [*classes, NONE_OF_THESE]
        self._true: Counter[str] = Counter()
        self._given: Counter[str] = Counter()
        self._right: Counter[str] = Counter()
        self.confusion: Counter[tuple[str, str]] = Counter()  # by true and given label; tags have none
        self.unlisted: Counter[str] = Counter()
        self.photos = self.without_truth = 0
        for prediction in predictions:
            self.add(prediction)

    def add(self, prediction: Prediction) -> None:
        if prediction.error:
            return
        labels = self._truth.of(prediction.path) if prediction.path else None
        if labels is None or (not labels and prediction.tags is None):
            self.without_truth += 1
            return
        self.unlisted.update(label for label in labels if identity(label) not in self._listed)
        true = [self._listed[key] for key in dict.fromkeys(map(identity, labels)) if key in self._listed]
        if prediction.tags is None:  # one answer is right if it is any of the photo's labels
            given = [prediction.label or NONE_OF_THESE]
            true = given if given[0] in true else true[:1] or [NONE_OF_THESE]
            self.confusion[true[0], given[0]] += 1
        else:
            given = list(prediction.tags)
        self._true.update(true)
        self._given.update(given)
        self._right.update(set(true) & set(given))
        self.photos += 1

    @property
    def classes(self) -> list[ClassScore]:
        scores = (ClassScore(name, self._true[name], self._given[name], self._right[name]) for name in self._order)
        return [score for score in scores if score.photos or score.given]

    @property
    def overall(self) -> ClassScore:
        """With one label a photo, its precision and its recall are both the accuracy."""
        return ClassScore("all", self._true.total(), self._given.total(), self._right.total())

    @property
    def most_confused(self) -> list[tuple[str, str, int]]:
        return [(true, given, count) for (true, given), count in self.confusion.most_common() if true != given][:10]
