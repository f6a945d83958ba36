"""Photos to labels."""

import copy
import logging
import os
from collections.abc import Container, Generator, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Self, Unpack

import numpy as np

from embeddings.names import union
from embeddings.senses import ClassSpec
from extractors.pipeline import Batch
from zsl_app.api import examples as example_photos
from zsl_app.api import scores
from zsl_app.api.collection import Collection
from zsl_app.api.decisions import DEFAULT_TOP, Decision, Hedged, OneLabel, Prediction, Scored, Tags
from zsl_app.api.examples import NONE, Examples, Taught
from zsl_app.api.features import Features, Photos, Runtime, open_model
from zsl_app.api.second_view import with_second_view
from zsl_app.classes import lists
from zsl_app.classes.examples import find_places, is_none_of_these
from zsl_app.glap.algebra import softmax
from zsl_app.glap.tags import Tagger
from zsl_app.models.class_set import Explanation
from zsl_app.models.model import Model
from zsl_common.errors import ZslError, quoted
from zsl_common.files import StrPath

log = logging.getLogger("zsl")

Classes = str | Iterable[str | ClassSpec] | None
_TAGGED_CELLS = 1 << 17  # scores held at once, in photos x classes, each for every region


class Classifier:
    """Sorts photos into `classes`: names, `ClassSpec`s or one comma-separated string.

    Without classes, the default model uses its built-in vocabulary and a trained `model` its own classes.
    docs/api.md describes each option.
    """

    def __init__(
        self,
        classes: Classes = None,
        *,
        model: Model | StrPath | None = None,
        extractor: str | None = None,
        vectors: str | None = None,
        attributes: StrPath | None = None,
        examples: Examples = None,
        generalized: bool = False,
        fast: bool = False,
        **runtime: Unpack[Runtime],
    ) -> None:
        specs = None if classes is None else lists.checked(classes)
        sources = example_photos.sources(examples)
        photos = example_photos.read(sources)
        options = {"extractor": extractor, "vectors": vectors, "attributes": attributes, "generalized": generalized}
        self._kind, self._runtime = open_model(model, runtime, fast=fast, **options), runtime
        self.features = Features.of(self._kind.extractor, runtime)
        self._examples: list[tuple[str, np.ndarray]] = []
        has_folder = any(isinstance(it, str | os.PathLike) and os.path.isdir(it) for it in sources)  # noqa: PTH112
        if has_folder and not (specs or self._kind.has_classes):
            specs = lists.checked(union(name for name, _ in photos if not is_none_of_these(name)))
        self._build(specs, photos)

    def with_classes(self, classes: Classes, *, examples: Examples = None) -> Self:
        """A classifier for other classes that shares this one's networks.

        Unless it is given `examples`, it keeps those of the classes that are still listed.
        """
        other = copy.copy(self)
        if examples is not None:
            other._examples = []
        other._build(None if classes is None else lists.checked(classes), example_photos.read(examples))
        return other

    def predict(
        self,
        photos: Photos | Collection,
        *,
        top: int = DEFAULT_TOP,
        adapt: bool = False,
        reject: bool = False,
        tags: bool = False,
        min_score: float | None = None,
    ) -> list[Prediction]:
        """One prediction for each photo, in order. `photos` is a file, folder, image or array, or many of them."""
        return list(self.stream(photos, top=top, adapt=adapt, reject=reject, tags=tags, min_score=min_score))

    def stream(
        self,
        photos: Photos | Collection,
        *,
        top: int = DEFAULT_TOP,
        adapt: bool = False,
        reject: bool = False,
        tags: bool = False,
        min_score: float | None = None,
        judge_fit: bool = True,
    ) -> Generator[Prediction, None, None]:
        """`predict`, as the results are made. Without `judge_fit` it is quicker, and `poor_fit` is None."""
        decide: Decision = (Tags if tags else Hedged if self._classes.hierarchy else OneLabel)(top, reject, min_score)
        for batch, scored in self._scored(photos, adapt=adapt, tags=tags, judge_fit=reject or judge_fit):
            answers = decide(self._classes, scored)
            for photo, error in zip(batch.photos, batch.errors, strict=True):
                yield Prediction(_path(photo), error=error, tags=() if tags else None) if error else next(answers)

    def probabilities(self, photos: Photos | Collection, *, adapt: bool = False, tags: bool = False) -> np.ndarray:
        """(photos, classes), with a row of NaN for a photo that cannot be read."""
        blocks = [np.empty((0, len(self.classes)), np.float32)]
        for batch, scored in self._scored(photos, adapt=adapt, tags=tags, judge_fit=False):
            blocks.append(np.full((len(batch.photos), len(self.classes)), np.nan, np.float32))
            blocks[-1][[not error for error in batch.errors]] = scored.probabilities
        return np.concatenate(blocks)

    def explain(self, labels: Container[str] | None = None) -> list[Explanation]:
        """What each class, or each of `labels`, was taken to mean and was built from."""
        return [
            self._classes.explain(place)
            for place, label in enumerate(self.classes)
            if labels is None or label in labels
        ]

    @property
    def example_count(self) -> int:
        return len(self._taught.places) if self._taught else 0

    def close(self) -> None:
        self._kind.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _build(self, specs: Sequence[ClassSpec] | None, examples: Sequence[tuple[str, Photos]]) -> None:
        self._specs = specs
        self._tagger: Tagger | None = None
        self._classes = self._kind.classes(specs)
        names = union(name for name, _ in examples if not is_none_of_these(name))
        listed = find_places(names, self._classes.labels)
        if more := [ClassSpec(name) for name in names if name not in listed]:
            log.warning("The examples add the classes %s.", quoted(spec.name for spec in more))
            self._specs = [*specs, *more] if specs else None
            self._classes = self._kind.classes(self._specs) if specs else self._kind.own_classes_and(more)
        self._more, self.classes = more, self._classes.labels
        if examples:
            with Features.of(self._kind.all_views, self._runtime) as source:
                self._examples = example_photos.extract(source, examples)
        self._taught = taught = Taught.of(self._examples, self._classes, self.features.extractor.size)
        self._evidence = None
        if taught and (rows := taught.places != NONE).any():
            points, logits = self._classes.scorer(taught.features[rows])
            self._evidence = self._classes.adaptation.from_examples(points, taught.places[rows], logits)
        self._drop_unknown([place for place in self._classes.unknown if not taught or place not in taught.places])

    def _drop_unknown(self, places: list[int]) -> None:
        self._classes = replace(self._classes, unknown=tuple(places))
        if not places:
            return
        problem = f"This model does not understand {quoted(self.classes[place] for place in places)}"
        remedy = "Add an English synonym or a hint in brackets, give examples, or use the default model."
        if len(places) == len(self.classes):
            raise ZslError(f"{problem}. {remedy}")
        log.warning("%s, so no photo gets %s. %s", problem, "those labels" if places[1:] else "that label", remedy)

    def _scored(
        self, photos: Photos | Collection, *, adapt: bool, tags: bool, judge_fit: bool
    ) -> Iterator[tuple[Batch, Scored]]:
        if tags and adapt:
            raise ZslError("--adapt takes each photo to be of one class, so it does not go with --tags. Leave one out.")
        return self._tagged(photos) if tags else self._labelled(photos, adapt=adapt, judge_fit=judge_fit)

    def _labelled(self, photos: Photos | Collection, *, adapt: bool, judge_fit: bool) -> Iterator[tuple[Batch, Scored]]:
        classes, kind = self._classes, self._kind
        if isinstance(photos, Collection):
            batches = photos.batches(kind.all_views)
        elif self._evidence:  # photos are compared with the examples in every view
            batches = Features.of(kind.all_views, self._runtime).stream(photos)
        else:
            batches = self.features.stream(photos)
            if kind.second and classes.has_second_view:
                batches = with_second_view(batches, classes, self.features, Features.of(kind.second, self._runtime))
        for batch, logits, best in scores.score(batches, classes, self._evidence, adapt=adapt):
            chances, is_none = softmax(logits), np.zeros(len(logits), bool)
            poor = ~classes.rejection.fits(batch.features, best) if judge_fit else None
            if self._taught:  # an example keeps its label
                places, is_akin, is_settled = self._taught.verdicts(batch.features)
                is_none, is_pinned = is_settled & (places == NONE), is_settled & (places != NONE)
                chances[is_pinned] = np.arange(len(self.classes)) == places[is_pinned, None]
                is_vouched = is_akin & (places == chances.argmax(axis=1))
                poor = None if poor is None else is_none | (poor & ~is_vouched)
            yield batch, Scored(_paths(batch), chances, poor, is_none)

    def _tagged(self, photos: Photos | Collection) -> Iterator[tuple[Batch, Scored]]:
        regions = self._kind.regions
        tagger = self._tagger or self._kind.tagger(self._specs, self._more)
        self._tagger, is_stored = tagger, isinstance(photos, Collection)
        for whole in photos.batches(regions) if is_stored else Features.of(regions, self._runtime).stream(photos):
            for batch in whole.split(max(1, _TAGGED_CELLS // max(len(self.classes), len(tagger.background.rows)))):
                chances = tagger(batch.features)
                chances = self._taught.tagged(batch.features, chances) if self._taught else chances
                yield batch, Scored(_paths(batch), chances, None, np.zeros(len(chances), bool))


def _path(photo: object) -> str | None:
    return photo if isinstance(photo, str) and photo else None


def _paths(batch: Batch) -> list[str | None]:
    return [_path(photo) for photo, error in zip(batch.photos, batch.errors, strict=True) if not error]
