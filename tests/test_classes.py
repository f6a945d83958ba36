"""The --fast model."""

from functools import partial
from pathlib import Path

import numpy as np
import pytest
from conftest import CAT, NAMES, SAMPLES, predict, refusal, views, zsl

from embeddings.wordnet import Flag, load_wordnet
from zsl_app import Classifier, ClassSpec, Model
from zsl_app.api import scores
from zsl_app.models.model import FAST_FILE

Fast = partial(Classifier, fast=True)


def labels(classifier, photos=SAMPLES, **options):
    return [prediction.label for prediction in classifier.predict(photos, **options)]


def test_broad_names_cover_their_kinds_and_fit_them():
    found = labels(Fast("animals,beverage,person,vehicle,building"), reject=True)
    assert found[:3] + found[4:] == ["person", "animals", "beverage", "vehicle"]


def test_a_phrase_or_a_kind_of_person_covers_what_it_is_part_of():
    found = labels(Fast("small animals,tourist,hot beverage,clothing"), reject=True)
    assert found[:3] == ["tourist", "small animals", "hot beverage"]


def test_the_narrower_of_two_classes_wins():
    assert labels(Fast("animal,cat,dog"), CAT) == ["cat"]
    assert labels(Fast("animal,dog,car"), CAT) == ["animal"]


@pytest.mark.parametrize(
    ("classes", "word"),
    [
        (["crane", "heron", "stork", "egret"], "bird"),
        (["crane", "bulldozer", "forklift", "hoist"], "lifts"),
        (["mouse", "keyboard", "computer monitor", "laptop"], "electronic"),
        (["mouse", "rat", "hamster"], "rodent"),
        (["crane (lifting machine)", "heron", "stork"], "lifts"),
        ([ClassSpec("bass", description="a fish"), "guitar"], "fish"),
        ([ClassSpec("mouse", synonyms=("computer mouse",)), "rat"], "electronic"),
    ],
)
def test_the_list_or_a_description_chooses_the_sense(classes, word):
    assert word in Fast(classes).explain()[0].senses[0][0]


def test_a_name_outside_wordnet_is_built_from_its_kin():
    unseen, seen = Fast("Laysan albatross,tabby cat").explain()
    assert (unseen.origin, seen.origin) == ("zero-shot", "seen")
    assert "albatross" in unseen.built_from[0][0]
    assert 0.3 < unseen.transferability <= 1


def test_no_kind_of_person_is_ever_named():
    wordnet = load_wordnet()
    (person,) = wordnet.from_ids(["n00007846"])
    kinds = wordnet.kinds(person)
    assert (wordnet.flags[kinds] & Flag.IMAGENET_22K > 0).sum() > 2800
    assert {text for sense in kinds for text in (wordnet.label(sense), wordnet.gloss(sense))} == {"person"}
    assert np.intersect1d(wordnet.from_ids(Model.load(FAST_FILE).targets), kinds).tolist() == [person]
    for item in Fast("woman,thief,nurse").explain():
        assert item.built_from[0][0] == item.senses[0][0] == "person"


def test_the_vocabulary_has_distinct_classes_of_both_origins():
    classifier = Fast()
    assert len(set(classifier.classes)) == len(classifier.classes) > 10_000
    assert {item.origin for item in classifier.explain(set(classifier.classes[::40]))} == {"seen", "zero-shot"}


def test_unlisted_photos_are_rejected_or_flagged():
    classifier = Fast("cat,espresso,giraffe")
    assert labels(classifier, reject=True) == [None, "cat", "espresso", None, None]
    assert [it.poor_fit for it in classifier.stream(SAMPLES, judge_fit=True)] == [True, False, False, True, True]


def test_examples_teach_a_class_without_crowding_out_others():
    classes, strangers = ["cat", "rocket", "coins", "zorblat"], views("coins negative", Path("new"), 4, seed=1)
    views("coins negative", Path("examples/Zorblat"), 3)
    assert "zorblat" not in labels(Fast(classes), strangers)
    taught = Fast(classes, examples="examples")
    assert labels(taught, strangers) == ["zorblat"] * 4
    assert labels(taught, [CAT, SAMPLES / "rocket.jpg"]) == ["cat", "rocket"]


def test_an_example_keeps_its_label():
    Path("fixes.csv").write_text(f"Path;Label\n{CAT};ROCKET\n")
    (row,) = predict(CAT, "--classes", "cat,rocket", "--fast", "--examples", "fixes.csv", "--reject")
    assert row["label"] == "rocket"


@pytest.mark.parametrize("fitted", [20_000, 7])
def test_adapting_to_a_skewed_folder_does_no_harm(monkeypatch, fitted):
    monkeypatch.setattr(scores, "_FITTED_PHOTOS", fitted)
    folder = views("cat", Path("skewed"), 30)
    (folder / "cat 0-15 broken.jpg").touch()
    classifier, photos = Fast([*NAMES, "lynx", "tiger", "rabbit"]), [folder, SAMPLES / "rocket.jpg"]
    plain, adapted = (classifier.predict(photos, adapt=adapt) for adapt in (False, True))
    assert [(it.path, it.label, it.error) for it in adapted] == [(it.path, it.label, it.error) for it in plain]
    assert adapted[0].score > plain[0].score


def test_a_name_that_is_not_understood_is_said_and_never_given():
    result = zsl("predict", SAMPLES, "--fast", "--classes", "Katze,cat,Rakete,Pferd (horse)", "--explain")
    assert "does not understand 'Katze', 'Rakete', so" in result.stderr
    assert "Katze" not in result.stdout
    assert Fast("Katze,cat").explain()[0].built_from == []
    assert "does not understand 'Hund', 'Katze'" in refusal("predict", CAT, "--fast", "--classes", "Hund,Katze")


def test_nothing_that_a_class_is_built_from_describes_a_person():
    explained = Fast("photo of oneself,portrait,swimwear model,bodybuilder poster").explain()
    assert not {"beefcake", "cheesecake", "nude"} & {name for item in explained for name, _ in item.built_from}
