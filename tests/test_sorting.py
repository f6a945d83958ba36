import shutil
from pathlib import Path

import pytest
from conftest import CAT, CLASSES, NAMES, predict, refusal


def contents(folder):
    files = (path for path in Path(folder).rglob("[!.]*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


@pytest.mark.parametrize("link", [[], ["--link"]])
def test_sorting_is_safe_to_rerun_inside_the_input(photos, link):
    (photos / "trip").mkdir()
    (photos / "trip/cat.jpg").write_bytes(CAT.read_bytes() + b"another")
    originals = contents(photos)
    for _ in range(2):
        assert len(predict(photos, "--classes", CLASSES, "--sort-into", photos / "sorted", *link)) == 6
        expected = {f"{name}/{name}.jpg": originals[f"{name}.jpg"] for name in NAMES}
        assert contents(photos / "sorted") == expected | {"cat/cat (2).jpg": originals["trip/cat.jpg"]}
    assert (photos / "sorted/cat/cat.jpg").is_symlink() == bool(link)
    assert len(predict(photos, "--classes", CLASSES)) == 6
    shutil.rmtree(photos / "sorted")
    assert contents(photos) == originals


def test_a_new_label_moves_our_copy_but_nothing_of_the_users(photos):
    Path("out/cat").mkdir(parents=True)
    Path("out/cat/cat.jpg").write_text("the user's")
    inputs = [photos / "cat.jpg", photos / "rocket.jpg", "--sort-into", "out", "--classes"]
    predict(*inputs, "cat,rocket")
    Path("out/rocket/rocket.jpg").write_text("edited")
    predict(*inputs, "animal,vehicle")
    found = contents("out")
    assert sorted(found) == ["animal/cat.jpg", "cat/cat.jpg", "rocket/rocket.jpg", "vehicle/rocket.jpg"]
    assert (found["cat/cat.jpg"], found["rocket/rocket.jpg"]) == (b"the user's", b"edited")


def test_class_names_cannot_leave_the_folder_and_come_back_as_examples(photos):
    arguments = (photos, "--classes", "../cat,/espresso/coffee", "--reject")
    first = predict(*arguments, "--sort-into", "out")
    assert {Path(name).parent.name for name in contents("out")} == {
        "%2E.%2Fcat",
        "%2Fespresso%2Fcoffee",
        "_none of these",
    }
    assert [row["label"] for row in predict(*arguments, "--examples", "out")] == [row["label"] for row in first]


def test_the_input_is_not_a_destination(photos):
    assert "holds photos" in refusal("predict", photos, "--sort-into", photos)
    assert "holds photos" in refusal("predict", ".", "--sort-into", photos)


def test_paths_from_stdin_do_not_sort_the_output_again(photos):
    for _ in range(2):
        found = "\n".join(map(str, Path().rglob("cat*.jpg")))
        predict("-", "--classes", CLASSES, "--sort-into", "out", input=found)
    assert list(contents("out")) == ["cat/cat.jpg"]
