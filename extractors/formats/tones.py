"""Deep and high-dynamic-range levels as 8 bits."""

import numpy as np
from PIL import Image

PQ, HLG = 16, 18  # transfer characteristics, as ITU-T H.273 numbers them

_WHITES = (1, 255, 1023, 4095, 16383, 65535)  # cameras store 10, 12 or 14 bits in 16, and say nothing of it
_OUTLIERS = 0.1  # percent of the levels, such as hot pixels, that do not count towards white
_SAMPLE = 1_000_000
_REFERENCE_WHITE = 203  # nits (ITU-R BT.2408)
_HLG_WHITE = 0.265  # the scene light at a signal of 75%
_KNEE = 0.75  # of white; brighter levels are compressed into what is left
_BT2020_TO_SRGB = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], "f")


def level_range(levels: np.ndarray) -> tuple[float, float]:
    """Black and white: the nearest usual ones, or else the levels' own."""
    step = max(1, int((levels.size / _SAMPLE) ** 0.5))
    sample = levels[::step, ::step]
    sample = sample[np.isfinite(sample)].astype(np.float64)
    low, high = np.percentile(sample, [_OUTLIERS, 100 - _OUTLIERS]).tolist() if sample.size else (0, 0)
    white = next((white for white in _WHITES if white / 4.1 <= high <= white), high)
    return min(low, 0), white if white > min(low, 0) else 1


def from_levels(levels: np.ndarray, *, inverted: bool = False) -> Image.Image:
    """From (height, width), or with 1 to 4 channels of which the second or the fourth is opacity."""
    levels = levels.reshape(*levels.shape[:2], -1)[..., :4]
    colours = 3 if levels.shape[2] > 2 else 1
    pixels: np.ndarray = np.empty(levels.shape, np.uint8)
    for channels in (slice(colours), slice(colours, None))[: 1 + (levels.shape[2] > colours)]:
        black, white = (0, 255) if levels.dtype == np.uint8 else level_range(levels[..., channels])
        scaled = (levels[..., channels] - np.float32(black)) * np.float32(255 / (white - black))
        pixels[..., channels] = np.nan_to_num(scaled, copy=False).clip(0, 255).round()
    if inverted:
        pixels[..., :colours] = 255 - pixels[..., :colours]
    return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)


def from_hdr(image: Image.Image, transfer: int) -> Image.Image:
    """An RGB image whose levels are PQ or HLG, in BT.2020's primaries, as a screen of normal range would show it."""
    signal = np.linspace(0, 1, 256, dtype=np.float32)
    if transfer == PQ:
        root = signal ** (1 / 78.84375)
        light = ((root - 0.8359375).clip(min=0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)
        light *= 10_000 / _REFERENCE_WHITE
    else:
        light = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
        light /= _HLG_WHITE
    linear = (light[np.asarray(image)] @ _BT2020_TO_SRGB.T).clip(min=0)
    linear = np.where(linear < _KNEE, linear, _KNEE + (1 - _KNEE) * np.tanh((linear - _KNEE) / (1 - _KNEE)))
    coded = np.where(linear < 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    return Image.fromarray((255 * coded).round().astype(np.uint8))
