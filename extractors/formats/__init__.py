"""What Pillow cannot read, or reads wrongly. `photos.py` chooses among these by a file's content."""

MAX_PIXELS = 250_000_000


class UnreadableError(Exception):
    """This photo cannot be used; the message says why. The run goes on."""


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise too_large()


def too_large() -> UnreadableError:
    return UnreadableError(f"over the limit of {MAX_PIXELS // 10**6} megapixels; save a smaller copy")
