"""An accuracy gate on about 250 real photos that no setting was chosen on, and proof that the gate can fail."""

import numpy as np
import pytest
import stamps

from zsl_app import Classifier, Collection, Model

# For each list, the least top-1 and the greatest mean log-loss: about 5% worse than the model does.
GATES = {"captions": (0.73, 0.90), "broad": (0.91, 0.245), "phrases": (0.89, 0.28)}
_collections = {}


def lists():
    broad = stamps.broad()
    phrases = {path: f"ordinary {name}" for path, name in broad.items()}
    return {"captions": stamps.captioned(), "broad": broad, "phrases": phrases}


def failures(model):
    classifier, failed = Classifier("thing", model=model), {}
    for case, truth in lists().items():
        paths, names = tuple(truth), sorted(set(truth.values()))
        assert len(paths) > 150
        photos = _collections[paths] = _collections.get(paths) or Collection(paths, model=model)
        chances = classifier.with_classes(names).probabilities(photos)
        labels = np.searchsorted(names, list(truth.values()))
        top1, loss = np.mean(chances.argmax(axis=1) == labels), -np.log(chances[np.arange(len(labels)), labels]).mean()
        if top1 < GATES[case][0] or loss > GATES[case][1]:
            failed[case] = top1, loss
    return failed


def test_the_shipped_model_passes():
    assert not failures(Model.load())


@pytest.mark.parametrize(
    ("group", "name", "neutral"),
    [
        ("kinship", "breadth", 0),
        ("kinship", "loose", 0),
        ("transfer", "neighbours", 1),
        ("transfer", "cover_in_mixture", 0),
        ("transfer", "cosine", 0),
    ],
)
def test_it_fails_without_a_tuned_term(group, name, neutral):
    model = Model.load()
    model.constants[group][name] = neutral
    assert failures(model)
