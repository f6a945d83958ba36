"""Derive and ablate every constant in weights/constants.json:  python benchmarks/constants.py DATA

Each is stepped up or down for as long as the tuning part gains, and is also set to the value that takes its term out.
DATA is the folder that docs/accuracy.md describes.
"""

import argparse
import copy
import json
import sys
from functools import cache
from pathlib import Path

import numpy as np
from measures import DefaultMeasures, ImageNetMeasures, TrainedMeasures

from zsl_app.models.model import CONSTANTS_FILE
from zsl_app.outputs.terminal import table

STEP = 1.3
GAIN = 0.3  # points, on average over the cases, that a step has to gain; less is noise
EARNS = 0.1  # points that taking a term out has to cost, on some case's tuning part
SHARES = {
    "centring_from",
    "reach",
    "second_share",
    "whole",
    "everyday",
    "match",
    "sure",
    "description",
    "even_from",
    "even_at",
    "damping",
    "cover_in_mean",
    "cover_in_mixture",
}  # these end at 1

# A term is taken out by 0, unless it is listed here.
NEUTRAL = {
    "list_neighbours": 1000,
    "neighbours": 1,
    "mixture_power": 1,
    "bias": 1,
    "rival_high": 1,
    "length": 1,
    "prior": 0.01,
    "zero_shot_pull": 1,
    "rounds": 1,
    "even_at": 1,
    "photos_at": 10.5,
    "skewed_below": 1e-9,
    "damping": 1,
    "match": 2,
    "sure": 2,
    "independence": 1,
    "scores.precision": 1,
    "softening": 1,
    "ridge": 1e-3,
    "sharpness": 1,
    "repair_sharpness": 3,
    "nameless": 1e9,
    "reach": 1,
    "blank_lead": 1e9,
    "language": 1,
    "sharpening": 1,
    "raising": 1,
    "power": 1,
    "slope": 1,
}

# For each kind, the measure of a group or of one constant.
MEASURES = {
    "vision_language": {
        "language": "names",
        "language.synonym": "wordings",
        "language.description": "wordings",
        "language.rest": "rest",
        "language.match": "foreign",
        "scores": "calibration",
        "transfer": "names",
        "transfer.independence": "calibration",
        "rejection": "rejection",
        "examples": "examples",
        "examples.nameless": "nameless",
        "examples.reach": "nameless",
        "examples.reach_slope": "nameless",
        "folder": "folders",
        "points": "examples",
        "background": "tags",
        "tags": "tags",
        "search": "search",
    },
    "imagenet": {
        "senses": "senses",
        "kinship": "names",
        "kinship.broad": "rejection",
        "kinship.familiarity": "vocabulary",
        "transfer": "names",
        "rejection": "rejection",
        "examples": "examples",
        "folder": "folders",
        "doubt": "folders",
        "schedule": "folders",
    },
    "trained": {
        "examples": "examples",
        "cosine_examples": "examples",
        "folder": "folders",
        "cosine_folder": "folders",
        "doubt": "folders",
        "schedule": "folders",
    },
}


def study(constants, group, name, measure, baseline):
    """The derived value with its gains (tuning, held out), and the table's cells for taking the term out."""

    def change(value):
        changed = copy.deepcopy(constants)
        changed[group][name] = value
        return np.array([figures for _, figures in measure(changed)]) - np.array(list(baseline.values()))

    best, gain = constants[group][name], np.zeros(2)
    for factor in (STEP, 1 / STEP):
        while best:
            value = round(best * factor) if isinstance(best, int) else float(f"{best * factor:.3g}")
            if (name in SHARES and value > 1) or (found := change(value).mean(axis=0))[0] < gain[0] + GAIN:
                break
            best, gain = value, found
    without = change(NEUTRAL.get(f"{group}.{name}", NEUTRAL.get(name, 0)))
    worst = without[:, 0].argmin()
    cells = ["{:+.1f}, {:+.1f}".format(*it) for it in (without.mean(axis=0), without[worst])]
    return best, gain, [*cells, list(baseline)[worst] if without[worst, 0] <= -EARNS else "**earns nothing**"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", default="", help="the constants whose kind.group.name starts so")
    parser.add_argument("--write", action="store_true", help="keep each derived value, and go on from it")
    args = parser.parse_args()

    @cache
    def measures(kind, cosine):
        if kind == "trained":
            return TrainedMeasures(args.data, "glap2" if cosine else "posterior")
        return {"imagenet": ImageNetMeasures, "vision_language": DefaultMeasures}[kind](args.data)

    shipped = json.loads(CONSTANTS_FILE.read_bytes())
    for kind, constants in shipped.items():
        rows, baselines = [], {}
        for group, name in [(key, name) for key, values in constants.items() for name in values]:
            if not f"{kind}.{group}.{name}".startswith(args.only):
                continue
            job = MEASURES[kind].get(f"{group}.{name}") or MEASURES[kind][group]
            measure = getattr(measures(kind, group.startswith("cosine")), job)
            baseline = baselines[measure] = baselines.get(measure) or dict(measure(constants))
            best, gain, cells = study(constants, group, name, measure, baseline)
            derived = "{} ({:+.1f}, {:+.1f})".format(best, *gain) if gain.any() else "the same"
            rows.append([f"{group}.{name}", str(constants[group][name]), derived, *cells])
            print(*rows[-1], sep=" | ", file=sys.stderr)
            if args.write and gain.any():
                constants[group][name], baselines = best, {}
                CONSTANTS_FILE.write_text(json.dumps(shipped, indent=2) + "\n")
        if rows:
            print(table([kind, "value", "derived", "without, mean", "without, worst", "case"], rows), end="\n\n")


if __name__ == "__main__":
    main()
