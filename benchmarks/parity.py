"""How far zsl's features are from timm's, and what its short cuts change:  python benchmarks/parity.py PHOTOS

It takes 60 photos from the folder. For large ones it enlarges them to 12 MP with grain, and also tiles them into
12 MP mosaics, whose fine detail is the hardest case for a reduced decode.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import timm
import torch
from fixtures import LARGE, with_grain
from PIL import Image

from extractors import registry
from extractors.folders import find_photos
from zsl_app import Features
from zsl_app.glap.algebra import unit
from zsl_app.outputs.terminal import table


def cosines(a, b):
    values = (unit(a) * unit(b)).sum(axis=1)
    return f"{values.mean():.4f} ({values.min():.4f})"


def large_photos(paths, folder):
    random, images = np.random.default_rng(0), [Image.open(path).convert("RGB") for path in paths]
    for kind in ("enlarged", "mosaics"):
        (folder / kind).mkdir()
    for number, image in enumerate(images[::3]):
        with_grain(image.resize(LARGE), random).save(folder / "enlarged" / f"{number}.jpg", quality=90)
        mosaic = Image.new("RGB", LARGE)
        for place in range(144):
            mosaic.paste(
                images[random.integers(len(images))].resize((336, 252)), (336 * (place % 12), 252 * (place // 12))
            )
        mosaic.save(folder / "mosaics" / f"{number}.jpg", quality=90)
    return folder / "enlarged", folder / "mosaics"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos")
    paths = list(find_photos([parser.parse_args().photos]))
    paths, rows = paths[:: max(1, len(paths) // 60)][:60], []
    with tempfile.TemporaryDirectory() as scratch:
        large = large_photos(paths, Path(scratch))
        for name in (registry.DEFAULT, "fc8", "res_fc"):
            backbone = registry.BACKBONES[name]
            model = timm.create_model(
                backbone.model, pretrained=True, **({"num_classes": 0} if backbone.layer == "pooled" else {})
            )
            transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
            with torch.no_grad():
                expected = torch.cat([model.eval()(transform(Image.open(path).convert("RGB"))[None]) for path in paths])
            plain, fast, exact = (
                Features(name, cache=False, device="cpu", **it) for it in ({}, {"fast": True}, {"exact": True})
            )
            found = plain.extract(paths)[1]
            int8 = cosines(fast.extract(paths)[1], found) if backbone.int8 else None
            reduced = [cosines(plain.extract(folder)[1], exact.extract(folder)[1]) for folder in large]
            rows.append([name, cosines(found, expected.numpy()), int8, *reduced])
    print(
        table(
            [
                "mean (lowest) cosine",
                "float32 with timm",
                "int8 with float32",
                "reduced decode, enlarged",
                "reduced decode, mosaics",
            ],
            rows,
        )
    )


if __name__ == "__main__":
    main()
