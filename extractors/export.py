"""The first-run build: a backbone's ONNX graphs, classifier and description."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch

from extractors import calibration, rewrites, torch_models
from extractors.registry import Backbone
from zsl_common import graphs
from zsl_common.errors import ZslError
from zsl_common.tensors import save_arrays


def export(backbone: Backbone, folder: Path) -> None:
    """Fill `folder` with what `Network` reads."""
    loaded = torch_models.load(backbone)
    rewrites.vgg_dense_layers(loaded.module.body)
    example = torch.zeros(1, loaded.preprocessing.height, loaded.preprocessing.width, 3, dtype=torch.uint8)
    size = loaded.module(example).numel()
    try:
        graphs.export_float(loaded.module, example, "pixels", folder)
    except RuntimeError as error:
        reason = str(error).splitlines()[0]
        raise ZslError(f"{backbone.model} cannot be exported to ONNX ({reason}). Choose another model.") from error

    if (int8 := backbone.int8) and int8.headroom:
        pictures = calibration.pictures(loaded.preprocessing.width, loaded.preprocessing.height)
        in_float = [f"body/{name}" for name in int8.in_float]
        graphs.export_int8(loaded.module, example, "pixels", folder, int8.bits, pictures, int8.headroom, in_float)
    elif int8:
        rewrites.for_int8(loaded.module.body)
        graphs.export_int8(loaded.module, example, "pixels", folder, int8.bits)

    if loaded.classifier:
        # A softmax ignores what all classes share, and without it each row points at its own class.
        weight, bias = (array - array.mean(axis=0) for array in loaded.classifier)
        save_arrays(folder, {"weight": weight, "bias": bias, "lengths": np.linalg.norm(weight, axis=1)})
    (folder / "wordnet_ids.txt").write_text(" ".join(loaded.wordnet_ids))
    description = {"preprocessing": asdict(loaded.preprocessing), "size": size, "digest": loaded.digest}
    (folder / "network.json").write_text(json.dumps(description))
