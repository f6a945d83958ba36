"""Researchers' own features, and zsl's exports: labelled rows in an .npz or .mat file."""

import json
import os
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from zsl_common.errors import ZslError, quoted
from zsl_common.safe_text import label_of_folder

SUFFIXES = (".npz", ".mat")
MADE_BY = "made_by"  # in an export, as JSON: the extractor, with its parts' digests and sizes
_NAMES = {  # whatever their case, and the first that is there
    "features": ("features", "x", "feats", "embeddings"),
    "labels": ("labels", "y", "label", "targets"),
    "classes": ("class_names", "classes", "classnames", "allclasses_names"),
    "paths": ("paths", "image_files"),
    "attributes": ("attributes", "original_att", "att", "semantics"),
    "unseen": ("unseen", "unseen_classes"),
    MADE_BY: (MADE_BY,),
}


@dataclass
class FeatureFile:
    features: np.ndarray
    labels: np.ndarray  # places in `classes`
    classes: list[str]
    first: int  # the file's number for the first class
    attributes: np.ndarray | None  # (classes, size)
    unseen: list[str]  # names or numbers
    folder: Path | None  # that held the photos' class folders
    made_by: dict[str, Any] | None


def read_feature_file(path: Path) -> FeatureFile:
    try:
        return _read(path)
    except ZslError:
        raise
    except NotImplementedError as error:
        raise ZslError(f"{path} is in MATLAB's HDF5 format. Save it again with -v7, or as .npz.") from error
    except Exception as error:  # each reader has its own, and the arrays may be of any kind
        if "allow_pickle" in str(error):
            raise ZslError(f"{path} holds Python objects, which could run code. Save names with dtype=str.") from error
        raise ZslError(
            f"{path} is damaged, or is no {path.suffix} file of features ({error}). Save it again."
        ) from error


def _read(path: Path) -> FeatureFile:
    arrays, is_matlab = _arrays(path), path.suffix.lower() == ".mat"
    if "features" not in arrays or not arrays.keys() & {"labels", "paths"}:
        raise ZslError(
            f"{path} needs the arrays `features` and `labels`, or `paths` with a folder per class. Add them."
        )
    paths = _texts(arrays.get("paths", ()))
    folder = Path(os.path.commonpath([Path(it).absolute().parent for it in paths])) if paths else None
    given = np.ravel(arrays["labels"]) if "labels" in arrays else [_class_of(it, folder) for it in paths]
    classes, labels, first = _labelled(np.asarray(given), _texts(arrays.get("classes", ())), is_matlab, path)
    features = _rows(arrays["features"], len(labels), is_matlab, f"`features` in {path}", "labels")
    if not np.isfinite(features).all():
        row = np.flatnonzero(~np.isfinite(features).all(axis=1))[0] + is_matlab
        raise ZslError(f"The features of photo {row} in {path} are not all finite numbers. Mend or remove it.")
    attributes = None
    if "attributes" in arrays:
        if "classes" not in arrays and np.asarray(given).dtype.kind not in "iuf":
            raise ZslError(f"{path} does not say which class each row of `attributes` is of. Add `class_names`.")
        attributes = _rows(arrays["attributes"], len(classes), is_matlab, f"`attributes` in {path}", "classes")
    recorded = json.loads(_texts(arrays[MADE_BY])[0]) if MADE_BY in arrays else {}
    is_whole = recorded and sum(recorded["parts"]) == features.shape[1]
    made_by = {key: recorded[key] for key in ("extractor", "digests", "parts", "checkpoints")} if is_whole else None
    return FeatureFile(features, labels, classes, first, attributes, _texts(arrays.get("unseen", ())), folder, made_by)


def _arrays(path: Path) -> dict[str, Any]:
    from scipy.io import loadmat

    def wanted(stored: Any) -> dict[str, Any]:
        spelled = {name.lower(): name for name in stored}
        found = {key: [spelled[it] for it in names if it in spelled] for key, names in _NAMES.items()}
        return {key: stored[names[0]] for key, names in found.items() if names}

    if path.suffix.lower() == ".mat":
        return wanted(loadmat(path))
    with zipfile.ZipFile(path) as archive, np.load(path, allow_pickle=False) as stored:
        return wanted(stored) | ({MADE_BY: archive.comment.decode()} if archive.comment[:1] == b"{" else {})


def _texts(values: Any) -> list[str]:
    """Of strings, bytes, whole numbers or MATLAB's cells of those."""
    items = (np.ravel(it).tolist() or [""] for it in np.ravel(values))
    return [
        it.decode() if isinstance(it, bytes) else f"{it:.0f}" if isinstance(it, float) else str(it).rstrip()
        for it, *_ in items
    ]


def _class_of(photo: str, folder: Path | None) -> str:
    assert folder
    return label_of_folder((Path(photo).absolute().parent.relative_to(folder).parts or [folder.name])[0])


def _labelled(given: np.ndarray, names: list[str], is_matlab: bool, path: Path) -> tuple[list[str], np.ndarray, int]:
    first = int(is_matlab)
    if not len(given):
        raise ZslError(f"{path} holds no photos. Save it again.")
    if given.dtype.kind not in "iuf":
        texts = _texts(given)
        place_of = {name: place for place, name in enumerate(names or sorted(set(texts)))}
        if unknown := set(texts) - place_of.keys():
            raise ZslError(f"{path} has the labels {quoted(sorted(unknown))}, which `class_names` lacks. Add them.")
        return names or list(place_of), np.array([place_of[text] for text in texts]), first
    if (given % 1 != 0).any() or given.min() < 0:
        raise ZslError(f"The labels in {path} are not all whole numbers from 0 or 1. Remove the unlabelled rows.")
    numbers = given.astype(int)
    if not names:
        present, labels = np.unique(numbers, return_inverse=True)
        return list(map(str, present)), labels, first
    # MATLAB counts from 1 and NumPy from 0, unless the labels show otherwise.
    first = 0 if numbers.min() == 0 else 1 if numbers.max() == len(names) else first
    if numbers.max() - first >= len(names):
        raise ZslError(f"{path} has labels up to {numbers.max()}, and only {len(names)} class names. Add the others.")
    return names, numbers - first, first


def _rows(values: Any, count: int, is_matlab: bool, what: str, each: str) -> np.ndarray:
    """Either way round. A square one has a column each in MATLAB, as in xlsa17."""
    if not isinstance(values, np.ndarray) or values.dtype.kind not in "biuf" or values.ndim != 2 or not values.size:
        raise ZslError(f"{what} is no dense table of numbers with two dimensions. Flatten each item to one row.")
    if count not in values.shape:
        raise ZslError(f"{what} has the shape {values.shape}, for {count:,} {each}. Give a row for each.")
    is_turned = values.shape[1] == count if is_matlab else values.shape[0] != count
    return (values.T if is_turned else values).astype(np.float32, copy=False)
