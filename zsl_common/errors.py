"""The one error that users see."""

from collections.abc import Iterable


class ZslError(ValueError):
    """A problem that the user can fix. The message names the cause and the remedy."""


def quoted(names: Iterable[object]) -> str:
    """Names for a message: `'a', 'b'`."""
    return ", ".join(repr(str(name)) for name in names)
