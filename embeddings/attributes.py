"""Attribute tables: a class a row, an attribute a column."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from embeddings.names import check_distinct, identity
from zsl_common.errors import ZslError, quoted
from zsl_common.files import StrPath
from zsl_common.tables import NAME_HEADERS, Row, header_key, read_rows

_TICKS = {"x", "✓", "✔"}
_WORDS = dict.fromkeys(["yes", "y", "true", *_TICKS], 1.0) | dict.fromkeys(["no", "n", "false"], 0.0)
_MISSING = {"na", "n/a", "nan", "?"}
_ID_HEADERS = {"", "id", "classid", "index", "no", "nr", "number"}
_NOTES = {"note", "notes", "remark", "remarks", "comment", "comments", "description", "synonyms", "source"}
_TOTALS = {"total", "totals", "sum", "average", "grandtotal"}


@dataclass(frozen=True)
class AttributeTable:
    classes: list[str]
    columns: list[str]
    values: np.ndarray  # (classes, columns), NaN where a value is missing
    source: str

    def named(self, ids: Mapping[str, str]) -> "AttributeTable":
        """With a data set's class names in place of the ids that stand for them."""
        classes = [ids.get(name.lstrip("0"), name) for name in self.classes]
        check_distinct(classes, self.source)
        return AttributeTable(classes, self.columns, self.values, self.source)

    def rows(self, classes: Sequence[str], columns: Sequence[str] | None = None) -> np.ndarray:
        """The values of these classes and columns, matched by name."""
        row_of = {identity(name): row for row, name in enumerate(self.classes)}
        if absent := [name for name in classes if identity(name) not in row_of]:
            raise ZslError(f"{self.source} has no row for {quoted(absent)}. Add one, named like the class.")
        column_of = {_column_key(name): column for column, name in enumerate(self.columns)}
        wanted = [_column_key(name) for name in columns or self.columns]
        if odd := sorted(set(wanted) ^ set(column_of)):
            raise ZslError(f"The columns of {self.source} differ from the model's in {quoted(odd)}. Use the same ones.")
        return self.values[np.ix_([row_of[identity(name)] for name in classes], [column_of[key] for key in wanted])]


def read_attributes(path: StrPath) -> AttributeTable:
    """Read a CSV, TSV or xlsx table. Titles above it, id and notes columns and a totals row are passed over."""
    rows = read_rows(path)
    first = next((place for place, row in enumerate(rows) if any(map(_is_value, row.cells[1:]))), None)
    if first is None:
        raise ZslError(f"{path} holds no attribute rows. Give a header, then a class a row: its name and its numbers.")
    first = _under_header(rows, first)
    body = rows[first:]
    width = max(len(row.cells) for row in body)
    has_header = first > 0 and len(rows[first - 1].cells) > 1
    header = rows[first - 1].cells if has_header else ["", *(f"column {n}" for n in range(1, width))]
    if long := [row for row in body if len(row.cells) > len(header)]:
        raise ZslError(
            f"{path}, line {long[0].line}: there are more cells than columns in the header. Give each a title."
        )

    keys = [header_key(title) for title in header]
    texts = [
        column
        for column in range(len(header))
        if all(row.cell(column) and not _is_value(row.cell(column)) for row in body)
    ]
    named = [column for column, key in enumerate(keys) if key in NAME_HEADERS and column in texts]
    name_column = next((column for column in named + texts if keys[column] not in _NOTES), 0)
    columns = [
        c
        for c, key in enumerate(keys)
        if c != name_column and (key not in _ID_HEADERS or (not key and c > name_column))
    ]
    columns = [c for c in columns if keys[c] not in _NOTES and (header[c] or any(row.cell(c) for row in body))]
    body = [row for row in body if header_key(row.cell(name_column)) not in _TOTALS and row.cells != header]
    if nameless := [row for row in body if not row.cell(name_column)]:
        raise ZslError(f"{path}, line {nameless[0].line}: the class has no name. Add it, or delete the row.")
    titles = [header[column] for column in columns]
    if not (titles and body) or len({_column_key(title) for title in titles}) < len(titles):
        raise ZslError(f"{path} needs attribute columns, each with a title of its own. Check its header.")

    decimal = _decimal_mark(path, body, columns)
    values = np.array([_column(path, body, column, header[column], decimal) for column in columns]).T
    classes = [row.cell(name_column) for row in body]
    check_distinct(classes, str(path))
    return AttributeTable(classes, titles, values, str(path))


def _under_header(rows: list[Row], first: int) -> int:
    """The first class's row. Not the first with a value, if columns are titled `1` or a class has no tick."""
    for place, row in enumerate(rows[: first + 2]):
        if len(row.cells) > 1 and any(header_key(cell) in NAME_HEADERS for cell in row.cells) and place + 1 < len(rows):
            return place + 1
    return first + (not rows[first].cells[0] and first + 1 < len(rows))


def _column_key(title: str) -> str:
    return " ".join(title.casefold().replace("_", " ").split())


def _is_value(cell: str) -> bool:
    return cell.casefold() in _WORDS or bool(re.fullmatch(r"[-+\u2212]?[\d.,' ]*\d[.,]?([eE][-+]?\d+)? ?%?", cell))


def _decimal_mark(path: StrPath, body: list[Row], columns: list[int]) -> str:
    """`1,234` may be a fraction or a thousand, so another number has to settle it."""
    commas = [(row, row.cell(column)) for row in body for column in columns if "," in row.cell(column)]
    commas = [(row, cell) for row, cell in commas if _is_value(cell)]
    if not commas or any(re.search(r",\d{3}[.,]", cell) for _, cell in commas):
        return "."
    if all(re.fullmatch(r"\D?[1-9]\d{0,2},\d{3}", cell) for _, cell in commas):
        row, cell = commas[0]
        raise ZslError(f"{path}, line {row.line}: {cell!r} may be a fraction or a thousand. Write it without a comma.")
    return ","


def _column(path: StrPath, body: list[Row], column: int, title: str, decimal: str) -> list[float]:
    cells = [row.cell(column).casefold() for row in body]
    ticked = set(cells) <= {"", *_TICKS}  # only here does an empty cell mean "no"
    grouping = r"[,' ]" if decimal == "." else r"[.' ]"
    values = []
    for row, cell in zip(body, cells, strict=True):
        if cell in _WORDS or cell in _MISSING or ticked:
            values.append(np.nan if cell in _MISSING else _WORDS.get(cell, 0.0))
            continue
        digits = re.sub(rf"(?<=\d){grouping}(?=\d{{3}}(\D|$))", "", cell).replace("\u2212", "-")
        try:
            if not _is_value(cell) or (decimal == "," and "." in digits):
                raise ValueError(cell)
            value = float(digits.replace(decimal, ".").rstrip("% ")) / (100 if cell.endswith("%") else 1)
            if not np.isfinite(value):
                raise ValueError(cell)
        except ValueError:
            problem = f"{row.cell(column)!r} is not a number like the others" if cell else "the cell is empty"
            raise ZslError(
                f"{path}, line {row.line}, column {title!r}: {problem}. Write a number, yes, no, or ? for unknown; "
                'title a column of text "notes".'
            ) from None
        values.append(value)
    return values
