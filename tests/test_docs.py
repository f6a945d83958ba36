"""The README's and the API page's examples, run as they are printed."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT, SAMPLES


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.fixture(autouse=True)
def samples():
    shutil.copytree(SAMPLES, "samples")


def test_commands_print_what_the_readme_shows():
    def without_figures(text):  # int8 scores differ a little between processors
        return [re.split(r"\s+\d+%\s+|\s\s+", line)[:3] for line in text.splitlines()]

    examples = [example for block in blocks("README.md", "console") for example in block.split("$ ")[1:]]
    assert len(examples) >= 2
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for example in examples:
        line, shown = example.split("\n", 1)
        printed = subprocess.run(line, shell=True, check=True, stdout=subprocess.PIPE, text=True, env=env).stdout
        assert without_figures(printed) == without_figures(shown)


@pytest.mark.parametrize("page", ["README.md", "docs/api.md"])
def test_python_examples_print_what_their_comments_say(page, capsys):
    code = "\n".join(blocks(page, "python"))
    exec(code, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*\)  # (.*)", code) != []


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / link).exists(), (page, link)
