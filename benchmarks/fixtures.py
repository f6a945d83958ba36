"""Photos and weights for timing, made from the bundled samples so that nothing has to be downloaded."""

import io
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
from PIL import Image

SAMPLES = Path(__file__).resolve().parent.parent / "samples"
SMALL, LARGE = (500, 375), (4032, 3024)


def with_grain(image, random):
    grainy = np.asarray(image) + 5 * random.standard_normal((image.height, image.width, 1), np.float32)
    return Image.fromarray(grainy.clip(0, 255).astype(np.uint8))


def make_photos(folder, count, size, suffix="jpg", scenes=48):
    """`count` files of distinct content. Grain gives them a camera's file size: about 45 kB small and 3 MB large."""
    if folder.is_dir():
        return folder
    if suffix == "heic":
        import pillow_heif

        pillow_heif.register_heif_opener()
    sources = [Image.open(path).convert("RGB") for path in sorted(SAMPLES.glob("*.jpg"))]

    def scene(number):
        random, source = np.random.default_rng(number), sources[number % len(sources)]
        margins = random.uniform(0, 0.15, 4) * (source.size * 2)
        image = source.resize(size, box=(*margins[:2], *(source.size - margins[2:])))
        options = {
            "jpg": {"quality": 90},
            "png": {"compress_level": 3},
            "heic": {"quality": 50, "enc_params": {"preset": "ultrafast"}},
        }
        with_grain(image, random).save(
            file := io.BytesIO(), Image.registered_extensions()[f".{suffix}"], **options[suffix]
        )
        return file.getvalue()

    with ThreadPoolExecutor(4) as pool:
        files = list(pool.map(scene, range(min(count, scenes))))
    folder.mkdir(parents=True)
    for number in range(count):
        # A trailing box, which decoders pass over, keeps a cache from taking two files for one.
        (folder / f"{number:06}.{suffix}").write_bytes(
            files[number % len(files)] + b"\0\0\0\x0cfree" + number.to_bytes(4)
        )
    return folder


def cached_library(folder, count, sources, size=0):
    """`count` files of distinct content, whose features are in the cache. Holes fill each out to `size` bytes.

    Each has the pixels of one of the photos under `sources`, so only those have to be computed.
    """
    from extractors.feature_cache import FeatureCache
    from extractors.file_index import hashes_of
    from extractors.folders import find_photos
    from zsl_app.api.features import Features, open_model

    if folder.is_dir():
        return folder
    originals = np.random.default_rng(0).permutation(list(find_photos(sources))).tolist()
    source = Features.of(open_model(None, {}).all_views, {})
    parts = np.split(source.extract(originals)[1], source.parts[:1], axis=1)
    paths = [folder / f"{number // 500:03}" / f"IMG_{number:06}.jpg" for number in range(count)]
    for number, path in enumerate(paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            file.write(Path(originals[number % len(originals)]).read_bytes() + number.to_bytes(4))
            file.truncate(max(size, file.tell()))
    time.sleep(0.1)  # a file that has only just changed is not indexed
    contents = [it.content for it in hashes_of(paths)]
    with closing(FeatureCache()) as store:
        for key, rows in zip(source.extractor.keys("cpu"), parts, strict=True):
            store.put([(key, content, rows[number % len(rows)]) for number, content in enumerate(contents)])
    return folder


def seeded_checkpoint(backbone, path):
    """Random weights in the published layout, with every layer switched on so that a fault in any would show."""
    import timm
    import torch
    import torchvision
    from safetensors.torch import save_file

    from zsl_common import siglip

    torch.manual_seed(0)
    if backbone.library == "siglip":
        tower = siglip.ImageTower()
        torch.nn.init.normal_(tower.head.probe)
        save_file({f"vision_model.{name}": tensor for name, tensor in tower.state_dict().items()}, path)
        return path
    if backbone.library == "timm":
        model = timm.create_model(backbone.model)
    else:
        model = torchvision.models.googlenet(init_weights=True, transform_input=True)
    for name, parameter in model.named_parameters():
        if name.endswith(("gamma", "bn3.weight")):
            torch.nn.init.uniform_(parameter, 0.1, 0.3)
        elif parameter.ndim == 4:
            torch.nn.init.kaiming_normal_(parameter)
    torch.save(model.state_dict(), path)
    return path
