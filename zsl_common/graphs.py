"""Torch modules to ONNX graphs, in float32 and int8. Only a first run imports this."""

import logging
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch

from zsl_common import onnx


class FusedAttention(torch.autograd.Function):
    """ONNX Runtime's own operator, which needs no transposes. Only for an export, which does not use its values."""

    @staticmethod
    def forward(_: Any, queries: torch.Tensor, keys: torch.Tensor, values: torch.Tensor, heads: int) -> torch.Tensor:
        return values.clone()

    @staticmethod
    def symbolic(graph: Any, queries: Any, keys: Any, values: Any, heads: int) -> Any:
        found = graph.op("com.microsoft::MultiHeadAttention", queries, keys, values, num_heads_i=heads)
        return found.setType(queries.type())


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


class Refined(RowScaled):
    """A linear layer for one item, whose input keeps 16 bits in int8: whole steps, and then what those leave over."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        positions, step = int(x.shape[1]), x.abs().amax(dim=-1, keepdim=True).clamp(min=1e-6) / 127
        whole = (levels := x / step).round()
        ends = torch.linspace(-128, 127, int(x.shape[2]))[None, None]  # so that int8's own steps are exactly 1
        sums = torch.cat([whole, (levels - whole) * 254, ends], dim=1) @ self.weight
        return (sums[:, :positions] + sums[:, positions:-1] / 254) * step + self.bias


def export_float(module: torch.nn.Module, example: torch.Tensor, name: str, folder: Path) -> None:
    """Write `float32.onnx`, whose input is called `name`."""
    with _traced(module, example, name, folder) as graph:
        onnx.session(graph, threads=1, prepack=False, save_as=folder / "float32.onnx")


def export_int8(
    module: torch.nn.Module,
    example: torch.Tensor,
    name: str,
    folder: Path,
    weight_bits: int,
    calibration: Sequence[np.ndarray] = (),
    headroom: float = 1.0,
    in_float: Sequence[str] = (),
) -> None:
    """Write `int8.onnx`, with weights of 7 or 8 bits.

    Matrix products find their ranges as they run. Convolutions cannot, so they take `headroom` times the ranges on the
    inputs for `calibration`; `in_float` are the paths of submodules that are then left as they are.
    """
    from onnxruntime import quantization

    with _traced(module, example, name, folder) as graph:
        target, options = graph.with_name("int8.onnx"), {"per_channel": True, "reduce_range": weight_bits < 8}
        logging.disable(logging.WARNING)  # the quantiser gives advice through the root logger
        try:
            if calibration:
                _quantise_by(calibration, name, graph, target, headroom, in_float, options)
            else:
                quantization.quantize_dynamic(
                    graph, target, ["MatMul"], weight_type=quantization.QuantType.QInt8, **options
                )
        finally:
            logging.disable(logging.NOTSET)
        onnx.session(target, threads=1, prepack=False, save_as=folder / target.name)
    if weight_bits == 8:  # seven bits cannot overflow
        write_probe(folder)


@contextmanager
def _traced(module: torch.nn.Module, example: torch.Tensor, name: str, folder: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=folder) as scratch, warnings.catch_warnings(action="ignore"):
        graph = Path(scratch, "traced.onnx")
        torch.onnx.export(module, (example,), graph, input_names=[name], opset_version=20, dynamo=False)
        yield graph


def _quantise_by(
    inputs: Sequence[np.ndarray],
    name: str,
    graph: Path,
    target: Path,
    headroom: float,
    in_float: Sequence[str],
    options: dict[str, bool],
) -> None:
    from onnx import load
    from onnxruntime import quantization

    class Reader(quantization.CalibrationDataReader):
        def __init__(self, count: int) -> None:
            self._inputs = ({name: it} for it in inputs[:count])

        def get_next(self) -> dict[str, np.ndarray] | None:
            return next(self._inputs, None)

    kinds, nodes = ["Conv", "Gemm", "Add", "Relu", "MaxPool"], load(graph).graph.node
    calibrator = quantization.create_calibrator(graph, kinds, str(target))
    calibrator.collect_data(Reader(len(inputs)))
    ranges = {tensor: it.range_value for tensor, it in calibrator.compute_data().items()}
    for node in nodes:  # what a ReLU drops needs no levels, and it then costs nothing
        if node.op_type == "Relu":
            ranges[node.input[0]] = ranges[node.output[0]]
    wider = {it: [{"rmin": headroom * low, "rmax": headroom * high}] for it, (low, high) in ranges.items()}
    kept = [node.name for node in nodes if node.name.startswith(tuple(f"/{path}/" for path in in_float))]
    del calibrator, nodes
    quantization.quantize_static(
        graph,
        target,
        Reader(1),
        quantization.QuantFormat.QOperator,
        kinds,
        activation_type=quantization.QuantType.QUInt8,
        nodes_to_exclude=kept,
        extra_options={"TensorQuantOverrides": wider},
        **options,
    )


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
