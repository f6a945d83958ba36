"""The accuracy of `--fast` from folder names alone:  python benchmarks/fast.py DATA

DATA is the folder that docs/accuracy.md describes. A cell is per-class top-1 over all classes, then in brackets over
the tuning half and the held-out half: every other class in name order.
"""

import argparse
from pathlib import Path

from labelled import Labelled, calibration_error, examples, rejection, uneven_folders

from embeddings.senses import ClassSpec
from zsl_app import Model
from zsl_app.glap.metrics import class_accuracies
from zsl_app.models.imagenet import ImageNet
from zsl_app.models.kind import Options
from zsl_app.models.model import FAST_FILE
from zsl_app.outputs.terminal import table

SETS = ("everyday", "animals", "birds", "dogs", "broad")


def halves(accuracies):
    return f"{accuracies.mean():.1f} ({accuracies[::2].mean():.1f}, {accuracies[1::2].mean():.1f})"


def truly_unseen(it, extractor):
    """With every seen class that any name matches exactly taken away."""
    seen, specs = ImageNet(Model.load(FAST_FILE), Options(extractor)), [ClassSpec(name) for name in it.classes]
    seen.row_of[[sense for spec in specs for sense in seen.wordnet.senses(spec.texts()[0][0])]] = -1
    return halves(class_accuracies(it.labels, seen.classes(specs).scorer(it.collection.features)[1].argmax(axis=1)))


def measure(data, name, quick, **options):
    it = Labelled(data, name, fast=True, **options)
    column = {"Names only": halves(class_accuracies(it.labels, it.plain))}
    if not quick:
        exact = Labelled(data, name, fast=True, exact=True, **options)
        column["Names only, `--exact`"] = halves(class_accuracies(it.labels, exact.plain))
        column["Truly unseen names"] = truly_unseen(it, options["extractor"])
        column["`--adapt`"] = halves(class_accuracies(it.labels, it.predict(adapt=True)))
        everyone, _, with_one, without = examples(it)
        column["One example a class"] = halves(everyone)
        column["Examples for half: change with, without"] = f"{with_one:+.1f}, {without:+.1f}"
        column |= {row: f"{change:+.1f}" for row, change in uneven_folders(it).items()}
        auroc, *shares = rejection(it).items()
        column |= {auroc[0]: f"{auroc[1]:.3f}"} | {row: f"{share:.1f}%" for row, share in shares}
    return column | {"Calibration error": f"{calibration_error(it):.3f}"}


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
