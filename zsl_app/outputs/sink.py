"""What every output of `predict` does."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from zsl_common.destinations import claim

if TYPE_CHECKING:
    from zsl_app.api.decisions import Prediction
    from zsl_app.api.labeller import Labeller


@dataclass(frozen=True)
class Request:
    """A run's inputs and options."""

    paths: Sequence[str] = ()  # those that are known before it starts
    inputs: Sequence[object] = ()  # the other files that it reads
    format: str | None = None
    top: int | None = None
    tags: bool = False
    link: bool = False
    progress: bool = False
    force: bool = False
    examples: Sequence[str] = ()
    cache: bool = True


class Sink(ABC):
    """Takes predictions one at a time. As a context manager, it is closed only if nothing went wrong.

    The constructor refuses what it can before any network is loaded, and changes nothing on disk.
    """

    is_file = True  # its destination is one file that it writes
    failed = False  # it has said that it could not do a part of its job

    def __init__(self, destination: str | None, request: Request) -> None:
        self.destination, self.request = destination, request
        self._resources = ExitStack()
        if destination and self.is_file:
            claim(destination, self.is_ours, force=request.force, inputs=[*request.paths, *request.inputs])

    @staticmethod
    def is_ours(path: Path) -> bool:
        """Whether a file is recognisably what this sink writes, so that a rerun may replace it."""
        return False

    def open(self, labeller: "Labeller") -> Self:
        self.labeller = labeller
        return self

    @abstractmethod
    def add(self, prediction: "Prediction") -> None: ...

    def close(self) -> None:
        """Finish the output."""
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        if error[0]:
            self._resources.__exit__(*error)
        else:
            self.close()
