"""Tux Paint's stamps: real photos, cut out and captioned by that project's contributors (GPL). None is copied here."""

import os
import re
from pathlib import Path

FOLDER = Path(os.environ.get("TUXPAINT_STAMPS", "/usr/share/tuxpaint/stamps"))
_SUBJECTS = ("animals", "food", "hobbies", "household", "medical", "plants", "sports", "vehicles")
_BROAD = {
    "animals/birds": "bird",
    "animals/fish": "fish",
    "animals/insects": "insect",
    "animals/mammals": "mammal",
    "food/fruit": "fruit",
    "food/vegetables": "vegetable",
    "hobbies/music": "musical instrument",
    "household/tools": "tool",
    "plants/flowers": "flower",
    "vehicles": "vehicle",
}


def _photos(subject):
    assert FOLDER.is_dir(), "Install Tux Paint's stamps (tuxpaint-stamps-default), or set TUXPAINT_STAMPS to them."
    found = sorted((FOLDER / subject).rglob("*.png"))
    return [path for path in found if path.with_suffix(".txt").exists() and "cartoon" not in str(path)]


def captioned(language=None):
    """Each photo whose caption is a plain name, with that name in English or in a `language` such as `de`."""
    names = {}
    for path in (path for subject in _SUBJECTS for path in _photos(subject)):
        english, *others = path.with_suffix(".txt").read_text("utf-8").splitlines()
        if match := re.fullmatch(r"An? ([A-Za-z ]{3,25})\.", english):
            captions = dict(line.split(".utf8=", 1) for line in others if ".utf8=" in line)
            names[str(path)] = (captions.get(language, "").rstrip(".。") if language else match[1]).lower()
    return {path: name for path, name in names.items() if name}


def broad():
    return {str(path): name for subject, name in _BROAD.items() for path in _photos(subject)}
