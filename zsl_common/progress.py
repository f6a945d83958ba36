"""A progress bar on stderr. A pipe gets none."""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

_bars: list[Any] = []


@contextmanager
def progress_bar(
    wanted: bool, total: Callable[[], int | None], unit: str = "photos"
) -> Iterator[Callable[[int], object]]:
    """Yield a function that advances the bar by a number of photos."""
    if not (wanted and sys.stderr.isatty()) or (photos := total()) == 1:
        yield lambda _: None
        return
    from tqdm import tqdm

    with tqdm(total=photos, unit=f" {unit}", leave=False, dynamic_ncols=True, smoothing=0.1) as bar:
        _bars.append(bar)
        try:
            yield bar.update
        finally:
            _bars.pop()


def above_bar(stream: Any) -> AbstractContextManager[object]:
    """Lets a line be written to the terminal without running into the bar."""
    return _bars[-1].external_write_mode() if _bars and stream.isatty() else nullcontext()
