"""The first-run build: a backbone's ONNX graphs, classifier and description."""

import json
import logging
import tempfile
import warnings
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch

from extractors import rewrites, torch_models
from extractors.registry import Backbone
from zsl_common import onnx
from zsl_common.errors import ZslError
from zsl_common.tensors import save_arrays


def export(backbone: Backbone, folder: Path) -> None:
    """Fill `folder` with what `Network` reads."""
    loaded = torch_models.load(backbone)
    if backbone.int8:
        rewrites.convnext_for_int8(loaded.module.body)
    rewrites.vgg_dense_layers(loaded.module.body)
    example = torch.zeros(1, loaded.preprocessing.height, loaded.preprocessing.width, 3, dtype=torch.uint8)
    with tempfile.TemporaryDirectory(dir=folder) as scratch, warnings.catch_warnings(action="ignore"):
        graph = Path(scratch, "float32.onnx")
        try:
            torch.onnx.export(loaded.module, (example,), graph, input_names=["pixels"], opset_version=20, dynamo=False)
        except RuntimeError as error:
            reason = str(error).splitlines()[0]
            raise ZslError(f"{backbone.model} cannot be exported to ONNX ({reason}). Choose another model.") from error
        session = onnx.session(graph, threads=1, prepack=False, save_as=folder / graph.name)
        (features,) = session.run(None, {"pixels": example.numpy()})
        if backbone.int8:
            quantised = _quantise(graph, Path(scratch, "int8.onnx"))
            onnx.session(quantised, threads=1, prepack=False, save_as=folder / quantised.name)

    if loaded.classifier:
        # A softmax ignores what all classes share, and without it each row points at its own class.
        weight, bias = (array - array.mean(axis=0) for array in loaded.classifier)
        save_arrays(folder, {"weight": weight, "bias": bias, "lengths": np.linalg.norm(weight, axis=1)})
    (folder / "wordnet_ids.txt").write_text(" ".join(loaded.wordnet_ids))
    description = {"preprocessing": asdict(loaded.preprocessing), "size": features.size, "digest": loaded.digest}
    (folder / "network.json").write_text(json.dumps(description))


def _quantise(source: Path, target: Path) -> Path:
    from onnxruntime.quantization import QuantType, quantize_dynamic

    logging.disable(logging.WARNING)  # the quantiser gives advice through the root logger
    try:
        # Seven-bit weights cannot saturate the sums of a processor without VNNI, so all processors agree.
        quantize_dynamic(source, target, ["MatMul"], per_channel=True, reduce_range=True, weight_type=QuantType.QInt8)
    finally:
        logging.disable(logging.NOTSET)
    return target
