"""Labelled example photos: a folder per class, or a table of paths and labels such as the report saves."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from urllib.parse import unquote, unquote_to_bytes

from embeddings.names import identity
from extractors.folders import class_folders
from extractors.photos import Photo
from zsl_common.errors import ZslError, quoted
from zsl_common.files import StrPath
from zsl_common.safe_text import REJECTED_FOLDER, folder_name, from_spreadsheet
from zsl_common.tables import NAME_HEADERS, header_key, read_rows

Examples = Mapping[str, Iterable[Photo]]


def read_examples(path: StrPath) -> Examples:
    if Path(path).is_dir():
        folders = {
            name: photos for name, photos in class_folders(Path(path)).items() if photos and name != REJECTED_FOLDER
        }
        if not folders:
            raise ZslError(f"{path} holds no example photos. Put them in a folder per class inside it.")
        return {unquote(name, errors="surrogateescape"): photos for name, photos in folders.items()}
    rows = read_rows(path)
    for place, row in enumerate(rows):
        keys = [header_key(cell) for cell in row.cells]
        if "path" in keys and (labels := [column for column, key in enumerate(keys) if key in NAME_HEADERS]):
            # A photo's last row counts, so corrections can be appended.
            pairs = {
                _path(line.cell(keys.index("path")), Path(path)): line.cell(labels[0])
                for line in rows[place + 1 :]
                if line.cells != row.cells
            }
            examples: dict[str, list[Photo]] = {}
            for photo, label in pairs.items():
                if label:
                    examples.setdefault(from_spreadsheet(label), []).append(photo)
            if examples:
                return examples
    raise ZslError(f"{path} holds no examples. Give a folder per class, or a table with the columns path and label.")


def find_places(examples: Iterable[str], labels: Sequence[str]) -> dict[str, int]:
    """The place in the list of each example class that is there."""
    if not (names := list(examples)):
        return {}
    place_of = {
        identity(text): place for place, label in enumerate(labels) for text in (unquote(folder_name(label)), label)
    }
    return {name: place_of[identity(name)] for name in names if identity(name) in place_of}


def check_listed(examples: Collection[str], labels: Sequence[str]) -> None:
    listed = find_places(examples, labels)
    if unknown := [name for name in examples if name not in listed]:
        raise ZslError(
            f"There are examples of {quoted(unknown)}, which the class list lacks. List them, or rename them."
        )


def _path(text: str, table: Path) -> str:
    """A relative path starts from the table's folder, or failing that from the current one."""
    if text.startswith("file://"):  # how the report spells a name that a table cannot hold
        return os.fsdecode(unquote_to_bytes(text.removeprefix("file://")))
    return str(beside) if (beside := table.parent / text).exists() else text
