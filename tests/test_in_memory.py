"""Photos that a program holds, and programs that fork."""

import io
import multiprocessing
from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import CAT, NAMES, SAMPLES
from PIL import Image, ImageSequence

from zsl_app import Classifier, Collection, Features, ZslError

PATHS = [SAMPLES / f"{name}.jpg" for name in NAMES]


def labels(photos, **options):
    return [prediction.label for prediction in Classifier(NAMES, fast=True).predict(photos, **options)]


def frames():
    return [Image.open(path).convert("RGB").resize((256, 256)) for path in PATHS]


def one_array():
    array = np.empty((256, 256, 3), np.uint8)
    for frame in frames():
        array[:] = frame
        yield array


def closed_after_use():
    for path in PATHS:
        with Image.open(path) as image:
            yield image


def open_files():
    for path in PATHS:
        with path.open("rb") as file:
            yield file


def animation():
    first, *rest = frames()
    first.save(file := io.BytesIO(), "GIF", save_all=True, append_images=rest)
    return ImageSequence.Iterator(Image.open(file))


def tensors():
    return torch.from_numpy(np.stack(frames())).permute(0, 3, 1, 2).requires_grad_(False).bfloat16() / 255


@pytest.mark.parametrize(
    "make",
    [
        one_array,
        closed_after_use,
        open_files,
        animation,
        tensors,
        lambda: map(Path.read_bytes, PATHS),
        lambda: np.array(list(map(str, PATHS))),
    ],
)
def test_each_photo_gets_its_own_label(make):
    assert labels(make()) == NAMES


def test_one_photo_of_any_kind():
    for photo in (CAT.read_bytes(), io.BytesIO(CAT.read_bytes()), tensors()[1], torch.tensor(np.array(frames()[1]))):
        assert labels(photo) == ["cat"]


def test_nothing_gives_nothing_and_a_wrong_type_a_message():
    assert labels([]) == labels(iter([]), adapt=True) == labels(Collection([], fast=True)) == []
    assert Features().extract([])[1].shape == (0, 768)
    for wrong in (7, [None], io.StringIO("text")):
        with pytest.raises(ZslError, match="is not a photo"):
            labels(wrong)
    (closed := Image.open(CAT)).close()
    assert "cannot read" in Classifier(NAMES, fast=True).predict(closed)[0].error


@pytest.mark.parametrize("classes", ["dog,cat,horse", None])
def test_the_fast_model_rejects_blank_frames(classes):
    noise = np.random.default_rng(1).integers(0, 10, (300, 400, 3), np.uint8)
    blanks = [Image.new("RGB", (400, 300), colour) for colour in ("black", "white", "grey")]
    found = Classifier(classes, fast=True).predict([*blanks, noise, CAT], reject=True)
    assert [it.label is None for it in found] == [True] * 4 + [False]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_worker_can_predict_after_its_parent():
    classifier, context = Classifier(NAMES, cache=False), multiprocessing.get_context("fork")
    classifier.predict(PATHS)
    answers = context.Queue()

    def work():
        answers.put([it.label for it in classifier.with_classes("dog,cat").predict([CAT, CAT])])
        classifier.close()

    (worker := context.Process(target=work, daemon=True)).start()
    assert answers.get(timeout=60) == ["cat", "cat"]
    worker.join(60)
    assert worker.exitcode == 0
