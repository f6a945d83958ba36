"""Parity and speed on a CUDA GPU, with seeded weights and no network:  python benchmarks/gpu.py

The rival is timm's recipe at its best: half precision, channels-last, every core as a loader worker, normalising on
the device, and the quickest of several batch sizes. Both sides are timed once they are loaded, in turns.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import timm
import timm.data
import torch
import torchvision
from fixtures import LARGE, SAMPLES, SMALL, make_photos, seeded_checkpoint
from PIL import Image

from extractors import feature_cache, registry
from extractors.cpu import usable_cores
from zsl_app import Features
from zsl_app.glap.algebra import unit
from zsl_app.outputs.terminal import table

BACKBONES = {name: it for name, it in registry.BACKBONES.items() if it.layer != "regions"}


def awkward_photos(folder):
    """Several sizes, a rotated photo, a large one, and a broken one in the middle."""
    folder.mkdir()
    for number, path in enumerate(sorted(SAMPLES.glob("*.jpg")) * 4):
        image, exif = Image.open(path), Image.Exif()
        exif[274] = 1 + number % 8
        width = (180, 500, 700, 3000)[number % 4]
        image.resize((width, width * image.height // image.width)).save(folder / f"{number:02}.jpg", exif=exif)
    (folder / "07-cut.jpg").write_bytes((folder / "07.jpg").read_bytes()[:5000])
    return folder


def parity(name, checkpoints, folder):
    """The lowest cosine with float32 on the CPU: plain, and without what all photos share, which is much stricter."""

    def run(**options):
        with Features(name, checkpoints=checkpoints, cache=False, **options) as features:
            batches = list(features.stream(folder))
        return [error for batch in batches for error in batch.errors], np.concatenate(
            [batch.features for batch in batches]
        )

    errors, expected = run(device="cpu")
    cosines = []
    for fast in (True, False):
        found_errors, found = run(device="cuda", fast=fast)
        if found_errors != errors:
            sys.exit(f"{name}: the GPU reports other errors than the CPU")
        centre = expected.mean(axis=0)
        cosines += [float((unit(found - shift) * unit(expected - shift)).sum(axis=1).min()) for shift in (0, centre)]
    return cosines


def recipe(backbone, folder, batch):
    if backbone.library == "timm":
        model = timm.create_model(backbone.model, **({"num_classes": 0} if backbone.layer == "pooled" else {}))
        config = timm.data.resolve_model_data_config(model)
    elif backbone.library == "siglip":
        model = timm.create_model("vit_base_patch16_siglip_224")
        config = timm.data.resolve_model_data_config(model)
    else:
        model = torchvision.models.googlenet(init_weights=False, aux_logits=False, transform_input=True)
        config = {"input_size": (3, 224, 224), "interpolation": "bilinear"}
    model = model.eval().to("cuda", torch.float16, memory_format=torch.channels_last)
    dataset = timm.data.create_dataset("", str(folder))
    loader = timm.data.create_loader(
        dataset, batch_size=batch, num_workers=usable_cores(), pin_memory=True, img_dtype=torch.float16, **config
    )

    @torch.inference_mode()
    def run():
        with torch.backends.cudnn.flags(enabled=True, benchmark=True):
            return torch.cat(
                [model(images.contiguous(memory_format=torch.channels_last)) for images, _ in loader]
            ).cpu()

    run()
    return run


def seconds(run):
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def speed(name, checkpoints, folder, batches):
    photos = len(list(folder.iterdir()))
    rival = min((recipe(BACKBONES[name], folder, batch) for batch in batches), key=seconds)
    with (
        Features(name, checkpoints=checkpoints, device="cuda", fast=True, cache=False) as plain,
        Features(name, checkpoints=checkpoints, device="cuda", fast=True) as storing,
    ):
        runs = [rival, lambda: sum(1 for _ in plain.stream(folder)), lambda: sum(1 for _ in storing.stream(folder))]
        start_up = seconds(lambda: plain.extract(SAMPLES))
        storing.extract(SAMPLES)
        rounds = []
        for _ in range(3):
            feature_cache.clear()
            rounds.append([photos / seconds(run) for run in runs])
    theirs, ours, stored = map(statistics.median, zip(*rounds, strict=True))
    return [round(theirs), round(ours), f"{ours / theirs:.2f}", round(stored), start_up]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--time",
        nargs="*",
        default=list(BACKBONES),
        choices=list(BACKBONES),
        help="default: all, in about 12 minutes",
    )
    parser.add_argument("--photos", type=int, default=20_000, help="small ones; a thirtieth as many are 12 MP")
    args = parser.parse_args()
    print(f"{torch.cuda.get_device_name()}, {usable_cores()} cores, torch {torch.__version__}")
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        os.environ["ZSL_CACHE_DIR"] = str(work / "cache")
        awkward = awkward_photos(work / "awkward")
        weights = {name: {name: seeded_checkpoint(BACKBONES[name], work / f"{name}.pth")} for name in BACKBONES}
        cosines = {name: parity(name, checkpoints, awkward) for name, checkpoints in weights.items()}
        rows = [[name, *(f"{cosine:.5f}" for cosine in row)] for name, row in cosines.items()]
        print(table(["lowest cosine", "float16", "centred", "float32", "centred"], rows), end="\n\n", flush=True)
        if min(min(row[0], row[2]) for row in cosines.values()) < 0.999:
            sys.exit("A cosine is below 0.999.")

        speeds = []
        for name in args.time:
            folders = [("500 px", make_photos(work / "small", args.photos, SMALL), (64, 128, 256))]
            if name == registry.DEFAULT:  # large photos are bound by decoding, whatever the network
                folders.append(("12 MP", make_photos(work / "large", args.photos // 30, LARGE, scenes=8), (2, 8)))
            for kind, folder, batches in folders:
                speeds.append([name, kind, *speed(name, weights[name], folder, batches)])
                print(speeds[-1], file=sys.stderr)
    print(table(["photos a second", "JPEGs", "tuned recipe", "zsl", "ratio", "zsl, storing", "start-up, s"], speeds))


if __name__ == "__main__":
    main()
