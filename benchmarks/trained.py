"""Accuracy of trained models on the standard splits:  python benchmarks/trained.py DATA

DATA holds birds/, animals/ and vectors/, as docs/accuracy.md describes. Cells are per-class top-1 on unseen classes.
"""

import argparse
from pathlib import Path

from extractors.registry import DEFAULT
from zsl_app import evaluate_model
from zsl_app.glap.settings import METHODS
from zsl_app.outputs.terminal import table

RUNS = [
    ("birds", "res_fc"),
    ("birds", "fc8+res_fc"),
    ("birds", DEFAULT),
    ("animals", "res_fc"),
    ("animals", "fc8+res_fc"),
]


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

    rows = []
    for vectors in sorted((data / "vectors").iterdir()):
        choices = [(True, None), (None, str(vectors)), (True, str(vectors))]
        rows.append([vectors.name, *(run("birds", "res_fc", a, vectors=w).per_class_accuracy for a, w in choices)])
    print(table(["birds, res_fc", "A", "W", "A+W"], rows))


if __name__ == "__main__":
    main()
