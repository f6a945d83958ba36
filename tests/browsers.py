"""Real browsers, a running app, and what a user does in them."""

import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
HOSTILE = "</script><img src=x onerror=alert(1)> rocket"

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request):
    with sync_playwright() as playwright:
        if request.param == "chromium":
            yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        else:
            program = shutil.which("firefox-esr") or shutil.which("firefox")
            yield playwright.firefox.launch(executable_path=program, channel=program and "moz-firefox")


@pytest.fixture
def tabs(browser):
    """Opens an address in a new tab. No page may fail, show an alert, or ask for anything from elsewhere."""
    contexts, problems = {}, []

    def open_tab(address, profile="first", width=1200):
        if profile not in contexts:
            contexts[profile] = browser.new_context()
        page = contexts[profile].new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda it: it.url.startswith((address, "data:", "blob:")) or problems.append(it.url))
        page.goto(address)
        return page

    yield open_tab
    for context in contexts.values():
        context.close()
    assert not problems


@contextmanager
def serving(*arguments):
    """The address, and the process."""
    command = [sys.executable, "-m", "zsl_app.serve", *arguments, "--no-browser"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        try:
            address = process.stdout.readline().strip()
            assert address, process.stderr.read()
            yield address, process
        finally:
            process.terminate()
        said = process.communicate(timeout=30)[1]
        assert "Traceback" not in said, said


def entry(page, name):
    return page.locator("aside .entry").filter(has=page.get_by_text(name, exact=True))


def expect_counts(page, counts):
    for name, count in counts.items():
        expect(entry(page, name).locator("small")).to_have_text(f"{count:,}")


def card(page, name):
    return page.locator(".card").filter(has=page.locator(".detail", has_text=name)).first


def move(page, typed):
    page.keyboard.press("m")
    page.keyboard.type(typed)
    page.keyboard.press("Enter")


def downloaded(page, button, path):
    """Taken from the page, since a stock Firefox does not tell where it puts a download."""
    page.evaluate("() => { window.file = new Promise(done => { download = (name, blob) => done(blob.bytes()); }); }")
    button.click()
    path.write_bytes(bytes(page.evaluate("async () => [...await file]")))
    return path


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=5)
    page.mouse.up()
