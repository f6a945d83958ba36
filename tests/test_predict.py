import csv
import io
import os
import pty
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from conftest import CAT, CLASSES, NAMES, SAMPLES, SMALL, command, predict, refusal, views, zsl
from PIL import Image

from zsl_app import Classifier


def test_named_classes():
    rows = predict(SAMPLES, "--classes", "Astronaut,001.Tabby_Cat,cup+of+coffee,old coins,ROCKETS,okapi", "--top", 2)
    assert [row["label"] for row in rows] == ["Astronaut", "001.Tabby_Cat", "cup+of+coffee", "old coins", "ROCKETS"]
    assert all(row["top"][0] == {"label": row["label"], "score": row["score"]} and len(row["top"]) == 2 for row in rows)


def test_the_vocabulary_needs_no_classes():
    astronaut, cat, *_ = predict(SAMPLES)
    assert (astronaut["label"], astronaut["origin"]) == ("person", "zero-shot")
    assert cat["label"] == "cat"
    assert cat["score"] > 0.6
    assert "cat" in predict(CAT, "--fast")[0]["label"]


@pytest.mark.parametrize("extractor", ["res_fc", "fc8+res_fc"])
def test_other_backbones_need_no_training(extractor):
    rows = predict(CAT, SAMPLES / "coffee.jpg", "--extractor", extractor, "--classes", CLASSES)
    assert [row["label"] for row in rows] == ["cat", "coffee"]


def test_each_bad_file_gets_its_own_row(photos):
    (photos / "b empty.jpg").touch()
    (photos / "cb cut.jpg").write_bytes(CAT.read_bytes()[:9000])
    (photos / "coh text.png").write_text("hello")
    (photos / "d gone.jpg").symlink_to("nowhere")
    os.mkfifo(photos / "e pipe.jpg")
    (photos / "rocket.jpg").rename(photos / os.fsdecode(b"r\xe9.PNG"))
    rows = predict(photos, "--classes", CLASSES, status=1)
    assert [row["label"] for row in rows] == [
        "astronaut",
        None,
        "cat",
        None,
        "coffee",
        None,
        "coins",
        None,
        None,
        "rocket",
    ]
    reasons = [row["error"] for row in rows if row["error"]]
    assert all(
        word in reason
        for word, reason in zip(["empty", "truncated", "not a JPEG", "no such", "regular"], reasons, strict=True)
    )
    assert Path(rows[-1]["path"]).exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["gone"], "does not exist"),
        (["."], "No photos found"),
        ([CAT, "--classes", " , "], "is empty"),
        ([CAT, "--classes", "killer whale,Killer_Whale"], "duplicate"),
        ([CAT, "--classes", "cat,???"], "no word in the class '???'"),
        ([CAT, "--top", "0"], "at least 1"),
        ([CAT, "--classes-file", "gone.txt"], "Cannot read gone.txt"),
        ([CAT, "-o", CAT], "an input of this run"),
        ([CAT, "-o", "gone/labels.csv"], "does not exist"),
        ([CAT, "--model", CAT], "not a zsl model"),
        ([CAT, "--classes", "cat", "--examples", CAT.parent], "no example photos"),
    ],
)
def test_wrong_calls(arguments, message):
    assert message in refusal("predict", *arguments)


def test_scores_do_not_depend_on_other_photos_or_on_class_order():
    together = Classifier(NAMES, cache=False).predict([views("rocket", Path("many"), 9), CAT], top=5)[-1]
    (alone,) = Classifier(NAMES[::-1], cache=False).predict(CAT, top=5)
    assert dict(alone.top) == pytest.approx(dict(together.top), rel=1e-4)
    assert sum(dict(alone.top).values()) == pytest.approx(1)


def test_the_api_takes_images_and_arrays():
    image = Image.open(CAT)
    results = Classifier(CLASSES).predict([CAT, image, np.asarray(image), np.asarray(image) / 255, np.zeros((3, 9, 9))])
    assert [result.score for result in results[1:4]] == pytest.approx([results[0].score] * 3)
    assert [result.path for result in results[:2]] == [str(CAT), None]
    assert "height x width" in results[4].error


def test_paths_from_stdin_and_csv_to_a_file():
    for separator in "\n\0":
        zsl("predict", "-", "--classes", CLASSES, "-o", "out.csv", input=f"{CAT}{separator}gone.jpg", status=1)
        header, first, second = csv.reader(io.StringIO(Path("out.csv").read_text()))
        assert (header[:4], first[:2], second[0]) == (
            ["path", "label", "score", "error"],
            [str(CAT), "cat"],
            "gone.jpg",
        )


def test_users_text_stays_text():
    shutil.copy(CAT, "=cat\x1b[31m.jpg")
    arguments = ("predict", "=cat\x1b[31m.jpg", CAT, "--classes", "=cat\x1b]0;x\x07,[red]rocket", "--explain")
    result = zsl(*arguments)
    assert "\x1b" not in result.stdout + result.stderr
    assert "[red]rocket" in result.stderr
    path, label = list(csv.reader(io.StringIO(zsl(*arguments, "--format", "csv").stdout)))[1][:2]
    assert (path[:3], label[:5]) == ("./=", "'=cat")


def test_a_terminal_gets_a_bar_and_a_pipe_gets_none():
    arguments = ("predict", views("cat", Path("many"), 40), "--classes", CLASSES, "--no-cache")
    assert "photos/s" not in (piped := zsl(*arguments).stderr)
    assert "40  cat" in piped
    ours, theirs = pty.openpty()
    subprocess.run(["stty", "cols", "100", "rows", "30"], stdin=theirs, check=True)
    subprocess.run(command(*arguments), stdout=subprocess.DEVNULL, stderr=theirs, check=True)
    assert b"photos/s" in os.read(ours, 1 << 16)


@pytest.mark.parametrize(
    ("stop", "status"), [(lambda it: it.send_signal(signal.SIGINT), 130), (lambda it: it.stdout.close(), 141)]
)
def test_results_stream_and_a_run_can_be_stopped(stop, status):
    arguments = command("predict", *[CAT] * 2000, "--classes", CLASSES, "--no-cache", "--format", "jsonl")
    with subprocess.Popen(
        arguments,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert '"cat"' in process.stdout.readline()
        stop(process)
        assert process.wait(timeout=20) == status
        assert len(process.stderr.readlines()) == 1


WATCHED = """
import os, runpy, sys
def watch(event, arguments):
    if event.startswith("socket.") and event != "socket.gethostname":
        print("NETWORK", event, file=sys.stderr)
    if event == "import" and arguments[0] == "onnxruntime" and os.environ.get("ORT_DISABLE_TELEMETRY") != "1":
        print("NETWORK: ONNX Runtime loads with its telemetry on", file=sys.stderr)
sys.addaudithook(watch)
try:
    runpy.run_module("zsl_app", run_name="__main__")
finally:
    print(*[f"LOADED {name}" for name in ("torch", "gensim", "numpy") if name in sys.modules], file=sys.stderr)
"""


def watched(*arguments, **env):
    inherited = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    return subprocess.run(
        [sys.executable, "-c", WATCHED, *map(str, arguments)], capture_output=True, text=True, env=inherited | env
    )


def test_no_network_and_no_torch_once_the_models_are_there(tmp_path):
    predict(CAT, "--classes", CLASSES)
    fresh = str(tmp_path / "fresh")
    building, warm = (watched("predict", CAT, "--classes", CLASSES, ZSL_CACHE_DIR=fresh) for _ in range(2))
    assert (building.returncode, warm.returncode) == (0, 0)
    assert "LOADED torch" in building.stderr
    assert "NETWORK" not in building.stderr + warm.stderr
    assert warm.stderr.splitlines()[-1] == "LOADED numpy"


def test_a_first_run_without_network_says_so(tmp_path):
    dead = {
        "HF_ENDPOINT": "http://127.0.0.1:1",
        "HF_HUB_CACHE": str(tmp_path / "hub"),
        "ZSL_CACHE_DIR": str(tmp_path / "new"),
    }
    result = watched("predict", CAT, **dead)
    assert result.returncode == 2
    assert "downloads 1,774 MB" in result.stderr.partition("NETWORK")[0]
    assert "needs the network once" in result.stderr
    assert "Traceback" not in result.stderr
    assert "NETWORK" in result.stderr  # so the watch can see a connection


def test_help_loads_nothing_heavy():
    for arguments in (["--help"], ["predict", "--help"], ["evaluate", "--version"]):
        result = watched(*arguments)
        assert (result.returncode, result.stderr.strip()) == (0, "")
        assert "zsl" in result.stdout


def test_the_first_build_survives_a_kill_and_a_race(tmp_path, monkeypatch):
    monkeypatch.setenv("ZSL_CACHE_DIR", str(tmp_path / "fresh"))
    arguments = command("cache", CAT, "--extractor", SMALL)
    with subprocess.Popen(arguments) as process:
        while not list(tmp_path.glob("fresh/built/*.partial/*")):
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
    racers = [subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) for _ in range(2)]
    notices = "".join(racer.communicate()[1] for racer in racers)
    assert [racer.returncode for racer in racers] == [0, 0]
    assert notices.count("Preparing") == 1


def test_a_cache_folder_that_cannot_be_made_does_not_stop_predict():
    Path("file").touch()
    (row,) = predict(CAT, "--classes", CLASSES, "--extractor", SMALL, env={"ZSL_CACHE_DIR": "file/cache"})
    assert row["label"] == "cat"
