"""The app's labels, through the same sinks as the command's."""

import logging
import pkgutil
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from extractors.file_index import hashes_of
from extractors.pipeline import Batch
from zsl_app.api.decisions import Prediction
from zsl_app.outputs import OUTPUTS
from zsl_app.outputs.rows import Rows
from zsl_app.outputs.sink import Request, Sink
from zsl_app.web.library import Library
from zsl_app.web.live import Result
from zsl_app.web.session import Session
from zsl_common.errors import ZslError
from zsl_common.safe_text import for_terminal

log = logging.getLogger("zsl")

_PROGRESS_EVERY = 0.2  # seconds


def csv(session: Session) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        _run(session, Rows, str(path := Path(folder, "labels.csv")))
        return path.read_bytes()


def sort(session: Session, folder: str, *, link: bool) -> list[str]:
    """This and `sidecars` return what there is to say about it."""
    if not folder.strip() or "\0" in folder:
        raise ZslError("Type the folder to sort into.")
    place = Path(folder.strip()).expanduser().absolute()
    said = _run(session, pkgutil.resolve_name(OUTPUTS["--sort-into"].sink), str(place), link=link)
    return [f"Sorted into {for_terminal(str(place))}.", *said]


def sidecars(session: Session) -> list[str]:
    return _run(session, pkgutil.resolve_name(OUTPUTS["--xmp"].sink), None)


class _Said(logging.Handler):
    """The notices of this thread."""

    def __init__(self) -> None:
        super().__init__()
        self._thread = threading.get_ident()
        self.texts: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self._thread:
            self.texts.append(for_terminal(record.getMessage()))


def _run(session: Session, kind: type[Sink], destination: str | None, *, link: bool = False) -> list[str]:
    result, said, posted = session.final_result(), _Said(), 0.0
    request = Request(session.library.given, [session.path], tags=result.verdicts.are_tags, link=link)
    log.addHandler(said)
    try:
        with kind(destination, request).open(result.labeller) as sink:
            for count, prediction in enumerate(_predictions(session.library, result)):
                if session.is_over:
                    raise ZslError("zsl was stopped. Start it again, and repeat this to finish.")
                sink.add(prediction)
                if time.monotonic() - posted > _PROGRESS_EVERY:
                    session.board.post(finished=count)
                    posted = time.monotonic()
    finally:
        log.removeHandler(said)
        session.board.post(finished=0)
    return said.texts


def _predictions(library: Library, result: Result) -> Iterator[Prediction]:
    """A file that has changed since it was read would get another photo's label, so it gets none."""
    batch = Batch(list(library.paths), list(map(library.errors.get, range(len(library.paths)))), np.empty(0), 0)
    found = zip(result.verdicts.predictions(batch, result.labeller.class_set), hashes_of(library.paths), strict=True)
    for photo, (prediction, hashes) in enumerate(found):
        if prediction.error or (hashes and hashes.content.hex() == library.contents[photo]):
            yield prediction
        else:
            log.warning("%s changed or went away after it was read, and is left out. Start zsl again.", prediction.path)
            yield Prediction(prediction.path, error="the file changed or went away after it was read")
