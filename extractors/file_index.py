"""The hashes of unchanged files, so that a rerun reads no photo.

As in git's index, a file is unchanged while its place, size and times are. No program can set the time of the last
change back, so an edit that keeps the size and the modification time still shows. Entries stand in the feature cache,
under a hash of all that.
"""

import itertools
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext
from typing import NamedTuple

import numpy as np
import xxhash

from extractors import identity, photos
from extractors.feature_cache import DERIVED, FeatureCache, Store
from zsl_common.files import StrPath, file_system

_KEY = f"{DERIVED} file index 1"
_COMMITTED = 256  # files between two commits
_WITHOUT_CHANGE_TIME = ("vfat", "exfat", "msdos", "fuse", "macfuse", "davfs", "webdav", "afp", "udf", "vboxsf", "9p")
# A second edit within one tick of the file system's clock would leave the times as they are.
_TICK, _COARSE_TICK, _SECOND = 50_000_000, 2_000_000_000, 1_000_000_000  # nanoseconds


class Hashes(NamedTuple):
    content: bytes  # what features and corrections are kept under
    plain: bytes  # of the bytes alone; see `identity`


class FileIndex:
    def __init__(self, store: Store | None) -> None:
        self._store = store
        self._new: list[tuple[str, bytes, np.ndarray]] = []
        self._is_reliable: dict[int, bool] = {}  # by device

    def __call__(self, path: StrPath) -> Hashes:
        now, status = time.time_ns(), photos.check_file(path)
        if not (self._store and self._has_change_times(path, status.st_dev)):
            return Hashes(*identity.of_file(path))
        state = f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} "
        mark = xxhash.xxh3_128_digest(os.fsencode(state + os.path.abspath(path)))  # noqa: PTH100
        if (known := self._store.get(_KEY, mark)) is not None:
            return Hashes(known[:4].tobytes(), known[4:].tobytes())
        hashes = Hashes(*identity.of_file(path))
        if now - status.st_ctime_ns > (_TICK if status.st_ctime_ns % _SECOND else _COARSE_TICK):
            self._new.append((_KEY, mark, np.frombuffer(b"".join(hashes), "<f4")))
        return hashes

    def take_new(self) -> list[tuple[str, bytes, np.ndarray]]:
        """Entries for the store, which its owner commits with its own."""
        new, self._new = self._new, []
        return new

    def _has_change_times(self, path: StrPath, device: int) -> bool:
        """On Windows, Python gives the time of creation in its place."""
        if device not in self._is_reliable:
            kind = sys.platform != "win32" and file_system(path)
            self._is_reliable[device] = bool(kind and not kind.fstype.lower().startswith(_WITHOUT_CHANGE_TIME))
        return self._is_reliable[device]


@contextmanager
def hashing(*, cache: bool = True) -> Iterator[Callable[[StrPath], Hashes]]:
    """For work outside the pipeline. The function raises as reading a photo does."""
    with closing(FeatureCache()) if cache else nullcontext() as store:
        index, calls = FileIndex(store), itertools.count(1)

        def hashes(path: StrPath) -> Hashes:
            if store and not next(calls) % _COMMITTED:
                store.put(index.take_new())
            return index(path)

        yield hashes
        if store:
            store.put(index.take_new())


def hashes_of(paths: Iterable[StrPath], *, cache: bool = True) -> Iterator[Hashes | None]:
    """None for a file that cannot be read."""
    with hashing(cache=cache) as hashes:
        for path in paths:
            try:
                yield hashes(path)
            except (photos.UnreadableError, OSError):
                yield None
