"""One timed run of an alternative, or of zsl's API. Prints the seconds that it took once loaded. See speed.py."""

import argparse
import os
import time
from functools import partial
from pathlib import Path

SAMPLES = Path(__file__).resolve().parent.parent / "samples"
TORCH_MODELS = {"fc8": "vgg16.tv_in1k", "res_fc": "resnet50.a1_in1k"}
SIGLIP = "google/siglip2-base-patch16-224", "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2"
os.environ["USE_HUB_KERNELS"] = "0"


class Photos:
    def __init__(self, paths, transform):
        self.paths, self.transform = paths, transform

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        from PIL import Image

        return self.transform(Image.open(self.paths[index]).convert("RGB"))


def siglip_folder():
    from huggingface_hub import try_to_load_from_cache  # so that no time goes to the network

    return Path(try_to_load_from_cache(SIGLIP[0], "model.safetensors", revision=SIGLIP[1])).parent


def clip(args, dtype):
    """This and the next two give a function from a batch to its outputs, and its transform."""
    import open_clip
    import torch

    model, _, transform = open_clip.create_model_and_transforms("ViT-B-32")  # random weights take the same time
    prompts = open_clip.get_tokenizer("ViT-B-32")([f"a photo of a {name}" for name in args.names])
    texts = torch.cat([model.eval().to(dtype).encode_text(batch, normalize=True) for batch in prompts.split(64)])
    return lambda images: (100 * model.encode_image(images, normalize=True) @ texts.T).softmax(-1).topk(3)[0], transform


def siglip(args, dtype):
    """timm's image tower, which has random weights, and the published text tower with one prompt a class."""
    import timm
    import torch
    from transformers import AutoTokenizer, SiglipTextModel

    tower = timm.create_model("vit_base_patch16_siglip_224.v2_webli", num_classes=0).eval().to(dtype)
    text = SiglipTextModel.from_pretrained(siglip_folder(), dtype=dtype)
    prompts = [f"this is a photo of {name}." for name in args.names]
    tokens = AutoTokenizer.from_pretrained(siglip_folder())(prompts, padding="max_length", max_length=64).input_ids
    texts = torch.cat([text(batch).pooler_output for batch in torch.tensor(tokens).split(32)])
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(tower))
    return lambda images: (tower(images) @ torch.nn.functional.normalize(texts).T).topk(3)[0], transform


def backbone(args, dtype):
    import torch

    if args.extractor == "goog":
        import torchvision

        model = torchvision.models.googlenet(init_weights=False, transform_input=True)
        model.load_state_dict(torch.load(args.checkpoint, weights_only=True))
        model.fc, transform = torch.nn.Identity(), torchvision.models.GoogLeNet_Weights.IMAGENET1K_V1.transforms()
    else:
        import huggingface_hub
        import timm

        name = TORCH_MODELS.get(args.extractor, args.extractor)
        folder = Path(huggingface_hub.constants.HF_HUB_CACHE, f"models--timm--{name}")
        overlay = {"file": str(next(folder.glob("snapshots/*/model.safetensors")))}
        model = timm.create_model(name, pretrained=True, pretrained_cfg_overlay=overlay)
        transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    model = model.eval().to(dtype, memory_format=torch.channels_last)

    def run(images):
        outputs = model(images.contiguous(memory_format=torch.channels_last))
        return outputs.softmax(-1).topk(3).values if args.job == "predict" else outputs.float()

    return run, transform


def photo_paths(args):
    paths = sorted(path for path in args.photos.rglob("*") if path.is_file()) if args.photos.is_dir() else [args.photos]
    if paths[0].suffix == ".heic":
        import pillow_heif

        pillow_heif.register_heif_opener()
    return paths


def best_batch(run, image):
    def seconds(size):
        batch = image.expand(size, -1, -1, -1).clone()
        run(batch)
        start = time.perf_counter()
        for _ in range(16 // size):
            run(batch)
        return time.perf_counter() - start

    return min((2, 4, 8, 16), key=seconds)


def recipe(network, args):
    import torch

    paths, dtype = photo_paths(args), getattr(torch, args.dtype)
    with torch.inference_mode():
        run, transform = network(args, dtype)
        if args.best_batch:
            return best_batch(run, Photos(paths, transform)[0].to(dtype))
        start = time.perf_counter()
        workers = torch.get_num_threads() if len(paths) > args.batch else 0
        loader = torch.utils.data.DataLoader(Photos(paths, transform), args.batch, num_workers=workers)
        outputs = torch.cat([run(batch.to(dtype)) for batch in loader])
        if args.job in {"train", "evaluate"}:  # the least that a research script does: one ridge fit, with no tuning
            labels = torch.nn.functional.one_hot(torch.tensor([int(path.parent.name[:2]) for path in paths])).float()
            torch.linalg.solve(outputs.T @ outputs + torch.eye(outputs.shape[1]), outputs.T @ labels)
    return time.perf_counter() - start


def pipeline(args):
    import transformers

    run = transformers.pipeline("zero-shot-image-classification", str(siglip_folder()), device="cpu")
    start = time.perf_counter()
    run(list(map(str, photo_paths(args))), candidate_labels=args.names)
    return time.perf_counter() - start


def api(args):
    import zsl_app

    options = {"checkpoints": {"goog": args.checkpoint} if args.checkpoint else None, "device": "cpu"}
    if args.job == "predict":
        run = zsl_app.Classifier(args.names, fast=args.fast, **options).predict
    elif args.job == "cache":
        run = zsl_app.Features(args.extractor, fast=True, **options).extract
    else:
        run = partial(getattr(zsl_app, f"{args.job}_model"), extractor=args.extractor, **options)
    if args.job != "evaluate" and args.photos.is_dir():  # zsl loads a network only once a photo needs it
        run([path.read_bytes() for path in sorted(SAMPLES.glob("*.jpg"))])
    start = time.perf_counter()
    run(args.photos)
    return time.perf_counter() - start


if __name__ == "__main__":
    contenders = {it.__name__: partial(recipe, it) for it in (clip, siglip, backbone)} | {
        "pipeline": pipeline,
        "api": api,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("contender", choices=contenders)
    parser.add_argument("job", choices=["predict", "cache", "train", "evaluate"])
    parser.add_argument("photos", type=Path)
    parser.add_argument("--classes-file", dest="names", type=lambda path: Path(path).read_text().splitlines())
    parser.add_argument("--extractor", default="convnext_tiny.fb_in22k")
    parser.add_argument("--fast", action="store_true")
    parser.add_argument("--checkpoint")
    parser.add_argument("--dtype", choices=["float32", "bfloat16"], default="float32")
    parser.add_argument("--batch", type=int, default=32)
    parser.add_argument("--best-batch", action="store_true", help="print that, and time nothing")
    arguments = parser.parse_args()
    print(contenders[arguments.contender](arguments))
