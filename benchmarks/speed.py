"""zsl beside its alternatives on the CPU:  python benchmarks/speed.py   (needs the `bench` extra; about 35 minutes)

Every contender is a fresh process, they take turns, and each figure is a median. zsl's cache starts without the photos
each time, so it pays for storing features too.
"""

import argparse
import os
import platform
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from contenders import SIGLIP
from fixtures import LARGE, SAMPLES, SMALL, make_photos, seeded_checkpoint
from huggingface_hub import snapshot_download
from processes import timed

from embeddings.names import union
from embeddings.wordnet import load_wordnet
from extractors import feature_cache, registry
from extractors.cpu import usable_cores
from zsl_app import Classifier, Model
from zsl_app.models.model import FAST_FILE
from zsl_app.outputs.terminal import table

CONTENDERS = Path(__file__).with_name("contenders.py")
# Few of the photos are of these, so four in five are in doubt and take the second view. With the second list, few are.
TEN = ["okapi", "gerenuk", "giant panda", "car", "red kite", "bass", "dog", "food", "person", "paper lantern"]
FITTING = [*TEN[:5], "astronaut", "cat", "coffee", "coins", "rocket"]
RIVALS = {  # the contender, and its arithmetic. Those in TUNED also get their best batch size.
    "pipeline": ("pipeline", "float32"),
    "plain recipe": ("siglip", "float32"),
    "tuned recipe": ("siglip", "bfloat16"),
    "CLIP": ("clip", "float32"),
    "tuned CLIP": ("clip", "bfloat16"),
    "tuned float32": ("backbone", "float32"),
    "tuned bfloat16": ("backbone", "bfloat16"),
}
TUNED = ("tuned recipe", "tuned CLIP", "tuned float32", "tuned bfloat16")
LANGUAGE, BACKBONE = ("plain recipe", "tuned recipe", "CLIP", "tuned CLIP"), TUNED[2:]


@dataclass
class Work:
    name: str
    job: str
    photos: Path
    options: tuple
    rivals: tuple | str  # or the name of an earlier workload, whose rivals did the very same work
    is_familiar: bool = False  # zsl has seen the names before


def class_list(folder, first, count=10):
    """Past the first ones, names from ImageNet."""
    wordnet = load_wordnet()
    names = union(first, [wordnet.label(sense) for sense in wordnet.from_ids(Model.load(FAST_FILE).targets)][::13])
    (path := folder / f"{first[-1]} {count}.txt").write_text("\n".join(names[:count]))
    return "--classes-file", path


def workloads(folder):
    small, large = make_photos(folder / "small", 128, SMALL), make_photos(folder / "large", 32, LARGE, scenes=6)
    for number, photo in enumerate(sorted(small.iterdir())[:64]):
        (target := folder / "labelled" / f"{number % 8:02}.{TEN[number % 8]}").mkdir(parents=True, exist_ok=True)
        shutil.copy(photo, target)
    labelled, one, heic = folder / "labelled", SAMPLES / "cat.jpg", make_photos(folder / "heic", 4, LARGE, "heic", 2)
    ten, fitting = class_list(folder, TEN), class_list(folder, FITTING)
    goog = "--extractor", "goog", "--checkpoint", seeded_checkpoint(registry.BACKBONES["goog"], folder / "goog.pth")
    return [
        Work("one photo, new names", "predict", one, ten, ("pipeline",)),
        Work("one photo, names seen before", "predict", one, ten, "one photo, new names", is_familiar=True),
        Work("one photo, 1,000 new names", "predict", one, class_list(folder, TEN, 1000), ("plain recipe",)),
        Work("128 small JPEGs, few in doubt", "predict", small, fitting, LANGUAGE),
        Work("128 small JPEGs, most in doubt", "predict", small, ten, "128 small JPEGs, few in doubt"),
        Work("32 12 MP JPEGs, few in doubt", "predict", large, fitting, LANGUAGE[1:3]),
        Work("32 12 MP JPEGs, most in doubt", "predict", large, ten, "32 12 MP JPEGs, few in doubt"),
        Work("4 12 MP HEICs", "predict", heic, fitting, ("tuned recipe",)),
        Work("--fast, one photo", "predict", one, (*ten, "--fast"), ()),
        Work("--fast, 128 small JPEGs", "predict", small, (*ten, "--fast"), BACKBONE[1:]),
        Work("fc8, 64 photos", "cache", labelled, ("--extractor", "fc8"), BACKBONE),
        Work("goog, 128 photos", "cache", small, goog, BACKBONE),
        Work("res_fc, 128 photos", "cache", small, ("--extractor", "res_fc"), BACKBONE),
        Work("evaluate with res_fc, 64 photos", "evaluate", labelled, ("--extractor", "res_fc"), BACKBONE[:1]),
    ]


def commands_for(work, batches):
    arguments = (work.job, work.photos, *work.options)
    commands = {}
    for name in () if isinstance(work.rivals, str) else work.rivals:
        contender, dtype = RIVALS[name]
        commands[name] = (CONTENDERS, contender, *arguments, "--dtype", dtype)
        if name in TUNED:
            if (key := (name, work.options[1] if work.job != "predict" else "")) not in batches:
                batches[key] = timed(*commands[name], "--best-batch").last_line
            commands[name] += ("--batch", batches[key])
    return commands | {
        "api": (CONTENDERS, "api", *arguments),
        "command": ("-m", "zsl_app", *arguments, "--device", "cpu"),
    }


def measure(work, rounds, batches):
    """For each contender, the medians of whole-process seconds, seconds once loaded, and peak megabytes."""
    if work.job != "predict":  # its download and first-run build
        timed("-m", "zsl_app", "cache", SAMPLES / "cat.jpg", *work.options)
    commands = commands_for(work, batches)
    runs = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            feature_cache.clear()
            if work.is_familiar:
                Classifier(work.options[1].read_text()).close()
            run = timed(*command)
            runs[name].append((run.seconds, run.seconds if name == "command" else float(run.last_line), run.megabytes))
    return {name: np.median(rows, axis=0).tolist() for name, rows in runs.items()}


def report(results):
    rows = []
    for name, it in results.items():
        ours = [f"{it['command'][0]:.2f}", f"{it['api'][0]:.2f}", f"{it['api'][1]:.2f}", round(it["command"][2])]
        rows.append([name, *ours])
    print(table(["zsl", "command, s", "API, s", "once loaded, s", "peak MB"], rows), end="\n\n")
    rows = [
        [name, who, whole, loaded, round(megabytes), f"{whole / it['command'][0]:.2f}", f"{loaded / it['api'][1]:.2f}"]
        for name, it in results.items()
        for who, (whole, loaded, megabytes) in it.items()
        if who in RIVALS
    ]
    print(table(["work", "rival", "whole, s", "once loaded, s", "peak MB", "over zsl: whole", "once loaded"], rows))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", default="", help="the workloads whose name holds this text")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, results, batches = Path(scratch), {}, {}
        os.environ["ZSL_CACHE_DIR"] = str(folder / "cache")
        snapshot_download(SIGLIP[0], revision=SIGLIP[1])  # transformers needs more of its files than zsl does
        works = workloads(folder)
        first = timed("-m", "zsl_app", "predict", SAMPLES, *works[0].options)
        for work in works:
            if args.only in work.name:
                shared = results.get(work.rivals, {}) if isinstance(work.rivals, str) else {}
                results[work.name] = shared | measure(work, args.rounds, batches)
                print(work.name, results[work.name], file=sys.stderr)
    print(f"{platform.machine()}, {usable_cores()} cores. Tuned batch sizes: {batches}.")
    print(f"First run: {first.seconds:.1f} s. --help: {timed('-m', 'zsl_app', '--help').seconds:.2f} s.\n")
    report(results)


if __name__ == "__main__":
    main()
