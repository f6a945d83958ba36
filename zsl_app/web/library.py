"""The photos that the app shows. Each is known by its number, and its features are filled in as they come."""

import os
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import islice

import numpy as np

from extractors.file_index import hashes_of
from extractors.folders import Search, check_paths
from extractors.pipeline import Batch
from zsl_app.api.features import Features
from zsl_common.errors import ZslError

MAX_PHOTOS = 200_000
CHUNK = 1024  # rows scored at a time


class Library:
    def __init__(self, given: Sequence[str]) -> None:
        check_paths(given)
        search, self.given = Search(), given
        self.folders = tuple(sorted({os.path.realpath(path) for path in given}))
        self.paths = list(dict.fromkeys(islice((it for path in given for it in search(path)), MAX_PHOTOS + 1)))
        if len(self.paths) > MAX_PHOTOS:
            raise ZslError(f"The app takes up to {MAX_PHOTOS:,} photos. Open a subfolder, or use `zsl predict`.")
        self.passed_over = search.passed_over()
        self.errors: dict[int, str] = {}
        self.contents: dict[int, str] = {}  # of the photos that have been read or corrected
        self.photos_with: dict[str, list[int]] = {}  # by content
        self.row_of: dict[str, int] = {}  # by content
        self.photo_of = np.empty(len(self.paths), int)  # by row
        self.features = np.empty((0, 0), np.float32)
        self.done = self.rows = 0  # photos that have been tried, and those of them that could be read

    @property
    def is_loaded(self) -> bool:
        return self.done == len(self.paths)

    def load(self, source: Features) -> Generator[list[str], None, None]:
        """Yields the contents of each batch once it is there."""
        self.features = np.empty((len(self.paths), source.extractor.size), np.float32)
        with closing(source.stream_found(self.paths)) as batches:
            for batch in batches:
                self.errors = self.errors | {at: it for at, it in enumerate(batch.errors, self.done) if it}
                photos = [photo for photo, error in enumerate(batch.errors, self.done) if not error]
                contents, stop = [(digest or b"").hex() for digest in batch.digests], self.rows + len(photos)
                self.features[self.rows : stop], self.photo_of[self.rows : stop] = batch.features, photos
                for row, photo, content in zip(range(self.rows, stop), photos, contents, strict=True):
                    self._know(photo, content)
                    self.row_of[content] = row
                self.rows, self.done = stop, self.done + len(batch.photos)
                yield contents

    def identify(self, photos: Iterable[int]) -> None:
        """Find the contents of photos that `load` has not reached. One that cannot be read gets none."""
        if new := [photo for photo in photos if photo not in self.contents and photo not in self.errors]:
            for photo, hashes in zip(new, hashes_of(self.paths[photo] for photo in new), strict=True):
                if hashes:
                    self._know(photo, hashes.content.hex())

    def batches(self, rows: int) -> Iterator[Batch]:
        """The first `rows` readable photos, without their paths."""
        for chunk in chunks(0, rows):
            features = self.features[chunk]
            yield Batch([""] * len(features), [None] * len(features), features, 0)

    def _know(self, photo: int, content: str) -> None:
        if (earlier := self.contents.get(photo)) != content:
            if earlier:
                self.photos_with[earlier].remove(photo)
            self.contents[photo] = content
            self.photos_with.setdefault(content, []).append(photo)


def chunks(start: int, stop: int, size: int = CHUNK) -> Iterator[slice]:
    return (slice(first, min(first + size, stop)) for first in range(start, stop, size))
