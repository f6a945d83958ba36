"""One reader for each layout. A reader returns None for a folder that is not of its kind."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from embeddings.attributes import AttributeTable
from embeddings.names import check_distinct
from extractors.folders import class_folders, subfolders
from zsl_app.datasets import feature_files
from zsl_common.errors import ZslError
from zsl_common.files import StrPath
from zsl_common.tables import read_rows


@dataclass
class Dataset:
    name: str
    classes: list[str]
    labels: np.ndarray  # each photo's place in `classes`
    photos: list[str] = field(default_factory=list)
    features: np.ndarray | None = None  # in place of photos
    attributes: AttributeTable | None = None
    ids: dict[str, str] = field(default_factory=dict)  # the authors' number for a class -> its name
    published: bool = True  # a benchmark, which always holds classes out, rather than a user's folder
    unseen: list[str] = field(default_factory=list)  # the split that it ships with
    seen_test: np.ndarray | None = None  # the photos of seen classes that this split keeps for testing
    is_xlsa17: bool = False
    made_by: dict[str, Any] | None = None  # for zsl's own export: the extractor, and its parts' digests and sizes


def read_dataset(path: StrPath, least: int = 2) -> Dataset:
    """A published data set, a file of features, or else a folder per class with photos of at `least` this many."""
    root = Path(path).expanduser()
    if root.is_file() and root.name in {"res101.mat", "att_splits.mat"} and root.with_name("att_splits.mat").exists():
        root = root.parent
    if root.is_file() and root.suffix.lower() in feature_files.SUFFIXES:
        return _from_file(root)
    if not root.is_dir():
        raise ZslError(
            f"There is no folder {path}. Give a data set's folder, a folder per class, or features as .npz or .mat."
        )
    inside = subfolders(root)
    for folder in (root, *(inside if len(inside) == 1 else ())):  # archives unpack into a folder of their own
        if dataset := _published(folder):
            return dataset
    folders = class_folders(root)
    if sum(map(bool, folders.values())) < least:
        raise ZslError(
            f"{path} is not a data set that zsl knows, and has too few folders with photos. Make a folder per class."
        )
    return _from_folders(root, list(folders), folders, published=False)


def _published(folder: Path) -> Dataset | None:
    try:
        return next(filter(None, (reader(folder) for reader in (_xlsa17, _cub, _awa, _dogs))), None)
    except ZslError:
        raise
    except (OSError, ValueError, KeyError, IndexError) as error:
        raise ZslError(f"The data set in {folder} is incomplete or damaged ({error}). Unpack it again.") from error


def _from_file(path: Path) -> Dataset:
    """Features of a published data set that is still there get its attributes and its split."""
    file = feature_files.read_feature_file(path)
    check_distinct(file.classes, str(path))
    dataset = Dataset(path.stem, file.classes, file.labels, [], file.features, published=False, made_by=file.made_by)
    if not all(map(str.isdecimal, file.classes)):
        dataset.ids = {str(number).lstrip("0"): name for number, name in enumerate(file.classes, file.first)}
    is_in_one = file.folder and file.folder.name in {"images", "Images", "JPEGImages"} and file.folder.is_dir()
    home = _published(file.folder.parent) if file.folder and is_in_one else None
    if home and set(file.classes) <= set(home.classes):
        dataset.attributes, dataset.ids, dataset.unseen, dataset.published = (
            home.attributes,
            home.ids,
            home.unseen,
            True,
        )
    if file.attributes is not None:
        dataset.attributes = _table(file.classes, file.attributes.astype(float), None, path, missing=np.nan)
    dataset.unseen = file.unseen or dataset.unseen
    dataset.published |= bool(file.unseen)
    return dataset


def _from_folders(root: Path, classes: list[str], folders: dict[str, list[str]], *, published: bool = True) -> Dataset:
    check_distinct(classes, str(root))
    photos = [folders.get(name, []) for name in classes]
    labels = np.repeat(np.arange(len(classes)), [len(group) for group in photos])
    return Dataset(
        root.resolve().name, classes, labels, [path for group in photos for path in group], published=published
    )


def _numbered(path: Path) -> list[str]:
    """The names in a file of `number name` lines, in order of number."""
    pairs = sorted(
        (int(number), name) for number, name in (" ".join(row.cells).split(maxsplit=1) for row in read_rows(path))
    )
    if [number for number, _ in pairs] != list(range(1, len(pairs) + 1)):
        raise ValueError(f"{path.name} is not numbered from 1 to {len(pairs)}")
    return [name for _, name in pairs]


def _with_matrix(root: Path, images: str, matrix: Path, titles: list[Path]) -> Dataset:
    """The layout that AwA and CUB share: numbered classes, and an attribute matrix in the order of those numbers."""
    if not (root / images).is_dir():
        raise ZslError(
            f"{root} has no {images} folder. Unpack the photos there, or use the xlsa17 features of this data set."
        )
    classes = _numbered(root / "classes.txt")
    dataset = _from_folders(root, classes, class_folders(root / images))
    dataset.ids = {str(number): name for number, name in enumerate(classes, 1)}
    if matrix.exists():
        columns = next((_numbered(file) for file in titles if file.exists()), None)
        dataset.attributes = _table(classes, np.loadtxt(matrix, ndmin=2), columns, matrix)
    return dataset


def _table(
    classes: list[str], values: np.ndarray, columns: list[str] | None, source: Path, missing: float = -1
) -> AttributeTable:
    """AwA marks a `missing` value by -1."""
    columns = columns or [f"attribute {number}" for number in range(1, values.shape[1] + 1)]
    if values.shape != (len(classes), len(columns)):
        raise ValueError(f"{source.name} is {values.shape}, for {len(classes)} classes and {len(columns)} attributes")
    return AttributeTable(classes, columns, np.where(values == missing, np.nan, values), str(source))


def _cub(root: Path) -> Dataset | None:
    if not ((root / "classes.txt").exists() and (root / "image_class_labels.txt").exists()):
        return None
    titles = [folder / "attributes.txt" for folder in (root, root / "attributes", root.resolve().parent)]
    return _with_matrix(root, "images", root / "attributes" / "class_attribute_labels_continuous.txt", titles)


def _awa(root: Path) -> Dataset | None:
    if not ((root / "classes.txt").exists() and (root / "predicates.txt").exists()):
        return None
    dataset = _with_matrix(root, "JPEGImages", root / "predicate-matrix-continuous.txt", [root / "predicates.txt"])
    if (root / "testclasses.txt").exists():
        dataset.unseen = [row.cells[0] for row in read_rows(root / "testclasses.txt")]
    return dataset


def _dogs(root: Path) -> Dataset | None:
    for images in (root / "Images", root):
        names = [folder.name for folder in subfolders(images)] if images.is_dir() else []
        if names and all(re.match(r"n\d{8}-", name) for name in names):
            return _from_folders(root, names, class_folders(images))
    return None


def _xlsa17(root: Path) -> Dataset | None:
    if not (root / "att_splits.mat").exists():
        return None
    if not (root / "res101.mat").exists():
        raise ZslError(f"{root} has att_splits.mat but no res101.mat. Put the feature file beside it.")
    from scipy.io import loadmat, matlab

    try:
        splits = loadmat(root / "att_splits.mat", squeeze_me=True)
        data = loadmat(root / "res101.mat", variable_names=["features", "labels"])
    except (matlab.MatReadError, NotImplementedError, TypeError) as error:
        raise ValueError(error) from error
    classes = [str(name) for name in splits["allclasses_names"]]
    features, labels = data["features"].T, data["labels"].ravel().astype(int) - 1
    if len(features) != len(labels) or not 0 <= labels.min() <= labels.max() < len(classes):
        raise ValueError("the features, labels and classes of its two files do not belong together")
    attributes = _table(classes, splits.get("original_att", splits["att"]).T, None, root / "att_splits.mat")
    unseen_test, seen_test = (
        np.ravel(splits.get(name, [])).astype(int) - 1 for name in ("test_unseen_loc", "test_seen_loc")
    )
    unseen = [classes[label] for label in np.unique(labels[unseen_test])]
    if np.isin(labels, labels[unseen_test]).sum() != len(unseen_test):
        raise ValueError("the rows of res101.mat are not in the order that att_splits.mat refers to")
    held = np.isin(np.arange(len(labels)), seen_test) if len(seen_test) else None
    return Dataset(
        root.resolve().name, classes, labels, [], features, attributes, unseen=unseen, seen_test=held, is_xlsa17=True
    )
