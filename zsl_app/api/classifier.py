"""Photos to labels."""

import logging
import os
from collections.abc import Collection, Generator, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Self, Unpack

import numpy as np
import xxhash

from embeddings.attributes import read_attributes
from embeddings.senses import ClassSpec
from zsl_app.api import scores
from zsl_app.api.features import Features, Photos, Runtime
from zsl_app.classes import lists
from zsl_app.classes.class_set import ClassSet, Explanation
from zsl_app.glap import adaptation
from zsl_app.glap.algebra import best_columns, softmax
from zsl_app.model import Model
from zsl_common.errors import ZslError
from zsl_common.files import StrPath

log = logging.getLogger("zsl")

DEFAULT_TOP = 3


@dataclass(frozen=True)
class Prediction:
    path: str | None  # None for an image in memory
    label: str | None = None  # None for a rejected or unreadable photo
    score: float | None = None  # the best class's probability among those listed
    top: tuple[tuple[str, float], ...] = ()
    error: str | None = None
    origin: str | None = None  # "seen" or "zero-shot"
    poor_fit: bool | None = None  # probably of something unlisted; None unless it was asked for


class Classifier:
    """Sorts photos into `classes`: names, `ClassSpec`s or one comma-separated string.

    Without classes, the default model uses its built-in vocabulary and a trained `model` its own classes.
    docs/api.md describes each option.
    """

    def __init__(
        self,
        classes: str | Iterable[str | ClassSpec] | None = None,
        *,
        model: Model | StrPath | None = None,
        extractor: str | None = None,
        vectors: str | None = None,
        attributes: StrPath | None = None,
        examples: StrPath | Mapping[str, Photos] | None = None,
        generalized: bool = False,
        **runtime: Unpack[Runtime],
    ) -> None:
        specs = None if classes is None else lists.checked(classes)
        model = model if isinstance(model, Model) else Model.load(model) if model else Model.load()
        if attributes and not model.statistics:
            raise ZslError(
                "Attribute rows need a model that was trained with attributes. Run `zsl train`, then give --model."
            )
        if isinstance(examples, str | os.PathLike):
            from zsl_app.classes.examples import read_examples

            names_classes = os.path.isdir(examples) and not (specs or model.statistics)  # noqa: PTH112
            examples = read_examples(examples)
            specs = lists.checked(examples) if names_classes else specs
        self.features = Features.for_model(model, extractor, **runtime)
        if model.statistics:
            self._classes = _trained_classes(model, specs, attributes, vectors, generalized=generalized)
        else:
            from zsl_app.classes.pretrained import Pretrained

            seen = Pretrained(replace(model, vectors=vectors or model.vectors), self.features.extractor.networks)
            self._classes = seen.named(specs) if specs else seen.vocabulary()
        self.classes: list[str] = self._classes.labels
        self._examples: adaptation.Evidence | None = None
        self._labelled: dict[bytes, int] = {}  # by a hash of the features
        if examples:
            self._learn(examples)

    def predict(
        self, photos: Photos, *, top: int = DEFAULT_TOP, adapt: bool = False, reject: bool = False
    ) -> list[Prediction]:
        """One prediction for each photo, in order. `photos` is a file, folder, PIL image or array, or many of them."""
        return list(self.stream(photos, top=top, adapt=adapt, reject=reject))

    def stream(
        self,
        photos: Photos,
        *,
        top: int = DEFAULT_TOP,
        adapt: bool = False,
        reject: bool = False,
        judge_fit: bool = False,
        exclude: Collection[StrPath] = (),
    ) -> Generator[Prediction, None, None]:
        """`predict`, as the results are made. `judge_fit` sets `poor_fit` without rejecting."""
        if top < 1:
            raise ZslError(f"The number of top classes must be at least 1, not {top}.")
        scorer, labels = self._classes.scorer, self.classes
        batches = self.features.stream(photos, exclude=exclude)
        for batch, logits, best in scores.score(batches, scorer, self._examples, adapt=adapt):
            probabilities = softmax(logits)
            poor = (~scorer.fits(batch.features, best)).tolist() if reject or judge_fit else [None] * len(best)
            for row, features in enumerate(batch.features if self._labelled else ()):
                if (place := self._labelled.get(_fingerprint(features))) is not None:  # an example keeps its label
                    probabilities[row] = np.arange(len(labels)) == place
                    poor[row] = False if reject or judge_fit else None
            ranks = best_columns(probabilities, top)
            results = zip(ranks.tolist(), np.take_along_axis(probabilities, ranks, 1).tolist(), poor, strict=True)
            for photo, error in zip(batch.photos, batch.errors, strict=True):
                path = photo if isinstance(photo, str) and photo else None
                if error:
                    yield Prediction(path, error=error)
                    continue
                places, chances, is_poor = next(results)
                ranked = tuple((labels[place], chance) for place, chance in zip(places, chances, strict=True))
                label, origin = (None, None) if reject and is_poor else (ranked[0][0], self._classes.origins[places[0]])
                yield Prediction(path, label, chances[0], ranked, None, origin, is_poor)

    def explain(self, labels: Collection[str] | None = None) -> list[Explanation]:
        """What each class, or each of `labels`, was taken to mean and was built from."""
        return [
            self._classes.explain(place)
            for place, label in enumerate(self.classes)
            if labels is None or label in labels
        ]

    def close(self) -> None:
        self.features.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _learn(self, examples: Mapping[str, Photos]) -> None:
        from zsl_app.classes.examples import places

        groups = zip(places(examples, self.classes), examples.values(), strict=True)
        found = [(place, row) for place, photos in groups for row in self.features.extract(photos)[1]]
        self._labelled = {_fingerprint(row): place for place, row in found}
        points = self._classes.scorer.embed(np.array([row for _, row in found]))
        self._examples = adaptation.from_examples(self._classes.scorer, points, np.array([place for place, _ in found]))
        log.info("Learnt from %d example photos of %d classes.", len(found), len(examples))


def _trained_classes(
    model: Model, specs: list[ClassSpec] | None, attributes: StrPath | None, vectors: str | None, *, generalized: bool
) -> ClassSet:
    from zsl_app.classes import trained

    table = read_attributes(attributes) if attributes else None
    own = [*model.seen, *model.unseen] if generalized else model.targets
    specs = specs or [ClassSpec(name) for name in trained.union(own, table.classes if table else [])]
    return trained.class_set(trained.with_classes(model, specs, table, vectors), [spec.name for spec in specs])


def _fingerprint(features: np.ndarray) -> bytes:
    return xxhash.xxh3_128_digest(features.tobytes())
