"""Which classes are unseen, and which photos are for training."""

import json
import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xxhash

from embeddings.names import identity
from zsl_app.classes.lists import read_classes
from zsl_app.datasets.readers import Dataset
from zsl_common.errors import ZslError, quoted
from zsl_common.files import StrPath

log = logging.getLogger("zsl")

Unseen = StrPath | Sequence[str] | None  # "standard", "proposed", a file of class names, or the names


@dataclass(frozen=True)
class Split:
    name: str
    seen: list[str]  # classes with training photos
    unseen: list[str]  # classes that are held out
    others: list[str]  # classes that have no photos and are not held out
    train: np.ndarray  # a mask over the photos


def choose(
    dataset: Dataset, unseen: Unseen, *, hold_out: bool, generalized: bool = False, described: Sequence[str] = ()
) -> Split:
    """Split as asked; else as the data set is usually split; else, if it must `hold_out` classes, a seeded quarter.

    `described` are classes with attributes, which need no folder. `generalized` holds out a fifth of the seen photos.
    """
    counts = dict(zip(dataset.classes, np.bincount(dataset.labels, minlength=len(dataset.classes)), strict=True))
    known = {identity(name): name for name in (*described, *dataset.classes)}
    if empty := [name for name in known.values() if not counts.get(name)]:
        log.info("Classes without photos: %s.", ", ".join(empty))
    name, held = _unseen(dataset, unseen, known, hold_out=hold_out or dataset.published)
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


def _unseen(dataset: Dataset, unseen: Unseen, known: dict[str, str], *, hold_out: bool) -> tuple[str, list[str]]:
    if unseen is None and not hold_out:
        return "none", []
    if unseen is None and dataset.unseen:
        return "the data set's own", _matched(dataset.unseen, dataset, known, "The data set's split")
    if unseen is None or unseen in ("standard", "proposed"):
        kind = str(unseen or "standard")
        for benchmark, names in json.loads(Path(__file__).with_suffix(".json").read_bytes())[kind].items():
            if all(identity(name) in known for name in names):
                return f"{benchmark} {kind}", [known[identity(name)] for name in names]
        if unseen:
            raise ZslError(
                f"Only AwA and CUB have a {kind} split. Leave it out, or list unseen classes with --unseen FILE."
            )
        # By a hash of the name, which no library's update can change.
        pool = [dataset.classes[label] for label in np.unique(dataset.labels)]
        return "seeded quarter", sorted(pool, key=lambda name: xxhash.xxh3_64_intdigest(identity(name).encode()))[
            : max(2, len(pool) // 4)
        ]
    if isinstance(unseen, str | os.PathLike):
        return str(unseen), _matched([spec.name for spec in read_classes(unseen)], dataset, known, str(unseen))
    return "given", _matched(unseen, dataset, known, "The list of unseen classes")


def _matched(names: Sequence[str], dataset: Dataset, known: dict[str, str], where: str) -> list[str]:
    found = {name: dataset.ids.get(name.lstrip("0")) or known.get(identity(name)) for name in names}
    if unknown := [name for name, match in found.items() if not match]:
        raise ZslError(f"{where} names {quoted(unknown)}, which the data set lacks. Correct or remove those lines.")
    return list(dict.fromkeys(filter(None, found.values())))
