"""A workbook on stdin to its cells as JSON. It is a program of its own, so that its memory and time can be bounded.

A file of a few kB can describe billions of cells, and the reader would abort the whole process for lack of memory.
"""

import io
import json
import sys
from contextlib import suppress

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

_MEMORY = 1 << 30


def _text(value: object) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def main(max_cells: int) -> None:
    with suppress(ImportError, ValueError, OSError):  # not on every system
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY, _MEMORY))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    book = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
    shown = [
        it for it in book.sheets_metadata if (it.visible, it.typ) == (SheetVisibleEnum.Visible, SheetTypeEnum.WorkSheet)
    ]
    sheets = [sheet for it in shown if (sheet := book.get_sheet_by_name(it.name)).start]
    answer = {"sheets": len(sheets), "cells": sum(sheet.height * sheet.width for sheet in sheets)}
    rows = sheets[0].to_python() if len(sheets) == 1 and answer["cells"] <= max_cells else []
    first = sheets[0].start[0] + 1 if rows and sheets[0].start else 1
    json.dump(answer | {"first": first, "rows": [list(map(_text, row)) for row in rows]}, sys.stdout)


if __name__ == "__main__":
    main(int(sys.argv[1]))
