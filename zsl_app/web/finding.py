"""What a library holds: its photos by words or by likeness, and names for its classes."""

from collections.abc import Iterator, Sequence

import numpy as np

from embeddings.senses import ClassSpec
from zsl_app.classes import lists
from zsl_app.glap.algebra import best_columns, lengths, unit
from zsl_app.glap.tags import Query
from zsl_app.models.kind import Kind
from zsl_app.web.library import Library, chunks
from zsl_common.errors import ZslError

_HITS = 300
_SAMPLE, _SUGGESTIONS, _WORTH_A_CLASS = 600, 14, 0.03  # the last is a share of the photos


class Finder:
    def __init__(self, kind: Kind, library: Library) -> None:
        self._kind, self._library, self._size = kind, library, kind.extractor.size
        self._prepared, self._ready = np.empty((len(library.paths), 2), np.float32), 0

    def by_words(self, text: str) -> list[int]:
        query, rows = self._kind.query(lists.checked([text], "The search")[0]), self._library.rows
        for _ in self._prepare(query, rows):
            pass
        return self._best([query(self._points(it), self._prepared[it]) for it in chunks(0, rows)])

    def like(self, photos: Sequence[int]) -> list[int]:
        library = self._library
        if not (
            rows := [library.row_of[it] for it in map(library.contents.get, photos) if it and it in library.row_of]
        ):
            raise ZslError("That photo has not been read yet. Try again in a moment.")
        target = unit(library.features[rows, : self._size]).sum(axis=0)
        return self._best([(it @ target) / lengths(it)[:, 0] for it in map(self._points, chunks(0, library.rows))])

    def warm_up(self) -> Iterator[None]:
        """Do the part of a search that is the same for all words."""
        if self._kind.reads_text and self._ready < self._library.rows:
            yield from self._prepare(self._kind.query(ClassSpec("photo")), self._library.rows)

    def suggestions(self) -> list[str]:
        """The commonest of the model's own labels. Rare ones count towards a broader word."""
        classes, rows = self._kind.classes(None), self._library.rows
        found = classes.scorer.scores(self._library.features[: rows : -(-rows // _SAMPLE)]).argmax(axis=1)
        counts = np.bincount(found, minlength=len(classes.labels))
        if classes.hierarchy:
            counts = classes.hierarchy.cover(counts, _WORTH_A_CLASS * len(found))
        return [classes.labels[place] for place in best_columns(counts[None], _SUGGESTIONS)[0] if counts[place]]

    def _prepare(self, query: Query, rows: int) -> Iterator[None]:
        for chunk in chunks(self._ready, rows):
            self._prepared[chunk] = query.prepare(self._points(chunk))
            self._ready = max(self._ready, chunk.stop)
            yield None

    def _points(self, chunk: slice) -> np.ndarray:
        return self._library.features[chunk, : self._size]

    def _best(self, scores: list[np.ndarray]) -> list[int]:
        return self._library.photo_of[best_columns(np.concatenate(scores)[None], _HITS)[0]].tolist() if scores else []
