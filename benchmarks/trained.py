"""Accuracy of trained models on the standard splits:  python benchmarks/trained.py DATA

DATA is the folder that docs/accuracy.md describes. Cells are per-class top-1 on unseen classes.
"""

import argparse
from pathlib import Path

import numpy as np

from extractors.registry import DEFAULT
from zsl_app import Classifier, evaluate_model, train_model
from zsl_app.datasets.readers import read_dataset
from zsl_app.glap.methods import METHODS
from zsl_app.outputs.terminal import table

RUNS = [
    ("birds", "res_fc"),
    ("birds", "fc8+res_fc"),
    ("birds", DEFAULT),
    ("animals", "res_fc"),
    ("animals", "fc8+res_fc"),
]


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

    rows, generalized = [], []
    for name, extractor in RUNS:
        plain = [run(name, extractor, method=method).per_class_accuracy for method in METHODS]
        rows.append([name, extractor, *plain, run(name, extractor, adapt=True).per_class_accuracy])
        generalized.append([name, extractor, *run(name, extractor, generalized=True).generalized.values()])
    print(table(["attributes", "features", *METHODS, "posterior, adapted"], rows), end="\n\n")
    print(table(["generalized", "features", "seen", "unseen", "harmonic mean"], generalized), end="\n\n")

    rows = [[name, *rejection(data, name)] for name in ("birds", "animals")]
    print(table(["--reject, %", "keeps listed", "turns away unlisted", "turns away objects"], rows), end="\n\n")

    rows = []
    for vectors in sorted((data / "vectors").iterdir()):
        choices = [(True, None), (None, str(vectors)), (True, str(vectors))]
        rows.append([vectors.name, *(run("birds", "res_fc", a, vectors=w).per_class_accuracy for a, w in choices)])
    print(table(["birds, res_fc", "A", "W", "A+W"], rows))


if __name__ == "__main__":
    main()
