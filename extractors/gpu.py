"""The torch engine: CPU workers decode, while the device copies one batch and resizes and runs another."""

import queue
import threading
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import torch

from extractors import torch_models
from extractors.device_resize import resize
from extractors.engine import Job, Outcome
from extractors.registry import Backbone
from extractors.staging import Layout, Stage
from zsl_common.errors import ZslError

_LARGEST_BATCH = {"cuda": 128, "mps": 32, "cpu": 8}
_TASK = 16  # photos that a worker decodes at a time


class _Runner:
    """One network with its resize, always at one batch size, so that a photo's neighbours change nothing."""

    def __init__(self, loaded: torch_models.Loaded, layout: Layout, device: str, dtype: torch.dtype) -> None:
        self._module = loaded.module.to(device, dtype, memory_format=torch.channels_last)
        self._preprocessing, self._dtype = loaded.preprocessing, dtype
        self._canvases = torch.zeros(layout.shape[2:], dtype=torch.uint8, device=device)
        self._geometry = torch.ones(layout.batch, 2, 3, device=device)
        self._graph = None
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            self._features = self._forward()  # runs out of memory now, if it ever will
            if device == "cuda":
                self._graph = torch.cuda.CUDAGraph()
                with torch.cuda.graph(self._graph):
                    self._features = self._forward()

    def __call__(self, canvases: torch.Tensor, geometry: torch.Tensor) -> torch.Tensor:
        """Starts the work. On CUDA, the result is there once the stream has got this far."""
        self._canvases[: len(canvases)] = canvases
        self._geometry[: len(geometry)] = geometry
        if self._graph:
            self._graph.replay()
            return self._features.to("cpu", non_blocking=True)
        return self._forward().cpu()

    @torch.no_grad()
    def _forward(self) -> torch.Tensor:
        return self._module(resize(self._canvases, self._geometry, self._preprocessing, self._dtype)).flatten(1).float()


class GpuEngine:
    def __init__(
        self, backbones: Sequence[Backbone], device: str, sides: Sequence[int | None], cores: int, *, half: bool
    ) -> None:
        self._device, self.batch = device, _LARGEST_BATCH[device]
        loaded = [torch_models.load(backbone) for backbone in backbones]
        while True:
            self.depth = 3 + cores * _TASK // self.batch
            layout = Layout(tuple(part.preprocessing for part in loaded), tuple(sides), self.depth, self.batch)
            try:
                self._runners = [
                    _Runner(part, layout, device, torch.float16 if half else torch.float32) for part in loaded
                ]
                self._arrivals = torch.empty(layout.shape, dtype=torch.uint8, device=device)
                break
            except RuntimeError as error:
                if "out of memory" not in str(error):
                    raise
                if self.batch == 1:
                    raise ZslError(
                        "The GPU has too little free memory for this extractor. Use --device cpu."
                    ) from error
            self._runners, self.batch = [], self.batch // 2
            torch.cuda.empty_cache()

        self._stage = Stage(layout, cores)
        self._canvases = torch.from_numpy(self._stage.canvases)
        self._streams = [torch.cuda.Stream() for _ in range(self.depth)] if device == "cuda" else []
        self._pinned = device == "cuda" and _pin(self._canvases)
        self._free: queue.SimpleQueue[int] = queue.SimpleQueue()
        for slot in range(self.depth):
            self._free.put(slot)
        self._turn, self._threads = threading.Lock(), ThreadPoolExecutor(self.depth)

    def submit(self, jobs: list[Job]) -> Future[list[Outcome]]:
        return self._threads.submit(self._in_a_slot, jobs)

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
        self._stage.close()
        if self._pinned:
            torch.cuda.cudart().cudaHostUnregister(self._canvases.data_ptr())

    def _in_a_slot(self, jobs: list[Job]) -> list[Outcome]:
        slot = self._free.get()
        try:
            return self._compute(jobs, slot)
        except BrokenExecutor as error:
            raise ZslError(
                "A decoding process died, probably for lack of memory. Run again, or use --device cpu."
            ) from error
        finally:
            self._free.put(slot)

    def _compute(self, jobs: list[Job], slot: int) -> list[Outcome]:
        tasks = [self._stage.submit(jobs[start : start + _TASK], slot, start) for start in range(0, len(jobs), _TASK)]
        outcomes = [outcome for task in tasks for outcome in task.result()[0]]
        geometry = torch.from_numpy(np.concatenate([task.result()[1] for task in tasks], axis=1))
        parts, count = sorted({part for job in jobs for part in job.parts}), len(jobs)

        # Each slot copies on its own stream, while the default one computes. These copies return when they are done.
        with torch.cuda.stream(self._streams[slot]) if self._streams else self._turn:
            for part in parts:
                self._arrivals[slot, part, :count] = self._canvases[slot, part, :count]
            geometry = geometry.to(self._device)
        with self._turn:
            results = {part: self._runners[part](self._arrivals[slot, part, :count], geometry[part]) for part in parts}
            finished = (
                torch.cuda.default_stream().record_event(torch.cuda.Event(blocking=True)) if self._streams else None
            )
        if finished:
            finished.synchronize()

        features = {part: result.numpy()[:count].copy() for part, result in results.items()}
        if not all(np.isfinite(rows).all() for rows in features.values()):
            raise ZslError("This extractor overflows in half precision. Add --exact.")
        for row, (job, outcome) in enumerate(zip(jobs, outcomes, strict=True)):
            if not outcome.error:
                outcome.features = {part: features[part][row] for part in job.parts}
        return outcomes


def _pin(tensor: torch.Tensor) -> bool:
    """Let the card read the workers' memory directly. Where the system forbids that, copies are only slower."""
    if int(torch.cuda.cudart().cudaHostRegister(tensor.data_ptr(), tensor.numel(), 0)) == 0:
        return True
    with suppress(RuntimeError):
        torch.ones(1, device="cuda")  # CUDA reports the refusal once more, at the next kernel
    return False
