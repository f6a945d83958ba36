"""How the run compares with the user's own labels: as text, and as a plot."""

import sys
from typing import Self

from zsl_app.api.decisions import Prediction
from zsl_app.api.labeller import Labeller
from zsl_app.api.scorecard import Scorecard
from zsl_app.classes.examples import is_none_of_these
from zsl_app.classes.truth import Truth
from zsl_app.outputs import plots
from zsl_app.outputs.sink import Request, Sink
from zsl_app.outputs.terminal import table
from zsl_common.errors import ZslError, quoted
from zsl_common.safe_text import for_terminal


class Grading(Sink):
    """Its destination is only the plot's."""

    is_file = False

    def __init__(self, destination: str | None, request: Request, truth: Truth) -> None:
        super().__init__(destination, request)
        self._truth = truth
        if destination:
            plots.check_plot_path(destination, force=request.force, inputs=[*request.paths, *request.inputs])

    def open(self, labeller: Labeller) -> Self:
        self._card = Scorecard(self._truth, labeller.classes)
        return super().open(labeller)

    def add(self, prediction: Prediction) -> None:
        self._card.add(prediction)

    def close(self) -> None:
        card = self._card
        if not card.photos:
            raise ZslError("None of the photos has a true label. Check the paths in the table.")
        print(self._text(), file=sys.stderr)
        names = [it.name for it in card.classes]
        if self.destination and card.confusion:
            plots.confusion(self.destination, names, [[card.confusion[a, b] for b in names] for a in names])
        elif self.destination:
            plots.precision_and_recall(self.destination, {it.name: (it.precision, it.recall) for it in card.classes})

    def _text(self) -> str:
        card, overall = self._card, self._card.overall
        if card.confusion:
            recalls = [it.recall for it in card.classes if it.recall is not None]
            figures = (
                f"accuracy {overall.recall:.1f}%, or {sum(recalls) / len(recalls):.1f}% as the mean of the classes"
            )
        else:
            f1 = 200 * overall.right / max(1, overall.photos + overall.given)
            figures = f"precision {overall.precision or 0:.1f}%, recall {overall.recall or 0:.1f}%, F1 {f1:.1f}%"
        lines = [f"\nAgainst your labels, on {card.photos:,} photos: {figures}."]
        if card.without_truth:
            lines.append(f"Not counted, for lack of a label: {card.without_truth:,}.")
        if unlisted := [name for name, _ in card.unlisted.most_common(10) if not is_none_of_these(name)]:
            lines.append(for_terminal(f"Not listed, so counted as none of these: {quoted(unlisted)}."))
        if self.labeller.example_count:
            lines.append("An example always gets its label, so any among these photos raise the figures.")
        rows = [(it.name, it.photos, it.given, it.precision, it.recall) for it in card.classes]
        parts = ["\n".join(lines), table(["class", "photos", "given", "precision", "recall"], rows)]
        if card.most_confused:
            parts.append(table(["class", "taken for", "photos"], card.most_confused))
        return "\n\n".join(parts) + "\n"
