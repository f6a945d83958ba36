"""A sorted folder as the user has left it: what became of zsl's files, and what else is there."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from extractors.folders import SUFFIXES
from zsl_common.sorted_record import Entry, Record, stamp


class Survey:
    """Brings the record up to date, and then finds the user's own files by their content."""

    def __init__(self, root: Path, record: Record, digest: Callable[[Path], bytes]) -> None:
        self._digest = digest
        self._record, recorded = record, record.all()
        entries = [it for it in map(self._check, recorded) if it]
        known = {entry.target for entry in entries}
        self._by_size: dict[int, list[Path]] = {}
        self._by_digest: dict[bytes, list[Path]] = {}
        by_stamp: dict[str | None, list[Path]] = {}
        for path in _files(root):
            if path not in known:
                by_stamp.setdefault(stamp(path), []).append(path)
                if path.name.lower().endswith(SUFFIXES) and path.is_file():
                    self._by_size.setdefault(path.stat().st_size, []).append(path)
        for entry in entries:
            if not os.path.lexists(entry.target):
                self._follow(entry, by_stamp.get(entry.stamp, []))

    def users_copies(self, digest: bytes, size: int) -> list[Path]:
        for path in self._by_size.pop(size, []):
            with suppress(OSError):
                self._by_digest.setdefault(self._digest(path), []).append(path)
        return [path for path in self._by_digest.get(digest, []) if path.is_file() and not self._record.at(path)]

    def _check(self, entry: Entry) -> Entry | None:
        """A file that was edited is the only one of its kind, and is the user's from now on."""
        target, mark = entry.target, stamp(entry.target)
        if mark is None or mark == entry.stamp:
            if entry.digest is not None and target.is_symlink() and target.is_file():  # its original may be edited
                self._record.put(entry := entry._replace(digest=self._digest(target)))
            return entry
        if entry.digest and target.is_file() and not target.is_symlink() and self._digest(target) == entry.digest:
            self._record.put(entry := entry._replace(stamp=mark))
            return entry
        self._record.drop(target)
        return None

    def _follow(self, entry: Entry, alike: list[Path]) -> None:
        """To wherever the user has moved or renamed it. One that is nowhere is placed again if it comes."""
        self._record.drop(entry.target)
        if entry.digest and entry.stamp[:1].isdecimal():
            size = int(entry.stamp.split()[0])
            alike = self.users_copies(entry.digest, size)
        for path in alike:
            if not self._record.at(path):
                digest = entry.digest and self._digest(path) if path.is_symlink() and path.is_file() else entry.digest
                self._record.put(
                    Entry(path, digest, stamp(path) or "", entry.pinned or path.parent != entry.target.parent)
                )
                return


def _files(root: Path) -> Iterator[Path]:
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        yield from (Path(folder, name) for name in sorted(names) if not name.startswith("."))
