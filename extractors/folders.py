"""Finding the photos under the paths that a user gives."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from zsl_common import sorted_record
from zsl_common.errors import ZslError
from zsl_common.files import StrPath
from zsl_common.safe_text import POOR_FIT_FOLDER, REJECTED_FOLDER, label_of_folder

log = logging.getLogger("zsl")


def _endings(names: str) -> tuple[str, ...]:
    return tuple(f".{name}" for name in names.split())


RAW_SUFFIXES = _endings("dng cr2 cr3 crw nef nrw arw sr2 srf raf orf rw2 rwl pef srw 3fr iiq mrw")
SUFFIXES = _endings("jpg jpeg jpe jfif png webp tif tiff bmp gif avif heic heif hif jxl") + RAW_SUFFIXES
SIDECARS = _endings("xmp aae pp3 dop json supplemental-metadata.json")
_VIDEOS = _endings("mov mp4 m4v avi mkv webm mts m2ts mpg mpeg 3gp wmv")
_SYSTEM_FOLDERS = {
    *("__macosx", "@eadir", "$recycle.bin", "recycler", "#recycle", "@recycle", "#snapshot", "@recently-snapshot"),
    *("system volume information", "lost+found"),
}
_NOT_MEDIA = ".nomedia"  # Android's mark, which galleries respect
_ENDINGS_SHOWN = 6


class Search:
    """Each named file, and the photos under each named folder in order of name. A folder is searched once."""

    def __init__(self) -> None:
        self._visited: set[str] = set()
        self._passed: dict[str, Counter[str]] = {}  # by kind, then by ending

    def __call__(self, given: StrPath) -> Iterator[str]:
        if os.path.isdir(path := os.fspath(given)):  # noqa: PTH112 (never raises, and "" is not the current folder)
            yield from self._walk(path, None, named=True)
        else:
            yield path

    def passed_over(self) -> str:
        """What was not read, by kind; empty if there was nothing."""
        parts = []
        for kind, endings in sorted(self._passed.items(), key=lambda item: -item[1].total()):
            names = [ending for ending, _ in endings.most_common(_ENDINGS_SHOWN) if ending]
            more = " ..." * (len(endings) > _ENDINGS_SHOWN)
            noun = kind.replace("(s)", "s" * (endings.total() > 1))
            parts.append(f"{endings.total():,} {noun}" + f" ({' '.join(names)}{more})" * bool(names))
        return f"Passed over: {', '.join(parts)}." if parts else ""

    def _pass(self, kind: str, name: str = "") -> None:
        self._passed.setdefault(kind, Counter())[os.path.splitext(name)[1].lower()] += 1  # noqa: PTH122 (quicker)

    def _walk(self, folder: str, placed: sorted_record.Placed | None, *, named: bool = False) -> Iterator[str]:
        try:
            # Not by inode: some network drives give every folder the same one.
            if (identity := os.path.normcase(os.path.realpath(folder))) in self._visited:
                return
            with os.scandir(folder) as scan:
                entries = sorted((entry.name, _is_folder(entry)) for entry in scan)
        except OSError:
            yield folder  # it gets a row with the reason, like a file that cannot be read
            return
        if not named and (_NOT_MEDIA, False) in entries:
            self._pass("folder(s) marked .nomedia")
            return
        if not named and (sorted_record.NAME, False) in entries:
            placed = sorted_record.Placed(folder)
        self._visited.add(identity)
        prefix = os.path.join(folder, "")  # noqa: PTH118 (keeps the path as the user typed it)
        ours = placed.among(prefix, [name for name, is_folder in entries if not is_folder]) if placed else ()
        for name, is_folder in entries:
            lower = name.lower()
            if _is_hidden(name):
                if is_folder or lower.endswith(SUFFIXES):
                    self._pass("hidden or system folder(s)" if is_folder else "hidden file(s)")
            elif is_folder:
                yield from self._walk(prefix + name, placed)
            elif name in ours:
                self._pass("file(s) that --sort-into placed")
            elif lower.endswith(SUFFIXES):
                yield prefix + name
            else:
                kinds = ((_VIDEOS, "video(s)"), (SIDECARS, "sidecar(s)"))
                self._pass(next((kind for endings, kind in kinds if lower.endswith(endings)), "other file(s)"), name)


def find_photos(paths: Iterable[StrPath]) -> Iterator[str]:
    search = Search()
    return (photo for path in paths for photo in search(path))


def check_paths(paths: Sequence[StrPath]) -> None:
    """Refuse a path that does not exist, or paths without any photo, before work starts."""
    if missing := [path for path in paths if not os.path.lexists(path)]:
        raise ZslError(f"{missing[0]} does not exist. Check the path.")
    search = Search()
    if paths and not any(photo for path in paths for photo in search(path)):
        raise no_photos(paths, search)


def no_photos(where: Iterable[StrPath], search: Search | None = None) -> ZslError:
    places, passed = ", ".join(map(str, where)) or "the paths given", search.passed_over() if search else ""
    return ZslError(f"No photos found in {places}. Folders are searched for {' '.join(SUFFIXES)}. {passed}".strip())


def class_folders(root: Path, *, rejected: bool = False) -> dict[str, list[str]]:
    """The photos under each subfolder, by its class. What sorting made is no class, and a poor fit is no example.

    `rejected` keeps the folder for "none of these".
    """
    search, found = Search(), {}
    for folder in subfolders(root):
        if (rejected or folder.name != REJECTED_FOLDER) and not any(
            (folder / it).exists() for it in (sorted_record.NAME, _NOT_MEDIA)
        ):
            poor = f"{folder / POOR_FIT_FOLDER}{os.sep}"
            found[label_of_folder(folder.name)] = [photo for photo in search(folder) if not photo.startswith(poor)]
    if passed := search.passed_over():
        log.info("%s", passed)
    return found


def subfolders(root: Path) -> list[Path]:
    return sorted(folder for folder in root.iterdir() if not _is_hidden(folder.name) and os.path.isdir(folder))  # noqa: PTH112


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name.lower() in _SYSTEM_FOLDERS


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # a link that leads to itself
        return False
