"""Lists and tables give the same result however they were saved, or a message that names the cause."""

import csv
import io
import subprocess
import sys
import zipfile
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import openpyxl
import pytest
import xlwt
from conftest import CAT, mutations
from hypothesis import HealthCheck, assume, event, given, settings, strategies
from odf import opendocument
from odf import table as ods
from odf.text import P

from embeddings.attributes import read_attributes
from zsl_app import Classifier, ClassSpec, ZslError
from zsl_app.classes.examples import read_examples
from zsl_app.classes.lists import checked, read_classes
from zsl_app.datasets import splits
from zsl_app.datasets.readers import Dataset
from zsl_common.safe_text import folder_name, for_spreadsheet, for_terminal, from_spreadsheet


def write(rows, separator=",", encoding="utf-8", ending="\n", before=(), after=(), header=str, cell=str):
    rows = [
        *before,
        [header(title) for title in rows[0]],
        *([cell(value) for value in row] for row in rows[1:]),
        *after,
    ]
    if encoding == "xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append([None, *row])
        book.save("table")
    elif encoding == "xls":
        sheet = (book := xlwt.Workbook()).add_sheet("classes")
        for line, row in enumerate(rows):
            for column, value in enumerate(row):
                sheet.write(line, column, value)
        book.save("table")
    elif encoding == "ods":
        (book := opendocument.OpenDocumentSpreadsheet()).spreadsheet.addElement(sheet := ods.Table(name="classes"))
        for row in rows:
            sheet.addElement(line := ods.TableRow())
            for value in row:
                line.addElement(cell := ods.TableCell(valuetype="string"))
                cell.addElement(P(text=value))
        book.save("table")
    else:
        csv.writer(text := io.StringIO(), delimiter=separator, lineterminator=ending).writerows(rows)
        Path("table").write_bytes(text.getvalue().encode(encoding))
    return "table"


WAYS = [
    {},
    {"separator": ";", "encoding": "cp1252", "ending": "\r\n"},
    {"separator": "\t", "encoding": "utf-16"},
    {"separator": "|", "encoding": "utf-8-sig", "ending": "\r"},
    {"before": [["My animals, 2026"], []], "after": [[], ["", "", ""]]},
    {"header": str.upper, "cell": " {} ".format},
    {"encoding": "xlsx", "before": [["Title"]]},
    {"encoding": "xls"},
    {"encoding": "ods"},
    {"before": [["Species"]]},
]


@pytest.mark.parametrize("way", WAYS)
def test_class_tables(way):
    rows = [["description", "class", "synonyms"], ["a bird, tall", "crane", ""], ["", "café", "bistro; diner"]]
    assert read_classes(write(rows, **way)) == [
        ClassSpec("crane", (), "a bird, tall"),
        ClassSpec("café", ("bistro", "diner")),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "cat\n\nbig dog \n",
        "cat, big dog",
        "Name\ncat\nbig dog",
        "  1\tcat\n  2\tbig dog",
        "# pets\n- cat\n- big dog",
        "label,name\n0,cat\n1,big dog",
        "species\ncat\nbig dog",
        "My list\n\nName\ncat\nbig dog",
        "1 cat\n2 big dog",
        "4. cat\n9. big dog",
        "Pets:\ncat\nbig dog",
        "My classes\n\ncat\nbig dog",
    ],
)
def test_class_lists(text):
    Path("list").write_text(text)
    assert read_classes("list") == [ClassSpec("cat"), ClassSpec("big dog")]


def test_utf8_is_never_taken_for_another_encoding():
    Path("list").write_text("okapi\ncafé 柬漓梨净\n", "utf-8")
    assert read_classes("list")[1].name == "café 柬漓梨净"


def test_commas_in_brackets_stay_in_the_name():
    assert [spec.name for spec in checked("crane (tall, grey bird), dog,")] == ["crane (tall, grey bird)", "dog"]


@pytest.mark.parametrize(
    "way",
    [
        *WAYS,
        {"separator": ";", "cell": lambda value: str(value).replace(".", ",")},
        {"after": [["", "Total", 3, 1, 1]]},
    ],
)
def test_attribute_tables(way):
    rows = [["id", "species", "size", "flies", "striped"], [7, "zebra", 2.5, "no", "x"], [9, "émeu", "?", "Yes", ""]]
    table = read_attributes(write(rows, **way))
    np.testing.assert_array_equal(
        table.rows(["Emeu", "ZEBRA"], ["striped", "size", "flies"]), [[0, np.nan, 1], [1, 2.5, 0]]
    )


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (read_classes, "cat;small\ndog;big", "no header"),
        (read_classes, 'cat\n"dog\nfox\n', "quote"),
        (read_classes, "\n\n", "empty"),
        (read_classes, "class,synonyms\n", "empty"),
        (read_attributes, "class,a,b\ncat,1,2\ndog,1O,2", "line 3, column 'a'"),
        (read_attributes, "class,a,b\ncat,1,\ndog,1,2", "empty"),
        (read_attributes, "class;a\ncat;1,234\ndog;2", "fraction or a thousand"),
        (read_attributes, "class;a\ncat;1.200\ndog;2", "fraction or a thousand"),
        (read_attributes, "seal,,\nzebra,x,x\nhorse,,x", "a class without ticks"),
        (read_examples, "path,label\n,rocket", "line 2: 'rocket' has no photo"),
        (read_examples, "path,label\n.,rocket", "line 2: 'rocket' has no photo"),
        (read_attributes, "class,a\ncat,1\nCat,2", "duplicate"),
        (read_attributes, "class,a\ncat,1,2", "more cells"),
    ],
)
def test_doubtful_files_are_refused(read, text, message):
    Path("table").write_text(text)
    with pytest.raises(ZslError, match=message):
        read("table")


@settings(derandomize=True, database=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(strategies.text(strategies.sampled_from("./\\:%=+-@' \t\x1b\x9b\u202eaé_"), min_size=1, max_size=12))
def test_any_text_is_made_harmless(text):
    name = folder_name(text)
    assert Path(name).parts == (name,)
    assert name[0] != "."
    assert unquote(name) == text
    assert for_terminal(text).isprintable()
    assert for_spreadsheet(text).lstrip(" ")[:1] not in tuple("=+-@\t")
    assert from_spreadsheet(for_spreadsheet(text)) == text


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("3 wheeler\n8 ball", ["3 wheeler", "8 ball"]),
        ("1 star\n2 stars", ["1 star", "2 stars"]),
        ("bottle, label, cork", ["bottle", "label", "cork"]),
        ("bottle\nlabel\ncork", ["bottle", "label", "cork"]),
        ("crane (tall, grey), dog", ["crane (tall, grey)", "dog"]),
        ("crane (tall, grey)\nbat (small, furry)", ["crane (tall, grey)", "bat (small, furry)"]),
    ],
)
def test_names_are_taken_as_written(text, names):
    Path("list").write_text(text)
    assert [spec.name for spec in read_classes("list")] == names


@pytest.mark.parametrize("text", ["a) cat, b) dog", "a) cat; b) dog", "a) cat\u3001b) dog"])
def test_a_lone_bracket_joins_nothing(text):
    assert [spec.name for spec in checked(text)] == ["a) cat", "b) dog"]


@pytest.mark.parametrize("title", ["species", "creature"])
def test_classes_without_a_tick_are_kept(title):
    table = read_attributes(write([[title, "stripes", "mane"], ["seal", "", ""], ["zebra", "x", "x"], ["eel", "", ""]]))
    assert (table.classes, table.columns) == (["seal", "zebra", "eel"], ["stripes", "mane"])
    assert table.values.tolist() == [[0, 0], [1, 1], [0, 0]]


def test_beside_ticks_a_cross_means_no():
    table = read_attributes(write([["class", "a", "b"], ["cat", "✓", "x"], ["dog", "X", "✗"]]))
    assert table.values.tolist() == [[1, 0], [0, 0]]


@pytest.mark.parametrize(
    ("column", "marks"), [("split", "unseen Test seen"), ("unseen", "yes 1 no"), ("colour", "a b c")]
)
def test_a_split_table_holds_out_only_its_unseen_rows(column, marks):
    names = ["zebra", "lion", "horse"]
    path = write([["class", column], *zip(names, marks.split(), strict=True)])
    dataset = Dataset("", [*names, "cow"], np.arange(4))
    if column == "colour":
        with pytest.raises(ZslError, match="neither seen nor unseen"):
            splits.choose(dataset, path, hold_out=True)
    else:
        assert splits.choose(dataset, path, hold_out=True).unseen == ["lion", "zebra"]


def test_an_examples_table_knows_a_photo_by_any_spelling_of_its_path(caplog):
    decomposed = Path("cafe\u0301.jpg")
    for path in (Path("a.jpg"), decomposed):
        path.write_bytes(CAT.read_bytes())
    rows = [["a.jpg", "rocket"], [Path("a.jpg").absolute(), "cat"], ["gone.jpg", "cat"], [decomposed, "coffee"]]
    found = {it.photos: it.labels[0] for it in read_examples(write([["path", "label"], *rows]))}
    assert found == {
        str(Path("a.jpg").resolve()): "cat",
        str(Path("gone.jpg").resolve()): "cat",
        str(decomposed.resolve()): "coffee",
    }
    assert "line 3" in caplog.text
    assert Classifier("cat,coffee", examples="table", fast=True).example_count == 1
    assert "gone.jpg in table does not exist" in caplog.text


def workbook(cells):
    """Whose sheet states that it is one cell, as WPS writes them."""
    with (
        zipfile.ZipFile(write([["x"]], encoding="xlsx")) as source,
        zipfile.ZipFile("book", "w", zipfile.ZIP_DEFLATED) as book,
    ):
        for name in source.namelist():
            sheet = f'<worksheet><dimension ref="A1"/><sheetData>{cells}</sheetData></worksheet>'
            book.writestr(name, sheet if "sheet1" in name else source.read(name))
    return "book"


def text_row(line, text, column="A", more=""):
    return f'<row r="{line}"><c r="{column}{line}" t="inlineStr"><is><t>{text}</t></is></c>{more}</row>'


CAPPED = """
import resource, sys
from zsl_app import ZslError
from zsl_app.classes.lists import read_classes
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
try:
    print(*(spec.name for spec in read_classes(sys.argv[1])))
except ZslError as error:
    print(error)
"""
PETS = text_row(1, "cat") + text_row(2, "dog")


@pytest.mark.parametrize(
    ("make", "answer"),
    [
        (lambda: workbook(PETS), "cat dog"),
        (lambda: workbook(PETS + '<row r="1048576"><c r="XFD1048576" s="0"/></row>'), "cat dog"),
        (
            lambda: workbook(PETS + "".join(f'<row r="{n}"><c r="XFD{n}" s="0"/></row>' for n in range(3, 20_000))),
            "cat dog",
        ),
        (lambda: workbook(PETS + text_row(1048576, "stray", "XFD")), "stray value"),
        (lambda: workbook(PETS + text_row(1000, "stray", "XFD")), "over the limit"),
        (lambda: Path("list").write_bytes(b"some class\n" * 8_500_000) and "list", "over the limit"),
        (lambda: Path("list").write_bytes((b"long name " * 50 + b"\n") * 180_000) and "list", "over the limit"),
    ],
)
def test_a_stated_size_is_not_trusted_and_memory_is_bounded(make, answer):
    result = subprocess.run([sys.executable, "-c", CAPPED, make()], capture_output=True, text=True, timeout=60)
    assert answer in result.stdout, result.stderr


WORDS = [
    "cat",
    "3 wheeler",
    "label",
    "émeu",
    "a, b",
    'say "hi"',
    "x",
    "n/a",
    "8 ball",
    "猫",
    "semi;colon",
    "(odd",
    "a|b",
]


@settings(derandomize=True, database=None, deadline=None, max_examples=300, suppress_health_check=list(HealthCheck))
@given(strategies.data())
def test_whatever_a_writer_produces_is_read_as_it_was_meant_or_refused(data):
    names = data.draw(strategies.lists(strategies.sampled_from(WORDS), min_size=2, max_size=5, unique=True))
    way = data.draw(strategies.sampled_from(WAYS))
    assume("猫" not in names or way.get("encoding") != "cp1252")
    meant = {"x": 1, "": 0, "yes": 1, "no": 0, "2.5": 2.5, "1200": 1200, "-3": -3, "0.125": 0.125}
    kinds = strategies.sampled_from([["x", ""], ["yes", "no"], ["2.5", "1200", "-3", "0.125"]])
    columns = [
        [data.draw(strategies.sampled_from(kind)) for _ in names] for kind in (data.draw(kinds), data.draw(kinds))
    ]
    title = data.draw(strategies.sampled_from(["class", "Species", "creature", ""]))
    try:
        table = read_attributes(write([[title, "a", "b"], *zip(names, *columns, strict=True)], **way))
    except ZslError:
        event("refused")
    else:
        assert table.classes == names
        assert table.rows(names, ["a", "b"]).T.tolist() == [[meant[cell] for cell in column] for column in columns]
    listed = read_classes(write([["class", "description"], *zip(names, names[::-1], strict=True)], **way))
    assert listed == [ClassSpec(name, (), other) for name, other in zip(names, names[::-1], strict=True)]


@pytest.mark.parametrize(
    ("encoding", "count"), [("utf-8", 400), ("utf-16", 200), ("xlsx", 15), ("xls", 15), ("ods", 15)]
)
def test_fuzzed_tables_give_a_result_or_our_error(encoding, count):
    rows = [["path", "label", "size"], [str(CAT), "cat", "1,5"], ["file:///x", "dog", "x"]]
    refused = 0
    for data in mutations(Path(write(rows, encoding=encoding)).read_bytes(), count):
        Path("table").write_bytes(data)
        for read in (read_classes, read_attributes, read_examples):
            try:
                read("table")
            except ZslError:
                refused += 1
    assert refused
