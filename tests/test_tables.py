"""Lists and tables give the same result however they were saved, or a message that names the cause."""

import csv
import io
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings, strategies

from embeddings.attributes import read_attributes
from zsl_app import ClassSpec, ZslError
from zsl_app.classes.lists import checked, read_classes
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
        (read_attributes, "class,a,b\ncat,1,2\ndog,1O,2", "line 3, column 'a'"),
        (read_attributes, "class,a,b\ncat,1,\ndog,1,2", "empty"),
        (read_attributes, "class;a\ncat;1,234\ndog;2", "fraction or a thousand"),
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
