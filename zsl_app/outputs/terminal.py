"""Progress and plain tables for a terminal. Nothing here writes colour, and a pipe gets no bar."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from zsl_app.outputs.safe_text import for_terminal, terminal_width

_bars: list[Any] = []


@contextmanager
def progress_bar(wanted: bool, total: Callable[[], int | None]) -> Iterator[Callable[[int], object]]:
    """Yield a function that advances the bar by a number of photos."""
    if not (wanted and sys.stderr.isatty()) or (photos := total()) == 1:
        yield lambda _: None
        return
    from tqdm import tqdm

    with tqdm(total=photos, unit=" photos", leave=False, dynamic_ncols=True, smoothing=0.1) as bar:
        _bars.append(bar)
        try:
            yield bar.update
        finally:
            _bars.pop()


def above_bar(stream: Any) -> AbstractContextManager[object]:
    """Lets a line be written to the terminal without running into the bar."""
    return _bars[-1].external_write_mode() if _bars and stream.isatty() else nullcontext()


def pad(text: str, width: int) -> str:
    return text + " " * (width - terminal_width(text))


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """Aligned columns that are also a Markdown table. Floats get one decimal."""

    def text(value: object) -> str:
        return "" if value is None else f"{value:.1f}" if isinstance(value, float) else for_terminal(str(value))

    cells = [[text(value) for value in row] for row in (header, *rows)]
    widths = [max(3, *map(terminal_width, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(pad, row, widths))} |" for row in cells)
