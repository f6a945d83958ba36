"""What a search found: as a table, CSV or JSON lines."""

import csv
import json
from collections.abc import Iterable
from typing import TextIO

from zsl_app.api.search import Hit
from zsl_common.safe_text import for_terminal, path_for_spreadsheet


def write_hits(file: TextIO, hits: Iterable[Hit], kind: str) -> None:
    rows = [(hit.path or "", round(hit.score, 4)) for hit in hits]
    if kind == "jsonl":
        file.writelines(json.dumps({"path": path, "score": score}) + "\n" for path, score in rows)
    elif kind == "csv":
        shown = for_terminal if file.isatty() else str
        csv.writer(file).writerows([("path", "score"), *((shown(path_for_spreadsheet(a)), b) for a, b in rows)])
    else:
        file.writelines(["score  photo\n", *(f"{score:5.2f}  {for_terminal(path)}\n" for path, score in rows)])
