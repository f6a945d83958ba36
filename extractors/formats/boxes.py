"""What an AVIF or HEIC file says of its main image that the decoders do not apply."""

import struct
from collections.abc import Iterator

from extractors.formats import tones


def boxes(data: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    """The type and body of each ISO base media box."""
    while len(data) >= 8:
        (size, kind), start = struct.unpack(">I4s", data[:8]), 8
        if size == 1:
            size, start = int.from_bytes(data[8:16]), 16
        size = max(size or len(data), start)
        yield kind, data[start:size]
        data = data[size:]


def crop(data: bytes, width: int, height: int) -> tuple[int, int, int, int] | None:
    """The clean aperture, where it is not the whole image."""
    for kind, body in _properties(data):
        if kind == b"clap" and all((numbers := struct.unpack(">IIIIiIiI", body[:32]))[1::2]):
            across, down, x, y = (top / bottom for top, bottom in zip(numbers[::2], numbers[1::2], strict=True))
            left, top = round(x + (width - across) / 2), round(y + (height - down) / 2)
            box = max(left, 0), max(top, 0), min(left + round(across), width), min(top + round(down), height)
            return box if box[0] < box[2] and box[1] < box[3] and box != (0, 0, width, height) else None
    return None


def hdr_transfer(data: bytes) -> int | None:
    transfers = (
        int.from_bytes(body[6:8]) for kind, body in _properties(data) if (kind, body[:4]) == (b"colr", b"nclx")
    )
    return next((transfer for transfer in transfers if transfer in {tones.PQ, tones.HLG}), None)


def _properties(data: bytes) -> list[tuple[bytes, memoryview]]:
    try:
        meta = dict(boxes(dict(boxes(memoryview(data)))[b"meta"][4:]))
        main, inside = int.from_bytes(meta[b"pitm"][4:]), dict(boxes(meta[b"iprp"]))
        every, links = list(boxes(inside[b"ipco"])), inside[b"ipma"]
        id_size, link_size, links = 4 if links[0] else 2, 1 + (links[3] & 1), links[8:]
        while links:
            item, end = int.from_bytes(links[:id_size]), id_size + 1 + link_size * links[id_size]
            if item == main:
                starts, mask = range(id_size + 1, end, link_size), (1 << 8 * link_size - 1) - 1
                return [every[n - 1] for at in starts if (n := int.from_bytes(links[at : at + link_size]) & mask)]
            links = links[end:]
    except (KeyError, IndexError):  # a sequence has no main image, and the decoder judges damage
        pass
    return []
