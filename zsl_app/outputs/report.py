"""One self-contained page of thumbnails by class, on which labels can be corrected."""

import base64
import io
import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

from PIL import Image

from extractors import photos
from extractors.cpu import usable_cores
from zsl_app.api import features
from zsl_app.api.classifier import Classifier
from zsl_app.api.decisions import Prediction
from zsl_app.outputs.sink import Request, Sink
from zsl_common.destinations import head
from zsl_common.errors import ZslError
from zsl_common.files import StrPath, atomic
from zsl_common.progress import progress_bar
from zsl_common.safe_text import for_spreadsheet, for_terminal

MAX_PHOTOS = 50_000
_SIDE = 160
_ALL_CLASSES = 1000  # from a longer list, only those among some photo's best are offered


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
        _write(self._path, self._predictions, self.classifier, progress=self.request.progress)


def _check_size(count: int) -> None:
    if count > MAX_PHOTOS:
        raise ZslError(f"A report holds up to {MAX_PHOTOS:,} photos. Make one for each subfolder, or use --format csv.")


def _write(path: StrPath, predictions: Sequence[Prediction], classifier: Classifier, *, progress: bool) -> None:
    named = {label for prediction in predictions for label, _ in prediction.top}
    classes = classifier.explain(None if len(classifier.classes) <= _ALL_CLASSES else named)
    place_of = {item.label: place for place, item in enumerate(classes)}
    described = [
        asdict(item) | {"label": for_terminal(item.label), "cell": for_spreadsheet(item.label)} for item in classes
    ]
    before, after = Path(__file__).with_suffix(".html").read_text("utf-8").split("DATA_GOES_HERE")
    with (
        atomic(path) as draft,
        draft.open("w", encoding="utf-8") as page,
        ThreadPoolExecutor(usable_cores()) as pool,
        progress_bar(progress, lambda: len(predictions)) as advance,
    ):
        page.write(f'{before}{{"classes": {_json(described)}, "photos": [')
        for start in range(0, len(predictions), 64):
            chunk = predictions[start : start + 64]
            for number, (it, thumbnail) in enumerate(zip(chunk, pool.map(_thumbnail, chunk), strict=True), start):
                row = {
                    "name": for_terminal(it.path or f"image {number + 1}"),
                    "file": for_terminal(Path(it.path or "").name),
                    "cell": _path_cell(it.path) if it.path else None,
                    "label": place_of.get(it.label or ""),
                    "labels": [place_of[label] for label in it.labels],
                    "top": [(place_of[label], round(score, 3)) for label, score in it.top],
                    "poor": bool(it.poor_fit),
                    "error": it.error,
                    "thumbnail": thumbnail,
                }
                page.write("," * bool(number) + _json(row) + "\n")
            advance(len(chunk))
        page.write(f"]}}{after}")


def _json(value: object) -> str:
    """Without `<`, nothing in it can end the script element that holds it."""
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")


def _path_cell(path: str) -> str:
    """An absolute path, so that corrections work from any folder; a URL if a table would change its spelling."""
    absolute = Path(os.path.abspath(path))  # noqa: PTH100
    return (
        str(absolute)
        if str(absolute).isascii() and str(absolute).isprintable() and path == path.strip()
        else absolute.as_uri()
    )


def _thumbnail(prediction: Prediction) -> str | None:
    if prediction.error or not prediction.path:
        return None
    try:
        image = photos.decode(photos.read(prediction.path), _SIDE)
    except (photos.UnreadableError, OSError):
        return None
    image.thumbnail((_SIDE, _SIDE), Image.Resampling.BILINEAR)
    image.info.clear()  # a JPEG comment would be carried into the page
    image.save(buffer := io.BytesIO(), "JPEG", quality=60, optimize=True)
    return base64.b64encode(buffer.getvalue()).decode()
