"""Photos to labels."""

import copy
import logging
import os
from collections.abc import Container, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Self, Unpack

import numpy as np
import xxhash

from embeddings.senses import ClassSpec
from extractors.pipeline import Batch
from zsl_app.api import scores
from zsl_app.api.collection import Collection
from zsl_app.api.decisions import DEFAULT_TOP, Decision, Hedged, OneLabel, Prediction, Scored
from zsl_app.api.features import Features, Photos, Runtime, open_model
from zsl_app.api.second_view import with_second_view
from zsl_app.classes import lists
from zsl_app.classes.examples import check_listed, find_places, read_examples
from zsl_app.glap.algebra import softmax
from zsl_app.glap.views import TwoViews
from zsl_app.models.class_set import Explanation
from zsl_app.models.model import Model
from zsl_common.errors import ZslError, quoted
from zsl_common.files import StrPath

log = logging.getLogger("zsl")

Classes = str | Iterable[str | ClassSpec] | None
Examples = StrPath | Mapping[str, Photos] | None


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
        photos = _read(examples)
        options = {"extractor": extractor, "vectors": vectors, "attributes": attributes, "generalized": generalized}
        self._kind = open_model(model, runtime, fast=fast, **options)
        self.features = Features.of(self._kind.extractor, runtime)
        self._runtime = runtime
        self._second = self._kind.second and Features.of(self._kind.second, runtime)
        self._example_features: dict[str, np.ndarray] = {}
        is_folder = isinstance(examples, str | os.PathLike) and os.path.isdir(examples)  # noqa: PTH112
        self._build(lists.checked(photos) if is_folder and not (specs or self._kind.has_classes) else specs, photos)

    def with_classes(self, classes: Classes, *, examples: Examples = None) -> Self:
        """A classifier for other classes that shares this one's networks.

        Unless it is given `examples`, it keeps those of the classes that are still listed.
        """
        other = copy.copy(self)
        if examples is not None:
            other._example_features = {}
        other._build(None if classes is None else lists.checked(classes), _read(examples))
        return other

    def predict(
        self, photos: Photos | Collection, *, top: int = DEFAULT_TOP, adapt: bool = False, reject: bool = False
    ) -> list[Prediction]:
        """One prediction for each photo, in order. `photos` is a file, folder, image or array, or many of them."""
        return list(self.stream(photos, top=top, adapt=adapt, reject=reject))

    def stream(
        self,
        photos: Photos | Collection,
        *,
        top: int = DEFAULT_TOP,
        adapt: bool = False,
        reject: bool = False,
        judge_fit: bool = True,
    ) -> Generator[Prediction, None, None]:
        """`predict`, as the results are made. Without `judge_fit` it is quicker, and `poor_fit` is None."""
        decide: Decision = (Hedged if self._classes.hierarchy else OneLabel)(top, reject)
        for batch, scored in self._score(photos, adapt=adapt, judge_fit=reject or judge_fit):
            answers = decide(self._classes, scored)
            for photo, error in zip(batch.photos, batch.errors, strict=True):
                yield Prediction(_path(photo), error=error) if error else next(answers)

    def probabilities(self, photos: Photos | Collection, *, adapt: bool = False) -> np.ndarray:
        """(photos, classes), with a row of NaN for a photo that cannot be read."""
        blocks = [np.empty((0, len(self.classes)), np.float32)]
        for batch, scored in self._score(photos, adapt=adapt, judge_fit=False):
            blocks.append(np.full((len(batch.photos), len(self.classes)), np.nan, np.float32))
            blocks[-1][[not error for error in batch.errors]] = softmax(scored.scores)
        return np.concatenate(blocks)

    def explain(self, labels: Container[str] | None = None) -> list[Explanation]:
        """What each class, or each of `labels`, was taken to mean and was built from."""
        return [
            self._classes.explain(place)
            for place, label in enumerate(self.classes)
            if labels is None or label in labels
        ]

    def close(self) -> None:
        self._kind.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _build(self, specs: Sequence[ClassSpec] | None, examples: Mapping[str, Photos]) -> None:
        self._classes = self._kind.classes(specs)
        self.classes: list[str] = self._classes.labels
        if examples:
            check_listed(examples, self.classes)
            with Features.of(self._kind.all_views, self._runtime) as source:
                self._example_features = _example_features(source, examples)
            count = sum(map(len, self._example_features.values()))
            log.info("Learnt from %d example photos of %d classes.", count, len(examples))
        place_of = find_places(self._example_features, self.classes)
        found = [(place, row) for name, place in place_of.items() for row in self._example_features[name]]
        self._labelled = {self._fingerprint(row): place for place, row in found}
        self._evidence = None
        if found:
            points, logits = self._classes.scorer(np.array([row for _, row in found]))
            self._evidence = self._classes.adaptation.from_examples(points, np.array([at for at, _ in found]), logits)
        self._drop_unknown([place for place in self._classes.unknown if place not in place_of.values()])

    def _drop_unknown(self, places: list[int]) -> None:
        self._classes = replace(self._classes, unknown=tuple(places))
        if not places:
            return
        problem = f"This model does not understand {quoted(self.classes[place] for place in places)}"
        remedy = "Add an English synonym or a hint in brackets, give examples, or use the default model."
        if len(places) == len(self.classes):
            raise ZslError(f"{problem}. {remedy}")
        log.warning("%s, so no photo gets %s. %s", problem, "those labels" if places[1:] else "that label", remedy)

    def _fingerprint(self, features: np.ndarray) -> bytes:
        return xxhash.xxh3_128_digest(features[: self.features.extractor.size].tobytes())

    def _score(self, photos: Photos | Collection, *, adapt: bool, judge_fit: bool) -> Iterator[tuple[Batch, Scored]]:
        if isinstance(photos, Collection):
            batches = photos.batches(self._kind.all_views)
        else:
            batches = self.features.stream(photos)
            if self._second and isinstance(scorer := self._classes.scorer, TwoViews) and scorer.transfer:
                batches = with_second_view(batches, scorer, self.features, self._second)
        for batch, logits, best in scores.score(batches, self._classes, self._evidence, adapt=adapt):
            poor = ~self._classes.rejection.fits(batch.features, best) if judge_fit else None
            for row, features in enumerate(batch.features if self._labelled else ()):
                if (place := self._labelled.get(self._fingerprint(features))) is not None:  # an example keeps its label
                    logits[row] = np.where(np.arange(len(self.classes)) == place, 0, -np.inf)
                    if poor is not None:
                        poor[row] = False
            paths = [_path(photo) for photo, error in zip(batch.photos, batch.errors, strict=True) if not error]
            yield batch, Scored(paths, logits, poor)


def _read(examples: Examples) -> Mapping[str, Photos]:
    return read_examples(examples) if isinstance(examples, str | os.PathLike) else examples or {}


def _example_features(source: Features, examples: Mapping[str, Photos]) -> dict[str, np.ndarray]:
    """Each photo once. One that stands under two classes keeps the later."""
    last: dict[bytes, tuple[str, np.ndarray]] = {}
    for name, photos in examples.items():
        for batch in source.stream(photos):
            rows = iter(batch.features)
            for photo, error in zip(batch.photos, batch.errors, strict=True):
                where = _path(photo) or "an image"
                if error:
                    log.warning("The example %s is left out: %s.", where, error)
                    continue
                key = xxhash.xxh3_128_digest((row := next(rows)).tobytes())
                if key in last and last[key][0] != name:
                    log.warning("%s is an example of both %r and %r; the second counts.", where, last[key][0], name)
                last[key] = name, row
    if not last:
        raise ZslError("None of the example photos can be read. Replace them, or leave out the examples.")
    by_class: dict[str, list[np.ndarray]] = {}
    for name, row in last.values():
        by_class.setdefault(name, []).append(row)
    return {name: np.array(rows) for name, rows in by_class.items()}


def _path(photo: object) -> str | None:
    return photo if isinstance(photo, str) and photo else None
