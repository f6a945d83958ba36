"""Tags and search, beside plain SigLIP 2. accuracy.py runs these."""

import csv

import numpy as np
from photo_sets import PhotoSet
from sklearn.metrics import average_precision_score

from embeddings.names import union
from zsl_app import Classifier, Collection, search_photos
from zsl_app.outputs.terminal import table

_SIGLIP_SCALE, _SIGLIP_BIAS = 112.67, -16.77


class Tagged:
    """The photos of tags/. Settings were chosen on the even rows."""

    def __init__(self, data):
        rows = list(csv.DictReader((data / "tags" / "labels.csv").read_text().splitlines()))
        self.classes = (data / "tags" / "classes.txt").read_text().splitlines()
        self.photos = [str(data / "tags" / row["path"]) for row in rows]
        self.truth = np.array([[name in row["labels"].split(";") for name in self.classes] for row in rows])

    def figures(self, scores, threshold, rows):
        """The mean average precision, and the micro-F1."""
        truth, scores = self.truth[rows], scores[rows]
        precisions = [average_precision_score(a, b) for a, b in zip(truth.T, scores.T, strict=True) if a.any()]
        given = scores >= threshold
        return 100 * np.mean(precisions), 200 * (given & truth).sum() / (given.sum() + truth.sum())


def tags(data, cosines):
    it = Tagged(data)
    classifier, photos = Classifier(it.classes), Collection(it.photos, tags=True)
    found = {
        "SigLIP 2": (_SIGLIP_SCALE * cosines(it.photos, it.classes) + _SIGLIP_BIAS, 0),
        "**`--tags`**": (classifier.probabilities(photos, tags=True), 0.5),
    }
    parts = {"tuning": slice(0, None, 2), "held out": slice(1, None, 2), "all": slice(None)}
    rows = [[name, *(x for rows in parts.values() for x in it.figures(*args, rows))] for name, args in found.items()]
    names = union(PhotoSet(data, "imagenet").classes)
    count = np.mean([len(answer.tags) for answer in classifier.with_classes(names).predict(photos, tags=True)])
    header = ["", *(f"{figure}, {part}" for part in parts for figure in ("mAP", "F1"))]
    return f"{table(header, rows)}\n\nWith ImageNet's {len(names):,} names, a photo gets {count:.1f} tags on average."


def search(it, cosines):
    """The mean average precision of each class's name, among a set's photos."""
    ours = np.zeros((len(it.labels), len(it.classes)))
    for label, name in enumerate(it.classes):
        for rank, hit in enumerate(search_photos(it.collection, text=name, top=len(ours))):
            ours[hit.place, label] = -rank
    found = {"Search, mAP: SigLIP 2": cosines(it.photos.tolist(), it.classes), "Search, mAP: `zsl search`": ours}
    truth = np.eye(len(it.classes))[it.labels]
    return {name: 100 * average_precision_score(truth, scores) for name, scores in found.items()}
