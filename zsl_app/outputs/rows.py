"""One row for each prediction: as a table, CSV or JSON lines."""

import csv
import itertools
import json
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Self, TextIO

from extractors.folders import SUFFIXES
from zsl_app.api.decisions import DEFAULT_TOP, Prediction
from zsl_app.api.labeller import Labeller
from zsl_app.classes.examples import NONE_OF_THESE
from zsl_app.outputs.sink import Request, Sink
from zsl_app.outputs.terminal import pad
from zsl_common import destinations
from zsl_common.errors import ZslError
from zsl_common.files import is_stream
from zsl_common.progress import above_bar
from zsl_common.safe_text import for_spreadsheet, for_terminal, path_for_spreadsheet, terminal_width

Writer = Callable[[Prediction], object]
_COLUMNS = ("path", "label", "score", "error", "origin")


def _rounded(score: float | None) -> float | None:
    return None if score is None else round(score, 4)


def _record(it: Prediction) -> str:
    ranked = [{"label": label, "score": _rounded(score)} for label, score in it.top]
    row = {"path": it.path, "label": it.label, "score": _rounded(it.score), "top": ranked, "error": it.error}
    return json.dumps(
        row | {"origin": it.origin, "poor_fit": it.poor_fit} | ({} if it.tags is None else {"tags": it.tags})
    )


def jsonl_writer(file: TextIO, classes: Sequence[str], request: Request) -> Writer:
    return lambda it: file.write(_record(it) + "\n")


def json_writer(file: TextIO, classes: Sequence[str], request: Request) -> Writer:
    """One array, which `Rows` closes."""
    starts = itertools.chain(["[\n"], itertools.repeat(",\n"))
    return lambda it: file.write(next(starts) + _record(it))


def csv_writer(file: TextIO, classes: Sequence[str], request: Request, separator: str = ",") -> Writer:
    shown = for_terminal if file.isatty() else str
    ranks = range(2, min(request.top or DEFAULT_TOP, len(classes)) + 1)
    writer = csv.writer(file, delimiter=separator)
    writer.writerow(
        [
            *_COLUMNS,
            *(f"{key}_{n}" for n in ranks for key in ("label", "score")),
            "poor_fit",
            "nearest",
            *["tags"] * request.tags,
        ]
    )

    def write(it: Prediction) -> None:
        path = path_for_spreadsheet(it.path or "")
        runners_up = [value for label, score in it.top[1 : 1 + len(ranks)] for value in (label, _rounded(score))]
        cells = [path, it.label, _rounded(it.score), it.error, it.origin, *runners_up]
        cells += [None] * (2 * len(ranks) - len(runners_up))
        cells += [None if it.poor_fit is None else str(it.poor_fit).lower(), it.top[0][0] if it.top else None]
        cells += ["; ".join(it.labels)] * request.tags
        writer.writerow([shown(for_spreadsheet(cell)) if isinstance(cell, str) else cell for cell in cells])

    return write


def table_writer(file: TextIO, classes: Sequence[str], request: Request) -> Writer:
    """The path comes last, so that rows line up without knowing the paths to come.

    Unless `--top` was asked for, runners-up that round to 0% are left out.
    """
    widths = [terminal_width(for_terminal(label)) for label in classes[:1000]]
    width = min(28, max(len(NONE_OF_THESE), *widths))

    def line(label: str, score: str, origin: str, rest: str) -> None:
        file.write(f"{pad(for_terminal(label), width)}  {score:>5}  {origin:9}  {for_terminal(rest)}\n")

    def write(it: Prediction) -> None:
        if it.error:
            line("(unreadable)", "", "", f"{it.path}  ({it.error})")
        elif it.label is None:
            line(NONE_OF_THESE, "", "", f"{it.path}  (nearest: {it.top[0][0]})")
        elif it.tags:
            others = ", ".join(f"{label} {score:.0%}" for label, score in it.top[1 : len(it.tags)])
            line(it.label, f"{it.score:.0%}", it.origin or "", f"{it.path}  (and {others})" if others else str(it.path))
        else:
            others = ", ".join(f"{label} {score:.0%}" for label, score in it.top[1:] if request.top or score >= 0.005)
            notes = "; ".join(filter(None, ["poor fit" * bool(it.poor_fit), others and f"or {others}"]))
            line(it.label, f"{it.score:.0%}", it.origin or "", f"{it.path}  ({notes})" if notes else str(it.path))

    line("label", "score", "class is", "photo")
    return write


WRITERS: dict[str, Callable[[TextIO, Sequence[str], Request], Writer]] = {
    "table": table_writer,
    "csv": csv_writer,
    "tsv": partial(csv_writer, separator="\t"),
    "jsonl": jsonl_writer,
    "json": json_writer,
}
_NOT_WRITTEN = (".xlsx", ".xls", ".ods", ".html", ".xml", ".pdf", ".parquet", ".yaml", ".npz", ".mat", ".gz", ".zip")
_OUR_START = re.compile(
    r"[,\t]".join(_COLUMNS)
    + r'\b|(\[\n)?\{"path": .*, "label": .*, "score": .*, "top": \[|label +score  class is   photo'
)


class Rows(Sink):
    """To a file, which appears once it is whole, or else to stdout as they come."""

    def __init__(self, destination: str | None, request: Request) -> None:
        super().__init__(destination, request)
        ending = Path(destination or "").suffix.lower()
        if ending in SUFFIXES or (ending in _NOT_WRITTEN and not request.format):
            raise ZslError(f"Rows cannot be written as {ending}. End the name in .csv, .tsv, .jsonl, .json or .txt.")
        named = "jsonl" if ending == ".ndjson" else ending[1:]
        self._format = request.format or (named if named in WRITERS else "table")
        self._write: Writer | None = None
        self._is_watched = not destination or is_stream(destination)

    @staticmethod
    def is_ours(path: Path) -> bool:
        return bool(_OUR_START.match(destinations.head(path).decode(errors="replace")))

    def open(self, labeller: Labeller) -> Self:
        self._file = self._resources.enter_context(destinations.text_file(self.destination))
        return super().open(labeller)

    def add(self, prediction: Prediction) -> None:
        with above_bar(self._file):
            self._write = self._write or WRITERS[self._format](self._file, self.labeller.classes, self.request)
            self._write(prediction)
            if self._is_watched:
                self._file.flush()

    def close(self) -> None:
        if self._format == "json":
            self._file.write("\n]\n")
        super().close()
