import json
import os
import shutil
from pathlib import Path

import pytest
from browsers import HOSTILE, card, centre, downloaded, entry, expect_counts, move
from conftest import CAT, SAMPLES, predict
from playwright.sync_api import expect

from zsl_app import Classifier, Prediction
from zsl_app.outputs import report
from zsl_app.outputs.sink import Request

pytestmark = pytest.mark.usefixtures("shared_cache")
PAGE = Path("report.html")


def reported(*arguments, **options):
    predict(*arguments, "--report", PAGE, **options)
    return PAGE.absolute().as_uri()


def correct(page, name, typed):
    page.bring_to_front()
    page.locator("#search").fill(name)
    page.locator(".card").last.click()
    move(page, typed)


def save(page):
    downloaded(page, page.locator("#save"), Path("corrections.csv"))
    rerun = page.locator("#rerun").inner_text()
    page.keyboard.press("Escape")
    return rerun


def test_two_rounds_of_corrections(tabs, photos):
    odd = photos / os.fsdecode(b'<b>"caf\xe9",.jpg')
    (photos / "coffee.jpg").rename(odd)
    (photos / "broken.jpg").touch()
    shutil.copytree(SAMPLES, "my examples/cat", ignore=lambda _, names: set(names) - {"cat.jpg"})
    arguments = (photos, "--classes", f"cat,espresso,=SUM(A1),{HOSTILE}", "--reject", "--examples", "my examples")
    page, other = tabs(address := reported(*arguments, status=1)), tabs(address)
    expect(page.locator("h1")).to_contain_text("6 photos")
    expect(page.locator("aside")).to_contain_text("full paths")
    expect_counts(page, {HOSTILE: 2, "espresso": 1})
    entry(other, "Unreadable").click()
    expect(other.locator("main")).to_contain_text("the file is empty")

    correct(page, "caf", "=sum")
    correct(other, "coins", "cat")
    page.reload()
    expect_counts(page, {"espresso": 0, "=SUM(A1)": 1, "cat": 2})
    expect(page.locator("#save")).to_have_text("Save 2 corrections")
    page.bring_to_front()
    assert save(page) == "--examples 'my examples' --examples corrections.csv"
    expect(page.locator("#save")).to_have_text("2 corrections saved")
    assert '"=' not in Path("corrections.csv").read_text()

    arguments += ("--examples", "corrections.csv")
    page = tabs(reported(*arguments, status=1), profile="another browser")
    correct(page, "rocket.jpg", "none")
    expect(page.locator("#save")).to_have_text("Save 1 correction")
    assert save(page).count("corrections.csv") == 1
    labels = {row["path"]: row["label"] for row in predict(*arguments, status=1)}
    assert [labels[str(it)] for it in (odd, photos / "coins.jpg", photos / "rocket.jpg")] == ["=SUM(A1)", "cat", None]


def test_stored_corrections_belong_to_content_and_outlive_other_reports(tabs, photos):
    page = tabs(reported(photos, "--classes", "cat,rocket,coffee"))
    correct(page, "coins", "rocket")
    old = json.dumps([[str(photos / "astronaut.jpg"), "cat"]])  # as 0.1.0 stored them
    page.evaluate("old => localStorage.setItem(`zsl ${location.pathname}`, old)", old)
    page.reload()
    expect_counts(page, {"Corrections": 2})

    photos.rename("moved")
    photos.mkdir()
    shutil.copy(CAT, photos / "coins.jpg")
    page.goto(reported(photos, "--classes", "cat,rocket"))
    expect_counts(page, {"Corrections": 0, "cat": 1})
    correct(page, "coins", "rocket")
    page.goto(reported("moved", "--classes", "cat,spacecraft"))
    expect_counts(page, {"Corrections": 3, "rocket": 2, "spacecraft": 1})


def test_tags_are_corrected_as_a_set(tabs, photos):
    arguments = (photos / "coffee.jpg", "--classes", "cup,spoon,cat", "--tags")
    page = tabs(reported(*arguments))
    entry(page, "spoon").click()
    card(page, "coffee").click()
    move(page, "cat")
    save(page)
    assert sorted(predict(*arguments, "--examples", "corrections.csv")[0]["tags"]) == ["cat", "cup"]


def test_ten_thousand_photos_by_keyboard_on_a_phone(tabs, monkeypatch):
    long = "a domestic short-haired cat"
    file = report._file(Prediction(str(CAT)), 40)
    monkeypatch.setattr(report, "_file", lambda it, side: file | {"content": it.path.zfill(32)})
    with report.Report(PAGE, Request()).open(Classifier([long, "dog"]).labeller) as sink:
        for number in range(10_000):
            label = long if number % 2 else "dog"
            sink.add(Prediction(str(number), label, 0.9, ((label, 0.5 + number / 20_000),)))
    page = tabs(PAGE.absolute().as_uri(), width=360)
    page.get_by_role("button", name="Classes").click()
    entry(page, long).focus()
    page.keyboard.press("Enter")
    expect(page.locator("#grid")).to_be_focused()
    expect(page.locator("#cell-0 .detail")).to_have_text("1")  # the least certain
    page.keyboard.press("End")
    last = page.locator("#cell-4999")
    expect(last).to_be_in_viewport(ratio=1)
    assert page.locator(".card").count() < 30
    assert last.locator(".label").evaluate(
        "it => it.scrollHeight < it.clientHeight + 4 && it.scrollWidth <= it.clientWidth"
    )
    page.get_by_role("button", name="✓ Right").focus()
    page.keyboard.press("Enter")
    expect(page.locator("#grid")).to_be_focused()
    expect(page.locator(".card.corrected.cursor")).to_have_css("outline-style", "solid")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


@pytest.mark.parametrize("browser", ["chromium"], indirect=True)
def test_a_double_click_corrects_nothing(tabs, photos):
    page = tabs(reported(photos, "--classes", "cat,rocket,coffee"))
    page.locator("#cell-0").click()
    page.mouse.move(*centre(page.locator("#chosen").get_by_role("button", name="None of these")))
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.get_by_role("button", name="Move to").dblclick()
    expect(page.locator("#picker")).to_be_visible()
    expect_counts(page, {"Corrections": 0})
