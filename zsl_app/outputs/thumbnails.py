"""Photos as JPEGs that any browser shows: upright, in sRGB, and without their metadata."""

import io

from PIL import Image

from extractors import photos


def of_file(path: str, side: int, quality: int = 85) -> bytes | None:
    try:
        return of_bytes(photos.read(path), side, quality)
    except (photos.UnreadableError, OSError):
        return None


def of_bytes(data: bytes, side: int, quality: int) -> bytes:
    """No side is longer than `side`."""
    image = photos.decode(data, side * 2 // 3)
    image.thumbnail((side, side), Image.Resampling.BILINEAR)
    image.info.clear()  # a JPEG comment would be carried along
    image.save(buffer := io.BytesIO(), "JPEG", quality=quality, optimize=side < 1000)
    return buffer.getvalue()
