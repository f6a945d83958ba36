"""A backbone's documented resize and crop, done as one resampling of just the part that is kept."""

import math
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageOps

Box = tuple[float, float, float, float]

_FOLD_FROM = 2.6  # the ratio of the sides; a phone's screenshot stays below it
_OVERLAP = 0.15  # of a strip, so that a subject at a cut is whole in one of them


@dataclass(frozen=True)
class Preprocessing:
    width: int
    height: int
    crop_pct: float
    crop_mode: str  # timm's: "center" fits the shorter side, "border" the longer, "squash" both; or our "fold"
    interpolation: str

    @property
    def key(self) -> str:
        """Its part of a cache key. Users' caches hold this very text: a new field may add to it only when set."""
        return (
            f"Preprocessing(width={self.width}, height={self.height}, crop_pct={self.crop_pct}, "
            f"crop_mode='{self.crop_mode}', interpolation='{self.interpolation}')"
        )

    @property
    def decode_side(self) -> int:
        """The shortest side that a reduced decode may have.

        It is well above the resize, since JPEG's own scaling is crude. It is the same for all 224 px backbones, so they
        share a decode, and it lets a 12 MP photo be decoded at an eighth.
        """
        return max(360, int(1.4 * max(self.width, self.height) / self.crop_pct))

    def region(self, image: Image.Image) -> tuple[Image.Image, Box]:
        """The image and the box in it that becomes the input, with torchvision's rounding."""
        if self.crop_mode == "border":
            side = max(image.size)
            square = Image.new("RGB", (side, side), "grey")
            square.paste(image, ((side - image.width) // 2, (side - image.height) // 2))
            image = square
        if self.crop_mode == "fold":
            image = _folded(image)
        width, height = int(self.width / self.crop_pct), int(self.height / self.crop_pct)
        if self.crop_mode not in {"squash", "fold"}:
            if image.width * height > image.height * width:
                width = int(height * image.width / image.height)
            else:
                height = int(width * image.height / image.width)
        left, top = round((width - self.width) / 2), round((height - self.height) / 2)
        box = (
            left * image.width / width,
            top * image.height / height,
            (left + self.width) * image.width / width,
            (top + self.height) * image.height / height,
        )
        if (margin := math.ceil(max(-box[0], -box[1], box[2] - image.width, box[3] - image.height) - 1e-6)) <= 0:
            return image, box
        # With a crop_pct over 1, the crop is larger than the photo, and torchvision fills it out with black.
        return ImageOps.expand(image, margin), (box[0] + margin, box[1] + margin, box[2] + margin, box[3] + margin)

    def resize(self, image: Image.Image, box: Box) -> Image.Image:
        return image.resize((self.width, self.height), Image.Resampling[self.interpolation.upper()], box)

    def pixels(self, image: Image.Image) -> np.ndarray:
        """The network's input, uint8 of shape (height, width, 3). The network normalises it."""
        return np.asarray(self.resize(*self.region(image)))


def _folded(image: Image.Image) -> Image.Image:
    """A panorama cut into strips and stacked, like lines of text. Squashed whole, subjects would be too thin."""
    long, short = max(image.size), min(image.size)
    if long < _FOLD_FROM * short:
        return image
    strips = round((long / short / (1 - _OVERLAP)) ** 0.5)
    length = long / (strips - (strips - 1) * _OVERLAP)
    order = 1 if image.width > image.height else -1
    page = Image.new("RGB", [int(length), short * strips][::order])
    for strip in range(strips):
        x, y = (-int(strip * length * (1 - _OVERLAP)), strip * short)[::order]
        page.paste(image, (x, y))
    return page
