"""JPEG XL, through libjxl."""

import imagecodecs
from PIL import Image

from extractors.formats import check_size, tones
from extractors.formats.boxes import boxes

_RATIOS = (None, 1, 12 / 10, 4 / 3, 3 / 2, 16 / 9, 5 / 4, 2)


def decode(data: bytes) -> Image.Image:
    check_size(*_size(data))
    return tones.from_levels(imagecodecs.jpegxl_decode(data, index=0, numthreads=1))


def _size(data: bytes) -> tuple[int, int]:
    """From the codestream's SizeHeader (ISO/IEC 18181-1), since the decoder tells it only with the pixels."""
    stream = memoryview(data)
    if not data.startswith(b"\xff\x0a"):
        stream = next(body[4 * (kind == b"jxlp") :] for kind, body in boxes(stream) if kind in {b"jxlc", b"jxlp"})
    bits = int.from_bytes(stream[2:12], "little")

    def take(count: int) -> int:
        nonlocal bits
        bits, value = divmod(bits, 1 << count)
        return value

    in_eighths = take(1)

    def length() -> int:
        return 8 * (take(5) + 1) if in_eighths else take((9, 13, 18, 30)[take(2)]) + 1

    height, ratio = length(), _RATIOS[take(3)]
    return int(height * ratio) if ratio else length(), height
