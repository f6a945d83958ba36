"""Camera RAW files, through LibRaw."""

import io

import rawpy
from PIL import ExifTags, Image

from extractors.formats import UnreadableError, check_size

_ORIENTATIONS = (1, 2, 4, 3, 5, 8, 6, 7)  # EXIF's, for each of LibRaw's flips


def decode(data: bytes, side: int | None) -> Image.Image:
    """With `side`, the camera's own preview if it is that large, which is many times quicker."""
    try:
        with rawpy.imread(io.BytesIO(data)) as raw:
            sizes = raw.sizes
            check_size(sizes.width, sizes.height)
            image = _preview(raw, side) if side else None
            if not image:
                half = side is not None and min(sizes.width, sizes.height) >= 2 * side
                image = Image.fromarray(raw.postprocess(half_size=half, use_camera_wb=True, user_flip=0).squeeze())
    except rawpy.LibRawError as error:
        raise UnreadableError("a RAW file that is damaged, or of a kind that LibRaw lacks; export a JPEG") from error
    image.getexif()[ExifTags.Base.Orientation] = _ORIENTATIONS[sizes.flip % 8]
    return image


def _preview(raw: rawpy.RawPy, side: int) -> Image.Image | None:
    try:
        thumbnail = raw.extract_thumb()
        if isinstance(thumbnail.data, bytes):
            image: Image.Image = Image.open(io.BytesIO(thumbnail.data), formats=["JPEG"])
            image.draft(None, (side, side))
        else:
            image = Image.fromarray(thumbnail.data)
        if min(image.size) < side:
            return None
        image = image.copy()
    except (rawpy.LibRawError, OSError):
        return None
    image.info.clear()  # some previews state an orientation and some do not
    return image
