"""ONNX Runtime sessions that start quickly."""

from pathlib import Path

import numpy as np
import onnxruntime

PROBE, PROBE_SIZE = "probe.onnx", 64  # beside a graph with 8-bit weights: a product with a matrix of 127s


def session(
    path: Path, *, threads: int, prepack: bool = True, save_as: Path | None = None
) -> onnxruntime.InferenceSession:
    """Open a network on the CPU.

    `prepack` reorders the weights for speed, which repays itself only over many runs. `save_as` stores the simplified
    graph with its weights in a side file, which later sessions map into memory instead of parsing.
    """
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_session_config_entry("session.disable_prepacking", str(int(not prepack)))
    if not save_as and (probe := path.with_name(PROBE)).exists() and _saturates(probe):
        options.add_session_config_entry("session.x64quantprecision", "1")  # exact, at half the speed
    if save_as:
        # The level above this one is specific to the processor, and a cache folder may be shared between machines.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
        options.optimized_model_filepath = str(save_as)
        options.add_session_config_entry(
            "session.optimized_model_external_initializers_file_name", f"{save_as.name}.data"
        )
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def _saturates(probe: Path) -> bool:
    """Whether this processor's quickest int8 product overflows, as those of x86 do without VNNI."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    product = onnxruntime.InferenceSession(probe, options, providers=["CPUExecutionProvider"])
    (sums,) = product.run(None, {"rows": np.full((PROBE_SIZE, PROBE_SIZE), 255, np.uint8)})
    return bool((sums != 255 * 127 * PROBE_SIZE).any())
