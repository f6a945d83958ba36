"""The confusion plot and the paper's Figure 2."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from embeddings.names import phrase
from zsl_common.destinations import claim, head
from zsl_common.errors import ZslError
from zsl_common.files import StrPath, atomic
from zsl_common.safe_text import for_terminal

_MAKER = "zsl plot"


def check_plot_path(path: StrPath, *, force: bool, inputs: Iterable[object] = ()) -> None:
    if Path(path).suffix.lower() not in {".png", ".svg", ".pdf"}:
        raise ZslError(f"Cannot write a plot to {path}. End its name in .png, .svg or .pdf.")
    claim(path, _is_plot, force=force, inputs=inputs)


def _is_plot(path: Path) -> bool:
    """By the creator in its metadata. A paper that includes one of our plots has a producer of its own."""
    if not head(path).startswith(b"%PDF"):
        return _MAKER.encode() in head(path)
    data = path.read_bytes()
    return (
        f"/Creator ({_MAKER})".encode() in data
        and data.count(b"/Producer") == data.count(b"/Producer (Matplotlib") == 1
    )


def confusion(path: StrPath, classes: Sequence[str], counts: Sequence[Sequence[int]]) -> None:
    side = min(30, 4 + 0.16 * len(classes))
    figure, axes = _figure(side + 1, side)
    photos = np.array(counts, float)
    image = axes.imshow(100 * photos / photos.sum(axis=1, keepdims=True).clip(min=1), cmap="Blues", vmin=0, vmax=100)
    names = [_plain(phrase(name)) for name in classes]
    axes.set_xticks(range(len(names)), names, rotation=90, fontsize=8)
    axes.set_yticks(range(len(names)), names, fontsize=8)
    axes.set(xlabel="Predicted class", ylabel="True class")
    figure.colorbar(image, label="% of the true class's photos", shrink=0.6)
    _save(figure, path)


def precision_and_recall(path: StrPath, classes: Mapping[str, tuple[float | None, float | None]]) -> None:
    figure, axes = _figure(6.5, min(60, 1.5 + 0.25 * len(classes)))
    figures, places = np.array(list(classes.values()), float).reshape(-1, 2), np.arange(len(classes))
    for column, name in enumerate(("Precision", "Recall")):
        axes.barh(places + 0.4 * column - 0.2, figures[:, column], 0.4, label=name)
    axes.set_yticks(places, [_plain(phrase(name)) for name in classes], fontsize=8)
    axes.set(xlim=(0, 100), ylim=(len(classes), -1), xlabel="%")
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    _save(figure, path)


def virtual_instances(
    path: StrPath, instances: Sequence[int], curves: Mapping[tuple[str, str], Sequence[float]]
) -> None:
    """Each curve ends with its closed-form accuracy, which is drawn as a dotted line."""
    figure, axes = _figure(6.5, 4)
    for name, (*drawn, closed_form) in curves.items():
        (line,) = axes.plot(instances, drawn, marker="o", label=_plain(", ".join(name)))
        axes.axhline(closed_form, color=line.get_color(), linestyle=":")
    axes.set(xscale="log", xlabel="Virtual instances a class (dotted: closed form)", ylabel="Per-class top-1, %")
    axes.set_xticks(instances, map(str, instances))
    figure.legend(loc="outside right center", frameon=False)
    _save(figure, path)


def _plain(text: str) -> str:
    return for_terminal(text).replace("$", r"\$")  # Matplotlib would read TeX between dollar signs


def _figure(width: float, height: float) -> tuple[Any, Any]:
    from matplotlib.figure import Figure

    figure = Figure((width, height), dpi=110, layout="constrained")
    return figure, figure.subplots()


def _save(figure: Any, path: StrPath) -> None:
    with atomic(path) as draft:
        figure.savefig(draft, format=Path(path).suffix[1:].lower(), metadata={"Creator": _MAKER})
