"""Class lists, from the command line or a file."""

import logging
import re
import unicodedata
from collections.abc import Iterable

from embeddings.names import check_distinct
from embeddings.senses import ClassSpec
from zsl_common.errors import ZslError
from zsl_common.files import StrPath
from zsl_common.tables import NAME_HEADERS, Table, header_key, read_table

log = logging.getLogger("zsl")

MAX_CLASSES = 50_000
MAX_LENGTH = 1000
SYNONYM_HEADERS = {"synonyms", "synonym", "aliases", "alias", "othernames"}
DESCRIPTION_HEADERS = {"description", "descriptions", "definition"}


def checked(classes: str | Iterable[str | ClassSpec], where: str = "The class list") -> list[ClassSpec]:
    """A valid list. One string is split at its commas, semicolons and line ends, except inside brackets."""
    if isinstance(classes, str):
        classes = [name.strip() for name in re.findall(r"(?:\([^()]{0,1000}\)|[^,;\n\uff0c\u3001\u060c])+", classes)]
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
    return classes_of(read_table(path, max_rows=MAX_CLASSES))


def classes_of(table: Table) -> list[ClassSpec]:
    specs = _columns(table) if table.header else map(ClassSpec, _lines(table))
    composed = (ClassSpec(unicodedata.normalize("NFC", it.name), it.synonyms, it.description) for it in specs)
    return checked(composed, str(table.path))


def _columns(table: Table) -> list[ClassSpec]:
    name, synonyms, description = table.name_column(), table.column(SYNONYM_HEADERS), table.column(DESCRIPTION_HEADERS)
    if not table.keys[name or 0].startswith("class"):
        log.info("The classes of %s are those under its header %r.", table.path, table.header[name or 0])
    specs = []
    for row in table.rows:
        if not row.cell(name):
            raise table.error(row, "the class has no name. Add it, or delete the row.")
        others = tuple(filter(None, map(str.strip, re.split(r"[,;|\n]", row.cell(synonyms)))))
        specs.append(ClassSpec(row.cell(name), others, row.cell(description)))
    return specs


def _lines(table: Table) -> list[str]:
    rows = table.rows
    if len(rows) > 1:
        first, stands_apart = " ".join(rows[0].cells), rows[1].line > rows[0].line + 1
        if first.endswith(":") or (
            stands_apart and re.search(r"(?i)\b(classes|labels|categories|list|split)\b", first)
        ):
            rows = rows[1:]  # a title
    cells = [_rejoined(row.cells, table.separator) for row in rows]
    if len(rows) == 1:
        keys = set(map(header_key, cells[0]))
        is_only_a_header = "class" in keys and keys <= NAME_HEADERS | SYNONYM_HEADERS | DESCRIPTION_HEADERS
        return [] if is_only_a_header else cells[0]
    if all(len(row) == 2 and row[0].isdecimal() for row in cells):
        return [row[1] for row in cells]
    if (wide := [row for row, found in zip(rows, cells, strict=True) if len(found) > 1]) and (
        table.separator != "," or 2 * len(wide) > len(rows)
    ):
        raise table.error(
            wide[0],
            "there are several cells, but there is no header. Put one class on each line, or add a first row that "
            "names the columns: class, synonyms, description.",
        )
    return _without_numbers([re.sub(r"^[-*•] +", "", ", ".join(row)) for row in cells], table.path)


def _rejoined(cells: list[str], separator: str) -> list[str]:
    """A separator inside brackets is part of the name."""
    joined: list[str] = []
    for cell in cells:
        if (
            separator
            and joined
            and joined[-1].count("(") > joined[-1].count(")")
            and cells[-1:]
            and ")" in "".join(cells)
        ):
            joined[-1] += f"{separator} {cell}"
        else:
            joined.append(cell)
    return joined


def _without_numbers(lines: list[str], path: StrPath) -> list[str]:
    """Numbers that count the lines, as in the data sets' classes.txt, are no part of the names. In "8 ball" one is."""
    matches = [match for line in lines if (match := re.fullmatch(r"(\d{1,9})([.):]?)\s+(.+)", line))]
    if not lines or len(matches) < len(lines):
        return lines
    names, numbers = [match[3] for match in matches], sorted(int(match[1]) for match in matches)
    if all(match[2] for match in matches):
        return names
    is_one_noun = len({name.casefold().removesuffix("s") for name in names}) < len(names)  # 1 star, 2 stars
    if is_one_noun or numbers[0] > 1 or numbers != list(range(numbers[0], numbers[0] + len(lines))):
        return lines
    log.info("The lines of %s are numbered, so its first class is %r.", path, names[0])
    return names
