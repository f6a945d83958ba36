"""The file format of models and of everything else that we store: safetensors with JSON metadata, versioned."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np
import xxhash
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from zsl_common.errors import ZslError
from zsl_common.files import StrPath, atomic, reading_built


def write(path: StrPath, kind: str, version: int, arrays: Mapping[str, np.ndarray], meta: Mapping[str, Any]) -> None:
    """Store arrays and metadata atomically, with a checksum over both."""
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    text = json.dumps(meta)
    header = {"format": kind, "version": version, "checksum": _checksum(arrays, text), "meta": text}
    with atomic(path) as draft:
        draft.write_bytes(save(arrays, {"zsl": json.dumps(header)}))


def read(path: StrPath, kind: str, version: int) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """Load what `write` stored, refusing another kind of file, a newer version or changed content."""
    if not Path(path).is_file():
        raise ZslError(f"There is no {kind} file at {path}. Check the path.")
    try:
        with safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {})["zsl"])
            if header["format"] != kind:
                raise KeyError(kind)
            newer = header["version"] > version
            arrays = {} if newer else {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        intact = header.get("checksum") == _checksum(arrays, header.get("meta", ""))
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise ZslError(
            f"{path} is damaged or is not a {kind} file. Restore it from a copy, or make it again."
        ) from error
    if newer:
        raise ZslError(
            f"{path} has format version {header['version']}, and this zsl reads up to {version}. Upgrade zsl."
        )
    if not intact:
        raise ZslError(f"{path} is damaged: its checksum does not match. Restore it from a copy, or make it again.")
    return arrays, json.loads(header["meta"])


def is_kind(path: Path, kind: str) -> bool:
    with safe_open(path, "numpy") as file:
        return json.loads(file.metadata()["zsl"])["format"] == kind


def save_arrays(folder: Path, arrays: Mapping[str, np.ndarray]) -> None:
    """Arrays for a built folder, which `map_array` opens without reading them."""
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)


def map_array(folder: Path, name: str, mode: Literal["r", "c"] = "r") -> np.ndarray:
    """With mode "c" it can be changed in memory, while the file stays as it is."""
    with reading_built(folder):
        return np.asarray(np.load(folder / f"{name}.npy", mmap_mode=mode))


def pack_lines(lines: Iterable[str]) -> np.ndarray:
    """Many short texts as one byte array, which loads far quicker than JSON."""
    return np.frombuffer("\n".join(lines).encode(), np.uint8)


def unpack_lines(array: np.ndarray) -> list[str]:
    return array.tobytes().decode().split("\n")


def _checksum(arrays: Mapping[str, np.ndarray], text: str) -> str:
    digest = xxhash.xxh3_128(text.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name}{array.dtype}{array.shape}".encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()
