"""Results as text for people: the closing summary, explanations, evaluations and the paper's tables."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from zsl_app.outputs.terminal import table
from zsl_common.safe_text import for_terminal

if TYPE_CHECKING:
    from zsl_app.api.decisions import Prediction
    from zsl_app.api.evaluation import Evaluation
    from zsl_app.api.experiments import Results
    from zsl_app.models.class_set import Explanation

_CLASSES_SHOWN = 20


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


def evaluation(result: "Evaluation") -> str:
    setup = [result.extractor or "precomputed features", " + ".join(result.semantics), result.settings["method"]]
    lines = [
        f"{result.dataset}: {result.seen_classes} seen and {len(result.classes)} unseen (split: {result.split})",
        "This measures a model trained on the seen classes. To measure `zsl predict`, add --truth to it.",
        ", ".join(setup) + ", adapted to the test photos" * result.adapted,
        "",
        f"Per-class top-1  {result.per_class_accuracy:.1f}",
        f"Per-image top-1  {result.per_image_accuracy:.1f}",
    ]
    if both := result.generalized:
        lines.append(
            "Generalized      seen {seen:.1f}, unseen {unseen:.1f}, harmonic mean {harmonic_mean:.1f}".format(**both)
        )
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


def experiments(results: "Results") -> str:
    from zsl_app.api.experiments import INSTANCES, TABLE_I, TABLE_II, TABLE_III

    def methods(rows: dict[tuple[str, str, str], dict[str, float]], names: Sequence[str]) -> str:
        return table(
            ["data set", "features", "semantics", *names], [[*key, *map(row.get, names)] for key, row in rows.items()]
        )

    curves = [[*key, *curve] for key, curve in results.instances.items()]
    sections = {
        "Table I: features, semantics and method": methods(results.single, TABLE_I),
        "Table II: class means in place of seen photos": methods(results.single, TABLE_II),
        "Table III: concatenated features": methods(results.concatenated, TABLE_III),
        "Figure 2: virtual instances a class": table(
            ["data set", "method", *map(str, INSTANCES), "closed form"], curves
        ),
    }
    return "\n\n".join(f"### {title}\n\n{text}" for title, text in sections.items())
