"""The first-run build: a backbone's ONNX graphs, classifier and description."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch

from extractors import rewrites, torch_models
from extractors.registry import Backbone
from zsl_common import graphs
from zsl_common.errors import ZslError
from zsl_common.tensors import save_arrays


def export(backbone: Backbone, folder: Path) -> None:
    """Fill `folder` with what `Network` reads."""
    loaded = torch_models.load(backbone)
    in_float = rewrites.for_int8(loaded.module.body) if backbone.int8 else []
    rewrites.vgg_dense_layers(loaded.module.body)
    example = torch.zeros(1, loaded.preprocessing.height, loaded.preprocessing.width, 3, dtype=torch.uint8)
    size = loaded.module(example).numel()
    try:
        graphs.export(loaded.module, example, "pixels", folder, backbone.int8, in_float)
    except RuntimeError as error:
        reason = str(error).splitlines()[0]
        raise ZslError(f"{backbone.model} cannot be exported to ONNX ({reason}). Choose another model.") from error

    if loaded.classifier:
        # A softmax ignores what all classes share, and without it each row points at its own class.
        weight, bias = (array - array.mean(axis=0) for array in loaded.classifier)
        save_arrays(folder, {"weight": weight, "bias": bias, "lengths": np.linalg.norm(weight, axis=1)})
    (folder / "wordnet_ids.txt").write_text(" ".join(loaded.wordnet_ids))
    description = {"preprocessing": asdict(loaded.preprocessing), "size": size, "digest": loaded.digest}
    (folder / "network.json").write_text(json.dumps(description))
