"""A model on one labelled set: from names, with examples, adapted and rejecting."""

import copy
from functools import cached_property

import numpy as np
from photo_sets import PhotoSet
from sklearn.metrics import roc_auc_score

from zsl_app import Classifier, Collection
from zsl_app.glap.metrics import class_accuracies

DRAWS = 5
PET_NAMES = ["Mittens", "Rex", "Bruno", "Kiki", "Zorba", "Olaf", "Tilly", "Momo", "Benji", "Lulu"]
UNEVEN = {
    "3 classes present": 20,
    "one class and 8 strays": 20,
    "5 photos": 40,
    "a third of the classes present": DRAWS,
    "half the classes present": DRAWS,
    "80% of classes present": DRAWS,
    "long-tailed": DRAWS,
}


class Labelled(PhotoSet):
    def __init__(self, data, name, **options):
        super().__init__(data, name)
        self.classifier, self.options = Classifier(self.classes, **options), options
        self.plain = self.classifier.probabilities(self.photos.tolist()).argmax(axis=1)

    @cached_property
    def collection(self):
        return Collection(self.photos.tolist(), **self.options)

    def predict(self, rows=slice(None), classifier=None, **options):
        """For some of the photos, from their features in memory."""
        part = copy.copy(self.collection)
        part.photos, part.features = self.photos[rows].tolist(), part.features[rows]
        part.errors = [None] * len(part.photos)
        return (classifier or self.classifier).probabilities(part, **options).argmax(axis=1)


def examples(it, shots=1):
    """Examples for each class, tested on the other photos; then the change when only half the classes have them."""
    everyone, gains, with_one, without = [], [], [], []
    for seed in range(DRAWS):
        random = np.random.default_rng(seed)
        chosen = it.one_of_each(random)[:, None] if shots == 1 else it.some_of_each(shots, random)
        rest = np.setdiff1d(np.arange(len(it.labels)), chosen)

        def taught(labels, chosen=chosen, rest=rest):
            given = {it.classes[label]: it.photos[chosen[label]].tolist() for label in labels}
            return class_accuracies(
                it.labels[rest], it.predict(rest, it.classifier.with_classes(it.classes, examples=given))
            )

        everyone.append(taught(range(len(it.classes))))
        gains.append(everyone[-1].mean() - class_accuracies(it.labels[rest], it.plain[rest]).mean())
        has = random.permutation(len(it.classes)) % 2 == 0
        change = taught(np.flatnonzero(has)) - class_accuracies(it.labels[rest], it.plain[rest])
        with_one.append(change[has].mean())
        without.append(change[~has].mean())
    return np.mean(everyone, axis=0), np.mean(gains), np.mean(with_one), np.mean(without)


def renamed(it, random):
    """The list with pets' names for a third of the classes, up to ten; those classes; and four examples of each."""
    labels, names = random.permutation(len(it.classes))[: min(10, len(it.classes) // 3)], np.array(it.classes, object)
    names[labels] = PET_NAMES[: len(labels)]
    return names.tolist(), labels, np.array(it.some_of_each(4, random))[labels]


def nameless(it):
    results = []
    for seed in range(DRAWS):
        names, labels, chosen = renamed(it, np.random.default_rng(seed))
        given = {names[label]: it.photos[rows].tolist() for label, rows in zip(labels, chosen, strict=True)}
        rest = np.setdiff1d(np.arange(len(it.labels)), chosen)
        after = class_accuracies(it.labels[rest], it.predict(rest, it.classifier.with_classes(names, examples=given)))
        change = after - class_accuracies(it.labels[rest], it.plain[rest])
        results.append([after[labels].mean(), np.delete(change, labels).mean()])
    rows = "4 examples of a pet's name: top-1", "4 examples of a pet's name: the other classes"
    return dict(zip(rows, np.mean(results, axis=0), strict=True))


def uneven_folders(it):
    """The change in per-image top-1 from adapting, with the whole list of classes."""
    random = np.random.default_rng(0)

    def change(rows):
        return 100 * (
            np.mean(it.predict(rows, adapt=True) == it.labels[rows]) - np.mean(it.plain[rows] == it.labels[rows])
        )

    return {
        f"`--adapt`, {name}": np.mean([change(it.uneven(name, random)) for _ in range(draws)])
        for name, draws in UNEVEN.items()
    }


def half_lists(it):
    return [np.random.default_rng(seed).permutation(len(it.classes)) < len(it.classes) / 2 for seed in range(2 * DRAWS)]


def rejection(it):
    results = []
    for listed in half_lists(it):
        names, inside = [name for name, keep in zip(it.classes, listed, strict=True) if keep], listed[it.labels]
        classes, features = it.classifier.with_classes(names).labeller.class_set, it.collection.features
        margins = classes.rejection.margin(features, classes.scorer(features)[1].max(axis=1))
        results.append([roc_auc_score(inside, margins), np.mean(margins[inside] >= 0), np.mean(margins[~inside] < 0)])
    auroc, keeps, refuses = np.mean(results, axis=0)
    return {
        "Listed or not, AUROC": auroc,
        "`--reject` keeps listed": 100 * keeps,
        "`--reject` turns away unlisted": 100 * refuses,
    }


def calibration_error(it):
    return expected_error(it.classifier.probabilities(it.photos.tolist()).max(axis=1), it.plain == it.labels)


def expected_error(scores, right):
    """Expected calibration error over 15 equal bins."""
    return abs(np.bincount((15 * scores).astype(int), scores - right)).sum() / len(scores)
