"""Accuracy of trained models on the standard splits:  python benchmarks/trained.py DATA

DATA is the folder that docs/accuracy.md describes. Cells are per-class top-1 on unseen classes.
"""

import argparse
from pathlib import Path

import numpy as np
from photo_sets import HELD_OUT, TUNING, PhotoSet

from extractors.registry import DEFAULT
from zsl_app import Classifier, evaluate_model, train_model
from zsl_app.api.sources import TRAINING_DEFAULT
from zsl_app.datasets.readers import read_dataset
from zsl_app.glap.metrics import harmonic_mean, per_class_accuracy
from zsl_app.outputs.terminal import table

RUNS = [  # the data set, its features, and whether SigLIP 2 reads the names
    ("birds", "res_fc", False),
    ("birds", "fc8+res_fc", False),
    ("birds", DEFAULT, False),
    ("birds", TRAINING_DEFAULT, False),
    ("birds", TRAINING_DEFAULT, True),
    ("animals", "res_fc", False),
    ("animals", "fc8+res_fc", False),
    ("animals", TRAINING_DEFAULT, True),
]


def against_names(data, name):
    """The default training, with a seeded quarter of the classes unseen, less the default model on the same photos."""
    it, trained = PhotoSet(data, name), evaluate_model(data / name, unseen="random", generalized=True)
    is_unseen = np.isin(it.classes, unseen := [result.name for result in trained.classes])[it.labels]
    found = Classifier(unseen).probabilities(it.photos[is_unseen].tolist()).argmax(axis=1)
    among_unseen = per_class_accuracy(np.array([unseen.index(it.classes[at]) for at in it.labels[is_unseen]]), found)
    found = Classifier(it.classes).probabilities(it.photos.tolist()).argmax(axis=1)
    is_tested = (np.arange(len(it.labels)) - it.labels.searchsorted(it.labels)) % 5 == 4
    sides = [per_class_accuracy(it.labels[rows], found[rows]) for rows in (is_tested & ~is_unseen, is_unseen)]
    both = trained.generalized["harmonic_mean"]
    return [name, trained.seen_classes, among_unseen, trained.per_class_accuracy, harmonic_mean(*sides), both]


def rejection(data, name):
    """With half of the unseen classes listed. The objects are ImageNet's artefacts."""
    model, dataset = train_model(data / name, attributes=True), read_dataset(data / name)
    classifier, photos = Classifier(model.targets[::2], model=model), np.array(dataset.photos)
    groups = [photos[np.isin(dataset.classes, model.targets[half::2])[dataset.labels]].tolist() for half in (0, 1)]
    groups.append(sorted((data / "imagenet").glob("n0[34]*")))
    kept = [100 * np.mean([bool(it.label) for it in classifier.predict(group, reject=True)]) for group in groups]
    return kept[0], 100 - kept[1], 100 - kept[2]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data

    def run(name, extractor, attributes=True, **options):
        return evaluate_model(data / name, extractor=extractor, attributes=attributes, **options)

    rows = []
    for name, extractor, names in RUNS:
        plain, adapted = (run(name, extractor, names=names, adapt=it).per_class_accuracy for it in (False, True))
        both = run(name, extractor, names=names, generalized=True).generalized.values()
        rows.append([name, extractor + ", with names" * names, plain, adapted, *both])
    print(
        table(["attributes", "features", "unseen", "adapted", "generalized: seen", "unseen", "harmonic"], rows),
        end="\n\n",
    )

    header = ["set", "seen classes", "unseen: names", "trained", "harmonic mean: names", "trained"]
    print(table(header, [against_names(data, name) for name in (*TUNING, *HELD_OUT)]), end="\n\n")

    rows = [[name, *rejection(data, name)] for name in ("birds", "animals")]
    print(table(["--reject, %", "keeps listed", "turns away unlisted", "turns away objects"], rows), end="\n\n")

    rows = []
    for vectors in sorted((data / "vectors").iterdir()):
        choices = [(True, None), (None, str(vectors)), (True, str(vectors))]
        rows.append([vectors.name, *(run("birds", "res_fc", a, vectors=w).per_class_accuracy for a, w in choices)])
    print(table(["birds, res_fc", "A", "W", "A+W"], rows))


if __name__ == "__main__":
    main()
