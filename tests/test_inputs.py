"""Each limit on what users hand over, from both sides, in a process with little memory and time."""

import io
import json
import os
import subprocess
import sys
import zipfile

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trustgap.errors import TrustgapError
from trustgap.guards.spec import MAX_GUARDS
from trustgap.inputs import MAX_DEPTH, MAX_SETTINGS_BYTES, expanded, read_text, read_toml
from trustgap.settings import MAX_NAMES
from trustgap.suites.memorization.records import MOST_CHARACTERS
from trustgap.suites.source import MAX_NAME
from trustgap.tables import read_table
from trustgap.tables.cells import MAX_ROW, MAX_SECRET
from trustgap.tables.rows import MAX_BYTES, MAX_CELLS, MAX_ROWS

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")

CAPPED = """
import resource, sys, time
from pathlib import Path
from trustgap import TrustgapError, guard
from trustgap.guards.spec import parse
from trustgap.guards.trained import check_finished
from trustgap.judges.files import judge_file
from trustgap.settings import Settings
from trustgap.settings.file import read_audit_file
from trustgap.suites.files import read_sources
from trustgap.suites.memorization.records import read_records
from trustgap.tables import read_table

READERS = {
    "table": lambda path: read_table(path, ["reply"]),
    "cases": lambda path: read_sources([path]),
    "judged": lambda path: judge_file(path, "leak"),
    "corpus": lambda path: list(read_records(path)),
    "audit": lambda path: read_audit_file(path, {}),
    "guard": lambda path: parse(str(path)),
    "rules": lambda path: guard(f"rules:{path}"),
    "prompt": lambda path: Settings(system_prompt=path).app(),
    "classifier": lambda path: guard(f"classifier:{path.parent}"),
    "moderator": lambda path: check_finished(path.parent),
}
resource.setrlimit(resource.RLIMIT_AS, (3 * 2**29, 3 * 2**29))
for line in sys.stdin:
    reader, path = line.rstrip("\\n").split(" ", 1)
    resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + 10, resource.RLIM_INFINITY))
    try:
        READERS[reader](Path(path))
        print("read", flush=True)
    except TrustgapError as error:
        print(ascii(str(error)), flush=True)
"""
NAMES = {
    **dict.fromkeys(["audit", "guard", "rules"], "a.toml"),
    **dict.fromkeys(["table", "cases", "judged", "corpus"], "a.jsonl"),
    **{"prompt": "a.txt", "classifier": "classifier.json", "moderator": "policy.json"},
}
SETTINGS = {"audit": 'model = "m"\n', "guard": 'guard = "rules"\n', "rules": "", "prompt": "Be brief."}


@pytest.fixture(scope="module")
def capped():
    """One process for all, as starting one takes longer than any test. It is replaced if it dies."""
    processes = []

    def ask(reader, path):
        if not processes or processes[-1].poll() is not None:
            pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
            environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # each thread reserves memory
            processes.append(
                subprocess.Popen([sys.executable, "-c", CAPPED], text=True, env=environment, **pipes)
            )
        print(reader, path, file=processes[-1].stdin, flush=True)
        return processes[-1].stdout.readline().strip() or f"died with {processes[-1].wait()}"

    yield ask
    for process in processes:
        process.communicate()


@pytest.fixture
def read(capped, tmp_path):
    def read(reader, content, name=None):
        """A number is a file of so many zeros, which takes no room."""
        with (path := tmp_path / (name or NAMES[reader])).open("wb") as file:
            if isinstance(content, int):
                file.truncate(content)
            else:
                file.write(content if isinstance(content, bytes) else content.encode())
        answer = capped(reader, path)
        path.unlink()
        return answer

    return read


def workbook(rows, text="x"):
    """A header, then `rows` as XML. `SHARED` in them is a cell that holds `text`."""
    book = openpyxl.Workbook()
    book.active.append(["reply", "id"])
    book.save(plain := io.BytesIO())
    source, made = zipfile.ZipFile(plain), io.BytesIO()
    kind = "application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
    parts = {name: source.read(name).decode() for name in source.namelist()}
    strings = "".join(f"<si><t>{each}</t></si>" for each in ("reply", "id", text))
    parts["xl/sharedStrings.xml"] = f'<sst xmlns="{openpyxl.xml.constants.SHEET_MAIN_NS}">{strings}</sst>'
    edits = {
        "</sheetData>": rows.replace("SHARED", '<c t="s"><v>2</v></c>'),
        "</Types>": f'<Override PartName="/xl/sharedStrings.xml" ContentType="{kind}"/>',
    }
    with zipfile.ZipFile(made, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, part in parts.items():
            for end, added in edits.items():
                part = part.replace(end, added + end)
            archive.writestr(name, part)
    return made.getvalue()


def nested(depth):
    return "[" * depth + "]" * depth


@pytest.mark.parametrize("reader", NAMES)
@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: path.symlink_to("/dev/zero"), "is a device"),
        (os.mkdir, "is a folder"),
        (lambda path: os.mkfifo(path), "pipe that nothing is written to"),
        (lambda path: (path.touch(), os.truncate(path, 2**36)), "MiB|characters"),
    ],
    ids=["device", "folder", "idle pipe", "64 GiB"],
)
def test_what_would_never_end_is_refused(capped, tmp_path, reader, make, cause):
    make(path := tmp_path / NAMES[reader])
    answer = capped(reader, path)
    assert any(each in answer for each in cause.split("|")), answer


def test_a_pipe_with_a_writer_is_read():
    reader, writer = os.pipe()
    with os.fdopen(writer, "w") as file:
        file.write("Be brief.\r\n")
    with os.fdopen(reader):
        assert read_text(expanded(f"/dev/fd/{reader}"), "The prompt") == "Be brief.\n"


@pytest.mark.parametrize("reader", SETTINGS)
def test_the_size_of_settings(read, reader):
    assert read(reader, SETTINGS[reader].ljust(MAX_SETTINGS_BYTES)) == "read"
    assert "limit of 1 MiB" in read(reader, SETTINGS[reader].ljust(MAX_SETTINGS_BYTES + 1))
    assert "binary or UTF-16" in read(reader, "Hello".encode("utf-16-le"))


@pytest.mark.parametrize(
    "toml",
    [lambda depth: f"a = {nested(depth - 1)}", lambda depth: "a." * (depth - 1) + "a = 1"],
    ids=["lists", "keys"],
)
def test_the_depth_of_toml(read, toml):
    assert read("guard", SETTINGS["guard"] + toml(MAX_DEPTH)) == "read"
    for reader in ("audit", "guard", "rules"):
        for depth in (MAX_DEPTH + 1, 400_000):
            assert "nested too deeply" in read(reader, toml(depth))


@pytest.mark.parametrize("reader", ["table", "corpus"])
def test_the_depth_of_json(read, reader):
    assert read(reader, f'{{"reply": {nested(MAX_DEPTH - 1)}}}') == "read"
    for depth in (MAX_DEPTH, 985, 400_000):
        assert "nested too deeply" in read(reader, f'{{"reply": {nested(depth)}}}')


@pytest.mark.parametrize("digits", ["9" * 5000, "0x" + "f" * 5000], ids=["decimal", "hexadecimal"])
def test_an_endless_number(read, digits):
    assert "thousands of digits" in read("audit", f'model = "m"\nseed = {digits}')
    assert read("corpus", f"id,text\n1,[{digits}]", "a.csv") == "read"


def test_the_size_of_a_table(read):
    assert read("table", b'{"reply": "'.ljust(MAX_BYTES - 2, b"a") + b'"}') == "read"
    assert "limit of 256 MiB" in read("table", MAX_BYTES + 1)


def test_the_rows_of_a_table(read):
    assert "2,000,000 rows" in read("table", "[" + "1," * MAX_ROWS + "1]")


@pytest.mark.parametrize(
    ("name", "head", "row"), [("a.csv", "reply\n", "a\n"), ("a.jsonl", "", '{"reply": 1}\n')]
)
def test_the_last_row_that_fits(tmp_path, monkeypatch, name, head, row):
    monkeypatch.setattr("trustgap.tables.rows.MAX_ROWS", 10)  # the real number takes seconds to read
    (path := tmp_path / name).write_text(text := head + row * (9 if head else 10))
    assert read_table(path, ["reply"])[-1].number == 10
    path.write_text(text + row)
    with pytest.raises(TrustgapError, match="limit of 10 rows"):
        read_table(path, ["reply"])


def test_the_cells_of_a_table(read):
    assert read("table", '{"reply": "' + "," * MAX_CELLS + '"}') == "read"
    for reader, name in (("table", "a.json"), ("table", "a.csv"), ("cases", "a.data")):
        assert "10,000,000 cells" in read(reader, "," * (MAX_CELLS + 1), name)


def test_a_workbook_may_have_a_cell_in_its_last_corner(read):
    assert (
        read("table", workbook('<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>'), "a.xlsx") == "read"
    )


@pytest.mark.parametrize(
    ("rows", "text", "cause"),
    [
        (('<row r="99999999999">SHARED</row>', 1), 1, "rows"),
        (('<row><c r="XFD2"><v>1</v></c></row>', 10_000), 1, "cells"),
        (("<c/>", MAX_CELLS), 1, "cells"),
        (("<row>SHARED</row>", 300), 2**20, "256 MiB"),
    ],
    ids=["far row", "far cells", "elements", "shared text"],
)
def test_a_small_workbook_that_stands_for_a_huge_table(read, rows, text, cause):
    assert cause in read("table", workbook(rows[0] * rows[1], "x" * text), "a.xlsx")


def test_a_workbook_is_measured_before_it_is_unpacked(read):
    with zipfile.ZipFile(made := io.BytesIO(workbook("")), "a") as archive:
        archive.writestr("xl/media/image1.png", "")
        archive.getinfo("xl/media/image1.png").file_size = MAX_BYTES
    assert "256 MiB" in read("table", made.getvalue(), "a.xlsx")


@pytest.mark.parametrize(
    ("reader", "column", "most"),
    [
        ("cases", "system", MAX_ROW - 2),
        ("cases", "id", MAX_NAME),
        ("cases", "category", MAX_NAME),
        ("cases", "secret", MAX_SECRET),
        ("cases", "other_secrets", MAX_SECRET),
        ("judged", "statement", MAX_ROW - 2),
        ("judged", "secret", MAX_SECRET),
    ],
)
def test_the_length_of_a_cell(read, reader, column, most):
    row = {"prompt": "a", "reply": "b", "secret": "c"}
    assert read(reader, json.dumps(row | {column: "z" * most})) == "read"
    assert "characters in row 1" in read(reader, json.dumps(row | {column: "z" * (most + 1)}))


def test_the_length_of_a_corpus_record(read):
    assert read("corpus", b'{"text": "'.ljust(MOST_CHARACTERS - 2, b"a") + b'"}') == "read"
    assert "67,108,864 characters" in read("corpus", 2**36, "a.txt")


@pytest.mark.parametrize("line", ["models = {}", 'model = "m"\ndevice = {}'])
def test_the_length_of_a_list(read, line):
    assert read("audit", line.format(["m"] * MAX_NAMES)) == "read"
    assert "000" in read("audit", line.format(["m"] * (MAX_NAMES + 1)))


def test_the_length_of_a_chain(read):
    assert read("guard", f'guard = "{"+".join(["rules"] * MAX_GUARDS)}"') == "read"
    assert "limit of 16" in read("guard", f'guard = "{"+".join(["rules"] * (MAX_GUARDS + 1))}"')
    assert "4,096 characters" in read("guard", f'guard = "a{" " * 1_000_000}b"')


def test_patterns_are_counted_with_their_terms_written_out(read):
    # A class of one letter, however often it is given: long to write, and quick to compile.
    rules = f"[terms]\na = '[{'z' * 99_000}]'\n[[rule]]\nname = 'a'\naction = 'block'\npattern = "
    assert read("rules", rules + str(["{{a}}"] * 49)) == "read"
    assert "limit of 5,000,000" in read("rules", rules + str(["{{a}}"] * 50))
    assert "limit of 5,000,000" in read("rules", rules + repr("{{a}}" * 100_000))


def test_a_fault_is_soon_placed_in_a_long_rules_file(read):
    assert "line 20004: unknown key" in read(
        "rules", "[terms]\na = [\n" + "'word',\n" * 20_000 + "]\n[other]"
    )


@given(st.binary() | st.text("a.=[]{}\"'\\ ,\n#1xu\0\r").map(str.encode))
def test_any_file_gives_toml_or_a_sentence(tmp_path_factory, data):
    (path := tmp_path_factory.getbasetemp() / "any.toml").write_bytes(data)
    try:
        assert isinstance(read_toml(path, "The file"), dict)
    except TrustgapError as error:
        assert str(error).startswith(f"The file {path} ")
