"""A sorted folder's record of the files that zsl put there. Everything else in the folder is the user's."""

import logging
import os
import sqlite3
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from zsl_common.files import StrPath, file_digest

log = logging.getLogger("zsl")

NAME, FORMAT_VERSION = ".zsl-sorted", 2
_SCHEMA = """
    CREATE TABLE files (target BLOB PRIMARY KEY, digest BLOB, stamp TEXT NOT NULL, pinned INTEGER NOT NULL);
    CREATE INDEX by_digest ON files (digest);
    CREATE INDEX by_stamp ON files (stamp);
"""


class Entry(NamedTuple):
    target: Path
    digest: bytes | None  # of a photo; None for a sidecar
    stamp: str
    pinned: bool = False  # the user moved it, and has the last word


def stamp(path: StrPath) -> str | None:
    """What stays the same when a file is moved, and changes when it is edited; None if there is no such file."""
    try:
        if Path(path).is_symlink():
            return f"link {os.fsencode(Path(path).readlink()).hex()}"
        status = Path(path).stat()
    except OSError:
        return None
    return f"{status.st_size} {status.st_mtime_ns}"


class Record:
    """Open for writing. The caller holds the folder's lock."""

    def __init__(self, root: Path) -> None:
        self._root, self._db = root, sqlite3.connect(root / NAME, isolation_level=None)
        try:
            if (version := _version(self._db)) < FORMAT_VERSION:
                entries = list(_first_format(root, self._db)) if version else []
                self._db.executescript(f"BEGIN; DROP TABLE IF EXISTS placed; {_SCHEMA}")
                for entry in entries:
                    self.put(entry)
                self._db.executescript(f"PRAGMA user_version = {FORMAT_VERSION};")
            self._db.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY;")
        except BaseException:
            self.close()
            raise

    def all(self) -> list[Entry]:
        return self._select("1")

    def of(self, digest: bytes) -> list[Entry]:
        return self._select("digest = ?", digest)

    def at(self, target: Path) -> Entry | None:
        return next(iter(self._select("target = ?", _key(self._root, target))), None)

    def put(self, entry: Entry) -> None:
        self._db.execute(
            "INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?)", (_key(self._root, entry.target), *entry[1:])
        )

    def drop(self, target: Path) -> None:
        self._db.execute("DELETE FROM files WHERE target = ?", (_key(self._root, target),))

    def close(self) -> None:
        self._db.close()

    def _select(self, where: str, *values: bytes) -> list[Entry]:
        rows = self._db.execute(f"SELECT * FROM files WHERE {where} ORDER BY pinned DESC, target", values)
        return [Entry(self._root / os.fsdecode(target), digest, mark, bool(pin)) for target, digest, mark, pin in rows]


class Placed:
    """Tells a search which files are zsl's own. It changes nothing, and follows a sort that is going on."""

    def __init__(self, root: StrPath) -> None:
        self._root = Path(root)
        self._old_stamps: set[str] | None = None

    def among(self, prefix: str, names: list[str]) -> set[str]:
        try:
            with closing(sqlite3.connect(self._root / NAME)) as db:
                if _version(db) < FORMAT_VERSION:
                    if self._old_stamps is None:
                        self._old_stamps = {it.stamp for it in _first_format(self._root, db)}
                    return {name for name in names if stamp(prefix + name) in self._old_stamps}
                return {name for name in names if self._is_ours(db, Path(prefix + name))}
        except sqlite3.Error as error:
            log.warning("Cannot read %s (%s), so all of that folder is passed over.", self._root / NAME, error)
            return set(names)

    def _is_ours(self, db: sqlite3.Connection, path: Path) -> bool:
        mark = stamp(path)
        if row := db.execute("SELECT stamp, digest FROM files WHERE target = ?", (_key(self._root, path),)).fetchone():
            with suppress(OSError):  # copying the whole folder may change every time
                return mark == row[0] or (not path.is_symlink() and file_digest(path) == row[1])
        moved = db.execute("SELECT target FROM files WHERE stamp = ?", (mark,))
        return any(not os.path.lexists(self._root / os.fsdecode(target)) for (target,) in moved)


def _key(root: Path, target: Path) -> bytes:
    return os.fsencode(target.relative_to(root).as_posix())


def _version(db: sqlite3.Connection) -> int:
    if (version := db.execute("PRAGMA user_version").fetchone()[0]) > FORMAT_VERSION:
        raise sqlite3.DatabaseError("it is from a newer zsl")
    return version


def _first_format(root: Path, db: sqlite3.Connection) -> Iterable[Entry]:
    """Version 1 held each target's source path. A copy has its source's size and time, wherever it has been moved."""
    if not db.execute("SELECT 1 FROM sqlite_master WHERE name = 'placed'").fetchone():
        return
    for name, origin in db.execute("SELECT target, source FROM placed").fetchall():
        target, source = root / os.fsdecode(name), Path(os.fsdecode(origin)).resolve()
        digest = next((file_digest(path) for path in (source, target) if path.is_file()), b"")
        if not os.path.lexists(target):
            yield Entry(target, digest, stamp(source) or "")
        elif target.is_symlink() or file_digest(target) == digest:
            yield Entry(target, digest, stamp(target) or "")
