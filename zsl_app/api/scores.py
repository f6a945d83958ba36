"""Features to scores, with examples and adaptation. `predict` and `evaluate` both count what this gives."""

import json
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

import numpy as np

from extractors.pipeline import Batch
from zsl_app.glap.adaptation import Revision
from zsl_app.models.class_set import ClassSet

_CELLS = 1 << 20  # scores held at once, in photos x classes
_NEVER = -1e4  # finite, so that adaptation can do arithmetic on it
_FITTED_PHOTOS, _FITTED_CELLS = 20_000, 10_000_000  # a larger folder is adapted to through an even sample


def score(
    batches: Iterable[Batch],
    classes: ClassSet,
    examples: Revision | None,
    *,
    adapt: bool,
    known: np.ndarray | None = None,
) -> Iterator[tuple[Batch, np.ndarray, np.ndarray]]:
    """Each batch with its scores, and each photo's best score before adaptation, which judges its fit.

    `known` has the scorer's row for every photo, if it has been run already.
    """

    def plain(features: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores = classes.scorer.scores(features) if known is None else known[rows]
        scores[:, list(classes.unknown)] = _NEVER
        points = classes.scorer.points(features) if adapt or examples else features
        return points, examples.revise(points, scores) if examples else scores

    pieces = small_enough(batches, classes)
    if not adapt:
        for batch, rows in _numbered(pieces):
            with beside_engine(batch):
                _, scores = plain(batch.features, rows)
            yield batch, scores, scores.max(axis=1)
        return

    with _Spool(pieces) as spool:
        step = max(1, -(-spool.photos // min(_FITTED_PHOTOS, _FITTED_CELLS // len(classes.labels))))
        sample = [plain(it.features[rows % step == 0], rows[rows % step == 0]) for it, rows in _numbered(spool)]
        folder = None
        if spool.photos:
            folder = classes.adaptation.to_folder(*map(np.concatenate, zip(*sample, strict=True)))
        del sample
        for batch, rows in _numbered(spool):
            points, scores = plain(batch.features, rows)
            best = scores.max(axis=1)
            if folder:
                scores = folder.revise(points, scores)
                scores[rows % step == 0] = folder.scores[rows[rows % step == 0] // step]
            yield batch, scores, best


def small_enough(batches: Iterable[Batch], classes: ClassSet) -> Iterator[Batch]:
    return (piece for batch in batches for piece in batch.split(max(1, _CELLS // len(classes.labels))))


def _numbered(batches: Iterable[Batch]) -> Iterator[tuple[Batch, np.ndarray]]:
    """Each batch, with the places of its feature rows in the whole run."""
    start = 0
    for batch in batches:
        yield batch, np.arange(start, start := start + len(batch.features))


def beside_engine(batch: Batch) -> AbstractContextManager[object]:
    """While the cores are busy with photos, idle BLAS threads would spin in their way."""
    return _blas().limit(limits=1) if batch.computed > 1 else nullcontext()


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


class _Spool:
    """Batches kept in a temporary file, to be read more than once. A photo that is not a path comes back empty."""

    def __init__(self, batches: Iterable[Batch]) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (closed on exit)
        self.photos = 0
        for batch in batches:
            paths = [photo if isinstance(photo, str) else "" for photo in batch.photos]
            self._file.write(json.dumps([paths, batch.errors, batch.features.shape]).encode() + b"\n")
            self._file.write(batch.features.astype(np.float32).tobytes())
            self.photos += len(batch.features)

    def __iter__(self) -> Iterator[Batch]:
        self._file.seek(0)
        while line := self._file.readline():
            paths, errors, (rows, size) = json.loads(line)
            features = np.frombuffer(self._file.read(4 * rows * size), np.float32).reshape(rows, size)
            yield Batch(paths, errors, features, 0)

    def __enter__(self) -> "_Spool":
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()
