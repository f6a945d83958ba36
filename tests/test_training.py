import csv
import json
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import scipy.io
from conftest import CAT, NAMES, ROOT, SMALL, predict, refusal, views, weights, zsl
from worlds import FIXED, world

from zsl_app import Classifier, Model, ZslError, evaluate_model, train_model, update_model
from zsl_app.datasets import splits
from zsl_app.datasets.readers import Dataset, read_dataset
from zsl_app.glap.methods import METHODS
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


@pytest.mark.parametrize(
    "options",
    [[], ["--vectors", "minilm", "--method", "glap2"], ["--method", "sje"], ["--method", "hap"], ["--method", "amp"]],
)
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


@pytest.mark.parametrize("version", [1, 2])
def test_a_model_of_an_earlier_format_opens(version):
    (result,) = Classifier(model=ROOT / f"tests/data/model-v{version}.safetensors").predict(CAT)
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


@pytest.mark.parametrize("ending", ["npz", "mat"])
def test_our_own_export_trains_as_its_photos_do(zoo, ending):
    zsl("cache", "zoo", "--extractor", SMALL, "--export", f"zoo.{ending}")
    options = {"attributes": "sheet.csv", "unseen": "unseen.txt"}
    direct, exported = evaluate_model("zoo", extractor=SMALL, **options), evaluate_model(f"zoo.{ending}", **options)
    assert (exported.confusion, exported.extractor) == (direct.confusion, SMALL)
    assert exported.settings["precision"] == pytest.approx(direct.settings["precision"], rel=1e-3)
    assert Classifier(model=train_model(f"zoo.{ending}")).predict(CAT)[0].label == "cat"


@pytest.fixture
def arrays():
    x, y, vectors, test, truth, _ = world(0, noise=0.8, photos=10)
    names = [f"kind {letter}{number}" for letter in "fedcba" for number in range(6)]
    return {"features": np.vstack([x, test]), "labels": np.r_[y, truth], "attributes": vectors, "class_names": names}


def test_features_give_one_result_however_they_are_saved(arrays):
    x, y, vectors, names = arrays.values()
    np.savez("plain.npz", **arrays, unseen=names[30:])
    np.savez("named.npz", X=x.T, Y=np.array(names, "S")[y], att=vectors, classes=names, unseen=range(30, 36))
    np.savez("from one.npz", **arrays | {"labels": y + 1.0}, unseen=range(31, 37))
    np.savez("numbers.npz", features=x, labels=y + 100, attributes=vectors, unseen=range(130, 136))
    cells = {"class_names": np.array(names, object), "unseen": names[30:]}
    scipy.io.savemat("columns.mat", {"features": x.T, "labels": y + 1, "att": vectors.T, **cells})
    scipy.io.savemat("rows.mat", arrays | {"unseen": np.arange(30, 36)})
    found = [evaluate_model(path, attributes=True, settings=FIXED) for path in sorted(Path().glob("*.*"))]
    assert len({(it.per_class_accuracy, it.seen_classes) for it in found}) == 1
    assert (len(found), found[0].per_class_accuracy > 70, found[0].classes[0].pretrained) == (6, True, "unknown")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"labels": np.arange(7)}, "for 7 labels"),
        ({"labels": np.full(360, 0.5)}, "whole numbers"),
        ({"class_names": np.array(["a", None], object)}, "Python objects"),
        ({"class_names": ["a", "b"]}, "only 2 class names"),
        ({"features": np.full((360, 3), np.nan)}, "finite"),
        ({"features": np.zeros((360, 2, 2))}, "two dimensions"),
        ({"attributes": np.ones((5, 4))}, "for 36 classes"),
    ],
)
def test_wrong_features_are_refused(arrays, change, message):
    np.savez("wrong.npz", **arrays | change)
    with pytest.raises(ZslError, match=message):
        read_dataset("wrong.npz")


def test_repeats_change_a_split_that_is_not_published_and_come_as_tables(arrays):
    np.savez("=a_b.npz", **arrays)
    singles = [evaluate_model("=a_b.npz", attributes=True, settings={"seed": seed}) for seed in range(3)]
    assert len({tuple(it.name for it in result.classes) for result in singles}) == 3
    figures, call = [it.per_class_accuracy for it in singles], ("evaluate", "=a_b.npz", "--attributes", "--repeats", 3)
    result = json.loads(zsl(*call, "--format", "json").stdout)
    assert result["runs"]["per_class_accuracy"] == pytest.approx(figures)
    assert [result["per_class_accuracy"], result["spread"]["per_class_accuracy"]] == pytest.approx(
        [np.mean(figures), np.std(figures, ddof=1)]
    )
    first = next(csv.DictReader(zsl(*call, "--format", "csv").stdout.splitlines()))
    assert (first["data set"], float(first["mean"])) == ("'=a_b", pytest.approx(np.mean(figures), abs=0.01))
    latex = zsl(*call, "--format", "latex", "--method", "pst").stdout
    assert all(part in latex for part in (r"=a\_b &", r"$\pm$", "pst{*}", "Transductive"))


def test_table_iii_has_every_method_and_marks_the_transductive_ones(arrays):
    np.savez("own.npz", **{name: arrays[name] for name in ("features", "labels", "attributes")})
    rows = csv.DictReader(zsl("experiments", "own.npz", "--table", "III", "--format", "csv").stdout.splitlines())
    means = {row["column"]: float(row["mean"]) for row in rows}
    assert [name for name in means if "*" in name] == ["pst*", "tmv*", "uda*", "posterior, adapted*"]
    assert len(means) == len(METHODS) + 1
    assert min(means.values()) > 100 / 9 * 3


def test_training_starts_from_the_names_and_learns_what_they_do_not_say(shared_cache):
    """Nothing among the seen classes is like a rocket or a cup, and two of them have names that say nothing."""
    seen = {"astronaut": "astronaut", "Rex": "cat", "Momo": "cat negative", "coins": "coins", "x-ray": "coins negative"}
    for name, subject in (seen | {"rocket": "rocket", "espresso": "coffee"}).items():
        views(subject, Path("zoo", name), 5)
    train_model("zoo", unseen=["rocket", "espresso"]).save("model")
    unseen = Classifier(model="model").predict(["zoo/espresso", "zoo/rocket"])
    assert [it.label for it in unseen] == ["espresso"] * 5 + ["rocket"] * 5
    assert min(it.score for it in unseen) > 0.75
    assert [it.label for it in Classifier(list(seen), model="model").predict(["zoo/Momo", "zoo/Rex"])[4:6]] == [
        "Momo",
        "Rex",
    ]
    assert Classifier("Kaffee,Rakete", model="model").predict("zoo/rocket")[0].label == "Rakete"
    for photo in Path("zoo").glob("*/*-4.jpg"):  # now no seen photo can be held out
        photo.unlink()
    few = Classifier(model=train_model("zoo", unseen=["rocket", "espresso"]), generalized=True)
    assert [it.label for it in few.predict(["zoo/astronaut", "zoo/espresso"])[3:5]] == ["astronaut", "espresso"]
    assert train_model("zoo", names=False).blocks.keys() == {"words"}
