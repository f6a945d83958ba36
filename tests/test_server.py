"""What `zsl serve` answers, and keeps, without a browser."""

import http.client
import json
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import psutil
import pytest
from browsers import serving
from conftest import CAT, NAMES, command, mutations, refusal, views

from zsl_app import Classifier, ClassSpec, Features, ZslError
from zsl_app.api.features import open_model
from zsl_app.classes.examples import read_examples
from zsl_app.classes.work import Class, Correction, Work
from zsl_app.web import live, shelf
from zsl_app.web.first_answer import FirstAnswer
from zsl_app.web.library import Library

pytestmark = pytest.mark.usefixtures("shared_cache")


def ask(address, path="", body=None, **headers):
    parts = urlsplit(address)
    connection = http.client.HTTPConnection(parts.netloc, timeout=60)
    headers = {"Content-Type": "application/json"} | {name.replace("_", "-"): it for name, it in headers.items()}
    path = path if path.startswith("/") else parts.path + path
    connection.request("GET" if body is None else "POST", path, None if body is None else json.dumps(body), headers)
    response = connection.getresponse()
    return response.status, response.read(), response.headers


def test_only_our_own_page_gets_anything(photos):
    Path("photos/secret.jpg").write_text("not a photo")
    with serving(photos) as (address, process):
        status, _, headers = ask(address)
        assert status == 200
        assert "default-src 'none'" in headers["content-security-policy"]
        assert "unsafe" not in headers["content-security-policy"]
        assert [it.laddr.ip for it in psutil.Process(process.pid).net_connections() if it.status == "LISTEN"] == [
            "127.0.0.1"
        ]
        port, token = urlsplit(address).port, urlsplit(address).path
        for path in ("/", "/small/0", token[:-2] + "/small/0", "/%ff/"):
            assert ask(address, path)[0] == 403
        change = {"classes": [{"key": "a", "name": "cat"}]}
        for wrong in ({"Host": f"evil.example:{port}"}, {"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}):
            assert ask(address, "small/0", **wrong)[0] == ask(address, "change", change, **wrong)[0] == 403
        assert ask(address, "change", change, Content_Type="text/plain")[0] == 400
        assert ask(address, "large/0")[1].startswith(b"\xff\xd8")
        for path in ("large/5", "large/6", "large/-1", "large/../../etc/passwd", "raw/0", "page/style.css"):
            assert ask(address, path)[0] == 404
        for wrong in (
            [],
            {"corrections": [[-1, []]]},
            {"corrections": [[0, ["b"]]]},
            {"classes": [{"key": "a", "name": 1}]},
        ):
            assert ask(address, "change", wrong)[0] == 400
        assert json.loads(ask(address, "news/0")[1])["work"]["classes"] == []
        (file,) = shelf.folder().glob("*.json")
        assert not (file.stat().st_mode | file.parent.stat().st_mode) & 0o077
        assert "Another `zsl serve`" in refusal("serve", photos)


def test_the_browser_is_not_given_the_token_on_its_command_line(photos, monkeypatch):
    Path("browser.py").write_text("import sys; open('told', 'w').write(sys.argv[1])")
    monkeypatch.setenv("BROWSER", f"{sys.executable} browser.py %s")
    with subprocess.Popen(command("serve", photos), stdout=subprocess.PIPE, text=True) as process:
        address = process.stdout.readline().strip()
        while not (Path("told").exists() and Path("told").read_text()) and process.poll() is None:
            time.sleep(0.05)
        file = Path(Path("told").read_text().removeprefix("file://"))
        is_right = address in file.read_text() and not file.parent.stat().st_mode & 0o077
        process.terminate()
    assert is_right
    assert (process.returncode, file.exists()) == (0, False)


def test_wrong_calls(photos):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "in use" in refusal("serve", photos, "--port", taken.getsockname()[1])
    Path("notes.json").write_text('{"mine": 1}')
    assert "left as it is" in refusal("serve", photos, "--work", "notes.json")
    assert Path("notes.json").read_text() == '{"mine": 1}'


def test_a_work_file_is_refused_or_read_whole(tmp_path):
    work = Work(
        {"a": Class("cat", "grey", ("puss",)), "b": Class("dog", removed=True)},
        {"0" * 32: Correction(("a",), "x"), "1" * 32: Correction(("b",), "y")},
    )
    work.save(path := tmp_path / "work.json")
    assert Work.load(path) == work
    assert [it.labels for it in read_examples(path)] == [("cat",)]
    data = path.read_bytes()
    path.write_bytes(data.replace(b'"version": 1', b'"version": 2'))
    with pytest.raises(ZslError, match="newer zsl"):
        Work.load(path)
    refused = 0
    for damaged in mutations(data, 200):
        path.write_bytes(damaged)
        try:
            Work.load(path)
        except ZslError:
            refused += 1
    assert refused > 150


def test_a_correction_never_lands_on_another_photo_at_its_path(photos, caplog):
    Path("rows.csv").write_text(f"path,label,content\nphotos/cat.jpg,rocket,h{'0' * 32}\nphotos/coins.jpg,cat,\n")
    labels = [it.label for it in Classifier(NAMES, examples="rows.csv").predict([CAT, photos / "coins.jpg"])]
    assert labels == ["cat", "cat"]
    assert "no longer the photo" in caplog.text


def test_a_copy_or_a_parent_folder_starts_from_the_work_on_its_photos(photos):
    with shelf.opened(library := Library(["photos"]), None) as (path, work):
        shelf.including(work, [ClassSpec("pet")], []).changed({}, {library.contents[1]: Correction((), "")}, {}).save(
            path
        )
    shutil.copytree(photos, "all/copy")
    views("cat", Path("unrelated"), 2)
    with shelf.opened(Library(["all"]), None) as (other, work):
        assert (other != path, list(work.corrections), len(work.classes)) == (True, [library.contents[1]], 1)
    with shelf.opened(Library(["unrelated"]), None) as (_, work):
        assert not work.classes


@pytest.mark.parametrize("switch", ["reject", "adapt", "tags"])
def test_the_last_of_the_live_answers_is_the_commands(photos, monkeypatch, switch):
    monkeypatch.setattr(live, "CHUNK", 1)
    for name in ("cat", "coffee", "rocket"):
        views(name, photos, 4 * (switch != "tags"))
    library, kind = Library([str(photos)]), open_model(None, {})
    list(library.load(Features.of(kind.all_views, {})))
    sorter, work = live.Live(kind, library, {}), Work(switches={switch: True})
    next(sorter.results(shelf.including(work, [ClassSpec("dog")], []), {}))  # dropped half way
    work = shelf.including(work, list(map(ClassSpec, ["tabby", "Egyptian cat", "missile", "rocket"])), [])
    list(sorter.results(work, {}))
    work = work.changed({}, {library.contents[0]: Correction((next(iter(work.classes)),), library.paths[0])}, {})
    work.save("work.json")
    *_, last = sorter.results(work, {})
    expected = Classifier(examples="work.json").predict(photos, **{switch: True})
    found = list(last.verdicts.predictions(next(library.batches(library.rows)), last.labeller.class_set))
    assert [(it.labels, it.poor_fit) for it in found] == [(it.labels, it.poor_fit) for it in expected]
    assert np.allclose([it.score for it in found], [it.score for it in expected], atol=2e-3)


def test_a_first_answer_scores_only_the_classes_whose_wordings_changed(photos):
    kind = open_model(None, {})
    features = Features.of(kind.extractor, {}).extract(photos)[1]
    before, after = (
        kind.classes(list(map(ClassSpec, names))).scorer
        for names in (["rocket", "animal", "coffee", "coin"], ["animal", "cat", "rocket", "coffee"])
    )
    marked = before.scores(features[:3]) + 1000
    answer = FirstAnswer(after, FirstAnswer(before, None, marked), marked)
    expected = after.scores(features)
    np.testing.assert_allclose(answer(features[3:], slice(3, 5)), expected[3:], atol=1e-3)
    # "animal" no longer covers cats.
    np.testing.assert_allclose(
        answer(features[:3], slice(0, 3)), expected[:3] + np.array([0, 0, 1000, 1000]), atol=1e-3
    )
