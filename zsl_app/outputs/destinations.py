"""The files that a command writes."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from extractors.folders import SUFFIXES
from zsl_common.errors import ZslError
from zsl_common.files import StrPath, atomic, check_writable


def check(outputs: Iterable[StrPath | None], inputs: Iterable[object] = ()) -> None:
    """Refuse, before any work, an output that cannot be written or would replace a photo or an input."""
    taken = {Path(path).resolve() for path in inputs if isinstance(path, str)}
    for output in filter(None, outputs):
        check_writable(output)
        target = Path(output).resolve()
        if target.suffix.lower() in SUFFIXES or target in taken:
            raise ZslError(f"{output} is the name of a photo, or of another file in this run. Write to another name.")
        taken.add(target)


@contextmanager
def text_file(path: StrPath | None) -> Iterator[TextIO]:
    """The file, which appears once it is whole; or else stdout."""
    if path is None:
        yield sys.stdout
        return
    with atomic(path) as draft, draft.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file:
        yield file
