"""The labelled photos that docs/accuracy.md describes."""

import csv

import numpy as np
from PIL import Image

from extractors.folders import class_folders

TUNING = (
    "birds",
    "dogs",
    "cameratrap",
    "scenes",
    "documents",
    "food",
)  # the default model's settings were chosen on these
HELD_OUT = ("everyday", "animals", "flowers", "actions", "rubbish", "satellite")
_INSIDE = {"animals": "animals/JPEGImages", "birds": "birds/images", "dogs": "dogs/Images"}


class PhotoSet:
    """`classes` in order of name, with `photos` and their `labels`."""

    def __init__(self, data, name):
        folders = _broad(data) if name == "broad" else class_folders(data / _INSIDE.get(name, name))
        self.classes = sorted(name for name in folders if folders[name])
        self.photos = np.array([photo for name in self.classes for photo in folders[name]])
        self.labels = np.repeat(np.arange(len(self.classes)), [len(folders[name]) for name in self.classes])

    def one_of_each(self, random):
        return np.array([random.choice(np.flatnonzero(self.labels == label)) for label in range(len(self.classes))])

    def some_of_each(self, count, random):
        groups = (np.flatnonzero(self.labels == label) for label in range(len(self.classes)))
        return np.array([random.choice(rows, count, replace=False) for rows in groups])

    def uneven(self, kind, random):
        """A mask over the photos, for a folder that does not hold every class equally."""
        count, photos = len(self.classes), len(self.labels)
        return {
            "3 classes present": lambda: np.isin(self.labels, random.choice(count, 3, replace=False)),
            "one class and 8 strays": lambda: (
                (self.labels == random.integers(count)) | (random.permutation(photos) < 8)
            ),
            "5 photos": lambda: random.permutation(photos) < 5,
            "a third of the classes present": lambda: (random.permutation(count) < count / 3)[self.labels],
            "half the classes present": lambda: (random.permutation(count) < count / 2)[self.labels],
            "80% of classes present": lambda: (random.permutation(count) < 0.8 * count)[self.labels],
            "long-tailed": lambda: random.random(photos) < (random.random(count) ** 2)[self.labels],
        }[kind]()


def _broad(data):
    imagenet, folders = class_folders(data / "imagenet"), {}
    for row in csv.DictReader((data / "splits" / "imagenet-broad-labels.csv").read_text().splitlines()):
        folders.setdefault(row["label"], []).extend(imagenet[row["folder"]])
    return folders


def blank_frames():
    return [Image.new("RGB", (400, 300), colour) for colour in ("black", "white", "grey", "navy", "beige")]
