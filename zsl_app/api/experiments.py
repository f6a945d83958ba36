"""The paper's experiments: Tables I to III and Figure 2."""

import logging
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Unpack

import numpy as np

from zsl_app.api.evaluation import count, repeated
from zsl_app.api.features import Runtime
from zsl_app.api.sources import Source
from zsl_app.api.training import Description, Training
from zsl_app.datasets.splits import Unseen
from zsl_app.glap import methods
from zsl_app.glap.metrics import per_class_accuracy
from zsl_app.models.model import Model
from zsl_common.errors import ZslError
from zsl_common.files import StrPath

log = logging.getLogger("zsl")

INSTANCES = (1, 2, 5, 10, 20, 50, 200)
_DRAWS = 3
ADAPTED = "posterior, adapted"
# The columns of the paper's tables and the curves of its figure. Table III has every method: the inductive rivals,
# ours, and then those that see the test photos.
TABLE_I, TABLE_II, FIGURE = ("baseline", "glap1", "glap2", "posterior"), ("glap2", "glap3"), ("glap1", "glap2")
_OURS = ("baseline", "glap1", "glap2", "glap3", "posterior")

Table = dict[tuple[str, str, str], dict[str, list[float]]]  # (data set, features, semantics) -> method -> each run's


def is_transductive(column: str) -> bool:
    return column == ADAPTED or methods.find(column).transductive


def table_iii() -> list[str]:
    return sorted([*(name for name in methods.METHODS if name not in _OURS), *_OURS, ADAPTED], key=is_transductive)


@dataclass
class Results:
    """Per-class top-1 in percent."""

    single: Table = field(default_factory=dict)
    concatenated: Table = field(default_factory=dict)
    # (data set, method) -> accuracy at each of INSTANCES, then in closed form; of the first run
    instances: dict[tuple[str, str], list[float]] = field(default_factory=dict)
    unreadable: set[str] = field(default_factory=set)


def run_experiments(
    datasets: Sequence[StrPath],
    extractor: str | None,
    vectors: Sequence[str] | None,
    *,
    tables: Collection[str] = ("I", "II", "III"),
    unseen: Unseen = None,
    repeats: int = 1,
    seed: int = 0,
    **runtime: Unpack[Runtime],
) -> Results:
    """Each part of `extractor` alone for Tables I and II and the figure, and all together for Table III."""
    results = Results()
    # Every data set is described first, so that a bad one is refused before the long work.
    firsts = [Training(path, None, unseen, hold_out=True, seed=seed) for path in datasets]
    prepared = [(training, _describe(training, vectors)) for training in firsts]
    while prepared:
        first, descriptions = prepared.pop(0)
        whole = (extractor or "fc8+goog+res_fc") if first.dataset.features is None else None
        parts = whole.split("+") if whole else [None]
        runs = [(part, results.single, list(_OURS)) for part in parts if {"I", "II"} & set(tables)]
        runs += [(whole, results.concatenated, table_iii())] * ("III" in tables)
        for features, table, columns in runs:
            given = runtime.get("checkpoints") or {}
            checkpoints = {part: file for part, file in given.items() if part in str(features).split("+")}
            source = Source.open(first.dataset, features, runtime | {"checkpoints": checkpoints})
            for training in repeated(first, repeats):
                training.read(source)
                in_figure = table is results.single and features == parts[-1]
                described = descriptions if training.split is first.split else _describe(training, vectors)
                for semantics, description in described.items():
                    key = first.dataset.name, source.extractor or "precomputed", semantics
                    log.info("%s, %s, %s, seed %d", *key, training.seed)
                    row = table.setdefault(key, defaultdict(list))
                    _measure(training, description, columns, row, results if in_figure else None)
            results.unreadable |= source.unreadable
    return results


def _describe(training: Training, vectors: Sequence[str] | None) -> dict[str, Description]:
    """Classes that are only numbers have no word vectors, unless some are asked for."""
    training.table = training.dataset.attributes
    if vectors is None:
        vectors = [] if training.table and all(map(str.isdecimal, training.dataset.classes)) else ["glove"]
    descriptions = {"A": training.describe(None)} if training.table else {}
    for source in vectors:
        which = f" ({Path(source).name})" if len(vectors) > 1 else ""
        descriptions[f"W{which}"] = training.describe(source, attributes=False)
        if training.table:
            descriptions[f"A+W{which}"] = training.describe(source)
    if not descriptions:
        raise ZslError(f"{training.dataset.name} has no attributes, so its classes need word vectors. Add --vectors.")
    return descriptions


def _measure(
    training: Training,
    description: Description,
    columns: list[str],
    row: dict[str, list[float]],
    figure: Results | None,
) -> None:
    for method in (column for column in columns if column != ADAPTED):
        if methods.find(method).needs_attributes and description.vectors:
            continue
        is_adapted = method == "posterior" and ADAPTED in columns
        model = training.fit(description, {"method": method}, calibrate=method == "posterior")
        row[method].append(_accuracy(training, model))
        if is_adapted:
            row[ADAPTED].append(_accuracy(training, model, adapt=True))
        if figure and method in FIGURE and (training.dataset.name, method) not in figure.instances:
            figure.instances[training.dataset.name, method] = [*_curve(training, model), row[method][-1]]


def _accuracy(training: Training, model: Model, *, adapt: bool = False) -> float:
    return per_class_accuracy(*count(training, model, training.split.unseen, adapt=adapt)[:2])


def _curve(training: Training, model: Model) -> list[float]:
    def drawn(instances: int, seed: int) -> float:
        return _accuracy(training, replace(model, settings=replace(model.settings, instances=instances, seed=seed)))

    return [float(np.mean([drawn(instances, seed) for seed in range(_DRAWS)])) for instances in INSTANCES]
