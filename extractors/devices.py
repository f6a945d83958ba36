"""Which device runs a job."""

import platform
import sys
from pathlib import Path

from zsl_common.errors import ZslError

DEVICES = ("auto", "cpu", "cuda", "mps")

# Starting torch and a GPU takes about as long as one core needs for this many photos.
PHOTOS_PER_CORE_TO_REPAY_GPU = 300


def likely_gpu() -> str | None:
    """The kind of GPU that this machine seems to have, found without the seconds that importing torch takes."""
    if sys.platform == "darwin":
        return "mps" if platform.machine() == "arm64" else None
    drivers = ("/dev/nvidiactl", "/usr/lib/wsl/lib/libcuda.so.1", "C:/Windows/System32/nvcuda.dll")
    return "cuda" if any(Path(driver).exists() for driver in drivers) else None


def usable(device: str) -> bool:
    """Whether torch can compute on it: a card can be visible and yet too old for the installed torch."""
    import torch

    try:
        return bool(torch.ones(1, device=device).add(1).item() == 2)
    except (RuntimeError, AssertionError, ImportError):
        return False


def check(device: str) -> None:
    if device not in DEVICES:
        raise ZslError(f"There is no device {device!r}. Choose from {', '.join(DEVICES)}.")
    if device in {"cuda", "mps"} and not usable(device):
        raise ZslError(f"torch finds no usable {device} device on this machine. Use --device cpu.")
