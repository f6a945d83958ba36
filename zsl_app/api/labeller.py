"""Features to probabilities, for one list of classes and its examples."""

import copy
import logging
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from embeddings.senses import ClassSpec
from extractors.pipeline import Batch
from zsl_app.api import scores
from zsl_app.api.decisions import Scored
from zsl_app.api.examples import NONE, Learnt, Taught
from zsl_app.classes.examples import Example
from zsl_app.glap.adaptation import Revision
from zsl_app.glap.algebra import softmax
from zsl_app.glap.tags import Tagger
from zsl_app.models.class_set import Explanation
from zsl_app.models.kind import Kind
from zsl_common.errors import ZslError, quoted

log = logging.getLogger("zsl")

_TAGGED_CELLS = 1 << 17  # scores held at once, in photos x classes, each for every region


class Labeller:
    """It is ready once it is `taught`, if only with no examples."""

    def __init__(self, kind: Kind, specs: Sequence[ClassSpec] | None, more: Sequence[ClassSpec] = ()) -> None:
        """Without `specs`, the model's own classes and `more`."""
        self._kind, self._specs, self._more = kind, specs, more
        self._named = self.class_set = kind.own_classes_and(more) if more and not specs else kind.classes(specs)
        self.classes = self.class_set.labels
        self.corrections: Sequence[Example] = ()  # the examples that came from tables, usable or not
        self.evidence: Revision | None = None
        self._taught: Taught | None = None
        self._tagger: Tagger | None = None

    def taught(self, examples: Sequence[Learnt]) -> Self:
        """The same classes, with these examples in place of any others."""
        other, classes = copy.copy(self), self._named
        other._taught = taught = Taught.of(examples, classes, self._kind.extractor.size)
        other.evidence = None
        if taught and (rows := taught.places != NONE).any():
            points, logits = classes.scorer(taught.features[rows])
            other.evidence = classes.adaptation.from_examples(points, taught.places[rows], logits)
        unknown = tuple(place for place in classes.unknown if not taught or place not in taught.places)
        other.class_set = replace(classes, unknown=unknown)
        if unknown:
            problem = f"This model does not understand {quoted(self.classes[place] for place in unknown)}"
            remedy = "Add an English synonym or a hint in brackets, give examples, or use the default model."
            if len(unknown) == len(self.classes):
                raise ZslError(f"{problem}. {remedy}")
            log.warning("%s, so no photo gets %s. %s", problem, "those labels" if unknown[1:] else "that label", remedy)
        return other

    @property
    def example_count(self) -> int:
        return len(self._taught.places) if self._taught else 0

    def explain(self, labels: Container[str] | None = None) -> list[Explanation]:
        places = (place for place, label in enumerate(self.classes) if labels is None or label in labels)
        return list(map(self.class_set.explain, places))

    def labelled(
        self, batches: Iterable[Batch], *, adapt: bool, known: np.ndarray | None = None
    ) -> Iterator[tuple[Batch, Scored]]:
        """`known` is what the names alone gave the same photos."""
        for batch, logits, best in scores.score(batches, self.class_set, self.evidence, adapt=adapt, known=known):
            scored = Scored.plain(softmax(logits), best)
            if self._taught:  # an example keeps its label
                places, is_akin, is_settled = self._taught.verdicts(batch.features)
                chances, is_pinned = scored.probabilities, is_settled & (places != NONE)
                chances[is_pinned] = np.arange(len(self.classes)) == places[is_pinned, None]
                is_vouched = is_akin & (places == chances.argmax(axis=1))
                scored = Scored(chances, best, is_settled & (places == NONE), is_vouched)
            yield batch, scored

    def tagged(self, batches: Iterable[Batch]) -> Iterator[tuple[Batch, np.ndarray]]:
        """From the regions' features, what the names alone give."""
        self._tagger = tagger = self._tagger or self._kind.tagger(self._specs, self._more)
        for whole in batches:
            for batch in whole.split(max(1, _TAGGED_CELLS // max(len(self.classes), len(tagger.background.rows)))):
                with scores.beside_engine(batch):
                    chances = tagger(batch.features)
                yield batch, chances

    def with_examples_tags(self, features: np.ndarray, chances: np.ndarray) -> Scored:
        chances = self._taught.tagged(features, chances) if self._taught else chances
        return Scored.plain(chances, chances.max(axis=1))
