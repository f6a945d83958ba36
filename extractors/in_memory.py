"""Photos that a program holds: images, arrays, tensors, bytes and open files."""

import os
from typing import Any

import numpy as np
from PIL import Image

from extractors.formats import UnreadableError
from extractors.photos import MAX_BYTES, InMemory
from zsl_common.errors import ZslError


def is_one_photo(item: object) -> bool:
    """As against an iterable of photos, which a stack of arrays or tensors is."""
    if _is_array(item):
        return len(getattr(item, "shape", ())) != 4 and getattr(item, "dtype", None) != "O" and not _holds_text(item)
    return isinstance(item, str | os.PathLike | bytes | bytearray | memoryview | Image.Image) or hasattr(item, "read")


def snapshot(item: Any) -> InMemory:
    """A copy, taken at once: by the time that it is decoded, the caller may have reused or closed the original."""
    try:
        if isinstance(item, Image.Image):
            return item.copy()
        if isinstance(item, bytes | bytearray | memoryview):
            return bytes(item)
        if hasattr(item, "read") and isinstance(data := item.read(MAX_BYTES + 1), bytes):
            return data
    except Exception as error:  # each decoder has its own
        return UnreadableError(f"cannot read the image: {error or 'it is closed'}")
    if _is_array(item) and hasattr(item, "detach"):  # a torch tensor, which usually has its channels first
        tensor = item.detach().cpu()
        array = np.array((tensor.float() if tensor.is_floating_point() else tensor).numpy())
        return np.moveaxis(array, 0, 2) if array.ndim == 3 and len(array) in {1, 3, 4} else array
    if _is_array(item):
        return np.array(item)
    raise ZslError(
        f"A {type(item).__name__} is not a photo. Give a path, bytes, a binary file, a PIL image, an array or a tensor."
    )


def _is_array(item: object) -> bool:
    return hasattr(item, "__array__") and not isinstance(item, Image.Image | str)


def _holds_text(item: Any) -> bool:
    return getattr(item.dtype, "kind", "") in {"U", "O", "T"}
