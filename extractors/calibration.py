"""Made-up pictures, from which a convolutional network's int8 ranges are set. So no photo has to ship with zsl."""

import numpy as np
from PIL import Image, ImageDraw

_COUNT, _SIDE = 16, 448


def pictures(width: int, height: int) -> list[np.ndarray]:
    """Dead leaves (Lee, Mumford and Huang, 2001): overlapping shapes, whose edges and sizes are much like a photo's."""
    return [
        np.asarray(_leaves(seed).resize((width, height), Image.Resampling.BILINEAR))[None] for seed in range(_COUNT)
    ]


def _leaves(seed: int) -> Image.Image:
    random, image = np.random.default_rng(seed), Image.new("RGB", (_SIDE, _SIDE), "grey")
    draw, saturation = ImageDraw.Draw(image), random.uniform(10, 80)
    for radius in np.sort(random.uniform(2, 8) / np.sqrt(random.uniform(1e-4, 1, random.integers(100, 3000))))[::-1]:
        centre, extent = random.uniform(0, _SIDE, 2), radius * random.uniform(0.3, 1.7, 2)
        colour = (random.uniform(0, 255) + saturation * random.normal(size=3)).clip(0, 255).astype(int)
        shape = draw.ellipse if random.random() < 0.7 else draw.rectangle
        shape([*(centre - extent), *(centre + extent)], tuple(colour.tolist()))
    return image
