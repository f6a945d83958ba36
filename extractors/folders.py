"""Finding the photos under the paths that a user gives."""

import logging
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from zsl_common.errors import ZslError
from zsl_common.files import StrPath

log = logging.getLogger("zsl")

SUFFIXES = tuple(f".{end}" for end in "jpg jpeg jpe jfif png webp tif tiff bmp gif avif heic heif hif".split())  # noqa: SIM905
SKIP_MARKER = ".zsl-sorted"  # a folder that holds this file is output, and is searched only when it is named itself
_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "#recycle", "System Volume Information"}


def find_photos(paths: Iterable[StrPath], exclude: Collection[StrPath] = ()) -> Iterator[str]:
    """Each named file, and the photos under each named folder in order of name. A folder is searched once."""
    visited = {_identity(folder) for folder in exclude if Path(folder).is_dir()}
    for path in (os.fspath(path) for path in paths):
        if os.path.isdir(path):  # noqa: PTH112 (never raises, and an empty path is not the current folder)
            yield from _walk(path, visited, named=True)
        else:
            yield path


def check_paths(paths: Sequence[StrPath], exclude: Collection[StrPath] = ()) -> None:
    """Refuse a path that does not exist, or paths without any photo, before work starts."""
    if missing := [path for path in paths if not os.path.lexists(path)]:
        raise ZslError(f"{missing[0]} does not exist. Check the path.")
    if next(find_photos(paths, exclude), None) is None:
        raise no_photos(paths)


def no_photos(where: Iterable[StrPath]) -> ZslError:
    places = ", ".join(map(str, where)) or "an empty list of paths"
    return ZslError(
        f"No photos found in {places}. Folders are searched for {' '.join(SUFFIXES)}, without hidden files."
    )


def class_folders(root: Path) -> dict[str, list[str]]:
    """The photos under each subfolder, by its name."""
    return {folder.name: list(find_photos([folder])) for folder in subfolders(root)}


def subfolders(root: Path) -> list[Path]:
    return sorted(folder for folder in root.iterdir() if not _is_hidden(folder.name) and os.path.isdir(folder))  # noqa: PTH112


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name in _SYSTEM_FOLDERS


def _identity(folder: StrPath) -> tuple[int, int]:
    status = Path(folder).stat()
    return status.st_dev, status.st_ino


def _walk(folder: str, visited: set[tuple[int, int]], *, named: bool = False) -> Iterator[str]:
    try:
        if (identity := _identity(folder)) in visited:
            return
        with os.scandir(folder) as scan:
            entries = sorted((entry.name, _is_folder(entry)) for entry in scan)
    except OSError:
        yield folder  # it gets a row with the reason, like a file that cannot be read
        return
    if not named and (SKIP_MARKER, False) in entries:
        log.info("Skipped %s, which --sort-into wrote.", folder)
        return
    visited.add(identity)
    prefix = os.path.join(folder, "")  # noqa: PTH118 (keeps the path as the user typed it)
    for name, is_folder in entries:
        if _is_hidden(name):
            continue
        if is_folder:
            yield from _walk(prefix + name, visited)
        elif name.lower().endswith(SUFFIXES):
            yield prefix + name


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # a link that leads to itself
        return False
