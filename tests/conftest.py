import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

pytest_plugins = ["browsers"]

ROOT = Path(__file__).resolve().parent.parent
SAMPLES = ROOT / "samples"
CAT = SAMPLES / "cat.jpg"
NAMES = ["astronaut", "cat", "coffee", "coins", "rocket"]
CLASSES = ",".join(NAMES)
SMALL = "resnet18.a1_in1k"  # a second real backbone, and a quick one


@pytest.fixture(scope="session")
def built(tmp_path_factory, worker_id):
    base = tmp_path_factory.getbasetemp()
    (folder := (base if worker_id == "master" else base.parent) / "built").mkdir(exist_ok=True)
    return folder


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, tmp_path, built, monkeypatch):
    """Each test has its own working folder and feature cache. Networks are built once for all of them."""
    folder = tmp_path_factory.mktemp("cache")
    (folder / "built").symlink_to(built)
    monkeypatch.setenv("ZSL_CACHE_DIR", str(folder))
    monkeypatch.setenv("XDG_DATA_HOME", str(folder / "data"))
    monkeypatch.chdir(tmp_path)
    return folder


@pytest.fixture
def shared_cache(cache, built, tmp_path_factory, monkeypatch):
    """For tests that are not about the cache, and would compute the same photos again and again."""
    if not (folder := tmp_path_factory.getbasetemp() / "shared cache").exists():
        folder.mkdir()
        (folder / "built").symlink_to(built)
    monkeypatch.setenv("ZSL_CACHE_DIR", str(folder))


def command(*arguments):
    return [sys.executable, "-m", f"zsl_app.{arguments[0]}", *map(str, arguments[1:])]


def zsl(*arguments, status=0, env=None, **options):
    result = subprocess.run(
        command(*arguments),
        capture_output=True,
        errors="surrogateescape",
        env=os.environ | (env or {}),
        timeout=300,
        **options,
    )
    assert "Traceback" not in result.stderr, result.stderr
    assert result.returncode == status, result.stderr
    return result


def predict(*arguments, **options):
    return [json.loads(line) for line in zsl("predict", *arguments, "--format", "jsonl", **options).stdout.splitlines()]


def refusal(*arguments, **options):
    """The message of a wrong call."""
    result = zsl(*arguments, status=2, **options)
    assert not result.stdout
    return result.stderr.splitlines()[-1]


def cosines(a, b):
    return (a * b).sum(axis=1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)


def views(name, folder, count, seed=0):
    """Different crops of one sample, as the photos of a class. A name ending in `negative` inverts the colours."""
    folder.mkdir(parents=True, exist_ok=True)
    image, random = Image.open(SAMPLES / f"{name.split()[0]}.jpg"), np.random.default_rng(seed)
    image = ImageOps.invert(image) if name.endswith("negative") else image
    for number in range(count):
        margins = random.uniform(0, 0.15, 4) * (image.size * 2)
        image.resize((256, 224), box=(*margins[:2], *(image.size - margins[2:]))).save(
            folder / f"{name} {seed}-{number}.jpg"
        )
    return folder


@pytest.fixture
def photos(tmp_path):
    return Path(shutil.copytree(SAMPLES, tmp_path / "photos", ignore=shutil.ignore_patterns("*.md")))


def weights(library, path):
    """Seeded weights in the published checkpoint's layout, and the library's own model that holds them."""
    import timm
    import torch
    import torchvision

    torch.manual_seed(0)
    model = (
        torchvision.models.googlenet(init_weights=True, transform_input=True)
        if library == "goog"
        else timm.create_model(library)
    )
    for parameter in model.parameters():
        if parameter.ndim == 4:
            torch.nn.init.kaiming_normal_(parameter)
    torch.save(model.state_dict(), path)
    return model.eval()


def mutations(data, count):
    """Seeded damage: bytes cut out, repeated, overwritten or put in."""
    random = np.random.default_rng(0)
    pieces = [b'"', b"\n", b"\r", b",", b";", b"\t", b" ", b"\0", b"\xff\xfe", b"9" * 12, b"1e999", b"-", b"("]
    for _ in range(count):
        changed = data
        for _ in range(random.integers(1, 4)):
            start = int(len(changed) * random.random() ** 2)
            stop = start + random.choice([0, 1, 5, 50, 5000])
            middle = [b"", random.bytes(2), changed[start:stop] * 2, pieces[random.integers(len(pieces))]]
            changed = changed[:start] + middle[random.integers(4)] + changed[stop:]
        yield changed
