"""What the feature cache knows a photo by: a hash of its content.

zsl 0.1.0 misread some TIFF, AVIF, HEIC and 16-bit grey PNG files. So those kinds are now known by another hash, and a
feature under the first one is carried over only if the file's pixels are the same as they were then.
"""

import io
import os

import numpy as np
import xxhash
from PIL import Image

from extractors import photos
from extractors.formats import boxes, tones
from zsl_common.files import file_digest

_HEAD = 32  # bytes


def of_bytes(data: bytes) -> bytes:
    return _current(xxhash.xxh3_128_digest(data), data[:_HEAD])


def of_file(path: str | os.PathLike[str]) -> tuple[bytes, bytes]:
    """The hash, and that of 0.1.0."""
    head = bytearray(_HEAD)
    first = file_digest(path, head)
    return _current(first, bytes(head)), first


def was_read_the_same(path: str | os.PathLike[str]) -> bool:
    try:
        data = photos.read(path)
        if data[4:8] == b"ftyp":
            image = photos.open_with_pillow(data)
            return not (boxes.hdr_transfer(data) or (image.format == "AVIF" and boxes.crop(data, *image.size)))
        if not data.startswith(photos.TIFF_STARTS):
            return _had_the_same_white(np.asarray(Image.open(io.BytesIO(data), formats=["PNG"])))
        from extractors.formats import tiff

        page = tiff.first_page(data)
        if photos.is_raw(data) or not tiff.is_deep(page):
            return not photos.is_raw(data)
        if page.samplesperpixel == 1:
            return page.photometric == 1 and _had_the_same_white(tiff.levels(page))
        return page.planarconfig == 1 and tones.level_range(tiff.levels(page)[..., :3]) == (0, 65535)
    except Exception:  # computing it again is never wrong
        return False


def _current(digest: bytes, head: bytes) -> bytes:
    is_deep_grey_png = head.startswith(b"\x89PNG") and head[24:26] == b"\x10\0"
    is_in_doubt = is_deep_grey_png or head.startswith(photos.TIFF_STARTS) or head[4:8] == b"ftyp"
    return xxhash.xxh3_128_digest(digest + b"2") if is_in_doubt else digest


def _had_the_same_white(levels: np.ndarray) -> bool:
    brightest = np.nanmax(levels)
    white = next(
        (level for level in (1, 255, 4095, 65535)[levels.dtype.kind != "f" :] if level >= brightest), brightest
    )
    return tones.level_range(levels) == (0, white)
