"""The sorter alone, given labels. It needs no network, so these also run as a user other than root."""

import os
import random
import shutil
import sqlite3
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from extractors.folders import class_folders, find_photos
from zsl_app import Model, Prediction, ZslError
from zsl_app.outputs import sorting
from zsl_app.outputs.sink import Request
from zsl_common.files import atomic

CLASSES = ["a", "b", "sheep/lamb"]
NOBODY = 65534


@pytest.fixture(autouse=True, params=["as given", "not root"])
def user(request, monkeypatch):
    is_root = request.param == "not root" and os.geteuid() == 0
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.chdir(folder)
        model = Model.load()  # while the checkout can still be read
        if is_root:
            os.chown(folder, NOBODY, NOBODY)
            os.seteuid(NOBODY)
        try:
            yield model
        finally:
            if is_root:
                os.seteuid(0)


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def sort(source, label, into="s", link=False):
    """`label` is one for all, or a function of a photo's content."""
    with sorting.Sorter(into, Request([source], link=link)).open(SimpleNamespace(classes=CLASSES)) as sorter:
        for path in find_photos([source]):
            sorter.add(Prediction(path, label(Path(path).read_text()) if callable(label) else label))


def contents(folder="s"):
    files = (path for path in Path(folder).rglob("[!.]*") if not path.is_dir())
    return {str(path.relative_to(folder)): path.read_text() if path.exists() else None for path in files}


def test_a_copying_sort_replaces_links_and_a_linking_one_keeps_copies():
    write({"p/1.jpg": "one", "p/1.jpg.xmp": "notes"})
    for link in (True, False, True):
        sort("p", "a", link=link)
    shutil.rmtree("p")
    assert contents() == {"a/1.jpg": "one", "a/1.jpg.xmp": "notes"}


@pytest.mark.parametrize("link", [False, True])
def test_a_move_by_hand_stands(link):
    write({"p/1.jpg": "one"})
    sort("p", "a", link=link)
    Path("s/b").mkdir()
    Path("s/a/1.jpg").rename("s/b/renamed.jpg")
    assert list(find_photos(["."])) == ["./p/1.jpg"]
    for label in ("a", "sheep/lamb"):
        sort("p", label)
        assert contents() == {"b/renamed.jpg": "one"}


@pytest.mark.parametrize("link", [False, True])
def test_a_photo_is_known_through_a_link_and_in_a_renamed_folder(link):
    write({"p/1.jpg": "one", "p/twin.jpg": "one"})
    sort("p", "a", link=link)
    Path("alias").symlink_to("p")
    sort("alias", "b", link=link)
    Path("p").rename("q")
    sort("q", "sheep/lamb", link=link)
    assert contents() == {"sheep%2Flamb/1.jpg": "one"}


def test_only_what_was_placed_is_skipped_later():
    write({"new/1.jpg": "one", "Pictures/2024/own.jpg": "own", "Pictures/2024/a/own too.jpg": "too"})
    sort("new", "a", into="Pictures/2024")
    assert list(find_photos(["Pictures"])) == ["Pictures/2024/a/own too.jpg", "Pictures/2024/own.jpg"]
    sort("Pictures", "b", into="Pictures/2024")
    assert sorted(contents("Pictures/2024")) == ["a/1.jpg", "a/own too.jpg", "b/own.jpg", "own.jpg"]


def test_what_sorting_made_is_no_class():
    write({"ds/cat/1.jpg": "one", "ds/dog/2.jpg": "two"})
    sort("ds", {"one": "sheep/lamb", "two": None}.get, into="ds/sorted")
    assert list(class_folders(Path("ds"))) == ["cat", "dog"]
    assert list(class_folders(Path("ds/sorted"))) == ["sheep/lamb"]


def test_a_read_only_photo_is_sorted_and_relabelled():
    write({"p/1.jpg": "one"})
    Path("p/1.jpg").chmod(0o444)
    for label in "ab":
        sort("p", label)
    assert contents() == {"b/1.jpg": "one"}


def test_sidecars_go_along_and_the_users_edits_to_them_are_kept():
    write({"p/1.CR2": "raw", "p/1.jpg": "jpeg", "p/1.xmp": "shared", "p/1.jpg.XMP": "old", "p/x/1.jpg": "other"})
    write({"p/x/1.jpg.XMP": "its own"})
    sort("p", "a")
    write({"p/1.jpg.XMP": "newer", "s/a/1 (2).jpg.XMP": "edited here"})
    sort("p", {"raw": "a", "jpeg": "b", "other": "b"}.get)
    assert contents() == {
        **{"a/1.CR2": "raw", "a/1.xmp": "shared", "b/1.jpg": "jpeg", "b/1.xmp": "shared", "b/1.jpg.XMP": "newer"},
        **{"b/1 (2).jpg": "other", "b/1 (2).jpg.XMP": "edited here"},
    }


def test_a_folder_from_the_first_release_goes_on():
    write({"p/1.jpg": "one", "p/2.jpg": "two", "p/3.jpg": "three", "s/a/3.jpg": "edited", "s/b/.keep": ""})
    for source, target in [("1", "a/1"), ("1", "b/1 (2)"), ("2", "b/2")]:
        shutil.copy2(f"p/{source}.jpg", f"s/{target}.jpg")
    rows = [(f"{it}.jpg".encode(), bytes(Path(f"p/{it[2]}.jpg").absolute())) for it in ("a/1", "b/1 (2)", "a/2", "a/3")]
    with closing(sqlite3.connect("s/.zsl-sorted")) as db, db:
        db.executescript(
            "PRAGMA user_version = 1; CREATE TABLE placed (target BLOB PRIMARY KEY, source BLOB NOT NULL);"
        )
        db.executemany("INSERT INTO placed VALUES (?, ?)", rows)
    assert list(find_photos(["."]))[3:] == ["./s/a/3.jpg"]
    sort("p", "a")
    assert contents() == {"a/1.jpg": "one", "b/2.jpg": "two", "a/3.jpg": "edited", "a/3 (2).jpg": "three"}


def test_files_of_one_name_take_a_few_looks_each(monkeypatch):
    write({f"p/{number}/cover.jpg": str(number) for number in range(200)})
    looks, real = [], os.path.lexists
    monkeypatch.setattr(os.path, "lexists", lambda path: looks.append(path) or real(path))
    sort("p", "a")
    assert len(contents()) == 200
    assert len(looks) < 1000


def test_a_file_that_cannot_be_written_is_refused_and_a_foreign_one_is_kept(user):
    write({"theirs": "precious"})
    with pytest.raises(ZslError, match="--force"):
        user.save("theirs")
    with pytest.raises(KeyError), atomic("theirs") as draft:
        draft.write_text("half")
        raise KeyError
    assert contents(".") == {"theirs": "precious"}


@pytest.mark.parametrize("seed", range(40))
def test_no_sequence_of_steps_loses_a_photo_or_leaves_one_in_two_classes(seed):
    chance, source, moved = random.Random(seed), Path("p"), {}
    write({f"p/{number % 3}/{number // 3}.jpg": f"photo {number}" for number in range(8)} | {"p/twin.jpg": "photo 0"})
    photos = sorted(set(contents("p").values()))
    for step in range(14):
        action = chance.choice(["copy", "link", "move", "rename", "rename source", "delete", "copy folder"])
        placed = [path for path in sorted(Path("s").glob("*/*.jpg")) if path.exists()]
        if action in {"move", "rename", "delete"} and placed:
            path = chance.choice(placed)
            folder = Path("s", chance.choice("abc")) if action == "move" else path.parent
            if action == "delete":
                moved.pop(path.read_text(), None)
                path.unlink()
                continue
            moved |= {path.read_text(): folder.name} if folder != path.parent else {}
            folder.mkdir(exist_ok=True)
            path.rename(folder / f"by hand {step}.jpg")
        elif action == "rename source":
            source = source.rename(f"p{step}")
        elif action == "copy folder" and placed:
            shutil.copytree(Path("s").rename(f"old{step}"), "s", symlinks=True, copy_function=shutil.copy)
        elif action in {"copy", "link"}:
            labels = {photo: chance.choice("ab") for photo in photos}
            sort(source, labels.get, link=action == "link")
            assert Counter(contents().values()) == Counter(photos)
            where = {photo: name[0] for name, photo in contents().items()}
            assert all(where[photo] in {labels[photo], moved.get(photo)} for photo in photos)
        assert sorted(set(contents(source).values())) == photos
    sort(source, "a")
    shutil.rmtree(source)
    assert Counter(contents().values()) == Counter(photos)
