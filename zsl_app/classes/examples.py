"""Labelled example photos: a folder per class, a table of paths and labels, or the work of `zsl serve`."""

import logging
import os
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote_to_bytes

from embeddings.names import identity, union
from extractors.folders import class_folders
from zsl_app.classes.work import CONTENT, Work
from zsl_common.errors import ZslError
from zsl_common.files import StrPath
from zsl_common.safe_text import folder_name, from_spreadsheet, label_of_folder
from zsl_common.tables import read_table

log = logging.getLogger("zsl")

NONE_OF_THESE = "(none of these)"
_PATH_HEADERS = {"path", "file", "filename", "photo", "image"}


@dataclass(frozen=True)
class Example:
    labels: tuple[str, ...]  # more than one for tags
    photos: Any
    source: str | None = None  # the file that names this one photo
    content: bytes | None = None  # the photo's hash. Such an example is a correction, and gives all of its labels.


def read_examples(path: StrPath) -> list[Example]:
    if Path(path).is_dir():
        folders = class_folders(Path(path), rejected=True)
        if examples := [Example((name,), photos) for name, photos in folders.items() if photos]:
            return examples
        raise ZslError(f"{path} holds no example photos. Put them in a folder per class inside it.")
    if Work.is_one(path):
        return corrections(Work.load(path), str(path))
    if examples := [it for it in _rows(path) if it.labels]:
        return examples
    raise ZslError(f"{path} holds no examples. Give a folder per class, or a table with the columns path and label.")


def corrections(work: Work, source: str) -> list[Example]:
    return [
        Example(names or (NONE_OF_THESE,), work.corrections[content].path, source, bytes.fromhex(content))
        for content, names in work.labels().items()
    ]


def class_names(examples: Iterable[Example]) -> list[str]:
    return union(
        name for name in dict.fromkeys(name for it in examples for name in it.labels) if not is_none_of_these(name)
    )


def find_places(examples: Iterable[str], labels: Sequence[str]) -> dict[str, int]:
    """The place in the list of each example class that is there."""
    if not (names := list(examples)):
        return {}
    spellings = ((place, text) for place, it in enumerate(labels) for text in (label_of_folder(folder_name(it)), it))
    place_of = {identity(text): place for place, text in spellings}
    return {name: place_of[identity(name)] for name in names if identity(name) in place_of}


def is_none_of_these(name: str) -> bool:
    return identity(name.strip("()")) == identity(NONE_OF_THESE.strip("()"))


def read_labels(path: StrPath) -> dict[str, list[str]]:
    """By each photo's real path. A cell may hold several labels between semicolons."""
    return {it.photos: [name for cell in it.labels for name in _split(cell)] for it in _rows(path)}


def _rows(path: StrPath) -> list[Example]:
    """A photo's last row counts, so corrections can be appended."""
    table = read_table(path)
    paths, names = table.column(_PATH_HEADERS), table.column({"label"})
    names = table.name_column() if names is None else names
    contents, tags = table.column({"content"}), table.column({"tags"})
    found: dict[str | bytes, Example] = {}
    for row in table.rows if paths is not None else ():
        label = from_spreadsheet(row.cell(names))
        photo = _path(row.cell(paths), Path(table.path)) if row.cell(paths) else ""
        if label and (not photo or os.path.isdir(photo)):  # noqa: PTH112
            raise table.error(row, f"{label!r} has no photo. Give a photo's path, or delete the row.")
        # The report puts a letter before a hash, or a spreadsheet would take some for numbers.
        mark = row.cell(contents).lower().removeprefix("h")
        content = bytes.fromhex(mark) if CONTENT.fullmatch(mark) else None
        earlier = found.pop(content or photo, None)
        if earlier and earlier.labels and identity(earlier.labels[0]) != identity(label):
            message = "%s, line %d: %s was %r on an earlier line; this one counts."
            log.warning(message, table.path, row.line, photo, earlier.labels[0])
        more = _split(from_spreadsheet(row.cell(tags))) if content else []
        found[content or photo] = Example(tuple(union([label], more)) if label else (), photo, str(table.path), content)
    return list(found.values())


def _split(cell: str) -> list[str]:
    return [name.strip() for name in re.split(r";(?![^()]*\))", cell) if name.strip()]


def _path(text: str, table: Path) -> str:
    """A relative path starts from the table's folder, or failing that from the current one."""
    if text.startswith("file://"):  # how the report spells a name that a table cannot hold
        text = os.fsdecode(unquote_to_bytes(text.removeprefix("file://"))).replace("\0", "")
    spellings = [
        text,
        *(unicodedata.normalize(form, text) for form in ("NFC", "NFD")),
    ]  # systems differ in their accents
    places = (folder / spelling for folder in (table.parent, Path()) for spelling in spellings)
    return os.path.realpath(next((place for place in places if os.path.exists(place)), text))  # noqa: PTH110
