import os
import shutil
from pathlib import Path

import pytest
from conftest import CAT, predict
from playwright.sync_api import expect, sync_playwright

from zsl_app import Classifier, Prediction
from zsl_app.outputs import report
from zsl_app.outputs.sink import Request

QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
HOSTILE = "</script><img src=x onerror=alert(1)> rocket"


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page, problems = browser.new_page(), []
        page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
        page.on("pageerror", lambda error: problems.append(error))
        page.on(
            "request",
            lambda request: (
                request.url.startswith(("data:", "blob:"))
                or request.is_navigation_request()
                or problems.append(request)
            ),
        )
        yield page
        assert not problems


def test_review_correct_and_rerun(page, photos):
    odd = photos / os.fsdecode(b'<b>"caf\xe9",.jpg')
    (photos / "coffee.jpg").rename(odd)
    (photos / "broken.jpg").touch()
    arguments = (photos, "--classes", f"cat,espresso,=SUM(A1),{HOSTILE}", "--reject")
    predict(*arguments, "--report", "report.html", status=1)
    page.goto(Path("report.html").absolute().as_uri())
    expect(page.locator("h1")).to_contain_text("6 photos")
    expect(page.locator("h2", has_text=HOSTILE)).to_have_count(1)
    expect(page.locator("section", has_text="cat.jpg")).to_contain_text("Built from")
    expect(page.locator(".photo img").first).to_have_js_property("naturalWidth", 160)

    page.get_by_role("button", name="Unreadable 1").click()
    expect(page.locator("main")).to_contain_text("the file is empty")
    for view, name, typed in [("Least certain", "caf", "=sum"), ("Rejected", "coins.jpg", "cat")]:
        page.get_by_role("button", name=view).click()
        page.locator(".photo", has_text=name).click()
        page.locator("#search").fill(typed)
        page.keyboard.press("Enter")
    page.reload()
    with page.expect_download() as download:
        page.get_by_role("button", name="Save 2 corrections").click()
    download.value.save_as("corrections.csv")
    assert '"=' not in Path("corrections.csv").read_text()
    labels = {row["path"]: row["label"] for row in predict(*arguments, "--examples", "corrections.csv", status=1)}
    assert [labels[str(path)] for path in (odd, photos / "coins.jpg", photos / "cat.jpg")] == ["=SUM(A1)", "cat", "cat"]


def test_ten_thousand_photos_are_drawn_a_page_at_a_time_on_a_phone(page, monkeypatch):
    prediction = Prediction(str(CAT), "cat", 0.9, (("cat", 0.9),))
    thumbnail = report._thumbnail(prediction)
    monkeypatch.setattr(report, "_thumbnail", lambda _: thumbnail)
    with report.Report("report.html", Request()).open(Classifier("cat,dog")) as sink:
        for _ in range(10_000):
            sink.add(prediction)
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(Path("report.html").absolute().as_uri())
    expect(page.locator(".photo")).to_have_count(24)
    page.get_by_role("button", name="Show more (9,976 left)").click()
    expect(page.locator(".photo")).to_have_count(264)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
