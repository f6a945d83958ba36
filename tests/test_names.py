"""The default model: names as people type them, labels with no list, and the second view."""

from pathlib import Path

import numpy as np
import pytest
import stamps
from conftest import CAT, NAMES, SAMPLES, predict, views, zsl
from PIL import Image

from embeddings import vocabulary
from extractors.pipeline import Extractor
from zsl_app import Classifier, ClassSpec, Collection, Features, evaluate_model
from zsl_app.glap.hierarchy import Hierarchy
from zsl_common import onnx


def labels(classes, photos=SAMPLES, **options):
    return [prediction.label for prediction in Classifier(classes).predict(photos, **options)]


@pytest.mark.parametrize(
    "names",
    [
        "Raumfahrerin,Katze,Kaffee,Münzen,Rakete",
        "astronaute,chat,café,pièces de monnaie,fusée",
        "космонавт,кошка,кофе,монеты,ракета",
        "宇宙飛行士,猫,コーヒー,硬貨,ロケット",
        "smiling,Felis catus,breakfast,black and white,at night",
        "people,pets,hot drinks,money,vehicles",
    ],
)
def test_names_in_any_language_and_of_any_kind(names):
    assert labels(names) == names.split(",")


def test_latin_genera_and_orders():
    photos = {name: path for path, name in stamps.captioned().items()}
    latin = {"zebra": "Equus", "squirrel": "Rodentia", "owl": "Aves", "tiger": "Carnivora", "bee": "Hymenoptera"}
    assert labels(latin.values(), [photos[name] for name in latin]) == list(latin.values())


@pytest.mark.parametrize("rest", ["other", "None", "no animal", "not a cat", "kein Tier", "其他"])
def test_a_name_for_the_rest_takes_the_rest(rest):
    assert labels(["cat", rest], reject=True) == [rest, "cat", rest, rest, rest]


def test_beside_a_negation_other_is_what_it_denies():
    assert labels("dog,other,no animal", [CAT, SAMPLES / "rocket.jpg"]) == ["other", "no animal"]


def test_a_name_that_only_starts_like_a_negation_is_a_name():
    assert [item.senses[0][0] for item in Classifier("no smoking sign,cat").explain()[:1]] == ['"no smoking sign"']


def test_a_narrow_word_does_not_cover_its_broader_one():
    assert labels("baby,other", SAMPLES / "astronaut.jpg") == ["other"]
    assert labels("other animals,cat,car", CAT) == ["cat"]


def test_a_synonym_or_a_description_gives_a_name_its_meaning():
    classes = [ClassSpec("A", synonyms=("cat",)), "B (a rocket on its launch pad)", "dog", "tower"]
    assert labels(classes, [CAT, SAMPLES / "rocket.jpg"]) == ["A", classes[1]]


@pytest.mark.parametrize("left", [0, 1600])
def test_a_subject_at_the_end_of_a_panorama_is_seen(left):
    frame = Image.open(SAMPLES / "rocket.jpg").crop((0, 0, 200, 100)).resize((2000, 400))
    frame.paste(Image.open(CAT).resize((400, 400)), (left, 0))
    assert labels("dog,cat,horse,bird,cow", frame, reject=True) == ["cat"]


def test_unlisted_and_blank_photos_are_rejected():
    assert labels("pets,coffee,giraffe", reject=True) == [None, "pets", "coffee", None, None]
    black = Image.new("RGB", (400, 300))
    assert labels("dog,cat,horse", black, reject=True) == labels(None, black, reject=True) == [None]
    assert labels("letter,form,wall,night sky", Image.new("RGB", (400, 300), "navy"), reject=True) == [None]
    assert labels("dog,blank", black, reject=True) == ["blank"]


def test_plain_labels_with_no_list():
    found = Classifier().predict(SAMPLES, top=40)
    assert [it.label for it in found] == ["person", "cat", "coffee", "coins", "rocket"]
    words = vocabulary.load_vocabulary().words
    animals = words.labels[: words.labels.index("person")]
    assert not set(animals) & {label for label, _ in found[0].top}
    assert all(sum(score for _, score in it.top) < 1.001 for it in found)


def test_an_uncertain_kind_gives_the_broader_word_with_the_sum():
    tree = Hierarchy(np.array([-1, 0, 1, 1, 0, -1]), {})  # animal, dog, pug, boxer, cat, car
    places, shares = tree.answers(np.array([[0, 0.1, 0.4, 0.3, 0.15, 0.05], [0, 0, 0.9, 0.04, 0, 0.06]]), 3)
    assert places.tolist() == [[1, 4, 5], [2, 5, 3]]
    assert np.allclose(shares, [[0.8, 0.15, 0.05], [0.9, 0.06, 0.04]])
    assert tree.cover(np.array([0, 0, 5, 2, 1, 1]), 3).tolist() == [3, 0, 5, 0, 0, 1]


def test_the_shipped_vocabulary_is_its_source():
    words = vocabulary.Words.parse(vocabulary.SOURCE.read_text("utf-8"))
    assert words == vocabulary.load_vocabulary().words
    assert len(set(words.labels)) == len(words.labels)
    assert {name for members in words.groups.values() for name in members} <= {*words.labels, *words.groups}
    assert words.labels.index("person") not in words.parents


def test_the_second_view_is_computed_only_in_doubt_and_changes_nothing_else(monkeypatch):
    classifier, asked = Classifier("tabby,Egyptian cat,tiger cat,espresso,Kaffeehaus"), []
    real = Extractor.stream
    monkeypatch.setattr(Extractor, "stream", lambda it, *more: asked.append((it.name, more[0])) or real(it, *more))
    photos = [str(CAT), str(SAMPLES / "coffee.jpg")]
    lazy = classifier.probabilities(photos)
    assert [inputs for name, inputs in asked if name.startswith("convnext")] == [photos[:1]]
    collection, scorer = Collection(photos), classifier.labeller.class_set.scorer
    np.testing.assert_allclose(classifier.probabilities(collection), lazy, atol=1e-4)
    alone = np.exp(scorer.language(scorer.embed(collection.features)))
    alone /= alone.sum(axis=1, keepdims=True)
    assert abs(lazy - alone)[0, :3].max() > 0.02
    np.testing.assert_allclose(lazy[:, 4], alone[:, 4], rtol=1e-2)


def test_names_that_were_read_once_need_no_text_network(monkeypatch):
    expected, real = labels("Katze,Hund", CAT), onnx.session
    monkeypatch.setattr(onnx, "session", lambda path, **more: "text" in path.parent.name or real(path, **more))
    assert labels("Hund,Katze", CAT) == expected


def test_examples_teach_a_class_without_crowding_out_others():
    classes, strangers = ["cat", "rocket", "coins", "zorblat"], views("coins negative", Path("new"), 4, seed=1)
    views("coins negative", Path("examples/Zorblat"), 3)
    assert "zorblat" not in labels(classes, strangers)
    found = Classifier(classes, examples="examples").predict([strangers, CAT, SAMPLES / "rocket.jpg"])
    assert [it.label for it in found] == ["zorblat"] * 4 + ["cat", "rocket"]


def test_adapting_to_a_skewed_folder_does_no_harm():
    photos = [views("cat", Path("skewed"), 20), SAMPLES / "rocket.jpg"]
    assert labels([*NAMES, "lynx", "rabbit"], photos, adapt=True) == ["cat"] * 20 + ["rocket"]


def test_a_plain_cache_fills_what_predict_needs_and_an_export_keeps_its_features(photos):
    zsl("cache", photos)
    before = zsl("cache", "--info").stdout
    predict(photos, "--classes", "tabby,Egyptian cat,tiger cat")
    assert all(line in zsl("cache", "--info").stdout for line in before.splitlines() if "pooled" in line)
    zsl("cache", photos, "--export", "f.npz")
    np.testing.assert_array_equal(np.load("f.npz")["features"], Features("convnext_tiny.fb_in22k").extract(photos)[1])


def test_siglip_is_an_extractor_for_training():
    for name in NAMES:
        views(name, Path("zoo", name), 2)
    result = evaluate_model("zoo", extractor="siglip2", unseen=["cat", "coins"])
    assert (result.extractor, [it.pretrained for it in result.classes]) == ("siglip2", ["unknown"] * 2)
