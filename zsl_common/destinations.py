"""The one rule for every file that zsl writes: what it may replace."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from zsl_common.errors import ZslError
from zsl_common.files import StrPath, atomic, check_writable, is_stream

IsOurs = Callable[[Path], bool]  # whether a file is recognisably zsl's own output of one kind


def claim(output: StrPath, is_ours: IsOurs, *, force: bool = False, inputs: Iterable[object] = ()) -> None:
    """Refuse to replace a file, unless it is empty or our own, or by `force`. No force replaces an input of the run."""
    check_writable(output)
    target = Path(output)
    if is_stream(target) or not target.exists():
        return
    paths = (Path(it).expanduser() for it in inputs if isinstance(it, str | os.PathLike))
    if any(os.path.exists(path) and target.samefile(path) for path in paths):  # noqa: PTH110 (never raises)
        raise ZslError(f"{output} is an input of this run, so it is never overwritten. Write to another name.")
    if not (force or not target.stat().st_size or _recognises(is_ours, target)):
        raise ZslError(
            f"{output} exists, and is not recognisably zsl's own output of this kind, so it is never overwritten "
            "unasked. Write to another name, or add --force."
        )


def head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4096)


@contextmanager
def text_file(path: StrPath | None) -> Iterator[TextIO]:
    """A file, which appears once it is whole; a stream, which is appended to; or else stdout."""
    if path is None:
        yield sys.stdout
    elif is_stream(path):
        with Path(path).open("a", encoding="utf-8", errors="surrogateescape", newline="") as file:
            yield file
    else:
        with atomic(path) as draft, draft.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file:
            yield file


def _recognises(is_ours: IsOurs, path: Path) -> bool:
    try:
        return is_ours(path)
    except Exception:  # whatever a format's reader makes of a foreign file
        return False
