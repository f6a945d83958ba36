"""Keywords in XMP sidecars, as exiftool reads them."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import CAT, predict
from PIL import Image

from zsl_app import Prediction
from zsl_app.outputs.sidecars import Sidecars
from zsl_app.outputs.sink import Request

THEIRS = """<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
 <rdf:Description rdf:about="" xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmlns:dc="http://purl.org/dc/elements/1.1/"
   xmlns:crs="http://ns.adobe.com/camera-raw-settings/1.0/" xmlns:darktable="http://darktable.sf.net/"
   xmp:Rating="4" crs:Exposure2012="+0.35">
  <!-- a note -->
  <dc:subject><rdf:Bag><rdf:li>Ferien</rdf:li><rdf:li>cat</rdf:li></rdf:Bag></dc:subject>
  <darktable:history>
   <rdf:Seq><rdf:li darktable:operation="crop" darktable:params="gz09eJ=="/></rdf:Seq></darktable:history>
 </rdf:Description>
</rdf:RDF></x:xmpmeta>
<?xpacket end="w"?>"""


def read(path):
    assert shutil.which("exiftool"), "Install exiftool."
    (tags,) = json.loads(subprocess.run(["exiftool", "-j", "-XMP:all", path], capture_output=True, check=True).stdout)
    return {name: value if isinstance(value, list) else [value] for name, value in tags.items()}


def label(path, *tags, **more):
    with Sidecars(None, Request()) as sink:
        sink.add(Prediction(path, next(iter(tags), None), tags=tags, **more))
    return sink


def test_the_command_writes_keywords_that_sorting_takes_along(photos):
    before = (photos / "cat.jpg").read_bytes()
    predict(photos, "--classes", "cat & <kitten>,coffee", "--xmp", "--sort-into", "s")
    assert read(photos / "cat.jpg.xmp")["Subject"] == ["cat & <kitten>"]
    assert read("s/coffee/coffee.jpg.xmp")["HierarchicalSubject"] == ["coffee"]
    assert not (photos / "coins.jpg.xmp").exists()  # a poor fit
    assert (photos / "cat.jpg").read_bytes() == before


def test_a_sidecar_keeps_all_that_it_had_and_a_rerun_replaces_only_ours():
    Path("a.jpg.xmp").write_text(THEIRS, "utf-8")
    before = read("a.jpg.xmp")
    label("a.jpg", "cat", "sofa", "猫")
    after = read("a.jpg.xmp")
    assert after["Subject"] == after["HierarchicalSubject"] == ["Ferien", "cat", "sofa", "猫"]
    assert all(after[name] == value for name, value in before.items() if name != "Subject")
    assert {"Rating", "Exposure2012", "HistoryParams"} <= before.keys()
    assert "<!-- a note -->" in Path("a.jpg.xmp").read_text("utf-8")
    label("a.jpg", "bed|sofa")
    assert read("a.jpg.xmp")["Subject"] == ["Ferien", "cat", "bed|sofa"]
    label("a.jpg")
    assert read("a.jpg.xmp")["Subject"] == read("a.jpg.xmp")["HierarchicalSubject"] == ["Ferien", "cat"]


def test_a_sidecar_that_another_program_has_rewritten_is_still_known():
    label("a.jpg", "cat")
    subprocess.run(
        ["exiftool", "-q", "-overwrite_original", "-Subject+=mine", "-TagsList=Places/Home", "a.jpg.xmp"], check=True
    )
    label("a.jpg", "dog")
    assert (read("a.jpg.xmp")["Subject"], read("a.jpg.xmp")["TagsList"]) == (["mine", "dog"], ["Places/Home", "dog"])
    stamp = Path("a.jpg.xmp").stat().st_mtime_ns
    label("a.jpg", "dog")
    assert Path("a.jpg.xmp").stat().st_mtime_ns == stamp


def test_a_new_sidecar_hides_nothing_and_a_raw_file_gets_lightrooms_too():
    Path("a.xmp").write_text(THEIRS, "utf-8")
    label("a.CR2", "dog")
    for name in ("a.xmp", "a.CR2.xmp"):
        assert (read(name)["Rating"], read(name)["Subject"]) == ([4], ["Ferien", "cat", "dog"])
    Image.open(CAT).save("b.jpg", xmp=THEIRS.encode())
    label("b.jpg", "dog")
    assert read("b.jpg.xmp")["Subject"] == ["Ferien", "cat", "dog"]


@pytest.mark.parametrize(
    "text",
    [
        THEIRS[:300],
        "<html/>",
        '<!DOCTYPE x [<!ENTITY a "b">]>' + THEIRS.partition("\n")[2],
        THEIRS.replace("rdf:Bag", "rdf:Odd"),
    ],
)
def test_one_that_cannot_be_parsed_is_left_alone(text, caplog):
    Path("a.jpg.xmp").write_text(text, "utf-8")
    assert label("a.jpg", "cat").failed
    assert Path("a.jpg.xmp").read_text("utf-8") == text
    assert "Left a.jpg.xmp alone" in caplog.text
