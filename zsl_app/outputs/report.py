"""The app's page as one self-contained file, on which labels can be reviewed and corrected."""

import base64
import os
import shlex
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from extractors import identity, photos
from extractors.cpu import usable_cores
from extractors.file_index import hashes_of
from zsl_app.api import features
from zsl_app.api.decisions import Prediction, Verdicts
from zsl_app.classes.examples import NONE_OF_THESE, find_places, is_none_of_these
from zsl_app.outputs import page, thumbnails
from zsl_app.outputs.sink import Request, Sink
from zsl_common.destinations import head
from zsl_common.errors import ZslError
from zsl_common.files import atomic
from zsl_common.progress import progress_bar
from zsl_common.safe_text import for_spreadsheet, for_terminal

MAX_PHOTOS = 50_000
_PIXELS, _SIDES = 200_000_000, (160, 560)  # of all thumbnails together, and the limits for each
_ALL_CLASSES = 1000  # from a longer list, only those among some photo's best are offered
_CORRECTIONS = "corrections.csv"


class Report(Sink):
    def __init__(self, destination: str, request: Request) -> None:
        super().__init__(destination, request)
        self._path = destination
        self._predictions: list[Prediction] = []
        _check_size(features.count(request.paths) or 0)

    @staticmethod
    def is_ours(path: Path) -> bool:
        return b"<title>zsl report</title>" in head(path)

    def add(self, prediction: Prediction) -> None:
        self._predictions.append(prediction)
        _check_size(len(self._predictions))

    def close(self) -> None:
        before, after = page.around(live=False)
        with atomic(self._path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            file.write(f'{before}{page.as_json(self._data())[:-1]},"files":[')
            file.writelines("," * bool(number) + page.as_json(it) + "\n" for number, it in enumerate(self._files()))
            file.write(f"]}}{after}")

    def _data(self) -> dict[str, object]:
        predictions, labeller = self._predictions, self.labeller
        corrected = {name for it in labeller.corrections for name in it.labels}
        spelled = {name: labeller.classes[at] for name, at in find_places(corrected, labeller.classes).items()}
        named = {label for it in predictions for label, _ in it.top} | set(spelled.values())
        classes = labeller.explain(None if len(labeller.classes) <= _ALL_CLASSES else named)
        labels, rows = [it.label for it in classes], np.flatnonzero([not it.error for it in predictions])
        verdicts = _verdicts([predictions[row] for row in rows], labels, self.request.tags)
        return page.photos([it.path or f"image {number}" for number, it in enumerate(predictions, 1)]) | {
            "classes": [{"key": for_spreadsheet(label), "name": for_terminal(label)} for label in labels],
            "sorting": page.sorting(list(map(for_spreadsheet, labels)), classes, rows, verdicts),
            "errors": [(photo, it.error) for photo, it in enumerate(predictions) if it.error],
            "earlier": list(self._earlier(spelled)),
            "made": 1000 * time.time(),
            "none": NONE_OF_THESE,
            "rerun": _rerun(self.request.examples),
        }

    def _earlier(self, spelled: dict[str, str]) -> Iterator[dict[str, object]]:
        """The corrections that this run was given. The page saves them again with its own, so that none is dropped."""
        corrections = self.labeller.corrections
        hashes = hashes_of([it.photos for it in corrections if not it.content], cache=self.request.cache)
        for it in corrections:
            content = it.content or ((found := next(hashes)) and found.content)
            keys = [
                for_spreadsheet(spelled[name]) for name in it.labels if name in spelled or not is_none_of_these(name)
            ]
            yield {"content": content and content.hex(), "cell": _path_cell(it.photos), "keys": keys}

    def _files(self) -> Iterator[dict[str, str] | None]:
        predictions = self._predictions
        describe = partial(_file, side=int(np.clip((_PIXELS / len(predictions)) ** 0.5, *_SIDES)))
        with (
            ThreadPoolExecutor(usable_cores()) as pool,
            progress_bar(self.request.progress, lambda: len(predictions)) as advance,
        ):
            for start in range(0, len(predictions), 64):
                yield from pool.map(describe, chunk := predictions[start : start + 64])
                advance(len(chunk))


def _check_size(count: int) -> None:
    if count > MAX_PHOTOS:
        raise ZslError(f"A report holds up to {MAX_PHOTOS:,} photos. Make one for each subfolder, or use `zsl serve`.")


def _verdicts(predictions: Sequence[Prediction], labels: Sequence[str], are_tags: bool) -> Verdicts:
    place_of = {label: place for place, label in enumerate(labels)}
    places = np.full((len(predictions), max((len(it.top) for it in predictions), default=1)), -1)
    shares = np.zeros(places.shape)
    for row, it in enumerate(predictions):
        for rank, (label, share) in enumerate(it.top):
            places[row, rank], shares[row, rank] = place_of[label], share
    counts, poor = np.array([len(it.labels) for it in predictions]), np.array([bool(it.poor_fit) for it in predictions])
    return Verdicts(places, shares, counts, poor, are_tags)


def _rerun(examples: Sequence[str]) -> str:
    """The options that a rerun needs. An earlier round's file is inside the new one, which takes its place."""
    kept = [source for source in examples if Path(source).name != _CORRECTIONS]
    return for_terminal(shlex.join(word for source in (*kept, _CORRECTIONS) for word in ("--examples", source)))


def _path_cell(path: str) -> str:
    """An absolute path, so that corrections work from any folder; a URL if a table would change its spelling."""
    absolute = os.path.abspath(path)  # noqa: PTH100
    return (
        absolute if absolute.isascii() and absolute.isprintable() and path == path.strip() else Path(absolute).as_uri()
    )


def _file(prediction: Prediction, side: int) -> dict[str, str] | None:
    if prediction.error or not prediction.path:
        return None
    try:
        picture = thumbnails.of_bytes(data := photos.read(prediction.path), side, quality=60)
    except (photos.UnreadableError, OSError):
        return None
    content, cell = identity.of_bytes(data).hex(), _path_cell(prediction.path)
    return {"content": content, "cell": cell, "picture": base64.b64encode(picture).decode()}
