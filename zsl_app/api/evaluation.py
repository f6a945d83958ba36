"""Training on a data set's seen classes, and counting what the model gets right on the rest."""

import statistics
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, Unpack

import numpy as np

from embeddings.senses import ClassSpec
from extractors.pipeline import Batch
from zsl_app.api import scores
from zsl_app.api.features import Runtime
from zsl_app.api.sources import Source
from zsl_app.api.training import Attributes, Training
from zsl_app.datasets.splits import Unseen
from zsl_app.glap import methods, metrics
from zsl_app.glap.settings import Choices, Settings
from zsl_app.models import trained
from zsl_app.models.class_set import ClassSet
from zsl_app.models.model import Model
from zsl_app.models.overlap import pretrained_on
from zsl_common.errors import ZslError
from zsl_common.files import StrPath

NAMES = "names read by SigLIP 2"


@dataclass(frozen=True)
class ClassResult:
    name: str
    photos: int
    accuracy: float | None
    transferability: float
    pretrained: str | None  # "yes", "a kind of it", "unknown" or None


@dataclass(frozen=True)
class Evaluation:
    """Accuracies are top-1 in percent, among the unseen classes unless they are under `generalized`.

    After several runs they are means. The split, the settings and the classes' figures are then the first run's.
    """

    per_class_accuracy: float
    per_image_accuracy: float
    generalized: dict[str, float] | None  # seen, unseen and harmonic_mean
    dataset: str
    split: str
    extractor: str | None
    semantics: list[str]
    adapted: bool  # to the test photos, without their labels
    settings: dict[str, Any]
    validation_accuracy: float | None
    seen_classes: int
    classes: list[ClassResult]
    pretrained_classes: list[str]
    classes_without_photos: list[str]
    most_confused: list[tuple[str, str, int]]  # true class, predicted class, photos
    confusion: list[list[int]]  # a row for each true class
    unreadable: list[str]
    runs: dict[str, list[float]]  # each run's accuracies, by their names here
    spread: dict[str, float] | None = None  # their standard deviations, after several runs


def evaluate_model(
    dataset: StrPath,
    *,
    extractor: str | None = None,
    attributes: Attributes = None,
    vectors: str | None = None,
    unseen: Unseen = None,
    adapt: bool = False,
    generalized: bool = False,
    method: str = Settings.method,
    settings: Choices | None = None,
    names: bool = True,
    repeats: int = 1,
    **runtime: Unpack[Runtime],
) -> Evaluation:
    """Train as `train_model` does, then test. `generalized` also holds out a fifth of each seen class's photos."""
    chosen = {"method": method, **(settings or {})}
    first = Training(dataset, attributes, unseen, hold_out=True, generalized=generalized, seed=chosen.get("seed", 0))
    source = cache(partial(Source.open, first.dataset, extractor, runtime))
    found = [
        _test(training, training.run(source, vectors, chosen, names=names), adapt=adapt, generalized=generalized)
        for training in repeated(first, repeats)
    ]
    runs = {name: [it.runs[name][0] for it in found] for name in found[0].runs}
    means = {name: statistics.mean(figures) for name, figures in runs.items()}
    return replace(
        found[0],
        per_class_accuracy=means.pop("per_class_accuracy"),
        per_image_accuracy=means.pop("per_image_accuracy"),
        generalized=means or None,
        unreadable=found[-1].unreadable,
        runs=runs,
        spread={name: statistics.stdev(figures) for name, figures in runs.items()} if repeats > 1 else None,
    )


def repeated(first: Training, repeats: int) -> Iterator[Training]:
    if repeats < 1:
        raise ZslError(f"The number of repeats must be at least 1, not {repeats}.")
    return (first.with_seed(first.seed + number) for number in range(repeats))


def _test(training: Training, model: Model, *, adapt: bool, generalized: bool) -> Evaluation:
    split, source = training.split, training.source
    truth, predicted, unseen_classes = count(training, model, split.unseen, adapt=adapt)
    size = len(split.unseen)
    confusion = np.bincount(truth * size + predicted, minlength=size * size).reshape(size, size)
    mistakes = Counter(zip(truth[truth != predicted].tolist(), predicted[truth != predicted].tolist(), strict=True))

    both = None
    if generalized:
        true, guess, _ = count(training, model, split.seen + split.unseen, ~split.train, adapt=adapt)
        if not (is_seen := true < len(split.seen)).any():
            raise ZslError(
                "--generalized tests on every fifth photo of the seen classes, and none has five. Add photos."
            )
        accuracies = [metrics.per_class_accuracy(true[rows], guess[rows]) for rows in (is_seen, ~is_seen)]
        both = {"seen": accuracies[0], "unseen": accuracies[1], "harmonic_mean": metrics.harmonic_mean(*accuracies)}

    networks = source.features.extractor.networks if source.features else None if training.dataset.is_xlsa17 else []
    overlap = pretrained_on(split.unseen, networks)
    classes = [
        ClassResult(
            name,
            int(row.sum()),
            100 * row[place] / row.sum() if row.sum() else None,
            unseen_classes.explain(place).transferability,
            overlap[place],
        )
        for place, (name, row) in enumerate(zip(split.unseen, confusion, strict=True))
    ]
    per_class, per_image = metrics.per_class_accuracy(truth, predicted), float(100 * np.mean(truth == predicted))
    figures = {"per_class_accuracy": per_class, "per_image_accuracy": per_image, **(both or {})}
    return Evaluation(
        per_class_accuracy=per_class,
        per_image_accuracy=per_image,
        generalized=both,
        dataset=training.dataset.name,
        split=split.name,
        extractor=model.extractor,
        semantics=["attributes"] * bool(model.attributes)
        + list(filter(None, [model.vectors]))
        + [NAMES] * bool(training.names),
        adapted=adapt or methods.find(model.settings.method).transductive,
        settings=model.settings.as_dict(),
        validation_accuracy=model.validation_accuracy,
        seen_classes=len(split.seen),
        classes=classes,
        pretrained_classes=[result.name for result in classes if result.pretrained == "yes"],
        classes_without_photos=split.others + [result.name for result in classes if not result.photos],
        most_confused=[(split.unseen[a], split.unseen[b], photos) for (a, b), photos in mistakes.most_common(10)],
        confusion=confusion.tolist(),
        unreadable=sorted(source.unreadable),
        runs={name: [figure] for name, figure in figures.items()},
    )


def count(
    training: Training, model: Model, classes: list[str], mask: np.ndarray | None = None, *, adapt: bool = False
) -> tuple[np.ndarray, np.ndarray, ClassSet]:
    """True and predicted labels among `classes`, of the photos in `mask` or else of all of theirs."""
    dataset, source = training.dataset, training.source
    labels: list[int] = []
    batches: Iterable[Batch] = source.batches(
        np.isin(dataset.classes, classes)[dataset.labels] if mask is None else mask, labels
    )
    unlabelled = None
    if methods.find(model.settings.method).transductive:
        batches = list(batches)
        unlabelled = np.concatenate([np.empty((0, sum(source.parts)), np.float32), *(it.features for it in batches)])
    class_set = trained.class_set(model, list(map(ClassSpec, classes)), training.names, unlabelled, training.seen)
    predicted = [logits.argmax(axis=1) for _, logits, _ in scores.score(batches, class_set, None, adapt=adapt)]
    if not labels:
        raise ZslError("The unseen classes have no readable photos to test on. Choose others with --unseen.")
    return source.places(classes)[labels], np.concatenate(predicted), class_set
