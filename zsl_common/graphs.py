"""Torch modules to ONNX graphs, in float32 and int8. Only a first run imports this."""

import logging
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from zsl_common import onnx


class RowScaled(torch.nn.Module):
    """A linear layer after a GELU, which brings each position's activations to the same range first.

    int8 has one scale for a whole tensor. A few positions are far larger than the rest, and would leave those only a
    handful of levels.
    """

    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = torch.nn.Parameter(linear.weight.T.contiguous()), linear.bias

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        scale = x.amax(dim=-1, keepdim=True).clamp(min=0.5)
        return (x / scale) @ self.weight * scale + self.bias


def export(
    module: torch.nn.Module,
    example: torch.Tensor,
    name: str,
    folder: Path,
    weight_bits: int | None,
    in_float: Sequence[str] = (),
) -> None:
    """Write `float32.onnx`, whose input is called `name`, and with `weight_bits` (7 or 8) `int8.onnx` as well.

    `in_float` are submodules that stay in float32 there.
    """
    with tempfile.TemporaryDirectory(dir=folder) as scratch, warnings.catch_warnings(action="ignore"):
        graphs = [Path(scratch, "float32.onnx")]
        torch.onnx.export(module, (example,), graphs[0], input_names=[name], opset_version=20, dynamo=False)
        if weight_bits:
            graphs.append(_quantise(graphs[0], Path(scratch, "int8.onnx"), weight_bits, in_float))
        for graph in graphs:
            onnx.session(graph, threads=1, prepack=False, save_as=folder / graph.name)
    if weight_bits == 8:  # seven bits cannot overflow
        write_probe(folder)


def write_probe(folder: Path) -> None:
    from onnx import TensorProto, helper, numpy_helper

    shape = (onnx.PROBE_SIZE,) * 2
    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["rows", "weights"], ["sums"])],
        "probe",
        [helper.make_tensor_value_info("rows", TensorProto.UINT8, shape)],
        [helper.make_tensor_value_info("sums", TensorProto.INT32, shape)],
        [numpy_helper.from_array(np.full(shape, 127, np.int8), "weights")],
    )
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 13)])
    (folder / onnx.PROBE).write_bytes(model.SerializeToString())


def _quantise(source: Path, target: Path, bits: int, in_float: Sequence[str]) -> Path:
    from onnx import load
    from onnxruntime.quantization import QuantType, quantize_dynamic

    nodes = [node.name for node in load(source).graph.node] if in_float else []
    kept = [node for node in nodes if any(f"/{module}/" in node for module in in_float)]
    logging.disable(logging.WARNING)  # the quantiser gives advice through the root logger
    try:
        quantize_dynamic(
            source,
            target,
            ["MatMul"],
            per_channel=True,
            reduce_range=bits < 8,
            weight_type=QuantType.QInt8,
            nodes_to_exclude=kept,
        )
    finally:
        logging.disable(logging.NOTSET)
    return target
