"""The paper's experiments: Tables I to III and Figure 2."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Unpack

import numpy as np

from zsl_app.api.evaluation import count
from zsl_app.api.features import Runtime
from zsl_app.api.sources import Source
from zsl_app.api.training import Description, Training
from zsl_app.glap.methods import METHODS
from zsl_app.glap.metrics import per_class_accuracy
from zsl_app.models.model import Model
from zsl_common.files import StrPath

log = logging.getLogger("zsl")

INSTANCES = (1, 2, 5, 10, 20, 50, 200)
_DRAWS = 3
# The columns of the paper's tables and the curves of its figure. Table III has every method, with the rivals first.
TABLE_I, TABLE_II, FIGURE = ("baseline", "glap1", "glap2", "posterior"), ("glap2", "glap3"), ("glap1", "glap2")
_OURS: tuple[str, ...] = ("baseline", "glap1", "glap2", "glap3", "posterior")
TABLE_III = (*(name for name in reversed(METHODS) if name not in _OURS), *_OURS)


@dataclass
class Results:
    """Per-class top-1 in percent."""

    # (data set, features, semantics) -> method -> accuracy
    single: dict[tuple[str, str, str], dict[str, float]] = field(default_factory=dict)
    concatenated: dict[tuple[str, str, str], dict[str, float]] = field(default_factory=dict)
    # (data set, method) -> accuracy at each of INSTANCES, then in closed form
    instances: dict[tuple[str, str], list[float]] = field(default_factory=dict)
    unreadable: set[str] = field(default_factory=set)


def run_experiments(
    datasets: Sequence[StrPath], extractor: str, vectors: Sequence[str], **runtime: Unpack[Runtime]
) -> Results:
    """Each part of `extractor` alone for Tables I and II, and all together for Table III."""
    results = Results()
    prepared = [_prepare(path, vectors) for path in datasets]  # so that a bad one is refused before the long work
    while prepared:
        training, descriptions = prepared.pop(0)
        name = training.dataset.name
        parts = extractor.split("+") if training.dataset.features is None else [None]
        runs = [(part, results.single, _OURS) for part in parts]
        runs.append((extractor if parts[0] else None, results.concatenated, TABLE_III))
        for features, table, methods in runs:
            checkpoints = {
                part: file
                for part, file in (runtime.get("checkpoints") or {}).items()
                if part in str(features).split("+")
            }
            training.read(Source.open(training.dataset, features, runtime | {"checkpoints": checkpoints}))
            for semantics, description in descriptions.items():
                log.info("%s, %s, %s", name, features or "precomputed", semantics)
                row = table[name, features or "precomputed", semantics] = {}
                for method in methods:
                    model = training.fit(description, {"method": method})
                    row[method] = _accuracy(training, model)
                    in_figure = table is results.single and features == parts[-1] and method in FIGURE
                    if in_figure and (name, method) not in results.instances:
                        results.instances[name, method] = [*_curve(training, model), row[method]]
            results.unreadable |= training.source.unreadable
    return results


def _prepare(path: StrPath, vectors: Sequence[str]) -> tuple[Training, dict[str, Description]]:
    training = Training(path, None, None, hold_out=True)
    training.table = training.dataset.attributes
    descriptions = {"A": training.describe(None)} if training.table else {}
    for source in vectors:
        which = f" ({Path(source).name})" if len(vectors) > 1 else ""
        descriptions[f"W{which}"] = training.describe(source, attributes=False)
        if training.table:
            descriptions[f"A+W{which}"] = training.describe(source)
    return training, descriptions


def _accuracy(training: Training, model: Model) -> float:
    return per_class_accuracy(*count(training, model, training.split.unseen)[:2])


def _curve(training: Training, model: Model) -> list[float]:
    def drawn(instances: int, seed: int) -> float:
        return _accuracy(training, replace(model, settings=replace(model.settings, instances=instances, seed=seed)))

    return [float(np.mean([drawn(instances, seed) for seed in range(_DRAWS)])) for instances in INSTANCES]
