import io
import os
import resource
import shutil
import signal
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
import scipy.io
from conftest import CAT, CLASSES, ROOT, SMALL, command, predict, refusal, views, zsl
from PIL import Image

from extractors import feature_cache, file_index, identity
from extractors.feature_cache import FeatureCache
from zsl_app import Classifier, Features
from zsl_app.models import imagenet
from zsl_common.files import file_digest


def computed(paths, name=SMALL, **options):
    return sum(batch.computed for batch in Features(name, **options).stream(paths))


def entries():
    with closing(feature_cache.FeatureCache()) as store:
        return sum(store.counts().values())


def wait_for_entries(process):
    while not entries():
        assert process.poll() is None
        time.sleep(0.05)


def test_only_new_content_is_computed(photos):
    shutil.copy(photos / "cat.jpg", photos / "cat copy.jpg")
    assert computed(photos) == 5
    assert computed(photos.rename("moved")) == 0


def test_an_edit_that_keeps_size_and_time_is_computed():
    Image.new("RGB", (64, 64), "red").save("a.bmp")
    before, first = Path("a.bmp").stat(), Features(SMALL).extract("a.bmp")[1]
    Image.new("RGB", (64, 64), "blue").save("a.bmp")
    os.utime("a.bmp", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert not np.allclose(first, Features(SMALL).extract("a.bmp")[1])


def test_the_key_covers_precision_decoding_and_layer():
    runs = [(None, {"fast": True}), (None, {}), (None, {"exact": True}), (SMALL, {}), (f"res_fc:{SMALL}", {})]
    assert [computed(CAT, name, **options) for name, options in runs * 2] == [1] * 5 + [0] * 5


def test_parts_of_a_concatenation_are_shared(photos):
    alone = Features(SMALL).extract(photos)[1]
    both = Features(f"res_fc+{SMALL}").extract(photos)[1]
    assert entries() == 10
    assert computed(photos, "res_fc") == 0
    np.testing.assert_array_equal(both[:, 1000:], alone)


def test_exports_are_aligned_and_skip_bad_files():
    views("cat", Path("set/cat"), 2)
    views("rocket", Path("set/rocket"), 2)
    Path("set/cat/bad.jpg").write_text("no")
    for name in ("f.npz", "f.mat"):
        assert "bad.jpg" in zsl("cache", "set", "--extractor", SMALL, "--export", name, status=1).stderr
    npz, mat = np.load("f.npz", allow_pickle=False), scipy.io.loadmat("f.mat")
    np.testing.assert_array_equal(npz["features"], Features(SMALL, cache=False).extract(npz["paths"].tolist())[1])
    np.testing.assert_array_equal(mat["features"].T, npz["features"])
    assert [cell[0][0] for cell in mat["image_files"]] == npz["paths"].tolist()
    assert mat["labels"].tolist() == [[1], [1], [2], [2]]


def test_a_killed_run_and_two_writers_export_what_a_plain_run_does():
    folder = views("cat", Path("many"), 300)
    arguments = ("cache", folder, "--extractor", SMALL)
    expected = Features(SMALL, cache=False).extract(folder)[1]
    with subprocess.Popen(command(*arguments, "--export", "killed.npz")) as process:
        wait_for_entries(process)
        process.kill()
    assert 0 < entries() < 300
    assert not Path("killed.npz").exists()
    writers = [subprocess.Popen(command(*arguments, "--export", f"{number}.npz")) for number in range(2)]
    assert [writer.wait() for writer in writers] == [0, 0]
    for number in range(2):
        np.testing.assert_array_equal(np.load(f"{number}.npz")["features"], expected)


def test_a_full_disk_keeps_finished_work(photos):
    def small_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, 150_000))

    predict(photos, "--classes", CLASSES)
    folder = views("cat", Path("many"), 60)
    assert "cannot be written" in refusal("cache", folder, preexec_fn=small_disk)
    assert len(predict(folder, "--classes", CLASSES, preexec_fn=small_disk)) == 60
    assert computed(photos, "siglip2", fast=True) == 0
    assert "0 unreadable" in zsl("cache", folder).stderr


def newer(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 99")


@pytest.mark.parametrize(
    ("harm", "word"), [(lambda path: path.write_bytes(b"junk" * 9000), "damaged"), (newer, "newer")]
)
def test_a_damaged_or_newer_cache_is_left_alone(harm, word):
    expected = predict(CAT, "--classes", CLASSES)
    harm(feature_cache.location())
    before = feature_cache.location().read_bytes()
    assert predict(CAT, "--classes", CLASSES) == expected
    assert word in refusal("cache", CAT)
    assert feature_cache.location().read_bytes() == before
    zsl("cache", "--clear")
    assert "1 computed" in zsl("cache", CAT).stderr


def test_a_flipped_bit_is_never_misread():
    expected = Features(SMALL).extract(CAT)[1]
    data = bytearray(feature_cache.location().read_bytes())
    data[data.index(expected.tobytes()) + 3] ^= 1
    feature_cache.location().write_bytes(data)
    np.testing.assert_array_equal(Features(SMALL).extract(CAT)[1], expected)


def test_a_read_only_cache_is_still_read(photos, monkeypatch):
    assert computed(CAT) == 1
    monkeypatch.setattr(os, "access", lambda *_: False)  # permissions do not bind root
    assert [computed(photos), computed(photos)] == [4, 4]


def test_privacy_info_and_pruning(photos):
    computed(photos)
    assert feature_cache.location().stat().st_mode & 0o077 == 0
    with closing(sqlite3.connect(feature_cache.location())) as db, db:
        db.execute("UPDATE features SET used = used - 100")
    assert computed(CAT) == 0
    assert "Dropped 4" in zsl("cache", "--prune", 30).stderr
    assert f"{SMALL} pooled float32 | 1" in zsl("cache", "--info").stdout


def test_a_format_1_cache_opens():
    shutil.copy(ROOT / "tests/data/features-v1.sqlite", feature_cache.location())
    assert computed(CAT) == 0


def test_a_network_drive_gets_no_write_ahead_log(monkeypatch):
    def mode():
        with closing(sqlite3.connect(feature_cache.location())) as db:
            return db.execute("PRAGMA journal_mode").fetchone()[0]

    computed(CAT)
    assert mode() == "wal"
    drive = SimpleNamespace(mountpoint=str(feature_cache.location().parent), fstype="nfs4", opts="rw")
    monkeypatch.setattr(psutil, "disk_partitions", lambda all, real=psutil.disk_partitions: [*real(all), drive])
    monkeypatch.setattr(feature_cache, "_is_remote", feature_cache._is_remote.__wrapped__)
    assert computed(CAT) == 0
    assert mode() != "wal"


def test_a_windows_share_has_no_host_in_its_uri():
    paths = (r"\\nas\me\a b.db", r"C:\me\a?.db")
    assert [feature_cache._uri(PureWindowsPath(it)) for it in paths] == [
        "file:////nas/me/a%20b.db",
        "file:///C:/me/a%3F.db",
    ]


def test_a_rerun_reads_no_unchanged_photo_and_notices_a_disguised_edit(photos, monkeypatch):
    time.sleep(0.1)  # a file that has only just changed is not indexed
    source, read, cat = Features(fast=True), [], photos / "cat.jpg"
    _, before = source.extract(photos)
    monkeypatch.setattr(identity, "of_file", lambda path, real=identity.of_file: (read.append(path), real(path))[1])
    assert np.array_equal(source.extract(photos)[1], before)
    assert not read
    status = cat.stat()
    with cat.open("r+b") as file:
        file.write(_smaller_jpeg().ljust(status.st_size, b"\0"))
    os.utime(cat, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert cat.stat().st_size == status.st_size
    assert (source.extract(photos)[1] != before).any(axis=1).tolist() == [False, True, False, False, False]
    assert read == [str(cat)]


def _smaller_jpeg():
    Image.new("RGB", (64, 64), "green").save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


@pytest.mark.parametrize(("kind", "age"), [("vfat", 10**10), ("fuse.sshfs", 10**10), ("ext4", 0)])
def test_a_file_whose_times_prove_nothing_is_always_read(photos, monkeypatch, kind, age):
    monkeypatch.setattr(file_index, "file_system", lambda _: SimpleNamespace(fstype=kind))
    monkeypatch.setattr(time, "time_ns", lambda: (photos / "cat.jpg").stat().st_ctime_ns + age)
    with closing(FeatureCache()) as store:
        index = file_index.FileIndex(store)
        assert index(photos / "cat.jpg").plain == file_digest(CAT)
        assert not index.take_new()


def test_remembered_second_views_change_nothing_and_belong_to_their_list(monkeypatch):
    lists = ["tabby,Egyptian cat,tiger cat", "tabby,Egyptian cat,lynx"]
    plain = [Classifier(names, cache=False).probabilities(CAT) for names in lists]
    for again in (False, True):
        if again:
            monkeypatch.setattr(imagenet, "best_cosine", lambda *_: pytest.fail("It was computed again."))
        for names, expected in zip(lists, plain, strict=True):
            np.testing.assert_allclose(Classifier(names).probabilities(CAT), expected, atol=1e-5)
    with pytest.raises(pytest.fail.Exception):  # so these photos do take the second view
        Classifier(lists[0], cache=False).probabilities(CAT)


def test_a_long_list_does_not_fill_the_cache_with_scores(monkeypatch):
    def remembered():
        with closing(sqlite3.connect(feature_cache.location())) as db:
            query = "SELECT length(vector) / 4 FROM features JOIN extractors ON id = extractor WHERE key LIKE ?"
            return {size for (size,) in db.execute(query, [f"{feature_cache.DERIVED} [%"])}

    monkeypatch.setattr(imagenet, "_REMEMBERED", 3)
    for names in ("tabby,Egyptian cat,tiger cat", "tabby,Egyptian cat,tiger cat,lynx"):
        Classifier(names).predict(CAT)
    assert remembered() == {1, 3}
