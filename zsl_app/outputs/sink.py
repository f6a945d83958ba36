"""What every output of `predict` does."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    from zsl_app.api.classifier import Classifier
    from zsl_app.api.decisions import Prediction


@dataclass(frozen=True)
class Request:
    """A run's inputs and options."""

    paths: Sequence[str] = ()  # those that are known before it starts
    exclude: Sequence[str] = ()  # folders that are not searched
    format: str | None = None
    top: int | None = None
    link: bool = False
    progress: bool = False


class Sink(ABC):
    """Takes predictions one at a time. As a context manager, it is closed only if nothing went wrong.

    The constructor refuses what it can before any network is loaded, and changes nothing on disk.
    """

    shows_fit = False  # it needs `poor_fit`, which takes time to judge
    is_folder = False  # its destination holds photos, which must not be taken for input

    def __init__(self, destination: str | None, request: Request) -> None:
        self.destination, self.request = destination, request
        self._resources = ExitStack()

    def open(self, classifier: "Classifier") -> Self:
        self.classifier = classifier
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
