"""Plain tables for a terminal."""

from collections.abc import Sequence

from zsl_common.safe_text import for_terminal, terminal_width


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
