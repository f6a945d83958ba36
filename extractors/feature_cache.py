"""The feature cache: one SQLite file that every command shares."""

import logging
import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path, PurePath
from typing import Protocol
from urllib.parse import quote

import numpy as np
import xxhash

from zsl_common.errors import ZslError
from zsl_common.files import cache_dir, file_system

log = logging.getLogger("zsl")

FORMAT_VERSION = 1
DERIVED = "derived"  # starts the key of entries that only save time, and are not counted as features
_APPLICATION_ID = 0x7A736C66
_REMOTE = ("nfs", "cifs", "smb", "afp", "webdav", "9p", "ceph", "lustre", "gpfs", "beegfs", "afs", "fuse.", "virtiofs")
_SCHEMA = f"""
    BEGIN IMMEDIATE;
    CREATE TABLE extractors (id INTEGER PRIMARY KEY, key TEXT NOT NULL);
    CREATE TABLE features (
        extractor INTEGER NOT NULL, photo BLOB NOT NULL, used INTEGER NOT NULL, checksum INTEGER NOT NULL,
        vector BLOB NOT NULL, UNIQUE (extractor, photo)
    );
    PRAGMA application_id = {_APPLICATION_ID};
    PRAGMA user_version = {FORMAT_VERSION};
    COMMIT;
"""


class Store(Protocol):
    def get(self, key: str, digest: bytes) -> np.ndarray | None: ...

    def put(self, rows: Sequence[tuple[str, bytes, np.ndarray]]) -> None: ...


def location() -> Path:
    return cache_dir() / "features.sqlite"


def sizes() -> dict[Path, int]:
    """Bytes taken by the features, and by the networks and vectors that were built beside them."""
    places = {
        location(): location().parent.glob(f"{location().name}*"),
        cache_dir() / "built": cache_dir().glob("built/*/*"),
    }
    return {place: sum(file.stat().st_size for file in files) for place, files in places.items()}


def clear() -> None:
    """Delete every feature, whatever state the file is in."""
    for ending in ("-wal", "-shm", ""):
        Path(f"{location()}{ending}").unlink(missing_ok=True)


class FeatureCache:
    """Features by extractor key and photo digest.

    When the file cannot be used, a `required` cache raises. Any other says so once and lets the job go on without it.
    """

    def __init__(self, *, required: bool = False) -> None:
        self._path, self._required = location(), required
        self._today = int(time.time() // 86400)
        self._used: list[tuple[int, int, bytes]] = []
        self._db: sqlite3.Connection | None = None
        self._writable, self._warned, self._shares_memory = True, False, False
        with self._guard():
            self._db = self._open()

    def get(self, key: str, digest: bytes) -> np.ndarray | None:
        if not self._db:
            return None
        extractor = _key_number(key)
        try:
            if self._shares_memory and not self._db.in_transaction:  # one lock for all reads up to the next `put`
                self._db.execute("BEGIN")
            query = "SELECT used, checksum, vector FROM features WHERE extractor = ? AND photo = ?"
            row = self._db.execute(query, (extractor, digest)).fetchone()
        except sqlite3.Error as error:
            self._fail(error)
            return None
        if not row:
            return None
        used, checksum, vector = row
        # SQLite checks its structure but not its content, and a damaged index could lead to another photo's row.
        if not isinstance(vector, bytes) or checksum != _number(key.encode() + digest + vector):
            self._warn(f"The feature cache {self._path} has damaged entries, which are computed again.")
            return None
        if used != self._today:
            self._used.append((self._today, extractor, digest))
        return np.frombuffer(vector, "<f4")

    def put(self, rows: Sequence[tuple[str, bytes, np.ndarray]]) -> None:
        """Commit new features, and today's date on those that were read."""
        used, self._used = self._used, []
        self._end_reading()
        if not (self._db and self._writable and (rows or used)):
            return
        ids = {key: _key_number(key) for key, _, _ in rows}
        blobs = ((key, digest, vector.astype("<f4", copy=False).tobytes()) for key, digest, vector in rows)
        new = [
            (ids[key], digest, self._today, _number(key.encode() + digest + blob), blob) for key, digest, blob in blobs
        ]
        with self._guard(), self._db:
            self._db.executemany("INSERT OR IGNORE INTO extractors (key, id) VALUES (?, ?)", ids.items())
            self._db.executemany("INSERT OR REPLACE INTO features VALUES (?, ?, ?, ?, ?)", new)
            self._db.executemany("UPDATE features SET used = ? WHERE extractor = ? AND photo = ?", used)

    def counts(self) -> dict[str, int]:
        """Entries for each backbone, layer and precision."""
        counts: dict[str, int] = {}
        query = "SELECT key, (SELECT count(*) FROM features WHERE extractor = id) FROM extractors ORDER BY key"
        with self._guard():
            for key, count in self._db.execute(query) if self._db else ():
                name = " ".join(key.split()[:3])
                counts[name] = counts.get(name, 0) + count
        return {name: count for name, count in counts.items() if count and not name.startswith(DERIVED)}

    def prune(self, days: int) -> int:
        """Drop the entries that were not used in the last `days` days, give their space back, and count them."""
        dropped = 0
        self._end_reading()
        with self._guard():
            if self._db:
                with self._db:
                    query, day = "DELETE FROM features WHERE used <= ?", self._today - days
                    derived = "SELECT id FROM extractors WHERE key LIKE ?"
                    self._db.execute(f"{query} AND extractor IN ({derived})", (day, f"{DERIVED} %"))
                    dropped = self._db.execute(query, (day,)).rowcount
                self._db.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE);")
        return dropped

    def close(self) -> None:
        if self._db:
            self._db.close()
            self._db = None

    def _end_reading(self) -> None:
        if self._db and self._db.in_transaction:
            with self._guard():
                self._db.rollback()

    def _open(self) -> sqlite3.Connection:
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not self._path.exists():
                self._create()
            # Not by opening the file: closing any descriptor of it would drop this process's SQLite locks.
            if not (os.access(self._path, os.W_OK) and os.access(self._path.parent, os.W_OK)):
                raise PermissionError(0, "it is read-only")
            return self._connect(self._path)
        except (OSError, sqlite3.OperationalError) as error:
            if self._required or not self._path.exists():
                raise
            self._fail(error)
            return self._connect(f"{_uri(self._path)}?immutable=1")

    def _create(self) -> None:
        from filelock import FileLock

        draft = self._path.with_suffix(".partial")
        with FileLock(self._path.with_suffix(".lock")):
            if not self._path.exists():
                draft.unlink(missing_ok=True)
                draft.touch(0o600)
                db = sqlite3.connect(draft)
                settings = "PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = MEMORY;"
                db.executescript(settings + _SCHEMA + "PRAGMA journal_mode = WAL;" * (not _is_remote(draft.parent)))
                db.close()
                draft.rename(self._path)

    def _connect(self, place: Path | str) -> sqlite3.Connection:
        db = sqlite3.connect(place, uri=isinstance(place, str), timeout=60, check_same_thread=False)
        try:
            if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
                raise sqlite3.DatabaseError("not a feature cache")
            if db.execute("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
                raise ZslError("is from a newer zsl and was left as it is. Upgrade zsl, or set ZSL_CACHE_DIR elsewhere")
            if isinstance(place, Path) and _is_remote(place.parent):  # WAL shares memory, which machines cannot
                db.execute("PRAGMA journal_mode = TRUNCATE")
            db.execute("PRAGMA synchronous = NORMAL")
            db.execute("PRAGMA cache_size = -32768")  # kB, so that rows passing through do not push the index out
            self._shares_memory = db.execute("PRAGMA journal_mode").fetchone()[0] == "wal"  # so readers block nobody
        except BaseException:
            db.close()
            raise
        return db

    @contextmanager
    def _guard(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, ZslError) as error:
            self._fail(error)

    def _fail(self, error: Exception) -> None:
        self._writable = False
        if isinstance(error, ZslError):
            problem = str(error)
        elif isinstance(error, OSError | sqlite3.OperationalError):
            reason = getattr(error, "strerror", None) or error
            problem = (
                f"cannot be written ({reason}). Finished work is kept. Make room, allow writing or set ZSL_CACHE_DIR"
            )
        else:
            self.close()
            problem = f"is damaged ({error}) and was left as it is. Run `zsl cache --clear` to start afresh"
        if self._required:
            raise ZslError(f"The feature cache {self._path} {problem}.") from error
        self._warn(f"The feature cache {self._path} {problem}. Going on without storing features.")

    def _warn(self, message: str) -> None:
        if not self._warned:
            log.warning("%s", message)
        self._warned = True


def _uri(path: PurePath) -> str:
    """With no host, which SQLite refuses: a Windows share stays in the path."""
    text = quote(os.fsencode(path.as_posix()), safe="/:")
    return f"file://{text}" if text.startswith("/") else f"file:///{text}"


@cache
def _is_remote(folder: Path) -> bool:
    mount = file_system(folder)
    return not mount or mount.fstype.lower().startswith(_REMOTE) or "remote" in mount.opts.split(",")


@cache
def _key_number(key: str) -> int:
    return _number(key.encode())


def _number(data: bytes) -> int:
    """A hash that fits SQLite's signed integers."""
    return xxhash.xxh3_64_intdigest(data) >> 1
