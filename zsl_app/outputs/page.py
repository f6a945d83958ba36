"""The one front end as a single page, and the data that it reads. Its files are in `zsl_app/web/page`."""

import base64
import hashlib
import json
import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from zsl_app.api.decisions import Verdicts
from zsl_app.models.class_set import Explanation
from zsl_common.safe_text import for_terminal

_FOLDER = Path(__file__).parent.parent / "web" / "page"
_SCRIPTS = ("elements", "store", "edits", "views", "grid", "selection", "picker", "viewer", "sidebar", "toolbar")


def around(*, live: bool) -> list[str]:
    """What stands before the page's data, and what after."""
    style, script = _inline(live)
    parts = {"TITLE": "zsl" if live else "zsl report", "POLICY": policy(live=live), "STYLE": style, "SCRIPT": script}
    text = _read("index.html")
    for name, part in parts.items():
        text = text.replace(f"{name}_GOES_HERE", part)
    return text.split("DATA_GOES_HERE")


def policy(*, live: bool) -> str:
    """Only the page's own script and style, so that nothing in a user's text could run even if it became markup."""
    style, script = (base64.b64encode(hashlib.sha256(text.encode()).digest()).decode() for text in _inline(live))
    sources = "img-src 'self' data:; connect-src 'self'" if live else "img-src data:"
    rest = "base-uri 'none'; form-action 'none'"
    return f"default-src 'none'; {sources}; style-src 'sha256-{style}'; script-src 'sha256-{script}'; {rest}"


def as_json(value: object) -> str:
    """Without `<`, nothing in it can end the script element that holds it."""
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")


def photos(paths: Sequence[str]) -> dict[str, object]:
    """The folder that holds them all, and the rest of each path."""
    here = Path.cwd()
    whole = [os.path.normpath(os.path.join(here, path)) for path in paths]  # noqa: PTH118 (a Path each is slow)
    shared = os.path.commonprefix(whole)  # noqa: RUF071 (it is cut at a separator, and two drives share nothing)
    folder = shared[: shared.rfind(os.sep) + 1]
    return {"folder": for_terminal(folder), "paths": [for_terminal(path[len(folder) :]) for path in whole]}


def sorting(
    keys: Sequence[str], classes: Sequence[Explanation], rows: np.ndarray, verdicts: Verdicts
) -> dict[str, object]:
    """`keys` are the page's names for `classes`, and `rows` the photos that the verdicts are of."""
    return {
        "keys": keys,
        "notes": list(map(_in_words, classes)),
        "areTags": verdicts.are_tags,
        "photos": rows.tolist(),
        "ranks": verdicts.places.shape[1],
        "places": verdicts.places.ravel().tolist(),
        "shares": (1000 * verdicts.shares).round().astype(int).ravel().tolist(),
        "counts": verdicts.counts.tolist(),
        "poor": [] if verdicts.poor_fit is None else np.flatnonzero(verdicts.poor_fit).tolist(),
    }


def _in_words(it: Explanation) -> str:
    meaning = f"Understood as {it.senses[0][0]}. " if it.senses else ""
    sources = f"Built from {', '.join(name for name, _ in it.built_from)}." if it.built_from[1:] else ""
    return for_terminal(meaning + sources).strip()


@cache
def _inline(live: bool) -> tuple[str, str]:
    names = (*_SCRIPTS, *(("classes", "finish", "server") if live else ("report",)), "start")
    return _read("style.css"), '"use strict";\n' + "\n".join(_read(f"{name}.js") for name in names)


def _read(name: str) -> str:
    return (_FOLDER / name).read_text("utf-8")
