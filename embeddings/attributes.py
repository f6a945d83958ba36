"""Attribute tables: a class a row, an attribute a column."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from embeddings.names import check_distinct, identity
from zsl_common.errors import ZslError, quoted
from zsl_common.files import StrPath
from zsl_common.tables import ID_HEADERS, NAME_HEADERS, Table, header_key, read_table

_TICKS, _CROSSES = {"✓", "✔", "✔\ufe0f", "☑", "✅"}, {"x", "\xd7", "✗", "✘", "❌"}  # a cross means no only beside ticks
_WORDS = dict.fromkeys(["yes", "y", "true", *_TICKS, *_CROSSES], 1.0) | dict.fromkeys(["no", "n", "false"], 0.0)
MAX_ROWS = 50_000
_MISSING = {"na", "n/a", "nan", "?"}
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
    """Titles above the table, id and notes columns and a totals row are passed over."""
    table = read_table(path, max_rows=MAX_ROWS, is_value=_is_value)
    first = next((row for row in table.rows if any(map(_is_value, row.cells[1:]))), None)
    if not first:
        raise ZslError(f"{path} holds no attribute rows. Give a header, then a class a row: its name and its numbers.")
    if not table.header:
        if first is not table.rows[0] and any(cell.casefold() in _TICKS | _CROSSES for cell in first.cells):
            raise table.error(table.rows[0], "this may be a title, or a class without ticks. Add a header.")
        rows = table.rows[table.rows.index(first) :]
        header = ["", *(f"column {n}" for n in range(1, max(len(row.cells) for row in rows)))]
        table = replace(table, header=header, rows=rows)

    header, keys, body = table.header, table.keys, table.rows
    texts = [c for c in range(len(header)) if all(row.cell(c) and not _is_value(row.cell(c)) for row in body)]
    named = [column for column, key in enumerate(keys) if key in NAME_HEADERS and column in texts]
    name_column = next((column for column in named + texts if keys[column] not in _NOTES), table.name_column() or 0)
    labels = ID_HEADERS | NAME_HEADERS | _NOTES
    columns = [
        c for c, key in enumerate(keys) if c != name_column and (key not in labels or (not key and c > name_column))
    ]
    columns = [c for c in columns if header[c] or any(row.cell(c) for row in body)]
    body = [row for row in body if header_key(row.cell(name_column)) not in _TOTALS]
    if nameless := [row for row in body if not row.cell(name_column)]:
        raise table.error(nameless[0], "the class has no name. Add it, or delete the row.")
    titles = [header[column] for column in columns]
    if not (titles and body) or len({_column_key(title) for title in titles}) < len(titles):
        raise ZslError(f"{path} needs attribute columns, each with a title of its own. Check its header.")

    table = replace(table, rows=body)
    cells = {row.cell(column).casefold() for row in body for column in columns}
    words = _WORDS | dict.fromkeys(_CROSSES if cells & _TICKS else (), 0.0)
    decimal = _decimal_mark(table, columns)
    values = np.array([_column(table, column, words, decimal) for column in columns]).T
    classes = [unicodedata.normalize("NFC", row.cell(name_column)) for row in body]
    check_distinct(classes, str(path))
    return AttributeTable(classes, titles, values, str(path))


def _column_key(title: str) -> str:
    return " ".join(unicodedata.normalize("NFC", title).casefold().replace("_", " ").split())


def _is_value(cell: str) -> bool:
    return cell.casefold() in _WORDS or bool(
        len(cell) < 100 and re.fullmatch(r"[-+\u2212]?[\d.,' ]*\d[.,]?([eE][-+]?\d+)? ?%?", cell)
    )


def _decimal_mark(table: Table, columns: list[int]) -> str:
    """`1,234` may be a fraction or a thousand, so another number has to settle it. So may `1.200` in a `;` table."""
    numbers = [(row, cell) for row in table.rows for c in columns if _is_value(cell := row.cell(c))]
    for mark, other in (",.", ".,"):
        marked = [(row, cell) for row, cell in numbers if mark in cell]
        if any(re.search(rf"[{mark}]\d{{3}}[.,]", cell) for _, cell in marked):
            return other
        if any(not re.fullmatch(rf"\D?[1-9]\d{{0,2}}[{mark}]\d{{3}} ?%?", cell) for _, cell in marked):
            return mark
        if marked and (mark == "," or table.separator == ";"):
            row, cell = marked[0]
            raise table.error(
                row,
                f"{cell!r} may be a fraction or a thousand. Leave out the {mark!r}, or add a 0 to a fraction.",
            )
    return "."


def _column(table: Table, column: int, words: Mapping[str, float], decimal: str) -> list[float]:
    cells = [row.cell(column).casefold() for row in table.rows]
    # Only in a column of ticks does an empty cell mean "no".
    ticked = all(not cell or (cell in _TICKS | _CROSSES and words[cell]) for cell in cells)
    grouping = r"[,' ]" if decimal == "." else r"[.' ]"
    values = []
    for row, cell in zip(table.rows, cells, strict=True):
        if cell in words or cell in _MISSING or ticked:
            values.append(np.nan if cell in _MISSING else words.get(cell, 0.0))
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
                f"{table.path}, line {row.line}, column {table.header[column]!r}: {problem}. "
                'Write a number, yes, no, or ? for unknown; title a column of text "notes".'
            ) from None
        values.append(value)
    return values
