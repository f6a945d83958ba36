"""Class lists, from the command line or a file."""

import re
from collections.abc import Iterable

from embeddings.names import check_distinct
from embeddings.senses import ClassSpec
from zsl_common.errors import ZslError
from zsl_common.files import StrPath
from zsl_common.tables import NAME_HEADERS, Row, header_key, read_rows

MAX_CLASSES = 50_000
MAX_LENGTH = 1000
_SYNONYM_HEADERS = {"synonyms", "synonym", "aliases", "alias", "othernames"}
_DESCRIPTION_HEADERS = {"description", "descriptions", "definition"}


def checked(classes: str | Iterable[str | ClassSpec], where: str = "The class list") -> list[ClassSpec]:
    """A valid list. One string is split at its commas and line ends, except inside brackets."""
    if isinstance(classes, str):
        classes = [name.strip() for name in re.split(r"[,\n](?![^()]{0,200}\))", classes)]
    specs = [item if isinstance(item, ClassSpec) else ClassSpec(str(item)) for item in classes]
    specs = [spec for spec in specs if spec.name.strip()]
    if not specs:
        raise ZslError(f"{where} is empty. Name at least one class, as in: cat, dog, giant panda")
    if len(specs) > MAX_CLASSES:
        raise ZslError(f"{where} has {len(specs):,} classes, and the limit is {MAX_CLASSES:,}. Split it.")
    if long := next((spec.name for spec in specs if len(spec.name) > MAX_LENGTH), None):
        raise ZslError(f"The class {long[:30]!r}... is over the limit of {MAX_LENGTH} characters. Shorten it.")
    check_distinct((spec.name for spec in specs), where)
    return specs


def read_classes(path: StrPath) -> list[ClassSpec]:
    """One class a line, or a table with the columns `class`, and optionally `synonyms` and `description`."""
    rows = read_rows(path)
    for place, row in enumerate(rows[:10]):
        keys = [header_key(cell) for cell in row.cells]
        # Alone on a later line, "label" or "name" is more likely a class than a header under a title.
        if NAME_HEADERS.intersection(keys) and (place == 0 or len(keys) > 1 or keys[0].startswith("class")):
            return checked(_table(path, keys, rows[place + 1 :]), str(path))
    return checked(_lines(path, rows), str(path))


def _table(path: StrPath, keys: list[str], rows: list[Row]) -> list[ClassSpec]:
    name, synonyms, description = (
        next((column for column, key in enumerate(keys) if key in titles), None)
        for titles in (NAME_HEADERS, _SYNONYM_HEADERS, _DESCRIPTION_HEADERS)
    )
    specs = []
    for row in rows:
        if [header_key(cell) for cell in row.cells] == keys:
            continue
        if len(row.cells) > len(keys):
            raise ZslError(
                f"{path}, line {row.line}: there are more cells than in the header. Quote a cell with a comma."
            )
        if not row.cell(name):
            raise ZslError(f"{path}, line {row.line}: the class has no name. Add it, or delete the row.")
        others = tuple(filter(None, map(str.strip, re.split(r"[,;|\n]", row.cell(synonyms)))))
        specs.append(ClassSpec(row.cell(name), others, row.cell(description)))
    return specs


def _lines(path: StrPath, rows: list[Row]) -> list[str]:
    if len(rows) > 1:
        first, stands_apart = " ".join(rows[0].cells), rows[1].line > rows[0].line + 1
        if first.endswith(":") or (
            stands_apart and re.search(r"(?i)\b(classes|labels|categories|list|split)\b", first)
        ):
            rows = rows[1:]  # a title
    if len(rows) == 1:
        return rows[0].cells
    lines = [f"{row.separator} ".join(row.cells) for row in rows]
    numbered = [re.fullmatch(r"\d+(?:[.):]?\s+|[,;|] )(.+)", line) for line in lines]
    if all(numbered):  # as in the data sets' own classes.txt
        return [match[1] for match in numbered if match]
    if (wide := [row for row in rows if len(row.cells) > 1]) and (
        wide[0].separator != "," or 2 * len(wide) > len(rows)
    ):
        raise ZslError(
            f"{path}, line {wide[0].line} has several cells, but there is no header. Put one class on each line, "
            "or add a first row that names the columns: class, synonyms, description."
        )
    return [re.sub(r"^[-*•] +", "", line) for line in lines]
