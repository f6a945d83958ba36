"""Text files and spreadsheets as a header and rows of cells, however they were saved."""

import csv
import io
import itertools
import json
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from zsl_common.errors import ZslError
from zsl_common.files import StrPath

MAX_BYTES, MAX_CELLS, MAX_ROWS = 100 << 20, 5_000_000, 500_000
SEPARATORS = "\t;,|"
NAME_HEADERS = frozenset(
    "class classes classname classnames name names label labels tags category species breed commonname".split()  # noqa: SIM905
)
ID_HEADERS = frozenset({"", "id", "classid", "index", "no", "nr", "number"})
_TITLES = 10  # rows that may stand above a header
_WORKBOOKS = (b"PK\3\4", b"\xd0\xcf\x11\xe0")  # xlsx or ods, and xls
_WORKBOOK_SECONDS = 20

Lines = Iterable[tuple[int, list[str]]]


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]  # stripped, without trailing empty ones

    def cell(self, column: int | None) -> str:
        return self.cells[column] if column is not None and column < len(self.cells) else ""


@dataclass(frozen=True)
class Table:
    path: StrPath
    header: list[str]  # empty if there is none
    rows: list[Row]  # below it, without its repeats
    separator: str  # empty for a spreadsheet

    @property
    def keys(self) -> list[str]:
        return list(map(header_key, self.header))

    def column(self, titles: Iterable[str]) -> int | None:
        return next((column for column, key in enumerate(self.keys) if key in titles), None)

    def name_column(self) -> int | None:
        """The column of class names. Under `label,name`, one of the two is likely to hold only numbers."""
        named = [column for column, key in enumerate(self.keys) if key in NAME_HEADERS]
        in_words = [it for it in named if not all(row.cell(it).isdecimal() for row in self.rows if row.cell(it))]
        return next(iter(in_words + named), None)

    def error(self, row: Row, problem: str) -> ZslError:
        return ZslError(f"{self.path}, line {row.line}: {problem}")


def header_key(cell: str) -> str:
    """A column's title without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", cell.casefold())


def read_table(path: StrPath, *, max_rows: int = MAX_ROWS, is_value: Callable[[str], bool] | None = None) -> Table:
    """A CSV, TSV, plain text, xlsx, xls or ods file, without empty rows, `#` comments and titles above its header.

    A header is known by a column of names. In a table of values, it is otherwise the fullest row before any value.
    """
    rows, separator = _read(path, max_rows + _TITLES)
    place = _named_header(rows, is_value)
    if place is None and is_value:
        place = _header_above_values(rows, is_value)
    if place is None:
        return Table(path, [], rows, separator)
    header = rows[place].cells
    lower = [cell.casefold() for cell in header]
    body = [
        row for row in rows[place + 1 :] if len(row.cells) != len(header) or [*map(str.casefold, row.cells)] != lower
    ]
    table = Table(path, header, body, separator)
    if long := next((row for row in body if len(row.cells) > len(header)), None):
        raise table.error(
            long, "there are more cells than in the header. Title each column, and quote a cell with a comma."
        )
    return table


def read_rows(path: StrPath) -> list[Row]:
    """For a data set's own lists, which never have a header."""
    return _read(path, MAX_ROWS)[0]


def _named_header(rows: list[Row], is_value: Callable[[str], bool] | None) -> int | None:
    """A class may be called "label" or "name" too, so what stands above such a row has to look like a title."""
    for place, (row, below) in enumerate(itertools.pairwise(rows[: _TITLES + 1])):
        if not _names_a_column(row):
            continue
        if len(row.cells) > 1:
            widest = max((len(it.cells) for it in rows[:place]), default=0)
            has_values = is_value and any(is_value(cell) for it in rows[: place + 1] for cell in it.cells[1:])
            is_header = widest < len(row.cells) or not has_values
        else:
            is_set_apart = place == 0 or (place == 1 and row.line > rows[0].line + 1)
            is_title = len(below.cells) > 1 and (_names_a_column(below) or is_value is not None)
            is_header = not is_title and (is_set_apart or "class" in header_key(row.cells[0]))
        if is_header:
            return place
    return None


def _names_a_column(row: Row) -> bool:
    return not NAME_HEADERS.isdisjoint(map(header_key, row.cells))


def _header_above_values(rows: list[Row], is_value: Callable[[str], bool]) -> int | None:
    first = next((place for place, row in enumerate(rows) if any(map(is_value, row.cells[1:]))), len(rows))
    if first + 1 < len(rows) and not rows[first].cells[0]:
        return first  # an empty corner, beside titles that are numbers
    wide = [place for place in range(first) if len(rows[place].cells) > 1]
    return max(reversed(wide), key=lambda place: sum(map(bool, rows[place].cells)), default=None)


def _read(path: StrPath, max_rows: int) -> tuple[list[Row], str]:
    try:
        with Path(path).open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ZslError(f"Cannot read {path}: {str(error.strerror).lower()}. Check the path.") from error
    if len(data) > MAX_BYTES:
        raise _too_large(path, "100 MiB")
    lines, separator = (_sheet(path, data), "") if data.startswith(_WORKBOOKS) else _text(path, data)
    rows = list(itertools.islice(_cleaned(lines), max_rows + 1))
    if len(rows) > max_rows:
        raise _too_large(path, f"{max_rows - _TITLES:,} rows")
    margin = min((next(place for place, cell in enumerate(row.cells) if cell) for row in rows), default=0)
    return [Row(row.line, row.cells[margin:]) for row in rows] if margin else rows, separator


def _cleaned(lines: Lines) -> Iterator[Row]:
    for line, values in lines:
        if any(values):
            cells = [value.replace("\xa0", " ").strip("\ufeff\u200b\x1a").strip() for value in values]
            while cells and not cells[-1]:
                cells.pop()
            if cells and not cells[0].startswith(("# ", "```")):
                yield Row(line, cells)


def _too_large(path: StrPath, limit: str) -> ZslError:
    return ZslError(f"{path} is over the limit of {limit}. Check that it is the right file, or split it.")


def _sheet(path: StrPath, data: bytes) -> Lines:
    command = [sys.executable, "-P", str(Path(__file__).with_name("workbook.py")), str(MAX_CELLS)]
    try:
        result = subprocess.run(command, input=data, capture_output=True, timeout=_WORKBOOK_SECONDS, check=True)
    except subprocess.SubprocessError as error:
        raise ZslError(
            f"{path} is not a readable workbook, or has a stray value far from its table. Save the table again as CSV."
        ) from error
    book = json.loads(result.stdout)
    if book["sheets"] > 1:
        raise ZslError(f"{path} has {book['sheets']} sheets with data. Save the one that you mean as its own file.")
    if book["cells"] > MAX_CELLS:
        raise _too_large(path, f"{MAX_CELLS:,} cells")
    return enumerate(book["rows"], book["first"])


def _text(path: StrPath, data: bytes) -> tuple[Lines, str]:
    from bs4 import UnicodeDammit

    text = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"]).unicode_markup
    if text is None or "\0" in text:
        raise ZslError(f"{path} is not text that can be read. Save it as CSV UTF-8, or as xlsx.")
    text = re.sub(r"\Asep=.(?=[\r\n])", "", text)  # Excel's hint

    def split(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
        reader, row = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True), [""]
        try:
            for row in reader:
                yield reader.line_num, row
        except csv.Error as error:
            raise ZslError(
                f"Cannot read {path} as a table ({error}). Check it for a quote that is not closed."
            ) from error
        if row and row[-1].endswith("\n") and not text.rstrip().endswith('"'):
            raise ZslError(f"{path} has a quote that is not closed. Close or remove it.")

    def regularity(separator: str) -> tuple[bool, int]:
        """Whether it reveals a header, and how many rows it splits into the same number of cells."""
        try:
            rows = [row for _, row in itertools.islice(split(text[: 1 << 20], separator), 500) if len(row) > 1]
        except ZslError:
            return False, 0
        widths = Counter(map(len, rows))
        is_headed = any(header_key(cell) in NAME_HEADERS for row in rows[:1] if widths[len(row)] > 1 for cell in row)
        return is_headed, max(widths.values(), default=0)

    separator = max(SEPARATORS, key=regularity)
    if text.count(separator) + max(text.count("\n"), text.count("\r")) > MAX_CELLS:
        raise _too_large(path, f"{MAX_CELLS:,} cells")
    return split(text, separator), separator
