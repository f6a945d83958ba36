"""An accuracy gate on about 250 real photos that no setting was chosen on, and proof that the gate can fail."""

import numpy as np
import pytest
import stamps

from embeddings.names import identity
from zsl_app import Classifier, Collection, Model
from zsl_app.models.model import DEFAULT_FILE, FAST_FILE

# For each list, the least top-1 and the greatest mean log-loss: a little worse than the model does.
GATES = {
    FAST_FILE: {"captions": (0.73, 0.90), "broad": (0.91, 0.245), "phrases": (0.89, 0.28)},
    DEFAULT_FILE: {"captions": (0.89, 0.32), "broad": (0.97, 0.072), "de": (0.81, 0.58), "ru": (0.78, 0.78)},
}
_collections = {}


def truths(case):
    if case in {"broad", "phrases"}:
        return {path: "ordinary " * (case == "phrases") + name for path, name in stamps.broad().items()}
    return stamps.captioned(None if case == "captions" else case)


def failures(file, model):
    classifier, failed = Classifier("thing", model=model), {}
    for case, (least, most) in GATES[file].items():
        truth = truths(case)
        paths, names = tuple(truth), sorted({identity(name): name for name in truth.values()}.values())
        assert len(paths) > 150
        photos = _collections[file, paths] = _collections.get((file, paths)) or Collection(paths, model=model)
        chances = classifier.with_classes(names).probabilities(photos)
        labels = [list(map(identity, names)).index(identity(name)) for name in truth.values()]
        top1, loss = (
            np.mean(chances.argmax(axis=1) == labels),
            -np.log(chances[np.arange(len(labels)), labels] + 1e-4).mean(),
        )
        print(case, f"{top1:.3f} {loss:.3f}", end="  ")
        if top1 < least or loss > most:
            failed[case] = top1, loss
    return failed


@pytest.fixture(autouse=True)
def one_cache(cache, tmp_path_factory, monkeypatch):
    """These tests share their features and text vectors."""
    shared = tmp_path_factory.getbasetemp() / "gate"
    if not shared.exists():
        cache.rename(shared)
    monkeypatch.setenv("ZSL_CACHE_DIR", str(shared))


@pytest.mark.parametrize("file", GATES, ids=["fast", "default"])
def test_the_shipped_model_passes(file):
    assert not failures(file, Model.load(file))


@pytest.mark.parametrize(
    ("file", "group", "name", "neutral"),
    [
        (FAST_FILE, "kinship", "loose", 0),
        (FAST_FILE, "transfer", "neighbours", 1),
        (FAST_FILE, "transfer", "cover_in_mixture", 0),
        (FAST_FILE, "transfer", "cosine", 0),
        (DEFAULT_FILE, "language", "kinds", 0),
    ],
)
def test_it_fails_without_a_tuned_term(file, group, name, neutral):
    model = Model.load(file)
    model.constants[group][name] = neutral
    print(name)
    assert failures(file, model)
