import json
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import scipy.io
from conftest import CAT, NAMES, ROOT, SMALL, predict, refusal, views, weights, zsl
from worlds import FIXED

from zsl_app import Classifier, Model, ZslError, evaluate_model, train_model, update_model
from zsl_app.datasets import splits
from zsl_app.datasets.readers import Dataset, read_dataset
from zsl_common import tensors

CLASSES = [f"{name}{ending}" for ending in ("", " negative") for name in NAMES]
ROWS = {name: [int(name.startswith(subject)) for subject in NAMES] + [int(" " in name)] for name in CLASSES}
UNSEEN = ["cat negative", "rocket"]


def sheet(path, classes):
    Path(path).write_text(
        "\n".join(
            ",".join(map(str, row))
            for row in [["class", *NAMES, "inverted"], *([name, *ROWS[name]] for name in classes)]
        )
    )
    return path


@pytest.fixture
def zoo():
    for name in CLASSES:
        views(name, Path("zoo", name), 5)
    Path("unseen.txt").write_text("Cat_Negative\nrocket\n")
    return "zoo", "--extractor", SMALL, "--attributes", sheet("sheet.csv", CLASSES[::-1]), "--unseen", "unseen.txt"


@pytest.mark.parametrize("options", [[], ["--vectors", "minilm", "--method", "glap2"], ["--method", "sje"]])
def test_predict_gives_the_labels_that_evaluate_counted(zoo, tmp_path, options):
    result = json.loads(zsl("evaluate", *zoo, *options, "--format", "json").stdout)
    zsl("train", *zoo, *options, "-o", "model.safetensors")
    Path("elsewhere").mkdir()
    rows = predict(
        *(tmp_path / "zoo" / name for name in UNSEEN), "--model", "../model.safetensors", "--no-cache", cwd="elsewhere"
    )
    counts = Counter((Path(row["path"]).parent.name, row["label"]) for row in rows)
    assert [[counts[true, guess] for guess in UNSEEN] for true in UNSEEN] == result["confusion"]
    assert result["per_class_accuracy"] >= 80


def test_evaluate_reports_overlap_generalized_accuracy_and_a_plot(zoo):
    Path("zoo/rocket/bad.jpg").touch()
    text = zsl("evaluate", *zoo, "--generalized", "--adapt", "--plot", "plot.png", status=1).stdout
    assert "harmonic mean" in text
    assert "adapted to the test photos" in text
    assert "a kind of it" in next(
        line for line in text.splitlines() if line.startswith("| rocket")
    )  # ImageNet's missile
    assert Path("plot.png").read_bytes().startswith(b"\x89PNG")
    shutil.copy(CAT, "photo.png")
    assert "never overwritten" in refusal("evaluate", *zoo, "--plot", "photo.png")


def test_updating_matches_training_afresh(zoo):
    options = {"extractor": SMALL, "settings": FIXED}
    shutil.move("zoo/cat negative", "test")
    afresh = train_model("zoo", attributes="sheet.csv", **options)
    Path("more/cat").mkdir(parents=True)
    shutil.move("zoo/coins", "more")
    shutil.move("zoo/cat/cat 0-0.jpg", "more/cat")
    train_model("zoo", attributes=sheet("old.csv", set(CLASSES) - {"coins", "cat negative"}), **options).save("old")
    shutil.rmtree("zoo")
    assert "has none for 'coins'" in refusal("train", "more", "--update", "old", "-o", "new")
    zsl("train", "more", "--update", "old", "--attributes", sheet("new.csv", ["coins", "cat negative"]), "-o", "new")
    online = Model.load("new")
    assert (online.seen, online.unseen, online.targets) == (afresh.seen, afresh.unseen, afresh.targets)
    np.testing.assert_allclose(online.statistics.scatter, afresh.statistics.scatter, atol=1e-6)
    np.testing.assert_allclose(online.statistics.means, afresh.statistics.means, atol=1e-6)
    np.testing.assert_array_equal(online.blocks["attributes"], afresh.blocks["attributes"])


def test_an_update_counts_no_photo_twice(zoo):
    model = train_model("zoo", extractor=SMALL)
    model.save("model")
    views("cat", Path("zoo/cat"), 1, seed=7)
    assert "50 of the photos are in the model already" in zsl("train", "zoo", "--update", "model", "-o", "model").stderr
    assert update_model(Model.load("model"), "zoo").statistics.counts.sum() == model.statistics.counts.sum() + 1


def test_new_classes_by_row_or_by_name(zoo):
    shutil.move("zoo/cat negative", "test")
    known = sheet("known.csv", set(CLASSES) - {"cat negative"})
    by_rows, by_both = (
        train_model("zoo", extractor=SMALL, attributes=known, vectors=words) for words in (None, "minilm")
    )
    rivals = ["cat negative", "rocket", "coins"]
    with pytest.raises(ZslError, match="has none for 'cat negative'"):
        Classifier(rivals, model=by_rows)
    for classifier in (
        Classifier(rivals, model=by_rows, attributes="sheet.csv"),
        Classifier(rivals, model=update_model(by_both, classes="cat negative")),
    ):
        assert {it.label for it in classifier.predict("test")} == {"cat negative"}
        assert "cat" in dict(classifier.explain()[0].built_from)


def test_a_trained_model_rejects_photos_from_another_domain(zoo):
    for name in CLASSES:
        if not name.startswith(("cat", "coins")):
            shutil.rmtree(f"zoo/{name}")
    classifier = Classifier(model=train_model("zoo", extractor=SMALL))
    assert [it.label for it in classifier.predict([CAT, CAT.with_name("rocket.jpg")], reject=True)] == ["cat", None]


def test_damaged_and_mismatched_models_are_refused(zoo):
    train_model("zoo", extractor=SMALL).save("good")
    data = Path("good").read_bytes()
    Path("cut").write_bytes(data[:-9])
    Path("flipped").write_bytes(data[:-9] + bytes([data[-9] ^ 1]) + data[-8:])
    tensors.write("newer", "zsl model", 99, {}, {})
    weights("resnet18", "other.pth")
    for arguments, message in [
        (["cut"], "damaged"),
        (["flipped"], "checksum"),
        (["newer"], "Upgrade"),
        (["good", "--extractor", "res_fc"], "was trained on"),
        (["good", "--checkpoint", f"{SMALL}=other.pth"], "other weights"),
    ]:
        assert message in refusal("predict", CAT, "--model", *arguments)


def test_a_format_1_model_opens():
    (result,) = Classifier(model=ROOT / "tests/data/model-v1.safetensors").predict(CAT)
    assert result.label == "cat"


def published(root, images, files):
    """The zoo in a published layout. Classes are numbered in another order than their lines and their folders."""
    shutil.copytree("zoo", Path(root, images))
    numbered = "".join(f"{number:5}\t{name}\n" for number, name in reversed(list(enumerate(CLASSES, 1))))
    matrix = "\n".join(" ".join(map(str, ROWS[name])) for name in CLASSES)
    for name, text in {"classes.txt": numbered, **files}.items():
        Path(root, name).parent.mkdir(exist_ok=True)
        Path(root, name).write_text(matrix if text is None else text)
    return root


def test_published_layouts_and_the_experiments(zoo):
    titles = "".join(f"{number} title_{number}\n" for number in range(1, 7))
    awa = published(
        "AwA2",
        "JPEGImages",
        {
            "predicates.txt": titles,
            "predicate-matrix-continuous.txt": None,
            "testclasses.txt": "\n".join([*UNSEEN, "coins"]),
        },
    )
    cub = published(
        "outer/CUB",
        "images",
        {
            "image_class_labels.txt": "",
            "../attributes.txt": titles,
            "attributes/class_attribute_labels_continuous.txt": None,
        },
    )
    for path in (awa, cub, "outer"):
        assert read_dataset(path).attributes.rows(UNSEEN).tolist() == [ROWS[name] for name in UNSEEN]
    shutil.rmtree("AwA2/JPEGImages/coins")
    result = evaluate_model(awa, extractor=SMALL, attributes=True)
    assert ([it.name for it in result.classes], result.classes_without_photos) == (UNSEEN, ["coins"])
    text = zsl("experiments", awa, "--extractor", SMALL, "--vectors", "minilm", "--plot", "figure.svg").stdout
    assert text.count("| AwA2 ") == 3 * 3 + 2
    assert "<svg" in Path("figure.svg").read_text()


def test_xlsa17():
    random, labels = np.random.default_rng(0), np.repeat(np.arange(20), 10)
    attributes, rows = random.random((20, 4)), np.arange(200) + 1
    features = attributes[labels] @ random.normal(size=(4, 30)) + random.normal(0, 0.01, (200, 30))
    names = np.array([f"bird {letter}" for letter in "tsrqponmlkjihgfedcba"], object)[:, None]
    places = {"test_unseen_loc": rows[160:, None], "test_seen_loc": rows[:160:10, None]}
    scipy.io.savemat("att_splits.mat", {"allclasses_names": names, "att": attributes.T, **places})
    with pytest.raises(ZslError, match=r"no res101\.mat"):
        read_dataset(".")
    scipy.io.savemat("res101.mat", {"features": features.T, "labels": labels[:, None] + 1})
    result = evaluate_model(".", attributes=True, generalized=True)
    assert [it.name for it in result.classes] == ["bird a", "bird b", "bird c", "bird d"]
    assert min(result.per_class_accuracy, result.generalized["seen"]) > 70
    assert train_model(".", attributes=True).statistics.counts.sum() == 144


def test_built_in_and_seeded_splits():
    def unseen(classes, choice):
        return splits.choose(Dataset("", classes, np.arange(len(classes))), choice, hold_out=True).unseen

    for kind, lists in json.loads((ROOT / "zsl_app/datasets/splits.json").read_text()).items():
        assert [len(unseen([*names, "other"], kind)) for names in lists.values()] == [10, 50]
    dogs = [f"n{number:08}-breed_{number}" for number in range(120)]
    assert len(unseen(dogs, None)) == 30
    assert unseen(dogs, None) == unseen(dogs[::-1], None)
    with pytest.raises(ZslError, match="'typo'"):
        unseen(dogs, ["breed 1", "typo"])
