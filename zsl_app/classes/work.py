"""What a user has decided about some photos in `zsl serve`, and the file that keeps it."""

import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from embeddings.senses import ClassSpec
from zsl_app.classes import lists
from zsl_common.destinations import head
from zsl_common.errors import ZslError
from zsl_common.files import StrPath, atomic

FORMAT, FORMAT_VERSION = "zsl work", 1
MAX_CLASSES = 1000
SWITCHES = ("tags", "reject", "adapt")
CONTENT = re.compile("[0-9a-f]{32}")
_MAX_BYTES = 200 << 20


@dataclass(frozen=True)
class Class:
    name: str
    description: str = ""
    synonyms: tuple[str, ...] = ()
    removed: bool = False  # it is kept, with its corrections, in case it is wanted again

    @classmethod
    def parse(cls, fields: Mapping[str, Any]) -> Self:
        it = cls(**{**fields, "synonyms": tuple(fields.get("synonyms", ()))})
        if not all(isinstance(text, str) for text in (it.name, it.description, *it.synonyms)) or not it.name.strip():
            raise ZslError("A class needs a name. Type one.")
        if len((it.description + "".join(it.synonyms)).encode()) > 10 * lists.MAX_LENGTH:
            raise ZslError(f"The description of {it.name!r} is too long. Only about its first 50 words count.")
        it.name.encode()  # half a surrogate pair is no text
        return it

    @property
    def spec(self) -> ClassSpec:
        return ClassSpec(self.name, self.synonyms, self.description)


@dataclass(frozen=True)
class Correction:
    classes: tuple[str, ...]  # keys of `Work.classes`; none for "none of these"
    path: str  # where the photo was last seen


@dataclass(frozen=True)
class Work:
    """Corrections name a class by its key and a photo by its content, so either can be renamed."""

    classes: Mapping[str, Class] = field(default_factory=dict)
    corrections: Mapping[str, Correction] = field(default_factory=dict)
    switches: Mapping[str, bool] = field(default_factory=dict)
    folders: tuple[str, ...] = ()
    marks: Mapping[str, int] = field(default_factory=dict)  # a few photos' contents and sizes, to know a moved folder

    def __post_init__(self) -> None:
        if len(self.listed) > MAX_CLASSES:
            raise ZslError(f"The app takes up to {MAX_CLASSES:,} classes. Use `zsl predict` for a longer list.")
        if self.listed:
            lists.checked(it.spec for it in self.listed.values())
        if {key for it in self.corrections.values() for key in it.classes} - self.classes.keys():
            raise ZslError("A correction names a class that is not there. Add the class first.")

    @property
    def listed(self) -> dict[str, Class]:
        return {key: it for key, it in self.classes.items() if not it.removed}

    def labels(self) -> dict[str, tuple[str, ...]]:
        """The names for each corrected photo. A correction to a class that was removed is at rest."""
        listed = self.listed
        return {
            content: names
            for content, it in self.corrections.items()
            if (names := tuple(listed[key].name for key in it.classes if key in listed)) or not it.classes
        }

    def changed(
        self, classes: Mapping[str, Class], corrections: Mapping[str, Correction | None], switches: Mapping[str, bool]
    ) -> Self:
        """Only what is named changes, so two tabs cannot undo each other's work."""
        on = {name: bool(switches.get(name, self.switches.get(name))) for name in SWITCHES}
        return replace(
            self,
            classes={**self.classes, **classes},
            corrections={content: it for content, it in {**self.corrections, **corrections}.items() if it},
            switches=on,
        )

    def save(self, path: StrPath) -> None:
        data = {"format": FORMAT, "version": FORMAT_VERSION, **vars(self)}
        data["classes"] = {key: asdict(it) for key, it in self.classes.items()}
        data["corrections"] = {content: vars(it) for content, it in self.corrections.items()}
        with atomic(path) as draft:
            draft.touch(0o600)
            draft.write_text(json.dumps(data))

    @staticmethod
    def is_one(path: StrPath) -> bool:
        return Path(path).is_file() and bool(re.search(rb'"format":\s*"zsl work"', head(Path(path))))

    @classmethod
    def load(cls, path: StrPath) -> Self:
        try:
            if Path(path).stat().st_size > _MAX_BYTES:
                raise ValueError("it is over 200 MiB")
            data = json.loads(Path(path).read_bytes())
            if data["format"] != FORMAT or (
                data["version"] <= FORMAT_VERSION and not all(map(CONTENT.fullmatch, data["corrections"]))
            ):
                raise ValueError("it holds something else")
            if data["version"] <= FORMAT_VERSION:
                return cls(
                    {key: Class.parse(it) for key, it in data["classes"].items()},
                    {key: Correction(tuple(it["classes"]), str(it["path"])) for key, it in data["corrections"].items()},
                    dict(data["switches"]),
                    tuple(map(str, data["folders"])),
                    dict(data["marks"]),
                )
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError, ZslError) as error:
            reason = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
            raise ZslError(
                f"{path} is no whole file of classes and corrections ({reason}), and was left as it is. Mend it, or "
                "move it away."
            ) from error
        raise ZslError(f"{path} is from a newer zsl, and was left as it is. Upgrade zsl.")
