"""`zsl serve`, as a user works in it."""

import csv
import os
import shutil
from pathlib import Path

import pytest
from browsers import HOSTILE, card, centre, downloaded, drag, entry, expect_counts, move, serving
from conftest import SAMPLES, predict, views
from playwright.sync_api import expect


@pytest.fixture
def library(shared_cache):
    for name in ("cat", "coffee", "rocket"):
        views(name, Path("Pictures", "Zu\u0308rich" if name == "coffee" else "2026"), 4)
    Path("Pictures/broken.jpg").touch()
    return "Pictures"


def add(page, names):
    page.get_by_label("Add classes").fill(names)
    page.keyboard.press("Enter")


def edit(page, name):
    entry(page, name).click()
    page.get_by_role("button", name="Edit class").click()


def test_classes_are_edited_live_and_photos_are_found(tabs, library):
    with serving(library) as (address, _):
        page = tabs(address)
        page.get_by_role("button", name="+ cat", exact=True).click()
        add(page, f"coffee, {HOSTILE}")
        expect_counts(page, {"cat": 4, "coffee": 4, HOSTILE: 4, "Unreadable": 1})
        expect(page.locator(".card img").first).to_have_js_property("naturalWidth", 256)

        edit(page, HOSTILE)
        page.locator("[name=label]").fill("Cat")
        page.keyboard.press("Enter")
        expect(page.locator("#editor")).to_contain_text("duplicate class")
        page.locator("[name=label]").fill("Saturn")
        page.locator("[name=description]").fill("a rocket on its launch pad")
        page.keyboard.press("Enter")
        expect_counts(page, {"Saturn": 4})
        edit(page, "coffee")
        page.get_by_role("button", name="Merge into").click()
        page.keyboard.type("sat")
        page.keyboard.press("Enter")
        expect_counts(page, {"Saturn": 8, "cat": 4})
        page.locator("#undo").click()
        edit(page, "coffee")
        page.get_by_role("button", name="Remove").click()
        page.get_by_label("Set aside poor fits").click()
        expect_counts(page, {"None of these": 4, "Saturn": 4})

        entry(page, "cat").click()  # a search covers every view
        page.locator("#search").fill("Z\u00dcRICH")
        expect(page.locator(".section").first).to_contain_text("By file name4")
        page.locator("#search").fill("ein Heißgetränk")
        expect(page.locator(".card").first).to_contain_text("None of these")
        page.locator("#cell-11").click()
        last = page.locator("#cell-11 .label").inner_text()
        page.get_by_role("button", name="More like this").click()
        expect(page.locator("#cell-3 .label")).to_have_text(last)

        add(page, "cup, spoon")
        page.get_by_label("Several tags a photo").click()
        expect_counts(page, {"cup": 4, "spoon": 4, "cat": 4})
        entry(page, "spoon").click()
        page.locator("#cell-0").click()
        page.get_by_role("button", name="✕ spoon").click()
        expect_counts(page, {"cup": 4, "Corrections": 1})
        entry(page, "Corrections").click()
        expect(page.locator(".card .label")).to_have_text("cup")


def test_correcting_in_bulk_and_finishing(tabs, library):
    with serving(library, "--classes", "cat,coffee,rocket,elephant") as (address, _):
        page = tabs(address)
        expect_counts(page, {"cat": 4, "coffee": 4, "rocket": 4})
        entry(page, "Least certain").click()
        page.locator("#cell-0").click()
        page.locator("#cell-6").click(modifiers=["Shift"])
        page.locator("#cell-1").click(modifiers=["Control"])
        expect(page.locator("#deselect")).to_contain_text("6 selected")
        page.keyboard.press("Escape")
        drag(page, centre(page.locator("#cell-0")), centre(page.locator("#cell-6")))
        expect(page.locator("#deselect")).to_contain_text("4 selected")
        drag(page, centre(page.locator("#cell-0")), centre(entry(page, "None of these")))
        expect_counts(page, {"Corrections": 4})
        page.keyboard.press("Control+z")
        expect_counts(page, {"Corrections": 0, "None of these": 0})

        entry(page, "cat").click()
        page.locator("#cell-0").dblclick()
        if page.context.browser.browser_type.name == "firefox":  # its driver sends two single clicks
            page.keyboard.press("Enter")
        expect(page.locator("#viewer-path")).to_contain_text(str(Path(library, "2026", "cat").resolve()))
        page.keyboard.press("ArrowRight")
        expect(page.locator("#viewer-place")).to_have_text("2 of 4")
        page.locator("#zoom-in").click()
        expect(page.locator("#stage img")).to_have_css("scale", "1.5")
        page.keyboard.press("Escape")
        expect(page.locator("#cell-1")).to_have_attribute("aria-selected", "true")
        expect_counts(page, {"Corrections": 0})
        page.keyboard.press("Shift+ArrowRight")
        move(page, "ant")
        expect_counts(page, {"Corrections": 2, "ant": 4, "elephant": 0, "Changed by learning": 2})
        entry(page, "Changed by learning").click()
        expect(page.locator(".card .detail")).to_have_text(["was: cat"] * 2)

        page.get_by_role("button", name="Finish").click()
        table = downloaded(page, page.get_by_role("button", name="Save CSV"), Path("labels.csv"))
        labels = [row["label"] for row in csv.DictReader(table.read_text().splitlines())]
        assert labels == [*["ant"] * 4, *["rocket"] * 4, *["coffee"] * 4, ""]
        page.locator("#destination").fill(".")
        page.get_by_role("button", name="Sort into folders").click()
        expect(page.locator("#outcome")).to_contain_text("a new folder")
        page.locator("#destination").fill("sorted")
        page.get_by_role("button", name="Sort into folders").click()
        expect(page.locator("#outcome")).to_contain_text("Sorted into")
        assert len(list(Path("sorted/ant").rglob("cat*.jpg"))) == 4
        shutil.copy(SAMPLES / "coins.jpg", changed := Path(library, "2026", "rocket 0-0.jpg"))
        page.get_by_role("button", name="Write sidecars").click()
        expect(page.locator("#outcome")).to_contain_text("changed or went away")
        assert b">rocket<" in Path(library, "2026", "rocket 0-1.jpg.xmp").read_bytes()
        assert not Path(f"{changed}.xmp").exists()


def test_work_survives_two_tabs_a_kill_and_renaming(tabs, library):
    with serving(library, "--classes", "cat,coffee,rocket") as (address, process):
        first, second = tabs(address), tabs(address)
        for page, name, key in [(first, "cat 0-0", "2"), (second, "rocket 0-0", "0")]:
            page.bring_to_front()
            expect_counts(page, {"rocket": 4})
            card(page, name).click()
            page.keyboard.press(key)
            expect(page.locator("#toast")).to_be_visible()
        edit(second, "coffee")
        second.locator("[name=label]").fill("espresso")
        second.keyboard.press("Enter")
        first.bring_to_front()
        expect(entry(first, "espresso")).to_be_visible()
        expect_counts(first, {"Corrections": 2})
        file = first.locator("#keeping").inner_text().partition(" in ")[2]
        process.kill()
        expect(first.locator("#status")).to_contain_text("zsl has stopped")

    Path(library).rename("Moved")
    Path("Moved/2026/cat 0-0.jpg").rename("Moved/other name.jpg")
    shutil.copy(SAMPLES / "cat.jpg", "Moved/2026/cat 0-0.jpg")
    labels = {os.path.basename(row["path"]): row["label"] for row in predict("Moved", "--examples", file, status=1)}  # noqa: PTH119
    assert [labels[name] for name in ("other name.jpg", "rocket 0-0.jpg")] == ["espresso", None]
    with serving("Moved", "--classes", "cat,coffee,rocket") as (address, _):
        page = tabs(address, width=360)
        page.get_by_role("button", name="Classes").click()
        expect(page.locator("#classes span")).to_have_text(["cat", "espresso", "rocket"])
        entry(page, "Corrections").click()
        expect(page.locator(".card .caption")).to_have_text(["None of theserocket 0-0.jpg", "espressoother name.jpg"])
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
