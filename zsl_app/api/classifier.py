"""Photos to labels."""

import copy
import logging
from collections.abc import Container, Generator, Iterable, Iterator, Sequence
from typing import Self, Unpack

import numpy as np

from embeddings.senses import ClassSpec
from extractors.pipeline import Batch
from zsl_app.api import examples as example_photos
from zsl_app.api.collection import Collection
from zsl_app.api.decisions import DEFAULT_TOP, OneLabel, Prediction, Scored, Tags
from zsl_app.api.examples import Examples, Learnt
from zsl_app.api.features import Features, Photos, Runtime, open_model
from zsl_app.api.labeller import Labeller
from zsl_app.api.scores import beside_engine
from zsl_app.api.second_view import with_second_view
from zsl_app.classes import lists
from zsl_app.classes.examples import Example, class_names, find_places
from zsl_app.models.class_set import Explanation
from zsl_app.models.model import Model
from zsl_common.errors import ZslError, quoted
from zsl_common.files import StrPath

log = logging.getLogger("zsl")

Classes = str | Iterable[str | ClassSpec] | None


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
        self._examples: list[Learnt] = []
        if not (specs or self._kind.has_classes) and (own := example_photos.own_classes(sources, photos)):
            specs = lists.checked(own)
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
        decide, classes = (Tags if tags else OneLabel)(top, reject, min_score), self.labeller.class_set
        for batch, scored in self._scored(photos, adapt=adapt, tags=tags):
            with beside_engine(batch):
                fits = (
                    classes.rejection.fits(batch.features, scored.best) if (reject or judge_fit) and not tags else None
                )
            yield from decide(classes, scored, fits).predictions(batch, classes)

    def probabilities(self, photos: Photos | Collection, *, adapt: bool = False, tags: bool = False) -> np.ndarray:
        """(photos, classes), with a row of NaN for a photo that cannot be read."""
        blocks = [np.empty((0, len(self.classes)), np.float32)]
        for batch, scored in self._scored(photos, adapt=adapt, tags=tags):
            blocks.append(np.full((len(batch.photos), len(self.classes)), np.nan, np.float32))
            blocks[-1][[not error for error in batch.errors]] = scored.probabilities
        return np.concatenate(blocks)

    def explain(self, labels: Container[str] | None = None) -> list[Explanation]:
        """What each class, or each of `labels`, was taken to mean and was built from."""
        return self.labeller.explain(labels)

    @property
    def example_count(self) -> int:
        return self.labeller.example_count

    def close(self) -> None:
        self._kind.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _build(self, specs: Sequence[ClassSpec] | None, examples: Sequence[Example]) -> None:
        labeller, names = Labeller(self._kind, specs), class_names(examples)
        listed = find_places(names, labeller.classes)
        if more := [ClassSpec(name) for name in names if name not in listed]:
            log.warning("The examples add the classes %s.", quoted(spec.name for spec in more))
            labeller = Labeller(self._kind, [*specs, *more] if specs else None, more)
        if examples:
            with Features.of(self._kind.all_views, self._runtime) as source:
                self._examples = example_photos.extract(source, examples)
        labeller.corrections = [it for it in examples if it.source]
        self.labeller, self.classes = labeller.taught(self._examples), labeller.classes

    def _scored(self, photos: Photos | Collection, *, adapt: bool, tags: bool) -> Iterator[tuple[Batch, Scored]]:
        if tags and adapt:
            raise ZslError("--adapt takes each photo to be of one class, so it does not go with --tags. Leave one out.")
        labeller, kind = self.labeller, self._kind
        # Photos are compared with the examples in every view.
        wanted = kind.regions if tags else kind.all_views if labeller.evidence else None
        if isinstance(photos, Collection):
            batches = photos.batches(wanted or kind.all_views)
        elif wanted:
            batches = Features.of(wanted, self._runtime).stream(photos)
        else:
            batches, classes = self.features.stream(photos), labeller.class_set
            if kind.second and classes.has_second_view:
                batches = with_second_view(batches, classes, self.features, Features.of(kind.second, self._runtime))
        if tags:
            return ((it, labeller.with_examples_tags(it.features, chances)) for it, chances in labeller.tagged(batches))
        return labeller.labelled(batches, adapt=adapt)
