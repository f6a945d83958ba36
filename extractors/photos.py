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
from PIL import ExifTags, Image, UnidentifiedImageError

InMemory = Image.Image | np.ndarray
Photo = str | os.PathLike[str] | InMemory

MAX_PIXELS = 250_000_000
MAX_BYTES = 1 << 30

# Pillow's own, lower limit is process-wide and refuses a 200 MP phone photo before a reduced decode can help.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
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


class UnreadableError(Exception):
    """This photo cannot be used; the message says why. The run goes on."""


def check_file(path: str | os.PathLike[str]) -> None:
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


def read(path: str | os.PathLike[str]) -> bytes:
    check_file(path)
    return Path(path).read_bytes()


def reason(error: Exception) -> str:
    """What a row says about a photo that failed."""
    if isinstance(error, OSError) and error.strerror:
        return f"cannot read the file: {error.strerror.lower()}"
    return str(error)


def decode(source: bytes | Image.Image | np.ndarray, side: int | None = None) -> Image.Image:
    """Decode to RGB. With `side`, a large photo is reduced on the way, keeping its shorter side at least that long."""
    try:
        if isinstance(source, bytes):
            image = _open(source)
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            if side:
                image.draft(None, (side, side))
        else:
            image = source if isinstance(source, Image.Image) else _from_array(source)
        with _one_huge_photo if image.width * image.height > _HUGE else nullcontext():
            image.load()
            turn, profile = _orientation(image), image.info.get("icc_profile")
            image = _to_8_bits(image)
            if side and (factor := min(image.size) // side) > 1:
                image = image.reduce(factor)
        image = _to_srgb(image, profile)
        return image if turn is None else image.transpose(turn)
    except UnreadableError:
        raise
    except UnidentifiedImageError:
        raise UnreadableError(
            "not a JPEG, PNG, WebP, TIFF, BMP, GIF, AVIF or HEIC image, or its header is damaged"
        ) from None
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise UnreadableError(f"over the limit of {MAX_PIXELS // 10**6} megapixels; save a smaller copy") from None
    except Exception as error:  # each decoder has its own exceptions, and none may end the run
        raise UnreadableError(f"damaged image: {' '.join(str(error).split()) or type(error).__name__}") from error


def _open(data: bytes) -> Image.Image:
    # Naming the formats keeps out EPS, which would start Ghostscript.
    if data[4:8] == b"ftyp":
        _register_heic()
        formats = ["AVIF", "HEIF"]
    else:
        Image.preinit()
        formats = ["JPEG", "PNG", "GIF", "BMP", "WEBP", "TIFF"]
    return Image.open(io.BytesIO(data), formats=formats)


@cache
def _register_heic() -> None:
    import pi_heif

    pi_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)


def _from_array(array: np.ndarray) -> Image.Image:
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
        levels = np.asarray(image)
        brightest = np.nanmax(levels)
        depths = (1, 255, 4095, 65535)[image.mode != "F" :]  # many cameras store 12 bits in 16
        white = next((level for level in depths if level >= brightest), brightest)
        return Image.fromarray(np.nan_to_num(levels * np.float32(255 / white)).clip(0, 255).round().astype(np.uint8))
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
