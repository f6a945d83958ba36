"""What an output may replace, and what every output shows."""

import csv
import errno
import json
import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
import scipy.io
from conftest import CAT, SAMPLES, SMALL, command, predict, refusal, views, weights, zsl

from zsl_app import Model, ZslError
from zsl_app.cli.command_line import is_closed_pipe
from zsl_app.outputs import plots

PREDICT = ("predict", CAT, "--fast", "--classes", "cat,coffee,rocket")
OUTPUTS = {
    "labels.csv": (*PREDICT, "-o"),
    "labels.tsv": (*PREDICT, "-o"),
    "labels.json": (*PREDICT, "-o"),
    "labels.jsonl": (*PREDICT, "-o"),
    "labels.txt": (*PREDICT, "-o"),
    "clip.MOV": (*PREDICT, "--report"),
    "f.npz": ("cache", CAT, "--extractor", SMALL, "--export"),
    "att_splits.mat": ("cache", CAT, "--extractor", SMALL, "--export"),
}


@pytest.mark.parametrize("name", OUTPUTS)
def test_only_what_is_empty_or_our_own_is_replaced(name):
    Path("theirs").write_text("precious")
    Path(name).symlink_to("theirs")
    assert "--force" in refusal(*OUTPUTS[name], name)
    assert Path("theirs").read_text() == "precious"
    zsl(*OUTPUTS[name], name, "--force")
    zsl(*OUTPUTS[name], name)
    assert Path("theirs").stat().st_size > 50


def test_another_kind_of_output_or_of_data_is_not_our_own():
    zsl(*PREDICT, "-o", "rows")
    scipy.io.savemat("res101.mat", {"features": np.ones(3), "labels": np.ones(3), "image_files": np.ones(3)})
    np.savez("theirs.npz", features=np.ones(3))
    Path("IMG_1.CR2").write_text("raw")
    for arguments in [
        (*PREDICT, "--report", "rows"),
        (*OUTPUTS["f.npz"], "res101.mat"),
        (*OUTPUTS["f.npz"], "theirs.npz"),
    ]:
        assert "--force" in refusal(*arguments)
    refusal(*PREDICT, "-o", "IMG_1.CR2")
    assert "an input" in refusal(*PREDICT, "--examples", "rows", "-o", "./rows", "--force")


@pytest.mark.parametrize("name", ["plot.png", "plot.svg", "paper.pdf"])
def test_a_plot_replaces_only_a_plot(name):
    plots.confusion(name, ["a", "b"], [[1, 0], [0, 1]])
    plots.check_plot_path(name, force=False)
    Path(name).write_bytes(Path(name).read_bytes().replace(b"zsl plot", b"somebody"))
    with pytest.raises(ZslError, match="--force"):
        plots.check_plot_path(name, force=False)


def test_a_model_replaces_only_a_model_and_never_an_input():
    for name in ("cat", "rocket"):
        views(name, Path("zoo", name), 2)
    weights("resnet18", "ck.pth")
    before = Path("ck.pth").read_bytes()
    arguments = ("train", "zoo", "--extractor", SMALL, "--checkpoint", "ck.pth", "-o", "ck.pth")
    assert "an input" in refusal(*arguments, "--force")
    with pytest.raises(ZslError, match="--force"):
        Model.load().save("ck.pth")
    assert Path("ck.pth").read_bytes() == before
    Path("empty").touch()
    for _ in range(2):
        Model.load().save("empty")


@pytest.mark.parametrize("option", ["-o", "--report"])
def test_a_descriptor_is_appended_to(option):
    Path("log").write_text("earlier\n")
    with Path("log").open("a") as log:
        subprocess.run(command(*PREDICT, option, "/dev/stdout"), stdout=log, check=True)
    assert Path("log").read_text().startswith("earlier\n")
    assert "cat.jpg" in Path("log").read_text()


def test_an_ending_gets_its_format_or_a_message():
    for name in ("x.json", "x.tsv"):
        zsl(*PREDICT, "-o", name)
    assert json.loads(Path("x.json").read_text())[0]["label"] == "cat"
    assert next(csv.DictReader(Path("x.tsv").read_text().splitlines(), delimiter="\t"))["label"] == "cat"
    assert "cannot be written as .xlsx" in refusal(*PREDICT, "-o", "x.xlsx")
    assert "trained model" in refusal(*PREDICT, "--generalized")


def test_every_output_shows_a_poor_fit():
    arguments = (CAT, SAMPLES / "coins.jpg", *PREDICT[2:])
    assert [row["poor_fit"] for row in predict(*arguments)] == [False, True]
    result = zsl("predict", *arguments, "--format", "csv", "--sort-into", "s")
    assert [row["poor_fit"] for row in csv.DictReader(result.stdout.splitlines())] == ["false", "true"]
    assert "1  with a poor fit" in result.stderr
    assert [path.parent.name for path in Path("s").rglob("coins.jpg")] == ["_poor fit"]
    _, row = csv.DictReader(zsl("predict", *arguments, "--format", "csv", "--reject").stdout.splitlines())
    assert (row["label"], row["nearest"]) == ("", predict(*arguments)[1]["label"])


def test_the_summary_counts_videos(photos):
    (photos / "clip.mov").touch()
    assert "Passed over: 1 video (.mov).\n5 photos" in zsl("predict", photos, *PREDICT[2:]).stderr


def test_slow_stdin_gets_its_row_and_sigterm_leaves_no_draft():
    arguments = command("predict", "-", *PREDICT[2:], "--format", "jsonl")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["timeout", "60", *arguments], **pipes) as process:
        print(CAT, file=process.stdin, flush=True)
        assert '"cat"' in process.stdout.readline()
    with subprocess.Popen([*arguments, "-o", "rows.jsonl"], **pipes) as process:
        while not any(Path().glob(".zsl-*/*")):
            assert process.poll() is None
        process.send_signal(signal.SIGTERM)
        assert process.wait() == 143
    assert not os.listdir()  # noqa: PTH208
    assert "No photos" in refusal("predict", "-", *PREDICT[2:], input="")


def test_a_closed_pipe_on_windows():
    invalid = OSError(errno.EINVAL, "Invalid argument")
    assert [is_closed_pipe(invalid, system) for system in ("win32", "linux")] == [True, False]
    assert not is_closed_pipe(OSError(errno.EINVAL, "Invalid argument", "a:b"), "win32")
