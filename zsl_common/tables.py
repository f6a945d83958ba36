"""Text files and spreadsheets as rows of cells, however they were saved."""

import csv
import io
import itertools
import re
import unicodedata
import warnings
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from zsl_common.errors import ZslError
from zsl_common.files import StrPath

MAX_BYTES = 100 << 20
SEPARATORS = "\t;,|"
NAME_HEADERS = frozenset(
    {"class", "classes", "classname", "classnames", "name", "names", "label", "labels", "category"}
)


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]  # stripped, without trailing empty ones
    separator: str = ""  # empty for a spreadsheet

    def cell(self, column: int | None) -> str:
        return self.cells[column] if column is not None and column < len(self.cells) else ""


def header_key(cell: str) -> str:
    """A column's title without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", cell.casefold())


def read_rows(path: StrPath) -> list[Row]:
    """The rows of a CSV, TSV, plain text or xlsx file, without empty rows and `#` comments."""
    try:
        with Path(path).open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ZslError(f"Cannot read {path}: {str(error.strerror).lower()}. Check the path.") from error
    if len(data) > MAX_BYTES:
        raise ZslError(f"{path} is over the limit of 100 MiB for a list or table. Check that it is the right file.")
    table, separator = (_sheet(path, data), "") if data.startswith(b"PK\3\4") else _text(path, data)
    rows = []
    for line, values in table:
        cells = [
            unicodedata.normalize("NFC", value).replace("\xa0", " ").strip("\ufeff\u200b\x1a").strip()
            for value in values
        ]
        while cells and not cells[-1]:
            cells.pop()
        if cells and not cells[0].startswith(("# ", "```")):
            rows.append(Row(line, cells, separator))
    margin = min((next(place for place, cell in enumerate(row.cells) if cell) for row in rows), default=0)
    return [Row(row.line, row.cells[margin:], separator) for row in rows]


def _sheet(path: StrPath, data: bytes) -> list[tuple[int, list[str]]]:
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            sheets = [list(sheet.values) for sheet in book.worksheets if sheet.sheet_state == "visible"]
    except Exception as error:  # a zip, XML or openpyxl error
        raise ZslError(f"{path} is not a readable xlsx workbook. Save it again as xlsx or CSV.") from error
    filled = [sheet for sheet in sheets if any(value is not None for row in sheet for value in row)] or [[]]
    if len(filled) > 1:
        raise ZslError(f"{path} has {len(filled)} sheets with data. Save the one that you mean as its own file.")
    return [(line, ["" if value is None else str(value) for value in row]) for line, row in enumerate(filled[0], 1)]


def _text(path: StrPath, data: bytes) -> tuple[list[tuple[int, list[str]]], str]:
    from bs4 import UnicodeDammit

    text = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"]).unicode_markup
    if text is None or "\0" in text:
        raise ZslError(f"{path} is not text that can be read. Save it as CSV UTF-8, or as xlsx.")
    text = re.sub(r"\Asep=.(?=[\r\n])", "", text)  # Excel's hint

    def split(separator: str, limit: int | None = None) -> list[tuple[int, list[str]]]:
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
        return [(reader.line_num, row) for row in itertools.islice(reader, limit)]

    def regularity(separator: str) -> int:
        """How many rows this separator splits into the same number of cells."""
        widths = Counter(len(row) for _, row in split(separator, 500) if len(row) > 1)
        return max(widths.values(), default=0)

    try:
        separator = max(SEPARATORS, key=regularity)
        table = split(separator)
    except csv.Error as error:
        raise ZslError(f"Cannot read {path} as a table ({error}). Check it for a quote that is not closed.") from error
    if table and table[-1][1] and table[-1][1][-1].endswith("\n"):
        raise ZslError(f"{path} has a quote that is not closed. Close or remove it.")
    return table, separator
