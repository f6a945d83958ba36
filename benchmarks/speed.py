"""zsl beside its alternatives on the CPU:  python benchmarks/speed.py   (needs the `bench` extra; about 15 minutes)

Every contender is a fresh process, they take turns, and each figure is a median. zsl's cache starts empty each time,
so it pays for storing features too.
"""

import argparse
import os
import platform
import shutil
import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from fixtures import LARGE, SAMPLES, SMALL, make_photos, seeded_checkpoint
from processes import timed

from embeddings.names import union
from embeddings.wordnet import load_wordnet
from extractors import feature_cache, registry
from extractors.cpu import usable_cores
from zsl_app import Model
from zsl_app.models.model import FAST_FILE
from zsl_app.outputs.terminal import table

CONTENDERS = Path(__file__).with_name("contenders.py")
TEN = ["okapi", "gerenuk", "giant panda", "car", "red kite", "bass", "dog", "food", "person", "paper lantern"]
TITLES = {"recipe": "timm recipe", "tuned": "tuned recipe", "clip": "CLIP", "siglip": "SigLIP 2"}
TORCH, LANGUAGE = ("recipe", "tuned"), ("clip", "siglip")


@dataclass
class Work:
    name: str
    job: str
    photos: Path
    options: tuple
    rivals: tuple = (*TORCH, "clip")
    cached: bool = False
    headline: bool = False  # the others get half the rounds


def class_list(folder, count):
    """Past the first ten, names from the vocabulary, and then phrases that WordNet lacks."""
    wordnet = load_wordnet()
    names = [wordnet.label(sense) for sense in wordnet.from_ids(Model.load(FAST_FILE).targets)]
    names = union(TEN, names[::13], names, [f"small {name}" for name in names])
    (path := folder / f"{count}.txt").write_text("\n".join(names[:count]))
    return "--classes-file", path, "--fast"


def workloads(folder):
    small, twenty = make_photos(folder / "small", 256, SMALL), make_photos(folder / "twenty", 20, SMALL)
    large, labelled = make_photos(folder / "large", 48, LARGE, scenes=6), folder / "labelled"
    for number, photo in enumerate(sorted(small.iterdir())[:128]):
        (target := labelled / f"{number % 8:02}.{TEN[number % 8]}").mkdir(parents=True, exist_ok=True)
        shutil.copy(photo, target)
    ten, goog = class_list(folder, 10), seeded_checkpoint(registry.BACKBONES["goog"], folder / "goog.pth")
    return [
        Work("default model, one photo", "predict", SAMPLES / "cat.jpg", ten[:2], LANGUAGE, headline=True),
        Work("default model, 256 small JPEGs", "predict", small, ten[:2], LANGUAGE, headline=True),
        Work("default model, 48 12 MP JPEGs", "predict", large, ten[:2], LANGUAGE, headline=True),
        Work("default model, 256 small JPEGs, cached", "predict", small, ten[:2], (), cached=True),
        Work("one photo", "predict", SAMPLES / "cat.jpg", ten, headline=True),
        Work("20 photos", "predict", twenty, ten, headline=True),
        Work("256 small JPEGs", "predict", small, ten, headline=True),
        Work("48 12 MP JPEGs", "predict", large, ten, headline=True),
        Work("64 small PNGs", "predict", make_photos(folder / "png", 64, SMALL, "png"), ten),
        Work("8 12 MP HEICs", "predict", make_photos(folder / "heic", 8, LARGE, "heic", scenes=2), ten),
        Work("256 small JPEGs, cached", "predict", small, ten, (), cached=True),
        Work("20 photos, 1,000 classes", "predict", twenty, class_list(folder, 1000), ("clip",)),
        Work("20 photos, 20,000 classes", "predict", twenty, class_list(folder, 20_000), ()),
        Work("cache 128, res_fc", "cache", labelled, ("--extractor", "res_fc"), TORCH, headline=True),
        Work("cache 128, goog", "cache", labelled, ("--extractor", "goog", "--checkpoint", goog), TORCH),
        Work("cache 64, fc8", "cache", make_photos(folder / "some", 64, SMALL), ("--extractor", "fc8"), TORCH),
        Work("train on 128, res_fc", "train", labelled, ("--extractor", "res_fc"), ("tuned",)),
        Work("evaluate on 128, res_fc", "evaluate", labelled, ("--extractor", "res_fc"), ("tuned",)),
    ]


def measure(work, rounds, folder, batches):
    """For each contender, the medians of whole-process seconds, seconds once loaded, and peak megabytes."""
    arguments = (work.job, work.photos, *work.options)
    output = ("-o", folder / "model.safetensors") if work.job == "train" else ()
    commands = {name: (CONTENDERS, name, *arguments) for name in (*work.rivals, "api")}
    commands["command"] = ("-m", "zsl_app", *arguments, *output, "--device", "cpu")
    timed(
        "-m",
        "zsl_app",
        "predict",
        SAMPLES / "cat.jpg",
        *(work.options if work.job != "predict" else ("--classes", "cat")),
    )  # first-run builds
    if work.cached:
        timed(*commands["command"])
    if "tuned" in commands:
        model = work.options[1] if work.job != "predict" else None
        if model not in batches:
            probe = (CONTENDERS, "tuned", "predict", folder / "some", *work.options, "--batch")
            batches[model] = min((1, 4, 16), key=lambda batch: float(timed(*probe, batch).last_line))
        commands["tuned"] += ("--batch", batches[model])
    runs = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            if not work.cached:
                feature_cache.clear()
            run = timed(*command)
            runs[name].append((run.seconds, run.seconds if name == "command" else float(run.last_line), run.megabytes))
    return {name: [statistics.median(figures) for figures in zip(*rows, strict=True)] for name, rows in runs.items()}


def report(results):
    rivals = [who for who in TITLES if any(who in medians for medians in results.values())]

    def row(name, medians, figure, ours, show):
        cells = [show(medians[who][figure]) if who in medians else None for who in (*rivals, *ours)]
        ratios = [
            f"{medians[who][figure] / medians[ours[0]][figure]:.1f}" if who in medians else None for who in rivals
        ]
        return [name, *cells, " / ".join(ratio or "-" for ratio in ratios)]

    titles = [TITLES[who] for who in rivals]
    for title, figure, ours, show in [
        ("Whole process, s", 0, ("command", "api"), "{:.2f}".format),
        ("Once loaded, s", 1, ("api",), "{:.2f}".format),
        ("Peak memory, MB", 2, ("command",), round),
    ]:
        rows = [row(name, medians, figure, ours, show) for name, medians in results.items()]
        print(table([title, *titles, *(f"zsl {name}" for name in ours), "theirs over ours"], rows), end="\n\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", default="", help="the workloads whose name holds this text")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, results, batches = Path(scratch), {}, {}
        os.environ["ZSL_CACHE_DIR"] = str(folder / "cache")
        works = workloads(folder)
        first = timed("-m", "zsl_app", "predict", SAMPLES / "cat.jpg")
        for work in works:
            if args.only in work.name:
                results[work.name] = measure(
                    work, args.rounds if work.headline else max(1, args.rounds // 2), folder, batches
                )
                print(work.name, results[work.name], file=sys.stderr)
    print(f"{platform.machine()}, {usable_cores()} cores. Tuned batch sizes: {batches}.")
    print(f"First run: {first.seconds:.1f} s. --help: {timed('-m', 'zsl_app', '--help').seconds:.2f} s.\n")
    report(results)


if __name__ == "__main__":
    main()
