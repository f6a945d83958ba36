"""JPEGs that lack only their end marker."""

import io

from PIL import Image

_END = b"\xff\xd9"
_GREY = 128  # what libjpeg gives the blocks that it has no data for


def completed(data: bytes) -> bytes | None:
    """The file with its marker; None if it is really cut short, in which case what follows would change the pixels."""
    first, second = (Image.open(io.BytesIO(data + filler * 64 + _END), formats=["JPEG"]) for filler in (b"\0", b"\xa5"))
    corner = first.crop((first.width - 1, first.height - 1, first.width, first.height)).tobytes()
    return data + _END if first.tobytes() == second.tobytes() and set(corner) != {_GREY} else None
