"""The default model's accuracy from folder names alone:  python benchmarks/accuracy.py DATA

DATA holds everyday/, animals/, birds/, dogs/, imagenet/ and splits/, as docs/accuracy.md describes. A cell is per-class
top-1 over all classes, then in brackets over the tuning half and the held-out half: every other class in name order.
"""

import argparse
from pathlib import Path

import numpy as np
from photo_sets import PhotoSet
from sklearn.metrics import roc_auc_score

from embeddings.senses import ClassSpec
from zsl_app import Classifier, Model
from zsl_app.glap.metrics import class_accuracies
from zsl_app.models.imagenet import ImageNet
from zsl_app.models.kind import Options
from zsl_app.outputs.terminal import table

SETS = ("everyday", "animals", "birds", "dogs", "broad")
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
        self.options = options
        self.classifier = Classifier(self.classes, **options)
        self.plain = self.predict()
        self.features = self.classifier.features.extract(self.photos.tolist())[1]

    def predict(self, rows=slice(None), classifier=None, **options):
        predictions = (classifier or self.classifier).predict(self.photos[rows].tolist(), top=1, **options)
        place_of = {name: place for place, name in enumerate(self.classes)}
        return np.array([place_of.get(prediction.label, -1) for prediction in predictions])

    def seen(self):
        return ImageNet(Model.load(), Options(self.options["extractor"]))


def halves(accuracies):
    return f"{accuracies.mean():.1f} ({accuracies[::2].mean():.1f}, {accuracies[1::2].mean():.1f})"


def truly_unseen(it):
    """With every seen class that any name matches exactly taken away."""
    seen, specs = it.seen(), [ClassSpec(name) for name in it.classes]
    seen.row_of[[sense for spec in specs for sense in seen.wordnet.senses(spec.texts()[0][0])]] = -1
    return halves(class_accuracies(it.labels, seen.classes(specs).scorer(it.features)[1].argmax(axis=1)))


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
                it.labels[rest], it.predict(rest, Classifier(it.classes, examples=given, **it.options))
            )

        everyone.append(taught(range(len(it.classes))))
        has = random.permutation(len(it.classes)) % 2 == 0
        change = taught(np.flatnonzero(has)) - class_accuracies(it.labels[rest], it.plain[rest])
        with_one.append(change[has].mean())
        without.append(change[~has].mean())
    return halves(np.mean(everyone, axis=0)), f"{np.mean(with_one):+.1f}, {np.mean(without):+.1f}"


def uneven_folders(it):
    """The change in per-image top-1 from adapting, with the whole list of classes."""
    random = np.random.default_rng(0)

    def change(rows):
        return 100 * (
            np.mean(it.predict(rows, adapt=True) == it.labels[rows]) - np.mean(it.plain[rows] == it.labels[rows])
        )

    return {
        f"`--adapt`, {name}": f"{np.mean([change(it.uneven(name, random)) for _ in range(draws)]):+.1f}"
        for name, draws in UNEVEN.items()
    }


def rejection(it):
    results = []
    for seed in range(2 * DRAWS):
        listed = np.random.default_rng(seed).permutation(len(it.classes)) < len(it.classes) / 2
        names, inside = [name for name, keep in zip(it.classes, listed, strict=True) if keep], listed[it.labels]
        classes = it.seen().classes([ClassSpec(name) for name in names])
        _, scores = classes.scorer(it.features)
        kept = it.predict(classifier=Classifier(names, **it.options), reject=True) >= 0
        results.append(
            [
                roc_auc_score(inside, classes.rejection.margin(it.features, scores.max(axis=1))),
                kept[inside].mean(),
                1 - kept[~inside].mean(),
            ]
        )
    auroc, keeps, refuses = np.mean(results, axis=0)
    return {
        "Listed or not, AUROC": f"{auroc:.3f}",
        "`--reject` keeps listed": f"{keeps:.1%}",
        "`--reject` turns away unlisted": f"{refuses:.1%}",
    }


def calibration_error(it):
    """Expected calibration error over 15 equal bins."""
    scores = np.array([prediction.score for prediction in it.classifier.predict(it.photos.tolist(), top=1)])
    return f"{abs(np.bincount((15 * scores).astype(int), scores - (it.plain == it.labels))).sum() / len(scores):.3f}"


def measure(data, name, quick, **options):
    it = Labelled(data, name, **options)
    column = {"Names only": halves(class_accuracies(it.labels, it.plain))}
    if not quick:
        column["Names only, `--exact`"] = halves(
            class_accuracies(it.labels, Labelled(data, name, exact=True, **options).plain)
        )
        column["Truly unseen names"] = truly_unseen(it)
        column["`--adapt`"] = halves(class_accuracies(it.labels, it.predict(adapt=True)))
        column["One example a class"], column["Examples for half: change with, without"] = examples(it)
        column |= uneven_folders(it) | rejection(it)
    return column | {"Calibration error": calibration_error(it)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--quick", action="store_true", help="names only")
    parser.add_argument("--extractor")
    args = parser.parse_args()
    columns = {name: measure(args.data, name, args.quick, extractor=args.extractor) for name in SETS}
    print(table(["", *columns], [[row, *(column[row] for column in columns.values())] for row in columns["everyday"]]))


if __name__ == "__main__":
    main()
