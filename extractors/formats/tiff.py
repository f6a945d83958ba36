"""TIFFs of more than 8 bits, which Pillow scrambles or refuses, and those that are a camera's RAW file."""

import io

import numpy as np
import tifffile
from PIL import ExifTags, Image

from extractors.formats import check_size, tones

_RAW_LEVELS = {tifffile.PHOTOMETRIC.CFA, tifffile.PHOTOMETRIC.LINEAR_RAW}
_PLAIN_LEVELS = {tifffile.PHOTOMETRIC.MINISBLACK, tifffile.PHOTOMETRIC.MINISWHITE, tifffile.PHOTOMETRIC.RGB}
_DNG_VERSION = 50706

tifffile.logger().disabled = True  # it would print its doubts about metadata


def first_page(data: bytes) -> tifffile.TiffPage:
    return tifffile.TiffFile(io.BytesIO(data)).pages.first


def is_raw(page: tifffile.TiffPage) -> bool:
    """Such a file's first page is only a thumbnail."""
    return _DNG_VERSION in page.tags or any(
        it.keyframe.photometric in _RAW_LEVELS for it in (page, *(page.pages or ()))
    )


def is_deep(page: tifffile.TiffPage) -> bool:
    return isinstance(page.bitspersample, int) and page.bitspersample > 8 and page.photometric in _PLAIN_LEVELS


def levels(page: tifffile.TiffPage) -> np.ndarray:
    """(height, width, channels), without any channel that is neither colour nor opacity."""
    check_size(page.imagewidth * page.imagedepth, page.imagelength * -(-page.samplesperpixel // 4))
    planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]
    channels = np.moveaxis(planes, 0, -1).reshape(*planes.shape[1:3], -1)
    colours = 3 if page.photometric == tifffile.PHOTOMETRIC.RGB else 1
    return channels[..., : colours + any(page.extrasamples[:1])]


def decode(page: tifffile.TiffPage) -> Image.Image:
    image = tones.from_levels(levels(page), inverted=page.photometric == tifffile.PHOTOMETRIC.MINISWHITE)
    image.getexif()[ExifTags.Base.Orientation] = int(page.tags.valueof("Orientation", 1))
    image.info["icc_profile"] = page.iccprofile
    return image
