"""The one photo loader: any supported file or in-memory image to upright 8-bit sRGB."""

import io
import os
import stat
import threading
import warnings
from contextlib import nullcontext, suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image, PngImagePlugin, UnidentifiedImageError

from extractors.formats import MAX_PIXELS, UnreadableError, boxes, check_size, jpeg, tones, too_large

InMemory = Image.Image | np.ndarray | bytes | UnreadableError  # the last for one that could not be taken
Photo = str | os.PathLike[str] | InMemory

MAX_BYTES = 1 << 30
TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_RAW_STARTS = (b"FUJIFILMCCD-RAW", b"IIRO", b"IIRS", b"MMOR", b"IIU\0", b"\0MRM")  # the rest look like TIFFs
_JXL_STARTS = (b"\xff\x0a", b"\0\0\0\x0cJXL ")

# Pillow's own, lower limit is process-wide and refuses a 200 MP phone photo before a reduced decode can help.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY  # editors write megabytes of history into one
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
warnings.filterwarnings("ignore", module=r"PIL\.(Tiff|Jpeg|Png)ImagePlugin")  # damaged metadata, on usable photos

_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_HUGE = 30_000_000  # pixels; such photos are decoded one at a time, so memory does not multiply with the cores
_one_huge_photo = threading.Lock()


def check_file(path: str | os.PathLike[str]) -> os.stat_result:
    """Refuse, without opening it, a file that cannot be a photo. Opening a named pipe would hang."""
    status = os.stat(path)  # noqa: PTH116 (a Path costs more than the call)
    if stat.S_ISDIR(status.st_mode):
        raise UnreadableError("a folder that cannot be listed; check its permissions")
    if not stat.S_ISREG(status.st_mode):
        raise UnreadableError("not a regular file")
    if not status.st_size:
        raise UnreadableError("the file is empty")
    if status.st_size > MAX_BYTES:
        raise UnreadableError("the file is over the limit of 1 GiB; save a smaller copy")
    return status


def read(path: str | os.PathLike[str]) -> bytes:
    check_file(path)
    return Path(path).read_bytes()


def reason(error: Exception) -> str:
    """What a row says about a photo that failed."""
    if isinstance(error, OSError) and error.strerror:
        return f"cannot read the file: {error.strerror.lower()}"
    return str(error)


def decode(source: InMemory, side: int | None = None) -> Image.Image:
    """Decode to RGB. With `side`, a large photo is reduced on the way, keeping its shorter side at least that long."""
    try:
        if isinstance(source, UnreadableError):
            raise source
        if not isinstance(source, bytes):
            return _finish(source if isinstance(source, Image.Image) else _from_array(source), side)
        try:
            return _from_bytes(source, side)
        except OSError:
            if source.startswith(b"\xff\xd8") and (whole := jpeg.completed(source)):
                return _from_bytes(whole, side)
            raise
    except UnreadableError:
        raise
    except UnidentifiedImageError:
        raise UnreadableError(
            "not a JPEG, PNG, WebP, TIFF, BMP, GIF, AVIF, HEIC, JPEG XL or RAW image, or its header is damaged"
        ) from None
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise too_large() from None
    except Exception as error:  # each decoder has its own exceptions, and none may end the run
        raise UnreadableError(f"damaged image: {' '.join(str(error).split()) or type(error).__name__}") from error


def is_raw(data: bytes) -> bool:
    if data.startswith(_RAW_STARTS) or data[4:12] == b"ftypcrx " or data[6:14] == b"HEAPCCDR":
        return True
    if not data.startswith(TIFF_STARTS):
        return False
    from extractors.formats import tiff

    return data[8:12] in {b"CR\2\0", b"IIII"} or tiff.is_raw(tiff.first_page(data))


def open_with_pillow(data: bytes) -> Image.Image:
    # Naming the formats keeps out EPS, which would start Ghostscript.
    if data[4:8] == b"ftyp":
        _register_heic()
        formats = ["AVIF", "HEIF"]
    else:
        Image.preinit()
        formats = ["JPEG", "PNG", "GIF", "BMP", "WEBP", "TIFF"]
    image = Image.open(io.BytesIO(data), formats=formats)
    check_size(*image.size)
    return image


def _from_bytes(data: bytes, side: int | None) -> Image.Image:
    """Each of the other libraries is imported only for a file that needs it."""
    if len(data) > MAX_BYTES:
        raise UnreadableError("the file is over the limit of 1 GiB; save a smaller copy")
    if is_raw(data):
        from extractors.formats import raw

        return _finish(raw.decode(data, side), side)
    if data.startswith(_JXL_STARTS):
        from extractors.formats import jxl

        return _finish(jxl.decode(data), side)
    if data.startswith(TIFF_STARTS):
        from extractors.formats import tiff

        if tiff.is_deep(page := tiff.first_page(data)):
            return _finish(tiff.decode(page), side)
    image = open_with_pillow(data)
    if side:
        image.draft(None, (side, side))
    if data[4:8] != b"ftyp":
        return _finish(image, side)
    box = boxes.crop(data, *image.size) if image.format == "AVIF" else None  # libheif crops a HEIC itself
    return _finish(image, side, box, boxes.hdr_transfer(data))


def _finish(
    image: Image.Image, side: int | None, box: tuple[int, int, int, int] | None = None, hdr: int | None = None
) -> Image.Image:
    with _one_huge_photo if image.width * image.height > _HUGE else nullcontext():
        image.load()
        turn, profile = _orientation(image), image.info.get("icc_profile")
        image = _to_8_bits(image.crop(box) if box else image)
        if side and (factor := min(image.size) // side) > 1:
            image = image.reduce(factor)
    image = tones.from_hdr(_to_srgb(image, None), hdr) if hdr else _to_srgb(image, profile)
    if getattr(image, "n_frames", 1) > 1:  # it is still tied to its file
        image = image.copy()
    return image if turn is None else image.transpose(turn)


@cache
def _register_heic() -> None:
    import pillow_heif

    pillow_heif.register_heif_opener(thumbnails=True, depth_images=False, aux_images=False)


def _from_array(array: np.ndarray) -> Image.Image:
    array = array[..., 0] if array.shape[2:] == (1,) else array
    if array.dtype.kind == "f" and array.size and 0 <= array.min() <= array.max() <= 1:
        array = (array * 255).round().astype(np.uint8)
    if array.dtype != np.uint8 or not array.size or array.ndim < 2 or array.shape[2:] not in {(), (3,), (4,)}:
        raise UnreadableError(
            f"an array must be height x width (x 3 or 4), of uint8 or of floats from 0 to 1, "
            f"not {array.shape} of {array.dtype}"
        )
    return Image.fromarray(array)


def _orientation(image: Image.Image) -> Image.Transpose | None:
    if image.format == "JPEG" and "exif" not in image.info and "xmp" not in image.info:
        return None
    with suppress(Exception):  # damaged metadata does not spoil the pixels
        return _UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    return None


def _to_8_bits(image: Image.Image) -> Image.Image:
    """To L, RGB, RGBA or CMYK. Pillow's own conversion would clip 16-bit grey to white."""
    if image.mode[0] in "IF":
        return tones.from_levels(np.asarray(image))
    if image.has_transparency_data:
        return image if image.mode == "RGBA" else image.convert("RGBA")
    return image if image.mode in {"L", "RGB", "CMYK"} else image.convert("L" if image.mode == "1" else "RGB")


def _to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    if image.mode == "RGBA":
        flat = Image.new("RGB", image.size, "white")
        flat.paste(image, mask=image)
        image = flat
    if profile and (transform := _colour_transform(profile, image.mode)):
        return transform.apply(image)
    return image if image.mode == "RGB" else image.convert("RGB")


@lru_cache(maxsize=16)
def _colour_transform(profile: bytes, mode: str) -> Any:
    """None where the profile is sRGB already, or is unusable."""
    from PIL import ImageCms

    with suppress(OSError, TypeError, ImageCms.PyCMSError):
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if "sRGB" not in (source.profile.profile_description or ""):
            # Without its one-pixel cache, a transform can be shared between threads.
            return ImageCms.buildTransform(
                source, ImageCms.createProfile("sRGB"), mode, "RGB", flags=ImageCms.Flags.NOCACHE
            )
    return None
