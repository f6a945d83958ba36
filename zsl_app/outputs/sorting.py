"""A folder per class, of copies or links. Originals are only ever read, and so is whatever the user put there."""

import itertools
import logging
import os
import shutil
import sqlite3
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from extractors.file_index import hashing
from extractors.folders import SIDECARS, SUFFIXES
from extractors.photos import UnreadableError
from zsl_app.api.decisions import Prediction
from zsl_app.api.labeller import Labeller
from zsl_app.outputs.sink import Request, Sink
from zsl_app.outputs.sorted_folder import Survey
from zsl_common import sorted_record
from zsl_common.errors import ZslError
from zsl_common.files import StrPath, file_digest, flush
from zsl_common.safe_text import POOR_FIT_FOLDER, REJECTED_FOLDER, folder_name
from zsl_common.sorted_record import Entry, Record, stamp

log = logging.getLogger("zsl")

_LONGEST_STEM = 200  # bytes, which leaves room for a number, the ending and a sidecar's


class Sorter(Sink):
    """Knows each photo by its content, so that it stands in the folder once, however it comes and whatever its name."""

    is_file = False

    def __init__(self, destination: str, request: Request) -> None:
        super().__init__(destination, request)
        _check_destination(destination, request.paths)
        self._root = Path(destination).resolve()
        self._numbers: dict[Path, Iterator[int]] = {}  # for each name that is taken, the numbers still to try
        self._done: set[bytes] = set()
        self._notes: Counter[str] = Counter()

    def open(self, labeller: Labeller) -> Self:
        self._root.mkdir(parents=True, exist_ok=True)
        try:
            self._resources.enter_context(FileLock(self._root / f"{sorted_record.NAME}.lock", timeout=1))
            self._record = Record(self._root)
            self._resources.callback(self._record.close)
            self._hashes = self._resources.enter_context(hashing(cache=self.request.cache))
            self._survey = Survey(self._root, self._record, self._digest)
        except (sqlite3.Error, Timeout) as error:
            self._resources.close()
            raise ZslError(
                f"Cannot use the record in {self._root} ({error}). Wait for any other run, or choose a new folder."
            ) from error
        used = {entry.target.relative_to(self._root).parts[0] for entry in self._record.all()}
        self._class_folders = {*map(folder_name, labeller.classes), REJECTED_FOLDER, *used}
        return super().open(labeller)

    def add(self, prediction: Prediction) -> None:
        if prediction.error or not prediction.path:
            return
        source = Path(prediction.path)
        places = (source.parent.resolve() / source.name, source.resolve())
        if any(place.is_relative_to(self._root) and self._record.at(place) for place in places):
            return  # paths from stdin can name our own output
        try:
            digest, size = self._digest(source), source.stat().st_size
        except FileNotFoundError:
            log.warning("%s went away before it could be sorted.", source)
            return
        if digest in self._done:
            self._notes["Identical to another photo, and sorted only once"] += 1
            return
        self._done.add(digest)
        folders = [self._root / folder_name(label) for label in prediction.labels]
        folders = [folder / POOR_FIT_FOLDER for folder in folders] if prediction.poor_fit else folders
        self._sort(source, digest, size, folders or [self._root / REJECTED_FOLDER])

    def close(self) -> None:
        super().close()
        for note, count in self._notes.items():
            log.info("%s: %d.", note, count)

    def _digest(self, path: Path) -> bytes:
        try:
            return self._hashes(path).plain
        except UnreadableError:  # it is no photo now, but it is a file of the user's
            return file_digest(path)

    def _sort(self, source: Path, digest: bytes, size: int, folders: list[Path]) -> None:
        """Into each of `folders` and no other, unless the user has placed this photo."""
        entries = [self._renewed(entry, source) for entry in self._record.of(digest)]
        theirs = [path for path in self._survey.users_copies(digest, size) if self._is_in_a_class(path)]
        if theirs or any(entry.pinned for entry in entries):
            if {path.parent for path in (*theirs, *(it.target for it in entries))} != set(folders):
                self._notes["Left where you put them"] += 1
        else:
            kept = {entry.target.parent: entry for entry in reversed(entries) if entry.target.parent in folders}
            spare, entries = [entry for entry in entries if entry not in kept.values()], list(kept.values())
            for folder in (folder for folder in folders if folder not in kept):
                if spare:
                    entries.append(self._move(spare[0], self._free_name(spare.pop(0).target, folder, source.name)))
                else:
                    entries.append(self._put(source, self._free_name(source, folder), digest))
            for entry in spare:
                self._remove(entry)
        for sidecar, beside in (pair for entry in entries for pair in _sidecars(source, entry.target)):
            known = self._record.at(beside)
            is_stale = (
                known and known.stamp != stamp(sidecar.resolve()) and not (self.request.link and beside.is_symlink())
            )
            if is_stale or not beside.exists():
                self._put(sidecar, beside, None)

    def _renewed(self, entry: Entry, source: Path) -> Entry:
        """A link that leads nowhere is mended, and without --link any becomes a copy."""
        if entry.target.is_symlink() and not (self.request.link and entry.target.is_file()):
            return self._put(source, entry.target, entry.digest, pinned=entry.pinned)
        return entry

    def _remove(self, entry: Entry) -> None:
        """A copy that is one too many. It stays if the user has a sidecar of their own beside it."""
        sidecars = [path for path, _ in _sidecars(entry.target) if not _is_shared(path, entry.target)]
        if all(map(self._record.at, sidecars)):
            for path in (*sidecars, entry.target):
                path.unlink()
                self._record.drop(path)
            self._tidy(entry.target.parent)

    def _tidy(self, folder: Path) -> None:
        for empty in (folder, folder.parent):
            if empty != self._root and empty.is_relative_to(self._root) and not any(empty.iterdir()):
                empty.rmdir()

    def _is_in_a_class(self, path: Path) -> bool:
        parts = path.relative_to(self._root).parts
        return len(parts) > 1 and parts[0] in self._class_folders

    def _free_name(self, photo: Path, folder: Path, name: str | None = None) -> Path:
        """One that neither the photo nor its sidecars would take from another file."""
        folder.mkdir(parents=True, exist_ok=True)
        wanted = Path(name or photo.name)
        stem = (
            os.fsencode(wanted.stem)[:_LONGEST_STEM].decode(errors="ignore")
            if len(bytes(wanted)) > _LONGEST_STEM
            else wanted.stem
        )
        first = target = folder / f"{stem}{wanted.suffix}"
        while os.path.lexists(target) or not all(_may_share(*pair) for pair in _sidecars(photo, target)):
            target = folder / f"{stem} ({next(self._numbers.setdefault(first, itertools.count(2)))}){wanted.suffix}"
        return target

    def _put(self, source: Path, target: Path, digest: bytes | None, *, pinned: bool = False) -> Entry:
        """A link or a copy, which appears whole. It replaces a link at `target`, and never writes through one."""
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".zsl-") as scratch:
            draft = Path(scratch, "draft")
            if self.request.link:
                draft.symlink_to(source.resolve())
            else:
                flush(shutil.copyfile(source, draft))
                shutil.copystat(source, draft)
            self._record.put(entry := Entry(target, digest, stamp(draft) or "", pinned))
            draft.replace(target)
        return entry

    def _move(self, entry: Entry, target: Path) -> Entry:
        """With its sidecars, the user's included. One that another photo there may share is left there too."""
        old = entry.target
        for sidecar, beside in list(_sidecars(old, target)):
            known = self._record.at(sidecar)
            if not os.path.lexists(beside):
                shutil.copy2(sidecar, beside, follow_symlinks=False)
                if known:
                    self._record.put(known._replace(target=beside))
            if not _is_shared(sidecar, old):
                sidecar.unlink()
                self._record.drop(sidecar)
        self._record.put(entry := entry._replace(target=target))
        old.rename(target)
        self._record.drop(old)
        self._tidy(old.parent)
        return entry


def _sidecars(photo: Path, target: Path | None = None) -> Iterator[tuple[Path, Path]]:
    """Each of the photo's sidecars, such as `a.jpg.xmp` or `a.XMP`, and its name beside `target`."""
    target = target or photo
    for ours, theirs in {str(photo): target.name, str(photo.with_suffix("")): target.stem}.items():
        for lower in SIDECARS:
            if end := next((end for end in (lower, lower.upper()) if os.path.isfile(ours + end)), None):  # noqa: PTH113
                yield Path(ours + end), target.parent / (theirs + end)


def _is_shared(sidecar: Path, photo: Path) -> bool:
    """As `a.xmp` is between `a.jpg` and `a.cr2`."""
    others = (
        photo.with_suffix(case(end))
        for end in SUFFIXES
        if end != photo.suffix.lower()
        for case in (str.lower, str.upper)
    )
    return not sidecar.name.startswith(photo.name) and any(map(os.path.lexists, others))


def _may_share(sidecar: Path, beside: Path) -> bool:
    return not os.path.lexists(beside) or (beside.is_file() and file_digest(beside) == file_digest(sidecar))


def _check_destination(folder: StrPath, inputs: Iterable[StrPath]) -> None:
    target = Path(folder).resolve()
    if target.exists() and not target.is_dir():
        raise ZslError(f"{folder} is a file. Give --sort-into a folder.")
    is_foreign = target.exists() and not (target / sorted_record.NAME).exists() and any(target.iterdir())
    for path in inputs:
        source = Path(path).resolve()
        if source.is_relative_to(target) or (is_foreign and target.is_relative_to(source)):
            raise ZslError(f"{folder} holds photos that are to be sorted ({path}). Give --sort-into a new folder.")
