"""Results as text for people: the closing summary, explanations, evaluations and the paper's tables."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING

from zsl_app.outputs import tables
from zsl_app.outputs.terminal import table
from zsl_common.safe_text import for_terminal

if TYPE_CHECKING:
    from zsl_app.api.decisions import Prediction
    from zsl_app.api.evaluation import Evaluation
    from zsl_app.api.experiments import Results
    from zsl_app.models.class_set import Explanation

_CLASSES_SHOWN = 20
_TRANSDUCTIVE = "* Transductive: it learns from the test photos, without their labels."


class Tally:
    """Counts predictions as they pass."""

    def __init__(self) -> None:
        self.labels: Counter[str] = Counter()
        self.photos = self.rejected = self.poor = self.unreadable = 0

    def add(self, prediction: "Prediction") -> None:
        self.photos += 1
        if prediction.error:
            self.unreadable += 1
        elif prediction.label is None:
            self.rejected += 1
        else:
            self.labels.update(prediction.labels)
            self.poor += bool(prediction.poor_fit)

    def text(self, seconds: float) -> str:
        shown = self.labels.most_common(_CLASSES_SHOWN)
        rest = "in other classes", self.labels.total() - sum(count for _, count in shown)
        counts = [*shown, rest, ("none of these", self.rejected), ("could not be read", self.unreadable)]
        total = self.photos
        lines = [f"{count:>8,}  {for_terminal(label)}" for label, count in counts if count and total > 1]
        if self.poor:
            lines.append(
                f"{self.poor:>8,}  with a poor fit: probably of something unlisted, which --reject would turn away"
            )
        return "\n".join([f"{total:,} photo{'s' * (total != 1)} in {seconds:.1f} s", *lines])


def explanations(items: Iterable["Explanation"]) -> str:
    lines = []
    for item in items:
        transferability = f", transferability {item.transferability:.2f}" if item.transferability else ""
        lines.append(f"{item.label}  ({item.origin}{transferability})")
        lines += [f"  means       {gloss} ({share:.0%})" for gloss, share in item.senses]
        if item.built_from:
            lines.append("  built from  " + ", ".join(f"{name} {weight:.2f}" for name, weight in item.built_from))
    return "\n".join(map(for_terminal, lines))


def evaluation(result: "Evaluation", form: str) -> str:
    from zsl_app.api.experiments import is_transductive

    method, runs = result.settings["method"], result.runs
    setup = [result.extractor or "precomputed features", " + ".join(result.semantics), method]
    if form != "table":
        setup[-1] += "*" * result.adapted
        header = ["data set", "split", "features", "semantics", "method", *(name.replace("_", " ") for name in runs)]
        row: list[tables.Cell] = [result.dataset, result.split, *setup, *runs.values()]
        return tables.as_text([tables.Results("Top-1 in percent", header, [row], _TRANSDUCTIVE * result.adapted)], form)
    figures = {name: tables.mean_and_spread(it) for name, it in runs.items()}
    lines = [
        f"{result.dataset}: {result.seen_classes} seen and {len(result.classes)} unseen (split: {result.split})",
        "This measures a model trained on the seen classes. To measure `zsl predict`, add --truth to it.",
        ", ".join(setup)
        + " (transductive)" * is_transductive(method)
        + ", adapted to the test photos" * result.adapted,
        "",
        f"Per-class top-1  {figures['per_class_accuracy']}",
        f"Per-image top-1  {figures['per_image_accuracy']}",
    ]
    if result.generalized:
        lines.append("Generalized      seen {seen}, unseen {unseen}, harmonic mean {harmonic_mean}".format(**figures))
    if result.spread:
        count = len(runs["per_class_accuracy"])
        lines.append(f"These are the mean and standard deviation of {count} runs. What follows is of the first.")
    if result.pretrained_classes:
        lines.append(f"The backbone was pretrained on {len(result.pretrained_classes)} of the unseen classes.")
    rows = [(it.name, it.photos, it.accuracy, f"{it.transferability:.2f}", it.pretrained) for it in result.classes]
    parts = [
        "\n".join(map(for_terminal, lines)),
        table(["unseen class", "photos", "top-1", "transferability", "pretrained on"], rows),
    ]
    if result.most_confused:
        parts.append(table(["class", "taken for", "photos"], result.most_confused))
    return "\n\n".join(parts)


def experiments(results: "Results", wanted: Collection[str], form: str) -> str:
    from zsl_app.api import experiments as paper

    def methods(title: str, rows: paper.Table, names: Sequence[str]) -> tables.Results:
        header = ["data set", "features", "semantics", *(name + "*" * paper.is_transductive(name) for name in names)]
        cells = [[*key, *map(row.get, names)] for key, row in rows.items()]
        return tables.Results(title, header, cells, _TRANSDUCTIVE * any(map(paper.is_transductive, names)))

    found = {
        "I": methods("Table I: features, semantics and method", results.single, paper.TABLE_I),
        "II": methods("Table II: class means in place of seen photos", results.single, paper.TABLE_II),
        "III": methods("Table III: concatenated features", results.concatenated, paper.table_iii()),
    }
    curves: list[list[tables.Cell]] = [[*key, *([it] for it in curve)] for key, curve in results.instances.items()]
    header = ["data set", "method", *map(str, paper.INSTANCES), "closed form"]
    figure = [tables.Results("Figure 2: virtual instances a class", header, curves)] if curves else []
    return tables.as_text([it for name, it in found.items() if name in wanted] + figure, form)
