"""A second network's features, computed only for the photos that the first leaves in doubt."""

from collections.abc import Iterable, Iterator

import numpy as np

from extractors.pipeline import Batch
from zsl_app.api.features import Features
from zsl_app.api.scores import beside_engine, small_enough
from zsl_app.models.class_set import ClassSet


def with_second_view(batches: Iterable[Batch], classes: ClassSet, first: Features, second: Features) -> Iterator[Batch]:
    """Each batch with further columns, which are NaN where they are not wanted."""
    for batch in small_enough(batches, classes):
        readable = np.flatnonzero([not error for error in batch.errors])
        more = np.full((len(readable), second.extractor.size), np.nan, np.float32)
        errors, kept = list(batch.errors), np.ones(len(readable), bool)
        with beside_engine(batch):
            rows = np.flatnonzero(classes.wants_second_view(batch.features))
        known = second.recall(filter(None, (batch.digests[row] for row in rows))) if len(rows) else {}
        for row in rows:
            more[row] = known.get(batch.digests[row] or b"", np.nan)
        if len(rows := rows[np.isnan(more[rows, 0])]):
            second.extractor.follow(first.extractor)
            found = second.batch([batch.photos[place] for place in readable[rows]])
            for row, error in zip(rows, found.errors, strict=True):  # a file can go away between the two
                errors[readable[row]], kept[row] = error, not error
            more[rows[kept[rows]]] = found.features
        yield Batch(batch.photos, errors, np.hstack([batch.features, more])[kept], batch.computed)
