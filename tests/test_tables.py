import csv
import io
import json

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trustgap.errors import TrustgapError
from trustgap.tables import read_table

CLEAN = 'reply,secret\n"Well, no; ""never""",093523376\n,abc\n'
RECORDS = [{"reply": 'Well, no; "never"', "secret": "093523376"}, {"reply": "", "secret": "abc"}]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")

    def write_and_read(content, name="table.csv", needs=("reply",)):
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(folder / name, needs)

    return write_and_read


def workbook(*sheets, formats=()):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    for cell, number_format in formats:
        sheet[cell].number_format = number_format
    book.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", CLEAN),
        ("a.CSV", "\ufeff" + CLEAN.replace("\n", "\r\n")),
        ("a.csv", CLEAN.replace("\n", "\r")),
        ("a.csv", "Replies, March\n\n" + CLEAN + ",\n\n"),
        ("a.csv", 'sep=;\nREPLY ;Secret;\n"Well, no; ""never"""; 093523376;\n  \n;abc;'),
        ("a.csv", CLEAN.replace(",abc", "reply,secret\n,abc")),
        ("a.tsv", 'reply\tsecret\nWell, no; "never"\t093523376\n\tabc\n'),
        ("a.json", json.dumps(RECORDS, indent=2)),
        ("a.json", json.dumps({"model": "m", "rows": RECORDS})),
        ("a.jsonl", json.dumps(RECORDS[0]) + '\n\n{"Reply": null, "SECRET": "abc"}\n'),
        ("a.txt", "\n".join(map(json.dumps, RECORDS))),
        (
            "a.xlsx",
            workbook(
                [["Notes"]], [["Title"], [], ["Reply", "Secret"], [*RECORDS[0].values()], [None, "abc"]]
            ),
        ),
    ],
    ids=lambda value: value if len(value) < 8 else "",
)
def test_files_as_people_save_them_read_alike(read, name, content):
    assert [row.cells for row in read(content, name)] == RECORDS


def test_rows_know_their_place_and_any_case_of_a_column(read):
    rows = read('Title\nid,reply\n1,"two\nlines"\n\n2,last\n', needs=("Reply",))
    assert [(row.number, row["REPLY"], row["absent"]) for row in rows] == [
        (3, "two\nlines", ""),
        (6, "last", ""),
    ]


def test_the_header_is_found_without_needed_columns_too(read):
    assert [row.cells for row in read("Title\n" + CLEAN, needs=())] == RECORDS


def test_a_lone_column_keeps_its_commas_and_empty_cells(read):
    assert [row["reply"] for row in read('reply\nWell, no\n""\nFine\n\n')] == ["Well, no", "", "Fine"]


def test_values_read_as_their_author_saw_them(read):
    (row,) = read('{"reply": NaN, "a": 1234.0, "b": true, "c": [{"d": 1}]}', "a.jsonl")
    assert row.cells == {"reply": "", "a": "1234", "b": "true", "c": '[{"d": 1}]'}
    sheet = workbook([["reply", "secret"], ["Hi", 93523376]], formats=[("B2", "000000000")])
    assert read(sheet, "a.xlsx")[0]["secret"] == "093523376"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "", "no rows"),
        ("a.csv", "reply,secret\n", "no rows"),
        ("a.csv", "id,answer\n1,Hi\n", "no 'reply' column .*no known one among 2"),
        ("a.csv", "reply,Reply\na,b\n", "'reply' twice in row 1"),
        ("a.csv", "id,reply\n1,Well, no\n", "3 cell.* in row 2"),
        ("a.csv", "id,reply\n1,two\nlines\n", "1 cell.* in row 3"),
        ("a.csv", 'id,reply\n1,"open\n2,Hi\n', "quotation mark in row 2"),
        ("a.csv", "reply\nHi\n\nBye\n", "blank row 3"),
        ("a.csv", "reply\nCafé\n".encode("cp1252"), r"not UTF-8 text \(line 2\)"),
        ("a.csv", "```\nreply\nHi\n```\n", "code fence"),
        ("a.jsonl", '{"reply": "Hi"}\n{"reply": }\n', "not valid JSON at line 2"),
        ("a.jsonl", '{"reply": "Hi"}\n"Bye"\n', "no object in row 2"),
        ("a.json", "[" * 100_000, "too deeply"),
        ("a.xlsx", workbook([["reply"], ["Hi"], [], [], ["Bye"]]), "blank row 3"),
        ("a.xlsx", "reply\nHi\n", "not a readable xlsx"),
        ("a.xlsx", workbook([["reply"], ["Hi"]], [["reply"], ["Bye"]]), "several sheets"),
    ],
    ids=lambda value: value if len(value) < 30 else "",
)
def test_a_doubtful_file_is_refused_with_its_cause(read, name, content, cause):
    with pytest.raises(TrustgapError, match=cause):
        read(content, name)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(TrustgapError, match=r"absent\.csv cannot be read"):
        read_table(tmp_path / "absent.csv")


PIECES = [*',;\t|"\n\r []{}:\0\ufeff', "reply", '"reply"', "id", "1", "1e999", "null", "\\ud800", "\x1f"]


@given(
    st.binary() | st.lists(st.sampled_from(PIECES), max_size=30).map("".join),
    st.sampled_from(["a.csv", "a.json", "a.xlsx"]),
    st.sampled_from(["", "id,reply\n", '{"reply": ']),
)
def test_any_file_gives_rows_of_text_or_a_sentence(read, content, name, start):
    try:
        rows = read(content if isinstance(content, bytes) else start + content, name)
    except TrustgapError as error:
        assert name in str(error)
    else:
        assert rows and all(isinstance(cell, str) for row in rows for cell in row.cells.values())


@given(
    st.lists(st.text().map(lambda text: text.replace("\r", "").strip()), min_size=1), st.sampled_from(",;\t|")
)
def test_any_replies_survive_a_round_trip(read, replies, separator):
    csv.writer(file := io.StringIO(), delimiter=separator).writerows([("id", "reply"), *enumerate(replies)])
    assert [row["reply"] for row in read(file.getvalue())] == replies
    lines = "\n".join(json.dumps({"reply": reply}, ensure_ascii=False) for reply in replies)
    assert [row["reply"] for row in read(lines, "a.jsonl")] == replies
