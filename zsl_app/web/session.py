"""One run of the app: the work, a thread that reads the photos, and one that sorts them whenever either changes."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from embeddings.senses import ClassSpec
from zsl_app.api.examples import features_of
from zsl_app.api.features import Features, Runtime
from zsl_app.classes.examples import Example
from zsl_app.classes.work import Class, Correction, Work
from zsl_app.models.kind import Kind
from zsl_app.outputs import page
from zsl_app.web import shelf
from zsl_app.web.board import Board
from zsl_app.web.finding import Finder
from zsl_app.web.library import Library
from zsl_app.web.live import Live, Result
from zsl_common.errors import ZslError

log = logging.getLogger("zsl")

_PROGRESS_EVERY, _LEAST_REST = 0.2, 0.5  # seconds


class Session:
    def __init__(self, library: Library, path: Path, work: Work, runtime: Runtime) -> None:
        self.library, self.path, self.board, self._runtime = library, path, Board(), runtime
        self.failure: BaseException | None = None  # what ended it
        self._work, self._edits, self.is_over = work, 0, False
        self._changed = threading.Condition()  # guards the work
        self._asking = threading.Lock()  # someone is waiting for a search, so the sorting waits
        self._finder: Finder | None = None
        self._kind: Kind | None = None
        self._result: Result | ZslError | None = None
        self._others: dict[str, np.ndarray] | None = None  # of corrected photos elsewhere; None until all is read
        self._post_work()

    @contextmanager
    def running(self, open_model: Callable[[], Kind], stop: Callable[[], None]) -> Iterator[None]:
        """`stop` is called if a thread fails."""

        def guarded(job: Callable[[], None]) -> None:
            try:
                job()
            except BaseException as error:
                self.failure = error
                stop()

        # A download cannot be interrupted, so nothing waits for these threads for long.
        jobs = (lambda: self._read(open_model()), self._sort)
        threads = [threading.Thread(target=guarded, args=[job], daemon=True) for job in jobs]
        log.addHandler(self.board)
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            log.removeHandler(self.board)
            self.end()
            for thread in threads:
                thread.join(5)

    def end(self) -> None:
        with self._changed:
            self.is_over = True
            self._changed.notify_all()

    def change(
        self,
        classes: Mapping[str, Class],
        corrections: Mapping[int, Sequence[str] | None],
        switches: Mapping[str, bool],
    ) -> int:
        """It is on the disk before this returns. Returns the board's revision that shows it."""
        library = self.library
        library.identify(corrections)
        if unread := [photo for photo in corrections if photo not in library.contents or photo in library.errors]:
            raise ZslError(f"{library.paths[unread[0]]} cannot be read, so it cannot be given a class. Leave it out.")
        by_content = {
            library.contents[photo]: None if keys is None else Correction(tuple(keys), self._place(photo))
            for photo, keys in corrections.items()
        }
        if self._kind:
            self._kind.check([it.spec for it in classes.values() if not it.removed], tags=bool(switches.get("tags")))
        with self._changed:
            return self._keep(self._work.changed(classes, by_content, switches))

    @contextmanager
    def finder(self) -> Iterator[Finder]:
        if not self._finder:
            raise ZslError("The model is still starting. Try again in a moment.")
        with self._asking:
            yield self._finder

    def final_result(self) -> Result:
        """For every photo and the work as it stands."""

        def is_final() -> bool:
            it = self._result
            is_whole = isinstance(it, Result) and it.stage == "done" and len(it.verdicts.counts) == self.library.rows
            return isinstance(it, ZslError) or is_whole

        with self._changed:
            if not self.library.is_loaded:
                raise ZslError("Not all photos have been read yet. Wait until they are.")
            self._changed.wait_for(lambda: self.is_over or not (self._work.listed and self.library.rows) or is_final())
            if isinstance(self._result, ZslError):
                raise self._result
            if not (self._result and is_final()):
                raise ZslError("Nothing is sorted yet. Add a class first.")
            return self._result

    def _place(self, photo: int) -> str:
        return os.path.abspath(self.library.paths[photo])  # noqa: PTH100

    def _keep(self, work: Work) -> int:
        work.save(self.path)
        self._work, self._edits, self._result = work, self._edits + 1, None
        self._changed.notify_all()
        return self._post_work()

    def _post_work(self) -> int:
        work, photos_with = self._work, self.library.photos_with
        corrections = [
            (at, it.classes) for content, it in work.corrections.items() for at in photos_with.get(content, ())
        ]
        classes = [asdict(it) | {"key": key} for key, it in work.classes.items()]
        shown = {"classes": classes, "corrections": corrections, "switches": work.switches, "edits": self._edits}
        return self.board.post(work=shown)

    def _read(self, kind: Kind) -> None:
        library, posted, errors = self.library, 0.0, 0
        with self._changed:
            if kind.has_classes and not self._work.classes:
                self._keep(shelf.including(self._work, list(map(ClassSpec, kind.classes(None).labels)), []))
            self._kind, self._finder = kind, Finder(kind, library)
        self.board.post(model={"words": kind.reads_text})
        with Features.of(kind.all_views, self._runtime) as source, closing(library.load(source)) as batches:
            for contents in batches:
                with self._changed:
                    if self.is_over:
                        return
                    if not self._work.corrections.keys().isdisjoint(contents):
                        self._post_work()
                    self._changed.notify_all()
                if library.is_loaded or time.monotonic() - posted > _PROGRESS_EVERY:
                    news = {"errors": list(library.errors.items())} if len(library.errors) > errors else {}
                    self.board.post(read=library.done, **news)
                    posted, errors = time.monotonic(), len(library.errors)
            self._trace_corrections(source)

    def _trace_corrections(self, source: Features) -> None:
        """Note where corrected photos are now, and learn from those that are elsewhere too."""
        here, corrections = self.library.photos_with, self._work.corrections
        away = [
            Example((), it.path, str(self.path), bytes.fromhex(key))
            for key, it in corrections.items()
            if not here.get(key)
        ]
        others = {it.content.hex(): row for it, _, row in features_of(source, away) if it.content}
        with self._changed:
            self._others, work = others, self._work
            places = {key: self._place(here[key][0]) for key in work.corrections if here.get(key)}
            traced = {key: replace(it, path=places.get(key, it.path)) for key, it in work.corrections.items()}
            self._keep(replace(work, corrections=traced))

    def _sort(self) -> None:
        library, live, seen, rest, suggested = self.library, None, (-1, 0), 0.0, 0
        while True:
            with self._changed:
                # An edit is answered at once. New photos wait, so that most of the time goes to reading them.
                self._changed.wait_for(lambda: self.is_over or self._edits != seen[0], rest)  # noqa: B023
                self._changed.wait_for(lambda: self.is_over or (library.rows and (self._edits, library.rows) != seen))  # noqa: B023
                if self.is_over:
                    return
                work, seen, start = self._work, (self._edits, library.rows), time.monotonic()
            assert self._kind and self._finder
            live = live or Live(self._kind, library, self._runtime)
            is_whole = self._others is not None
            try:
                if work.listed:
                    self._pursue(live.results(work, self._others or {}), seen[0], is_whole)
            except ZslError as error:
                self._publish(error, seen[0], is_whole)
            if (
                (library.rows > 2 * suggested or library.is_loaded)
                and library.rows > suggested
                and self._edits == seen[0]
            ):
                suggested = library.rows
                self.board.post(suggestions=self._finder.suggestions())
            if is_whole:
                self._pursue(self._finder.warm_up(), seen[0], is_whole)
            rest = max(_LEAST_REST, min(3 * (time.monotonic() - start), 10))

    def _pursue(self, steps: Iterator[Result | None], edits: int, is_whole: bool) -> None:
        for result in steps:
            with self._asking:
                if self.is_over or self._edits != edits:
                    return
            if result:
                self._publish(result, edits, is_whole)

    def _publish(self, result: Result | ZslError, edits: int, is_whole: bool) -> None:
        if isinstance(result, ZslError):
            self.board.post(sorting={"edits": edits, "problem": str(result)})
        else:
            photos = self.library.photo_of[: len(result.verdicts.counts)]
            shown = page.sorting(list(result.work.listed), result.labeller.explain(), photos, result.verdicts)
            self.board.post(sorting=shown | {"edits": edits, "stage": result.stage})
        with self._changed:
            if is_whole and edits == self._edits:
                self._result = result
                self._changed.notify_all()
