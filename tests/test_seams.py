"""Collections, stored scorers, constants, and the steps for adding to zsl that docs/architecture.md gives."""

import pickle
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from conftest import CAT, NAMES, ROOT, SAMPLES, SMALL, views
from worlds import world

from extractors.preprocessing import Preprocessing
from zsl_app import Classifier, Collection, Features, GLaP, Model, ZslError, evaluate_model, models, train_model
from zsl_app.cli import predict
from zsl_app.glap import methods
from zsl_app.glap.methods.generative import Generative
from zsl_app.models.model import FAST_FILE
from zsl_app.outputs import OUTPUTS, Output
from zsl_common import onnx


@pytest.fixture
def manual(monkeypatch, tmp_path):
    """The architecture page's files, importable as `example_0` and so on."""
    text = (ROOT / "docs/architecture.md").read_text()
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", text, re.DOTALL)):
        Path(f"example_{number}.py").write_text(code)
    monkeypatch.syspath_prepend(tmp_path)


@pytest.fixture
def zoo():
    for name in NAMES:
        for ending in ("", " negative"):
            views(name + ending, Path("zoo", name + ending), 3)
    return "zoo"


def test_a_collection_is_scored_without_reading_or_loading_anything(photos, monkeypatch):
    (photos / "broken.jpg").touch()
    classifier = Classifier(NAMES, cache=False)
    classifier.with_classes("dog,wolf").predict(CAT)
    expected = classifier.predict(photos, reject=True) + Classifier("pet,hot drink").predict(photos, adapt=True)
    collection = Collection(photos, cache=False)
    shutil.rmtree(photos)
    monkeypatch.setattr(onnx, "session", None)
    other = classifier.with_classes("pet,hot drink")
    found = [*classifier.predict(collection, reject=True), *other.predict(collection, adapt=True)]
    assert [(it.path, it.label, it.error) for it in found] == [(it.path, it.label, it.error) for it in expected]
    assert [it.score for it in found] == pytest.approx([it.score for it in expected], abs=1e-4)
    probabilities = classifier.probabilities(collection)
    assert np.isnan(probabilities[1]).all()
    assert np.delete(probabilities, 1, axis=0).argmax(axis=1).tolist() == list(range(5))


def test_a_collection_of_other_features_is_refused():
    with pytest.raises(ZslError, match="same model, extractor"):
        Classifier(NAMES).predict(Collection(CAT, extractor=SMALL))


def test_a_new_list_keeps_the_examples_of_classes_that_stay():
    taught = Classifier("cat,rocket,coins", examples={"Rocket": CAT, "coins": SAMPLES / "coins.jpg"})
    assert taught.with_classes("dog,rocket,cat").predict(CAT)[0].label == "rocket"
    assert taught.with_classes("dog,cat").predict(CAT)[0].label == "cat"
    assert taught.with_classes("rocket,cat", examples={}).predict(CAT)[0].label == "cat"


@pytest.mark.parametrize("model", [None, ROOT / "tests/data/model-v1.safetensors"])
def test_a_class_set_is_data(model):
    classifier = Classifier(None if model else NAMES, model=model)
    photos = Collection(SAMPLES, model=model)  # in other batches, sums are rounded otherwise
    expected = classifier.predict(photos, reject=True, adapt=True), classifier.explain()
    classifier.labeller.class_set = pickle.loads(pickle.dumps(classifier.labeller.class_set))
    assert (classifier.predict(photos, reject=True, adapt=True), classifier.explain()) == expected


def test_constants_travel_with_a_model_and_key_its_vocabulary():
    model = Model.load(FAST_FILE)
    model.targets = model.targets[:3000:10]
    before = Classifier(model=model).predict(CAT)[0].score
    model.constants["kinship"]["familiarity"] = 2.0
    model.save("changed")
    assert Model.load("changed").constants == model.constants != Model.load(FAST_FILE).constants
    assert Classifier(model="changed").predict(CAT)[0].score != pytest.approx(before)


def test_cache_keys_are_those_of_the_first_release_whatever_fields_are_added():
    @dataclass(frozen=True)
    class Later(Preprocessing):
        tiles: int = 1

    text = "Preprocessing(width=224, height=224, crop_pct=0.875, crop_mode='center', interpolation='bicubic')"
    extractor = Features(fast=True).extractor
    extractor.networks[0].preprocessing = Later(**vars(extractor.networks[0].preprocessing))
    assert extractor.keys("cpu") == [
        f"convnext_tiny.fb_in22k pooled int8 fe245686c8698353811d1fbe109b3ff7 {text} 360 1"
    ]


def test_the_manuals_method(manual, zoo, monkeypatch):
    monkeypatch.setitem(methods.METHODS, "nearest", "example_0:NEAREST")
    x, y, vectors, test, truth, _ = world(0, noise=0.5)
    assert GLaP("nearest").fit(x, y, vectors).score(test, truth) > 0.7
    train_model(zoo, extractor=SMALL, method="nearest", settings={"stretch": 1.25}).save("model")
    assert Model.load("model").settings["stretch"] == 1.25
    assert Classifier(model="model").predict(CAT)[0].label == "cat"
    with pytest.raises(ZslError, match="no setting 'stretch'"):
        train_model(zoo, extractor=SMALL, settings={"stretch": 1.25})


class Watching(Generative):
    transductive = True

    def solve(self, problem, settings):
        GIVEN.append(problem.unlabelled)
        return super().solve(problem, settings)


GIVEN, WATCHING = [], Watching(0.5)


def test_a_transductive_method_is_given_the_test_features(zoo, monkeypatch):
    monkeypatch.setitem(methods.METHODS, "watching", "test_seams:WATCHING")
    x, y, vectors, test, *_ = world(0)
    model = GLaP("watching").fit(x, y, vectors)
    assert min(map(len, GIVEN)) == len(x) // 5  # a fold's own unseen photos
    model.predict(test)
    np.testing.assert_allclose(GIVEN[-1], test - x.mean(axis=0))
    assert evaluate_model(zoo, extractor=SMALL, method="watching", unseen=["cat", "rocket"]).adapted
    assert GIVEN[-1].shape == (6, 512)
    with pytest.raises(ZslError, match="makes no model"):
        train_model(zoo, extractor=SMALL, method="watching")


def test_the_manuals_kind_of_model(manual, monkeypatch):
    monkeypatch.setitem(models.KINDS, "fixed", "example_1:FixedList")
    model = Model.load(FAST_FILE)
    Model("fixed", model.extractor, model.settings, ["cat", "rocket"]).save("model")
    assert Classifier(model="model").predict(CAT)[0].label == "cat"


def test_the_manuals_output(manual, monkeypatch):
    monkeypatch.setitem(OUTPUTS, "--counts", Output("example_2:Counts", "FILE", "photos a class"))
    monkeypatch.setattr("logging.Logger.manager.loggerDict", {})  # the command sets up its own logger
    monkeypatch.setattr("signal.signal", lambda *_: None)
    assert predict.main([str(CAT), "--classes", "cat,dog", "--counts", "counts.json", "-o", "rows.csv"]) == 0
    assert Path("counts.json").read_text() == '{"cat": 1}'
