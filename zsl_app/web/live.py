"""Sorting a library again and again. It keeps what a change leaves valid, and gives a first answer before the last."""

import logging
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, cast

import numpy as np

from embeddings.senses import ClassSpec
from zsl_app.api.decisions import OneLabel, Scored, Tags, Verdicts
from zsl_app.api.examples import Learnt
from zsl_app.api.features import Features, Runtime
from zsl_app.api.labeller import Labeller
from zsl_app.classes.examples import NONE_OF_THESE
from zsl_app.classes.work import Work
from zsl_app.glap.views import TwoViews
from zsl_app.models.kind import Kind
from zsl_app.web.first_answer import FirstAnswer
from zsl_app.web.library import CHUNK, Library, chunks

log = logging.getLogger("zsl")

_TAGGED = 32  # photos between two looks at the work; their regions may have to be computed
_TAGS_SHOWN_EVERY = 1.5  # seconds
_RISE = 1.0  # until it is judged again, a poor fit whose best score has risen this much is taken to fit

Stage = Literal["tagging", "checking", "done"]


@dataclass(frozen=True)
class Result:
    work: Work
    labeller: Labeller
    verdicts: Verdicts  # for the library's first rows
    stage: Stage


class Live:
    def __init__(self, kind: Kind, library: Library, runtime: Runtime) -> None:
        self._kind, self._library, self._runtime = kind, library, runtime
        self._list: tuple[list[ClassSpec], bool] | None = None
        self._lessons: dict[str, tuple[str, ...]] | None = None
        self._first: FirstAnswer | None = None
        self._scores = np.empty((0, 0), np.float32)
        self._rough = self._exact = self._judged = 0  # rows that have a first answer, all views' scores, and a fit
        self._fits, self._judged_at = np.ones(len(library.paths), bool), np.zeros(len(library.paths), np.float32)

    def results(self, work: Work, others: Mapping[str, np.ndarray]) -> Iterator[Result | None]:
        """Ever better ones for the photos so far. At a None it can be dropped, and little is lost.

        `others` has the features of corrected photos that are not in the library.
        """
        rows = self._library.rows
        self._follow(work, others)
        if rows:
            yield from self._tags(work, rows) if work.switches.get("tags") else self._labels(work, rows)

    def _follow(self, work: Work, others: Mapping[str, np.ndarray]) -> None:
        library, specs = self._library, [it.spec for it in work.listed.values()]
        if (wanted := (specs, bool(work.switches.get("tags")))) != self._list:
            self._named = Labeller(self._kind, specs)
            classes, earlier = self._named.class_set, self._scores[: max(self._rough, self._exact)]
            is_slow = classes.has_second_view and not wanted[1]  # that takes many times as long as the first
            self._first = FirstAnswer(cast(TwoViews, classes.scorer), self._first, earlier) if is_slow else None
            self._scores = np.zeros((len(library.paths), len(specs)), np.float32)
            self._list, self._lessons, self._rough, self._exact = wanted, None, 0, 0
        lessons = {it: names for it, names in work.labels().items() if it in library.row_of or it in others}
        if lessons != self._lessons:
            rows = (others[it] if it in others else library.features[library.row_of[it]] for it in lessons)
            examples = zip(lessons.values(), rows, strict=True)
            self._labeller = self._named.taught([Learnt(it or (NONE_OF_THESE,), row, True) for it, row in examples])
            self._lessons, self._judged = lessons, 0

    def _labels(self, work: Work, rows: int) -> Iterator[Result | None]:
        features, classes = self._library.features, self._labeller.class_set
        decide = OneLabel(reject=bool(work.switches.get("reject")))

        def scored() -> Scored:
            batches, adapt = self._library.batches(rows), bool(work.switches.get("adapt"))
            pieces = self._labeller.labelled(batches, adapt=adapt, known=self._scores)
            return Scored.joined([it for _, it in pieces])

        def result(found: Scored, stage: Stage) -> Result:
            fits = self._fits[:rows] | (found.best > self._judged_at[:rows] + _RISE)
            return Result(work, self._labeller, decide(classes, found, fits), stage)

        if self._first and rows - self._exact > CHUNK:
            for chunk in chunks(max(self._rough, self._exact), rows):
                self._scores[chunk], self._rough = self._first(features[chunk], chunk), chunk.stop
                yield None
            yield result(scored(), "checking")
            if self._library.rows - rows > CHUNK:
                return
        for chunk in chunks(self._exact, rows):
            self._scores[chunk], self._exact = classes.scorer.scores(features[chunk]), chunk.stop
            yield None
        found = scored()
        if rows - self._judged > CHUNK:
            yield result(found, "checking")
        for chunk in chunks(self._judged, rows):
            self._fits[chunk] = classes.rejection.fits(features[chunk], found.best[chunk])
            self._judged_at[chunk], self._judged = found.best[chunk], chunk.stop
            yield None
        yield result(found, "done")

    def _tags(self, work: Work, rows: int) -> Iterator[Result | None]:
        """Regions are too large to hold, so they are read from the cache for each list."""
        library, regions = self._library, Features.of(self._kind.regions, self._runtime)

        def result(stage: Stage) -> Result:
            parts = ((library.features[it], self._scores[it]) for it in chunks(0, self._exact))
            found = Scored.joined([self._labeller.with_examples_tags(*part) for part in parts])
            return Result(work, self._labeller, Tags()(self._labeller.class_set, found, None), stage)

        shown = time.monotonic()
        for chunk in chunks(self._exact, rows, _TAGGED):
            batch = regions.batch([library.paths[photo] for photo in library.photo_of[chunk]])
            for path, error in zip(batch.photos, batch.errors, strict=True):
                if error:
                    log.warning("%s gets no tags: %s.", path, error)
            chances = np.concatenate([it for _, it in self._named.tagged([batch])])
            self._scores[chunk][[not error for error in batch.errors]], self._exact = chances, chunk.stop
            is_due = time.monotonic() - shown > _TAGS_SHOWN_EVERY
            yield result("tagging") if is_due else None
            shown = time.monotonic() if is_due else shown
        yield result("done")
