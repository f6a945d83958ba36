"""Features as .npz, or as .mat in the xlsa17 layout."""

import itertools
import json
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np

from extractors.pipeline import Batch
from zsl_app.datasets.feature_files import MADE_BY
from zsl_common.destinations import claim
from zsl_common.errors import ZslError
from zsl_common.files import StrPath, atomic
from zsl_common.safe_text import for_terminal

_MAT_BYTES = 2**31 - 1  # MATLAB's limit on a variable in this format


def check_export_path(path: StrPath, *, force: bool, inputs: Iterable[object]) -> None:
    if Path(path).suffix.lower() not in {".npz", ".mat"}:
        raise ZslError(f"Cannot export to {path}. End its name in .npz or .mat.")
    claim(path, _is_export, force=force, inputs=inputs)


def _is_export(path: Path) -> bool:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return archive.namelist() == ["features.npy", "paths.npy"]
    from scipy.io import whosmat

    return [name for name, _, _ in whosmat(path)][:4] == ["features", "labels", "image_files", "class_names"]


def check_export_size(path: StrPath, count: Callable[[], int | None], size: int) -> None:
    """`count` may have to search every folder, so it is called only for the format that has a limit."""
    if Path(path).suffix.lower() == ".mat" and 4 * (photos := count() or 0) * size > _MAT_BYTES:
        raise ZslError(f"{photos:,} photos of {size} features are over the 2 GiB limit of a .mat file. Export to .npz.")


def export(path: StrPath, batches: Iterable[Batch], made_by: dict[str, Any]) -> None:
    """Write a row for each readable photo. They wait on disk, since the header needs their number."""
    with (
        atomic(path) as draft,
        tempfile.TemporaryFile(dir=draft.parent) as features,
        tempfile.TemporaryFile("w+", dir=draft.parent) as names,
    ):
        count = size = longest = 0
        for batch in batches:
            paths = [str(photo) for photo, error in zip(batch.photos, batch.errors, strict=True) if not error]
            names.write(json.dumps(paths) + "\n")
            features.write(batch.features.astype("<f4").tobytes())
            count, size, longest = count + len(paths), batch.features.shape[1], max([longest, *map(len, paths)])
        if not count:
            raise ZslError("No photo could be read, so there is nothing to export.")
        features.seek(0)
        names.seek(0)
        groups = map(json.loads, names)
        if Path(path).suffix.lower() == ".npz":
            _write_npz(draft, features, groups, (count, size), longest, json.dumps(made_by))
        else:
            check_export_size(path, lambda: count, size)
            _write_mat(
                draft,
                np.fromfile(features, "<f4").reshape(count, size),
                list(itertools.chain(*groups)),
                json.dumps(made_by),
            )


def _write_npz(
    path: Path, features: IO[bytes], groups: Iterator[list[str]], shape: tuple[int, int], longest: int, made_by: str
) -> None:
    def member(name: str, dtype: str, shape: tuple[int, ...]) -> Any:
        file = archive.open(f"{name}.npy", "w", force_zip64=True)
        np.lib.format.write_array_header_1_0(file, {"descr": dtype, "fortran_order": False, "shape": shape})
        return file

    with zipfile.ZipFile(path, "w") as archive:
        archive.comment = made_by.encode()
        with member("features", "<f4", shape) as file:
            shutil.copyfileobj(features, file, 1 << 20)
        with member("paths", f"<U{longest}", shape[:1]) as file:
            for paths in groups:
                file.write(np.array(paths, f"<U{longest}").tobytes())


def _write_mat(path: Path, features: np.ndarray, paths: list[str], made_by: str) -> None:
    from scipy.io import savemat

    def cells(texts: Iterable[str]) -> np.ndarray:
        return np.array([for_terminal(str(text)) for text in texts], object)[:, None]

    classes, labels = np.unique([Path(photo).absolute().parent.name for photo in paths], return_inverse=True)
    savemat(
        path,
        {
            "features": features.T,
            "labels": labels[:, None] + 1,
            "image_files": cells(paths),
            "class_names": cells(classes),
            MADE_BY: made_by,
        },
    )
