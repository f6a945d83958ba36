"""The user's own labels: from a table of paths and labels, or from the names of the photos' folders."""

import os
from collections.abc import Iterable
from pathlib import Path

from embeddings.names import identity, union
from extractors.folders import class_folders
from zsl_app.classes.examples import is_none_of_these, read_labels
from zsl_common.errors import ZslError
from zsl_common.files import StrPath


class Truth:
    """From a table, a folder per class, or several of those. A cell may hold several labels between semicolons."""

    def __init__(self, sources: StrPath | Iterable[StrPath]) -> None:
        self._labels: dict[str, list[str]] = {}
        given = [sources] if isinstance(sources, str | os.PathLike) else list(sources)
        for source in map(Path, given):
            if source.is_dir():
                folders = class_folders(source, rejected=True)
                own = [str(path) for path in source.iterdir()] if not any(folders.values()) else []
                for name, photos in (folders | {source.resolve().name: own} if own else folders).items():
                    for photo in photos:
                        known = self._labels.setdefault(os.path.realpath(photo), [])
                        known += [name]
            else:
                self._labels |= read_labels(source)
        if not any(self._labels.values()):
            raise ZslError(
                f"{', '.join(map(str, given)) or 'The input'} holds no labels. Give a folder per class, or "
                "--truth TABLE with the columns path and label."
            )

    @property
    def classes(self) -> list[str]:
        names = union(*self._labels.values())
        return sorted((name for name in names if not is_none_of_these(name)), key=identity)

    def of(self, path: str) -> list[str] | None:
        """None for a photo that it does not have."""
        return self._labels.get(os.path.realpath(path))
