"""Tables of results for people, spreadsheets and papers."""

import csv
import io
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from zsl_app.outputs.terminal import table
from zsl_common.safe_text import for_latex, for_spreadsheet, for_terminal

Cell = str | Sequence[float] | None  # a label, or a figure from each run


@dataclass(frozen=True)
class Results:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""


def as_text(tables: Sequence[Results], form: str) -> str:
    return _csv(tables) if form == "csv" else "\n\n".join(map(_latex if form == "latex" else _plain, tables))


def mean_and_spread(runs: Sequence[float], sign: str = " ± ") -> str:
    """The spread is the sample's standard deviation."""
    return f"{statistics.mean(runs):.1f}" + (f"{sign}{statistics.stdev(runs):.1f}" if len(runs) > 1 else "")


def _plain(it: Results) -> str:
    rows = [
        [cell if isinstance(cell, str) else mean_and_spread(cell) if cell else "" for cell in row] for row in it.rows
    ]
    return f"### {it.title}\n\n{table(it.header, rows)}" + f"\n\n{it.note}" * bool(it.note)


def _latex(it: Results) -> str:
    def line(cells: Sequence[Cell]) -> str:
        texts = (for_latex(c) if isinstance(c, str) else mean_and_spread(c, r" $\pm$ ") if c else "--" for c in cells)
        return " & ".join(texts) + r" \\"

    columns = "".join("l" if isinstance(cell, str) else "r" for cell in (it.rows or [it.header])[0])
    caption = for_latex(f"{it.title}. {it.note}".strip())
    top = [r"\begin{table}", r"\centering", rf"\caption{{{caption}}}", rf"\begin{{tabular}}{{{columns}}}", r"\hline"]
    return "\n".join(
        [*top, line(it.header), r"\hline", *map(line, it.rows), r"\hline", r"\end{tabular}", r"\end{table}"]
    )


def _csv(tables: Sequence[Results]) -> str:
    """A row for each figure, so that several tables make one file."""
    keys = {
        name: ""
        for it in tables
        for row in it.rows
        for name, c in zip(it.header, row, strict=True)
        if isinstance(c, str)
    }
    writer = csv.writer(file := io.StringIO(), lineterminator="\n")
    writer.writerow(["table", *keys, "column", "mean", "spread", "runs"])
    for it, row in [(found, row) for found in tables for row in found.rows]:
        cells = dict(zip(it.header, row, strict=True))
        labels = [for_spreadsheet(for_terminal(str(cells.get(key, "")))) for key in keys]
        for name, runs in cells.items():
            if runs and not isinstance(runs, str):
                spread = round(statistics.stdev(runs), 2) if len(runs) > 1 else ""
                writer.writerow(
                    [it.title.partition(":")[0], *labels, name, round(statistics.mean(runs), 2), spread, len(runs)]
                )
    return file.getvalue().rstrip("\n")
