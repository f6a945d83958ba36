"""Where the work on each folder is kept, and how it is found again once the folder has moved."""

import logging
import os
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import platformdirs
import xxhash
from filelock import FileLock, Timeout

from embeddings.names import identity
from embeddings.senses import ClassSpec
from extractors.file_index import hashes_of
from zsl_app.classes.examples import Example, class_names, corrections, find_places, is_none_of_these
from zsl_app.classes.work import Class, Correction, Work
from zsl_app.web.library import Library
from zsl_common.errors import ZslError
from zsl_common.files import check_writable
from zsl_common.safe_text import folder_name

log = logging.getLogger("zsl")

_MARKS = 16


def folder() -> Path:
    """It is not the cache, which holds only what can be computed again."""
    place = platformdirs.user_data_path("zsl", appauthor=False)
    place.mkdir(mode=0o700, parents=True, exist_ok=True)
    return place


@contextmanager
def opened(library: Library, chosen: str | None) -> Iterator[tuple[Path, Work]]:
    """The file, which no other process may open meanwhile, and the work in it."""
    with FileLock(folder() / "shelf.lock"):
        path, related = (Path(chosen).expanduser().resolve(), []) if chosen else _find(library)
        check_writable(path)
        try:
            lock = FileLock(folder() / f"{xxhash.xxh3_64_hexdigest(bytes(path))}.lock").acquire(timeout=2)
        except Timeout:
            raise ZslError(
                f"Another `zsl serve` has {path} open. Use the address that it printed, or stop it."
            ) from None
        work = Work.load(path) if path.exists() and path.stat().st_size else Work()
        for place, other in related:
            log.info("Starting from the classes and corrections for %s.", ", ".join(other.folders))
            work = including(work, [it.spec for it in other.listed.values()], corrections(other, str(place)))
        work = replace(work, folders=library.folders, marks=_marks(library))
        work.save(path)
    with lock:
        yield path, work


def including(work: Work, specs: Sequence[ClassSpec], examples: Sequence[Example]) -> Work:
    """With what the command line gives. What was done in the app stands, so the same command can be run again."""
    classes, names = dict(work.classes), class_names(examples)
    for spec in specs:
        _include(classes, spec)
    places = find_places(names, [it.name for it in classes.values()])
    keys = {
        name: list(classes)[places[name]] if name in places else _include(classes, ClassSpec(name)) for name in names
    }
    found: dict[str, Correction] = {}
    for example in examples:
        labels = tuple(keys[name] for name in example.labels if not is_none_of_these(name))
        paths = [example.photos] if example.source else example.photos
        contents = [example.content] if example.content else [it and it.content for it in hashes_of(paths)]
        for path, content in zip(paths, contents, strict=True):
            if content:
                found[content.hex()] = Correction(labels, os.path.abspath(path))  # noqa: PTH100
            else:
                log.warning("The example %s cannot be read, and is left out.", path)
    return replace(work, classes=classes, corrections=found | dict(work.corrections))


def _include(classes: dict[str, Class], spec: ClassSpec) -> str:
    """Its key comes from its first name, so that it is still known after it was renamed."""
    name = identity(spec.name)
    same = sorted((it.removed, key) for key, it in classes.items() if identity(it.name) == name)
    key = same[0][1] if same else f"c{xxhash.xxh3_64_hexdigest(name.encode())}"
    if key not in classes or classes[key].removed:
        classes[key] = Class(spec.name, spec.description, spec.synonyms)
    return key


def _find(library: Library) -> tuple[Path, list[tuple[Path, Work]]]:
    """Its own file; or else a new one, and the works on other folders that have the same photos."""
    works = []
    for path in sorted(folder().glob("*.json"), key=lambda path: -path.stat().st_mtime):
        try:
            works.append((path, Work.load(path)))
        except ZslError as error:
            log.warning("%s", error)
    if own := [path for path, work in works if work.folders == library.folders]:
        return own[0], []
    works = [(path, work) for path, work in works if work.classes or work.corrections]
    contents = _contents_of_size(library, {size for _, work in works for size in work.marks.values()})
    related = []
    for path, work in works:
        has_its_photos = 2 * len(contents & work.marks.keys()) >= max(1, len(work.marks))
        if has_its_photos and not any(map(os.path.exists, work.folders)):
            return path, []
        is_inside = any(Path(ours).is_relative_to(theirs) for ours in library.folders for theirs in work.folders)
        if work.corrections and (has_its_photos or is_inside):
            related.append((path, work))
    return folder() / f"{folder_name(Path(library.folders[0]).name[:40])}-{secrets.token_hex(3)}.json", related


def _marks(library: Library) -> dict[str, int]:
    photos = range(0, len(library.paths), -(-len(library.paths) // _MARKS))
    library.identify(photos)
    return {library.contents[it]: _size(library.paths[it]) for it in photos if it in library.contents}


def _contents_of_size(library: Library, sizes: set[int]) -> set[str]:
    photos = [photo for photo, path in enumerate(library.paths) if _size(path) in sizes] if sizes else []
    library.identify(photos)
    return set(library.photos_with)


def _size(path: str) -> int:
    with suppress(OSError):
        return os.stat(path).st_size  # noqa: PTH116 (a Path costs more than the call)
    return -1
