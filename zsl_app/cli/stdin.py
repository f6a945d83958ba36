"""Paths from stdin, one a line or separated by NUL."""

import os
import queue
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress

from zsl_app.api.features import PAUSE

_SLOW = 0.1  # seconds without input, after which the rows so far are delivered


def read_paths() -> Iterator[object]:
    blocks: queue.Queue[bytes] = queue.Queue(16)
    threading.Thread(target=_read, args=(blocks,), daemon=True).start()
    separator, rest, block = None, b"", b"first"
    while block:
        try:
            block = blocks.get(timeout=_SLOW)
        except queue.Empty:
            yield PAUSE
            block = blocks.get()
        rest += block
        separator = separator or next((it for it in (b"\0", b"\n") if it in rest), None)
        *lines, rest = rest.split(separator) if block and separator else [b"", rest] if block else [rest, b""]
        yield from filter(None, (os.fsdecode(line).removeprefix("\ufeff").removesuffix("\r") for line in lines))


def _read(blocks: queue.Queue[bytes]) -> None:
    with suppress(OSError):
        while block := os.read(sys.stdin.fileno(), 1 << 16):
            blocks.put(block)
    blocks.put(b"")
