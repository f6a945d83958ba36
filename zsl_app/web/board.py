"""What the server has to tell its pages, part by part."""

import logging
import threading
from collections import deque

from zsl_app.outputs.page import as_json
from zsl_common.safe_text import for_terminal

_PATIENCE = 1.0  # seconds. A browser has few connections, so no tab may hold one for long.


class Board(logging.Handler):
    """A page asks for the parts that are newer than the revision it has. Notices are one of the parts."""

    def __init__(self) -> None:
        super().__init__()
        self._revision, self._changed = 0, threading.Condition()
        self._parts: dict[str, tuple[int, str]] = {}
        self._notices: deque[tuple[bool, str]] = deque(maxlen=50)

    def post(self, **parts: object) -> int:
        texts = {name: as_json(value) for name, value in parts.items()}
        with self._changed:
            self._revision += 1
            self._parts |= {name: (self._revision, text) for name, text in texts.items()}
            self._changed.notify_all()
            return self._revision

    def since(self, revision: int) -> str:
        """A JSON object. It waits a little for news."""
        with self._changed:
            self._changed.wait_for(lambda: self._revision > revision, _PATIENCE)
            parts = (f',"{name}":{text}' for name, (posted, text) in self._parts.items() if posted > revision)
            return f'{{"revision":{self._revision}{"".join(parts)}}}'

    def emit(self, record: logging.LogRecord) -> None:
        if (notice := (record.levelno >= logging.WARNING, for_terminal(record.getMessage()))) not in self._notices:
            self._notices.append(notice)
            self.post(notices=list(self._notices))
