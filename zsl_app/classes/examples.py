"""Labelled example photos: a folder per class, or a table of paths and labels such as the report saves."""

import logging
import os
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from urllib.parse import unquote_to_bytes

from embeddings.names import identity
from extractors.folders import class_folders
from zsl_common.errors import ZslError
from zsl_common.files import StrPath
from zsl_common.safe_text import folder_name, from_spreadsheet, label_of_folder
from zsl_common.tables import read_table

log = logging.getLogger("zsl")

NONE_OF_THESE = "(none of these)"
_PATH_HEADERS = {"path", "file", "filename", "photo", "image"}


def read_examples(path: StrPath) -> Mapping[str, list[str]]:
    if Path(path).is_dir():
        if folders := {name: photos for name, photos in class_folders(Path(path), rejected=True).items() if photos}:
            return folders
        raise ZslError(f"{path} holds no example photos. Put them in a folder per class inside it.")
    examples: dict[str, list[str]] = {}
    for photo, label in read_labels(path).items():
        if label and not os.path.exists(photo):  # noqa: PTH110 (never raises)
            log.warning("The example %s in %s does not exist, and is left out.", photo, path)
        elif label:
            examples.setdefault(label, []).append(photo)
    if examples:
        return examples
    raise ZslError(f"{path} holds no examples. Give a folder per class, or a table with the columns path and label.")


def find_places(examples: Iterable[str], labels: Sequence[str]) -> dict[str, int]:
    """The place in the list of each example class that is there."""
    if not (names := list(examples)):
        return {}
    spellings = ((place, text) for place, it in enumerate(labels) for text in (label_of_folder(folder_name(it)), it))
    place_of = {identity(text): place for place, text in spellings}
    return {name: place_of[identity(name)] for name in names if identity(name) in place_of}


def is_none_of_these(name: str) -> bool:
    return identity(name.strip("()")) == identity(NONE_OF_THESE.strip("()"))


def read_labels(path: StrPath) -> dict[str, str]:
    """By each photo's real path. Its last row counts, so corrections can be appended."""
    table = read_table(path)
    paths, names = table.column(_PATH_HEADERS), table.column({"label"})
    names = table.name_column() if names is None else names
    labels: dict[str, str] = {}
    for row in table.rows if paths is not None else ():
        label = from_spreadsheet(row.cell(names))
        photo = _path(row.cell(paths), Path(table.path)) if row.cell(paths) else ""
        if label and (not photo or os.path.isdir(photo)):  # noqa: PTH112
            raise table.error(row, f"{label!r} has no photo. Give a photo's path, or delete the row.")
        if labels.get(photo) and identity(labels[photo]) != identity(label):
            log.warning(
                "%s, line %d: %s was %r on an earlier line; this one counts.",
                table.path,
                row.line,
                photo,
                labels[photo],
            )
        labels[photo] = label
    return labels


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
