"""A folder per class, of copies or links. Originals are only ever read."""

import itertools
import os
import shutil
import sqlite3
from collections.abc import Iterable
from pathlib import Path
from typing import Self

from extractors.folders import SKIP_MARKER
from zsl_app.api.classifier import Classifier
from zsl_app.api.decisions import Prediction
from zsl_app.outputs.sink import Request, Sink
from zsl_common.errors import ZslError
from zsl_common.files import StrPath, atomic, file_digest
from zsl_common.safe_text import REJECTED_FOLDER, folder_name

FORMAT_VERSION = 1


def _check_destination(folder: StrPath, inputs: Iterable[StrPath]) -> None:
    """Later runs skip the sorted folder, so it must not be where the photos to sort are."""
    target = Path(folder).resolve()
    if target.exists() and not target.is_dir():
        raise ZslError(f"{folder} is a file. Give --sort-into a folder.")
    is_foreign = target.exists() and not (target / SKIP_MARKER).exists() and any(target.iterdir())
    for path in inputs:
        source = Path(path).resolve()
        if source.is_relative_to(target) or (is_foreign and target.is_relative_to(source)):
            raise ZslError(f"{folder} holds photos that are to be sorted ({path}). Give --sort-into a new folder.")


class Sorter(Sink):
    """Keeps a record of what it placed, so that a rerun adds nothing twice and moves a photo whose label changed."""

    is_folder = True

    def __init__(self, destination: str, request: Request) -> None:
        super().__init__(destination, request)
        _check_destination(destination, request.paths)
        self._root = Path(destination)

    def open(self, classifier: Classifier) -> Self:
        self._root.mkdir(parents=True, exist_ok=True)
        try:
            # The lock is held to the end, so two runs cannot choose the same free name.
            self._record = sqlite3.connect(self._root / SKIP_MARKER, isolation_level=None, timeout=1)
            self._resources.callback(self._record.close)
            if self._record.execute("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
                raise sqlite3.DatabaseError("it is from a newer zsl")
            self._record.executescript(
                f"""PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = OFF; PRAGMA user_version = {FORMAT_VERSION};
                CREATE TABLE IF NOT EXISTS placed (target BLOB PRIMARY KEY, source BLOB NOT NULL);
                CREATE INDEX IF NOT EXISTS by_source ON placed (source);"""
            )
        except sqlite3.Error as error:
            raise ZslError(
                f"Cannot use {self._root / SKIP_MARKER} ({error}). Wait for any other run, or choose a new folder."
            ) from error
        return super().open(classifier)

    def add(self, prediction: Prediction) -> None:
        if prediction.error or not prediction.path:
            return
        source = Path(os.path.abspath(prediction.path))  # noqa: PTH100 (a link keeps its own name)
        if source.parent.resolve().is_relative_to(self._root.resolve()):
            return  # paths from stdin can name our own output
        folder = self._root / (REJECTED_FOLDER if prediction.label is None else folder_name(prediction.label))
        rows = self._record.execute("SELECT target FROM placed WHERE source = ?", (bytes(source),)).fetchall()
        # A copy that was edited, or whose original was, is the only one of its kind now, and is left alone.
        earlier = [path for (name,) in rows if _stands_for(path := self._root / os.fsdecode(name), source)]
        if not any(path.parent == folder for path in earlier):
            self._place(source, folder)
        for path in earlier:
            if path.parent != folder and path.parent.resolve() != source.resolve().parent:
                path.unlink()
                self._record.execute("DELETE FROM placed WHERE target = ?", (self._key(path),))

    def _place(self, source: Path, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        stem = os.fsdecode(os.fsencode(source.stem)[:220])
        for name in itertools.chain(
            [source.name], (f"{stem} ({number}){source.suffix}" for number in itertools.count(2))
        ):
            target = folder / name
            if not os.path.lexists(target):
                break
            owner = self._record.execute("SELECT source FROM placed WHERE target = ?", (self._key(target),)).fetchone()
            if not (owner and os.path.lexists(owner[0])) and _stands_for(target, source):
                return  # it is there already, from the user or from before the photos moved
        self._record.execute("INSERT OR REPLACE INTO placed VALUES (?, ?)", (self._key(target), bytes(source)))
        if self.request.link:
            target.symlink_to(source.resolve())
        else:
            with atomic(target) as draft:
                shutil.copy2(source, draft)

    def _key(self, target: Path) -> bytes:
        return bytes(target.relative_to(self._root))


def _stands_for(target: Path, source: Path) -> bool:
    return (
        target.is_file()
        and target.stat().st_size == source.stat().st_size
        and file_digest(target) == file_digest(source)
    )
