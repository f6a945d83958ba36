"""A model on one labelled set: from names, with examples, adapted and rejecting."""

from functools import cached_property

import numpy as np
from photo_sets import PhotoSet
from sklearn.metrics import roc_auc_score

from zsl_app import Classifier, Collection
from zsl_app.glap.metrics import class_accuracies

DRAWS = 5
UNEVEN = {
    "3 classes present": 20,
    "one class and 8 strays": 20,
    "5 photos": 40,
    "half the classes present": DRAWS,
    "80% of classes present": DRAWS,
    "long-tailed": DRAWS,
}


class Labelled(PhotoSet):
    def __init__(self, data, name, **options):
        super().__init__(data, name)
        self.classifier, self.options = Classifier(self.classes, **options), options
        self.plain = self.predict()

    @cached_property
    def collection(self):
        return Collection(self.photos.tolist(), **self.options)

    def predict(self, rows=slice(None), classifier=None, **options):
        predictions = (classifier or self.classifier).predict(self.photos[rows].tolist(), top=1, **options)
        place_of = {name: place for place, name in enumerate(self.classes)}
        return np.array([place_of.get(prediction.label, -1) for prediction in predictions])


def examples(it):
    """One example a class, tested on the other photos; then the change when only half the classes have one."""
    everyone, with_one, without = [], [], []
    for seed in range(DRAWS):
        random = np.random.default_rng(seed)
        chosen = it.one_of_each(random)
        rest = np.setdiff1d(np.arange(len(it.labels)), chosen)

        def taught(labels, chosen=chosen, rest=rest):
            given = {it.classes[label]: str(it.photos[chosen[label]]) for label in labels}
            return class_accuracies(
                it.labels[rest], it.predict(rest, it.classifier.with_classes(it.classes, examples=given))
            )

        everyone.append(taught(range(len(it.classes))))
        has = random.permutation(len(it.classes)) % 2 == 0
        change = taught(np.flatnonzero(has)) - class_accuracies(it.labels[rest], it.plain[rest])
        with_one.append(change[has].mean())
        without.append(change[~has].mean())
    return np.mean(everyone, axis=0), np.mean(with_one), np.mean(without)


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


def rejection(it):
    results = []
    for seed in range(2 * DRAWS):
        listed = np.random.default_rng(seed).permutation(len(it.classes)) < len(it.classes) / 2
        names, inside = [name for name, keep in zip(it.classes, listed, strict=True) if keep], listed[it.labels]
        classes, features = it.classifier.with_classes(names)._classes, it.collection.features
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
