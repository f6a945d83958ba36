"""Tags, search, scoring against one's own labels, and examples of every kind."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from conftest import CAT, CLASSES, NAMES, SAMPLES, cosines, predict, refusal, views, zsl
from PIL import Image

from extractors.file_index import hashes_of
from zsl_app import Classifier, Collection, Features, Prediction, Scorecard, ZslError, search_photos
from zsl_app.api import scores
from zsl_app.glap.local_adaptation import Local, LocalAdaptation
from zsl_app.glap.transduction import Transduced, Transduction
from zsl_app.models.model import shipped_constants

COFFEE, ROCKET = SAMPLES / "coffee.jpg", SAMPLES / "rocket.jpg"


@pytest.fixture
def both():
    """A small cat in the corner of the coffee."""
    image = Image.open(COFFEE).resize((600, 450))
    image.paste(Image.open(CAT).resize((190, 140)), (0, 0))
    Path("p").mkdir()
    image.save("p/both.jpg")
    for path in (CAT, SAMPLES / "coins.jpg"):
        shutil.copy(path, "p")
    return "p"


def test_tags_reach_every_output(both):
    arguments = (both, "--tags", "--classes", "cat,coffee,giraffe")
    rows = predict(*arguments, "--sort-into", "s", "--report", "report.html")
    assert [sorted(row["tags"]) for row in rows] == [["cat", "coffee"], ["cat"], []]
    assert [row["label"] for row in rows[1:]] == ["cat", None]
    assert sum(it["score"] for it in rows[0]["top"]) > 1.2
    placed = {"cat/both.jpg", "coffee/both.jpg", "cat/cat.jpg", "_none of these/coins.jpg"}
    assert {str(path.relative_to("s")) for path in Path("s").glob("*/*")} == placed
    assert '"areTags":true' in Path("report.html").read_text()
    table = csv.DictReader(zsl("predict", *arguments, "--format", "csv").stdout.splitlines())
    assert [row["tags"] for row in table] == ["; ".join(row["tags"]) for row in rows]
    predict(both, "--tags", "--classes", "coffee", "--sort-into", "s")
    assert [str(path) for path in Path("s").rglob("both*")] == ["s/coffee/both.jpg"]


def test_a_tags_score_does_not_depend_on_the_list(both):
    photos, classifier = Collection(both, tags=True), Classifier("cat")
    alone = classifier.probabilities(photos, tags=True)[:, 0]
    among = classifier.with_classes("animal,Siamese cat,cat,Laysan albatross,other").probabilities(photos, tags=True)
    np.testing.assert_allclose(among[:, 2], alone, atol=1e-4)
    assert (among > 0.5)[:, [0, 4]].tolist() == [[True, False], [True, False], [False, True]]
    assert {"cat", "animal"} <= set(Classifier().predict(CAT, tags=True)[0].tags) - {"person"}


def test_the_first_of_the_regions_is_the_whole_frame():
    whole, regions = (Features(name, fast=True).extract(SAMPLES)[1] for name in ("siglip2", "siglip2-regions"))
    assert regions.shape == (5, 17 * 768)
    assert cosines(whole, regions[:, :768]).min() > 0.999


def test_what_tags_do_not_go_with_is_refused():
    for option, message in [("--fast", "Only the default"), ("--adapt", "does not go"), ("--min-score=50", "0 to 1")]:
        assert message in refusal("predict", CAT, "--classes", "cat", "--tags", option)


def test_a_least_score():
    (row,) = predict(CAT, "--classes", "tabby,tiger cat,Egyptian cat", "--min-score", "99%")
    assert (row["label"], row["score"] < 0.99) == (None, True)


def test_search_by_words_and_by_a_photo(photos):
    (photos / "broken.jpg").touch()
    result = zsl("search", photos, "--text", "Tasse Kaffee", "--top", 2, "--format", "jsonl", status=1)
    first, second = map(json.loads, result.stdout.splitlines())
    assert (list(first), Path(first["path"]).name) == (["path", "score"], "coffee.jpg")
    assert first["score"] > second["score"]
    assert "broken.jpg" in result.stderr
    (crop,) = views("rocket", Path("query"), 1).iterdir()
    assert Path(search_photos(Collection(photos), like=crop)[0].path).name == "rocket.jpg"
    assert "rocket.jpg" in zsl("search", SAMPLES, "--like", crop, "--format", "csv").stdout.splitlines()[1]
    assert "does not exist" in refusal("search", SAMPLES, "--like", "gone.jpg")
    with pytest.raises(ZslError, match="either"):
        search_photos(SAMPLES)


def test_truth_from_folders_and_from_a_table():
    for name in ("cat", "rocket"):
        views(name, Path("zoo", name), 3)
    shutil.copy(ROCKET, "zoo/cat/misfiled.jpg")
    text = zsl("predict", "zoo", "--truth", "--plot", "plot.png").stderr
    assert "on 7 photos: accuracy 85.7%, or 87.5%" in text
    assert "| rocket | 3      | 4     | 75.0      | 100.0  |" in text
    assert "| cat   | rocket    | 1 " in text
    assert Path("plot.png").read_bytes().startswith(b"\x89PNG")
    Path("truth.csv").write_text("File,Labels\nzoo/cat/misfiled.jpg,Rocket; giraffe\n")
    text = zsl("predict", "zoo", "--tags", "--truth", "truth.csv", "--plot", "plot.png").stderr
    assert "precision 100.0%, recall 50.0%" in text
    assert "lack of a label: 6" in text


def test_an_unlisted_true_label_is_none_of_these():
    Path("truth.csv").write_text("path,label\na,Cat\nb,fox\nc,fox\nd,crane\n")
    found = [Prediction("a", "cat"), Prediction("b", "cat"), Prediction("c"), Prediction("d", "crane (bird)")]
    card = Scorecard("truth.csv", ["cat", "crane (bird)"], found)
    assert [(it.precision, it.recall) for it in card.classes] == [(50, 100), (100, 100), (100, 50)]
    assert card.most_confused == [("(none of these)", "cat", 1)]


@pytest.mark.parametrize("model", [[], ["--fast"]])
def test_examples_come_from_several_places_and_may_add_a_class_or_say_none(model):
    views("coins", Path("first/old money"), 2)
    Path("second.csv").write_text(f"path,label\n{ROCKET},none of these\n")
    rows = predict(SAMPLES, *model, "--classes", "cat,rocket,coffee", "--examples", "first", "--examples", "second.csv")
    assert [row["label"] for row in rows[1:]] == ["cat", "coffee", "old money", None]


def test_examples_extend_the_vocabulary_and_teach_tags():
    classifier = Classifier(examples={"Mittens": views("cat", Path("pet"), 2)})
    assert [it.label for it in classifier.predict([CAT, ROCKET])] == ["Mittens", "rocket"]
    listed = classifier.with_classes("dog,rocket,Mittens").predict([CAT, ROCKET], reject=True)
    assert [it.label for it in listed] == ["Mittens", "rocket"]
    assert ["Mittens" in it.tags for it in classifier.predict([CAT, ROCKET], tags=True)] == [True, False]


def test_a_correction_leaves_unlike_photos_as_they_were():
    plain = Classifier(CLASSES).probabilities(SAMPLES)
    corrected = Classifier(CLASSES, examples={"rocket": CAT, "coins": COFFEE}).probabilities(SAMPLES)
    assert corrected.argmax(axis=1).tolist() == [0, 4, 3, 3, 4]
    np.testing.assert_allclose(corrected[0], plain[0], atol=0.01)


def test_examples_that_are_right_take_nothing_from_a_class_without_any():
    random = np.random.default_rng(0)
    points, logits = random.normal(size=(30, 8)), 3 * random.normal(size=(30, 5))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    rows = np.flatnonzero(logits.argmax(axis=1) < 3)[:8]
    learning = LocalAdaptation(Local(**shipped_constants("vision_language")["examples"]), None, 8, lambda it: it[:, :1])
    revised = learning.from_examples(points[rows], logits[rows].argmax(axis=1), logits[rows]).revise(points, logits)
    before, after = (np.exp(it) / np.exp(it).sum(axis=1, keepdims=True) for it in (logits, revised))
    untaught = ~np.isin(logits.argmax(axis=1), logits[rows].argmax(axis=1))
    assert untaught.sum() > 5
    assert (revised.argmax(axis=1) == logits.argmax(axis=1))[untaught].all()
    assert abs(after - before).max() > 0.1


@pytest.mark.parametrize("present", [6, 2])
def test_adapting_finds_clusters_and_gives_no_photos_to_absent_classes(present):
    random, labels = np.random.default_rng(0), np.arange(240) % present
    points = (random.normal(size=(6, 32))[labels] + random.normal(size=(240, 32))).astype("f")
    logits = (3 * np.eye(6)[labels] + 1.5 * random.normal(size=(240, 6))).astype("f")
    fitted = Transduced(Transduction(**shipped_constants("vision_language")["folder"]), points[:180], logits[:180])
    found = np.vstack([fitted.scores, fitted.revise(points[180:], logits[180:])]).argmax(axis=1)
    assert np.mean(logits.argmax(axis=1) == labels) < 0.8
    assert min(np.mean(found[:180] == labels[:180]), np.mean(found[180:] == labels[180:])) > 0.93


@pytest.mark.parametrize("count", [1, 2, 5])
def test_adapting_to_a_few_photos_or_a_sample_changes_no_sure_label(monkeypatch, count):
    monkeypatch.setattr(scores, "_FITTED_PHOTOS", 3)
    found = Classifier(CLASSES).predict([SAMPLES / f"{name}.jpg" for name in NAMES[:count]], adapt=True)
    assert [it.label for it in found] == NAMES[:count]


def test_corrections_of_two_like_photos_do_not_lend_each_other_tags(photos):
    first, second = sorted(views("coffee", Path("burst"), 2).iterdir())
    contents = [it.content.hex() for it in hashes_of([first, second])]
    Path("rows.csv").write_text(f"path,label,content\n{first},cup,{contents[0]}\n{second},cat,{contents[1]}\n")
    found = Classifier("cup,spoon,cat", examples="rows.csv").predict("burst", tags=True)
    assert [it.tags for it in found] == [("cup",), ("cat",)]
