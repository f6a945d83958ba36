"""Which classes are unseen, and which photos are for training."""

import json
import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import xxhash

from embeddings.names import identity
from zsl_app.classes.lists import DESCRIPTION_HEADERS, MAX_CLASSES, SYNONYM_HEADERS, classes_of
from zsl_app.datasets.readers import Dataset
from zsl_common.errors import ZslError, quoted
from zsl_common.files import StrPath
from zsl_common.tables import ID_HEADERS, NAME_HEADERS, header_key, read_table

log = logging.getLogger("zsl")

Unseen = StrPath | Sequence[str] | None  # "standard", "proposed", "random", a file of class names, or the names

SEEDED = "seeded quarter"
_IS_UNSEEN = {
    "unseen": True,
    "test": True,
    "heldout": True,
    "seen": False,
    "train": False,
    "trainval": False,
    "val": False,
}
_YES, _NO = ("yes", "true", "1"), ("no", "false", "0")


@dataclass(frozen=True)
class Split:
    name: str
    seen: list[str]  # classes with training photos
    unseen: list[str]  # classes that are held out
    others: list[str]  # classes that have no photos and are not held out
    train: np.ndarray  # a mask over the photos


def choose(
    dataset: Dataset,
    unseen: Unseen,
    *,
    hold_out: bool,
    generalized: bool = False,
    described: Sequence[str] = (),
    seed: int = 0,
) -> Split:
    """Split as asked; else as the data set is usually split; else, if it must `hold_out` classes, a seeded quarter.

    `described` are classes with attributes, which need no folder. `generalized` holds out a fifth of the seen photos.
    """
    counts = dict(zip(dataset.classes, np.bincount(dataset.labels, minlength=len(dataset.classes)), strict=True))
    known = {identity(name): name for name in (*described, *dataset.classes)}
    if empty := [name for name in known.values() if not counts.get(name)]:
        log.info("Classes without photos: %s.", ", ".join(empty))
    name, held = _unseen(dataset, unseen, known, hold_out=hold_out or dataset.published, seed=seed)
    if dataset.published:  # a benchmark is scored among the classes that it has photos of
        held = [name for name in held if counts.get(name)]
    seen = sorted((name for name in dataset.classes if counts[name] and name not in held), key=identity)
    train = np.isin(dataset.classes, seen)[dataset.labels]
    if dataset.seen_test is not None and set(held) == set(dataset.unseen):
        train &= ~dataset.seen_test
    elif generalized:
        for label in np.unique(dataset.labels[train]):
            train[np.flatnonzero(dataset.labels == label)[4::5]] = False
    return Split(name, seen, sorted(held, key=identity), [name for name in empty if name not in held], train)


def _unseen(
    dataset: Dataset, unseen: Unseen, known: dict[str, str], *, hold_out: bool, seed: int
) -> tuple[str, list[str]]:
    if unseen is None and not hold_out:
        return "none", []
    if unseen is None and dataset.unseen:
        return "the data set's own", _matched(dataset.unseen, dataset, known, "The data set's split")
    if unseen == "random":
        return _quarter(dataset, seed)
    if unseen is None or unseen in ("standard", "proposed"):
        kind = str(unseen or "standard")
        for benchmark, names in json.loads(Path(__file__).with_suffix(".json").read_bytes())[kind].items():
            if all(identity(name) in known for name in names):
                return f"{benchmark} {kind}", [known[identity(name)] for name in names]
        if unseen:
            raise ZslError(
                f"Only AwA and CUB have a {kind} split. Leave it out, or list unseen classes with --unseen FILE."
            )
        return _quarter(dataset, seed)
    if isinstance(unseen, str | os.PathLike):
        return str(unseen), _matched(_read_unseen(unseen), dataset, known, str(unseen))
    return "given", _matched(unseen, dataset, known, "The list of unseen classes")


def _quarter(dataset: Dataset, seed: int) -> tuple[str, list[str]]:
    """By a hash of the name, which no library's update can change."""
    pool = [dataset.classes[label] for label in np.unique(dataset.labels)]
    pool.sort(key=lambda name: xxhash.xxh3_64_intdigest(identity(name).encode(), seed))
    return SEEDED, pool[: max(2, len(pool) // 4)]


def _read_unseen(path: StrPath) -> list[str]:
    """Any class list. A further column has to say which rows are unseen, or it could be meant to."""
    table = read_table(path, max_rows=MAX_CLASSES)
    for column, key in enumerate(table.keys):
        if key not in NAME_HEADERS | ID_HEADERS | SYNONYM_HEADERS | DESCRIPTION_HEADERS:
            marks = _IS_UNSEEN | (
                dict.fromkeys(_YES, key == "unseen") | dict.fromkeys(_NO, key == "seen")
                if key in {"seen", "unseen"}
                else {}
            )
            if odd := next((row for row in table.rows if header_key(row.cell(column)) not in marks), None):
                raise table.error(
                    odd,
                    f"the column {table.header[column]!r} says neither seen nor unseen. List only the unseen classes.",
                )
            table = replace(table, rows=[row for row in table.rows if marks[header_key(row.cell(column))]])
    return [spec.name for spec in classes_of(table)]


def _matched(names: Sequence[str], dataset: Dataset, known: dict[str, str], where: str) -> list[str]:
    found = {name: dataset.ids.get(name.lstrip("0")) or known.get(identity(name)) for name in names}
    if unknown := [name for name, match in found.items() if not match]:
        raise ZslError(f"{where} names {quoted(unknown)}, which the data set lacks. Correct or remove those lines.")
    return list(dict.fromkeys(filter(None, found.values())))
