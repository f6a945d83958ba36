"""`zsl serve` in Chromium, on cached photos:  python benchmarks/serve.py DATA   (about 10 minutes)

DATA is the folder of labelled sets that accuracy.py takes. Their photos are repeated to fill the library, so that as
many are in doubt as in a real one. A time runs from the key press to the frame that shows its result.
"""

import argparse
import os
import secrets
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

from fixtures import LARGE, cached_library, make_photos
from playwright.sync_api import sync_playwright

from zsl_app.outputs.terminal import table

SETS = ("everyday", "food", "scenes", "actions", "dogs", "flowers", "documents", "tags")
CLASSES = "dog,cat,food,flower,car,person,beach,document,bird,furniture"
NEW = ("lamp", "piano", "forest", "aeroplane", "kitchen")
QUERIES = ("red flowers", "a child reading", "animals", "snowy mountain", "pizza")
SHOWN = "$('.card') && [...$('#grid').querySelectorAll('img')].every(it => it.naturalWidth || !isOnScreen(it))"
SORTED = "store.sorting?.edits === server.edits && !groups.waiting.length"
SETTLED = f"{SORTED} && store.sorting.stage === 'done'"
SCROLL = """async () => {
    const gaps = [], frame = () => new Promise(requestAnimationFrame);
    for (let count = 0, last = await frame(); count < 300; count++) {
        $("#grid").scrollTop += 25;
        gaps.push(-last + (last = await frame()));
    }
    return gaps;
}"""


def until(page, condition):
    page.evaluate(f"""async () => {{
        const isOnScreen = it => it.getBoundingClientRect().top < innerHeight;
        for (const end = Date.now() + 120_000; Date.now() < end;) {{
            await new Promise(requestAnimationFrame);
            if ({condition}) return;
        }}
        throw new Error("That took over two minutes.");
    }}""")
    return time.perf_counter()


@contextmanager
def served(page, folder, *options):
    command = [sys.executable, "-m", "zsl_app", "serve", folder, "--no-browser", "-q", *options]
    with tempfile.TemporaryDirectory() as data:
        process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | {"XDG_DATA_HOME": data})
        try:
            page.goto(process.stdout.readline())
            yield process
        finally:
            page.goto("about:blank")
            process.terminate()
            process.wait()


def scroll(page, figures, name):
    gaps = page.evaluate(SCROLL)
    start = time.perf_counter()
    figures[f"{name}: pictures complete after it, s"].append(until(page, SHOWN) - start)
    figures[f"{name}: frames a second"].append(1000 / statistics.mean(gaps))
    figures[f"{name}: longest frame, ms"].append(max(gaps))


def session(page, library, figures, number):
    def timed(key, **conditions):
        start, edits = time.perf_counter(), page.evaluate("server.edits")
        page.keyboard.press(key)
        for name, condition in conditions.items():
            figures[f"{name}, s"].append(until(page, condition.replace("EDITED", f"server.edits > {edits}")) - start)

    start = time.perf_counter()
    with served(page, library, "--classes", CLASSES) as process:
        for name, condition in {"First screen": SHOWN, "All labelled": SORTED, "All checked": SETTLED}.items():
            figures[f"{name}, s"].append(until(page, condition) - start)
        time.sleep(3)
        # A description keeps the text cache from knowing the words.
        page.fill("#add input", f"{NEW[number]} ({secrets.token_hex(2)})")
        timed("Enter", **{"New class: sorted": f"EDITED && {SORTED}", "New class: checked": SETTLED})
        page.fill("#search", QUERIES[number] + " " + secrets.token_hex(1))
        timed(secrets.choice("abcdefgh"), Search="view.found.sections.at(-1).title === 'By what they show'")
        page.click("text=Least certain")
        page.click("#cell-0")
        page.focus("text=More like this")
        timed("Enter", **{"More like this": "view.found?.sections.length"})
        page.click("text=Least certain")
        page.click("#cell-0")
        page.click("#cell-11", modifiers=["Shift"])
        timed("1", **{"Correction: saved and shown": "EDITED && groups.corrected.length", "Correction: learnt": SORTED})
        until(page, SETTLED)
        scroll(page, figures, "Scrolling")
        status = Path(f"/proc/{process.pid}/status").read_text()
        figures["Server's peak memory, MB"].append(int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--photos", type=int, default=50_000)
    parser.add_argument("--rounds", type=int, default=5, choices=range(1, 6))
    parser.add_argument("--keep", type=Path, help="a folder for the library, which is then used again")
    args, figures = parser.parse_args(), defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        folder = args.keep or Path(scratch)
        os.environ["ZSL_CACHE_DIR"] = str(folder / "cache")
        library = cached_library(folder / f"{args.photos}", args.photos, [args.data / name for name in SETS])
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        for number in range(args.rounds):
            session(page, library, figures, number)
        with served(page, make_photos(folder / "large", 300, LARGE, scenes=6)):
            until(page, "server.read === everyPhoto.length")
            scroll(page, figures, "Scrolling 12 MP photos")
    rows = [[name, *(f"{how(found):.2f}" for how in (statistics.median, max))] for name, found in figures.items()]
    print(table([f"{args.photos:,} photos", "median", "largest"], rows))


if __name__ == "__main__":
    main()
