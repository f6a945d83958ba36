"""One timed run of an alternative, or of zsl's API. Prints the seconds that it took once loaded. See speed.py."""

import argparse
import time
from functools import partial
from pathlib import Path

TORCH_MODELS = {"fc8": "vgg16.tv_in1k", "res_fc": "resnet50.a1_in1k"}


class Photos:
    def __init__(self, paths, transform):
        self.paths, self.transform = paths, transform

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        from PIL import Image

        return self.transform(Image.open(self.paths[index]).convert("RGB"))


def network(args):
    """A function from a batch to its outputs, and its transform, as each library's documentation makes them."""
    import torch

    if args.contender == "clip":
        import open_clip

        model, _, transform = open_clip.create_model_and_transforms("ViT-B-32")  # random weights take the same time
        prompts = open_clip.get_tokenizer("ViT-B-32")([f"a photo of a {name}" for name in args.names])
        texts = torch.cat([model.eval().encode_text(batch, normalize=True) for batch in prompts.split(64)])
        return (
            lambda images: (100 * model.encode_image(images, normalize=True) @ texts.T).softmax(-1).topk(3).values,
            transform,
        )
    if args.contender == "siglip":
        from transformers import AutoModel, AutoProcessor

        from zsl_common.hub import SIGLIP

        source = {"pretrained_model_name_or_path": SIGLIP.name, "revision": SIGLIP.revision, "local_files_only": True}
        model, processor = AutoModel.from_pretrained(**source), AutoProcessor.from_pretrained(**source)
        prompts = [f"this is a photo of {name}." for name in args.names]
        tokens = processor(text=prompts, padding="max_length", max_length=64, return_tensors="pt")
        texts = torch.nn.functional.normalize(model.text_model(**tokens).pooler_output)
        return (
            lambda images: (model.vision_model(images).pooler_output @ texts.T).topk(3).values,
            lambda image: processor(images=image, return_tensors="pt").pixel_values[0],
        )
    if args.extractor == "goog":
        import torchvision

        model = torchvision.models.googlenet(init_weights=False, transform_input=True)
        model.load_state_dict(torch.load(args.checkpoint, weights_only=True))
        model.fc, transform = torch.nn.Identity(), torchvision.models.GoogLeNet_Weights.IMAGENET1K_V1.transforms()
    else:
        import huggingface_hub
        import timm

        name = TORCH_MODELS.get(args.extractor, args.extractor)
        weights = huggingface_hub.try_to_load_from_cache(f"timm/{name}", "model.safetensors")  # no time on the network
        model = timm.create_model(name, pretrained=True, pretrained_cfg_overlay={"file": weights})
        transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    layout = torch.channels_last if args.contender == "tuned" else torch.contiguous_format
    model = model.eval().to(memory_format=layout)

    def run(images):
        outputs = model(images.contiguous(memory_format=layout))
        return outputs.softmax(-1).topk(3).values if args.job == "predict" else outputs

    return run, transform


def alternative(args):
    import torch

    paths = sorted(path for path in args.photos.rglob("*") if path.is_file()) if args.photos.is_dir() else [args.photos]
    if paths[0].suffix == ".heic":
        import pillow_heif

        pillow_heif.register_heif_opener()
    with torch.inference_mode():
        run, transform = network(args)
        start = time.perf_counter()
        workers = torch.get_num_threads() if len(paths) > args.batch else 0
        outputs = torch.cat(
            [
                run(batch)
                for batch in torch.utils.data.DataLoader(Photos(paths, transform), args.batch, num_workers=workers)
            ]
        )
        if args.job in {"train", "evaluate"}:  # the least that a research script does: one ridge fit, with no tuning
            labels = torch.nn.functional.one_hot(torch.tensor([int(path.parent.name[:2]) for path in paths])).float()
            (
                outputs @ torch.linalg.solve(outputs.T @ outputs + torch.eye(outputs.shape[1]), outputs.T @ labels)
            ).argmax(1)
    return time.perf_counter() - start


def api(args):
    import zsl_app

    options = {"checkpoints": {"goog": args.checkpoint} if args.checkpoint else None, "device": "cpu"}
    if args.job == "predict":
        run = zsl_app.Classifier(args.names, fast=args.fast, **options).predict
    elif args.job == "cache":
        run = zsl_app.Features(args.extractor, **options).extract
    else:
        run = partial(getattr(zsl_app, f"{args.job}_model"), extractor=args.extractor, **options)
    start = time.perf_counter()
    run(args.photos)
    return time.perf_counter() - start


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("contender", choices=["recipe", "tuned", "clip", "siglip", "api"])
    parser.add_argument("job", choices=["predict", "cache", "train", "evaluate"])
    parser.add_argument("photos", type=Path)
    parser.add_argument("--classes-file", dest="names", type=lambda path: Path(path).read_text().splitlines())
    parser.add_argument("--extractor", default="convnext_tiny.fb_in22k")
    parser.add_argument("--fast", action="store_true")
    parser.add_argument("--checkpoint")
    parser.add_argument("--batch", type=int, default=32)
    arguments = parser.parse_args()
    print((api if arguments.contender == "api" else alternative)(arguments))
