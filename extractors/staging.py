"""Decoding for the GPU: workers put each photo's pixels on a canvas in shared memory, for the device to resize.

This runs in worker processes, so it must not import torch.
"""

import math
import mmap
import os
import signal
from collections.abc import Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

from extractors.engine import Job, Outcome, decode
from extractors.preprocessing import Preprocessing

_CANVAS = 448  # holds the kept part of a 500 px photo, and of a 12 MP one decoded at an eighth
_SUPPORT = 2  # of the widest filter, in output pixels

Staged = tuple[list[Outcome], np.ndarray]


@dataclass(frozen=True)
class Layout:
    preprocessings: tuple[Preprocessing, ...]
    sides: tuple[int | None, ...]
    slots: int
    batch: int

    @property
    def shape(self) -> tuple[int, ...]:
        side = max(_CANVAS, *(max(it.width, it.height) for it in self.preprocessings))
        return self.slots, len(self.preprocessings), self.batch, side, side, 3


class Stage:
    """The canvases and their workers: processes where memory can be shared without a name, else threads."""

    def __init__(self, layout: Layout, cores: int) -> None:
        self._layout = layout
        self._pool: Executor
        self._shared: str | np.ndarray
        if hasattr(os, "memfd_create"):  # unlike /dev/shm, it is not capped in containers and leaves nothing behind
            import loky

            self._memory = os.fdopen(os.memfd_create("zsl"), "r+b")
            self._memory.truncate(math.prod(layout.shape))
            self._shared = f"/proc/{os.getpid()}/fd/{self._memory.fileno()}"
            self.canvases: np.ndarray = np.memmap(self._memory, np.uint8, "r+", shape=layout.shape)
            self._pool = loky.ProcessPoolExecutor(
                cores, timeout=300, initializer=_ignore_ctrl_c, env={"OPENBLAS_NUM_THREADS": "1"}
            )
        else:
            self._shared = self.canvases = np.zeros(layout.shape, np.uint8)
            self._pool = ThreadPoolExecutor(cores)
        self.submit([], 0, 0)  # starts the workers

    def submit(self, jobs: Sequence[Job], slot: int, start: int) -> Future[Staged]:
        return self._pool.submit(_stage, self._layout, self._shared, jobs, slot, start)

    def close(self) -> None:
        self._pool.shutdown()
        if isinstance(self._shared, str):
            self._memory.close()


def _ignore_ctrl_c() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)


@cache
def _attach(path: str, shape: tuple[int, ...]) -> np.ndarray:
    """Mapped whole at once: loky takes memory that grows after a worker's first task for a leak, and restarts it."""
    with Path(path).open("r+b") as file:
        return np.frombuffer(mmap.mmap(file.fileno(), 0, mmap.MAP_SHARED | mmap.MAP_POPULATE), np.uint8).reshape(shape)


def _stage(layout: Layout, shared: str | np.ndarray, jobs: Sequence[Job], slot: int, start: int) -> Staged:
    """Outcomes without features yet, and geometry (parts, jobs, axes x and y, [start, step, length])."""
    canvases = (_attach(shared, layout.shape) if isinstance(shared, str) else shared)[slot]
    outcomes, geometry = [], np.ones((len(canvases), len(jobs), 2, 3), np.float32)
    for row, job in enumerate(jobs):
        outcome, images = decode(job, layout.sides)
        outcomes.append(outcome)
        for part, image in images.items():
            geometry[part, row] = _place(layout.preprocessings[part], image, canvases[part, start + row])
    return outcomes, geometry


def _place(preprocessing: Preprocessing, image: Image.Image, canvas: np.ndarray) -> list[tuple[float, float, int]]:
    image, box = preprocessing.region(image)
    axes, edges = [], []
    for low, high, length, size in zip(
        box[:2], box[2:], image.size, (preprocessing.width, preprocessing.height), strict=True
    ):
        step = (high - low) / size
        margin = _SUPPORT * max(step, 1)
        edges.append((max(0, math.floor(low - margin)), min(length, math.ceil(high + margin))))
        axes.append((low - edges[-1][0], step, edges[-1][1] - edges[-1][0]))
    if max(length for _, _, length in axes) <= len(canvas):
        image = image.crop((edges[0][0], edges[1][0], edges[0][1], edges[1][1]))
    else:
        image = preprocessing.resize(image, box)
        axes = [(0, 1, length) for length in image.size]
    canvas[: image.height, : image.width] = np.asarray(image)
    return axes
