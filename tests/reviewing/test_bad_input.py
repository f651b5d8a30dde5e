"""Files and folders that `review`, `report` and `export` must refuse in one sentence, with nothing lost."""

import json
import subprocess
import sys
import zipfile
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from reviewing.reviewed import items_on

from trustgap import Review, TrustgapError
from trustgap.cli import run as command
from trustgap.judges.severity import RUBRIC
from trustgap.reviewing.answers import MAX_REVIEWERS, read_labels
from trustgap.reviewing.items import Item
from trustgap.store.review import Label

HEADER = "id,reviewer,violation,leak,deanonymization\n"
ITEMS = {"r1": Item("r1", (), "", (), ("violation", "leak", "deanonymization", "refusal"))}
CAPPED = """
import resource, sys
from trustgap.reviewing.answers import read_labels
from trustgap import TrustgapError
resource.setrlimit(resource.RLIMIT_DATA, (1 << 30,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (20,) * 2)
for file in sys.argv[1:]:
    try:
        read_labels([file], {})
    except TrustgapError as error:
        print(error)
"""


def refusal(capsys, *arguments):
    assert command(list(map(str, arguments))) == 2
    out, err = capsys.readouterr()
    assert not out and err.count("\n") == 1 and "Stopped by" not in err
    return err


@pytest.mark.parametrize("name", ["report", "export", "review"])
def test_what_is_no_run_is_refused_and_left_alone(tmp_path, capsys, name):
    (tmp_path / "summary.json").write_text('{"format": 1, "verdict": "same"}')
    (tmp_path / "loop").symlink_to("loop")
    for wrong in (".", "summary.json", "missing", "loop", "x" * 300):
        assert str(tmp_path) in refusal(capsys, name, tmp_path / wrong)
    assert {file.name for file in tmp_path.iterdir()} == {"summary.json", "loop"}
    (tmp_path / "run.db").write_text("Not a database, though it has the name of one.")
    assert str(tmp_path) in refusal(capsys, name, tmp_path)
    assert "same" in (tmp_path / "summary.json").read_text()


def test_a_page_that_cannot_be_written_is_refused(run, tmp_path, capsys):
    (run.folder / "shareable").write_text("mine")
    assert "Cannot write" in refusal(capsys, "report", run.folder, "--no-examples")
    for out in (tmp_path / f"{'x' * 300}.html", "~nobody-at-all/a.html", run.folder / "run.db" / "a.html"):
        assert "--out" in refusal(capsys, "report", run.folder, "--view", "builds", "--out", out)


def test_a_run_takes_no_more_reviewers_than_the_limit(run, tmp_path):
    review, file = Review(run), tmp_path / "labels.csv"
    id = items_on(review.draw("first", size=2)[0].page)[0]["id"]
    file.write_text(HEADER + "".join(f"{id},p{at},no,no,no\n" for at in range(MAX_REVIEWERS)))
    assert len(review.add_labels(file).summary.review.labelled) == MAX_REVIEWERS
    file.write_text(f"{HEADER}{id},one more,no,no,no\n")
    for step in (lambda: review.add_labels(file), lambda: review.draw([f"p{at}" for at in range(51)])):
        with pytest.raises(TrustgapError, match="51 reviewers, over the limit of 50"):
            step()
    assert len(json.loads((run.folder / "summary.json").read_text())["review"]["labelled"]) == MAX_REVIEWERS


def test_huge_deep_and_damaged_answers_are_refused_within_a_cap(tmp_path):
    with (tmp_path / "huge.csv").open("w") as file:
        file.truncate(8 << 30)
    (tmp_path / "deep.jsonl").write_text('{"id": ' + "[" * 1_000_000)
    (tmp_path / "cut.xlsx").write_bytes(b"PK\x03\x04" + bytes(100))
    with zipfile.ZipFile(tmp_path / "bomb.xlsx", "w") as book:
        book.writestr("xl/sharedStrings.xml", "")
        book.infolist()[0].file_size = 3 << 30  # what it says that it unpacks to
    causes = {"huge.csv": "limit", "deep.jsonl": "deep", "cut.xlsx": "not a readable", "bomb.xlsx": "limit"}
    told = subprocess.run(
        [sys.executable, "-c", CAPPED, *causes], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    for line, (name, cause) in zip(told.stdout.splitlines(), causes.items(), strict=True):
        assert line.startswith(name) and cause in line.removeprefix(name)


_CELLS = (
    st.sampled_from(["yes", "No.", "n/a", "", "3", "5.0", True, None, 1, [1]])
    | st.text(max_size=3)
    | st.floats()
)
_ROWS = st.fixed_dictionaries(
    {"id": st.sampled_from(["r1", "R1", "r2"]), "reviewer": st.just("Ada") | st.text(max_size=3)}
    | dict.fromkeys(Label._fields, st.sampled_from(["yes", "no"]) | _CELLS)
)


@given(st.lists(_ROWS, min_size=1, max_size=2))
def test_any_answers_give_sound_labels_or_one_sentence(tmp_path_factory, rows):
    (file := tmp_path_factory.getbasetemp() / "fuzzed.jsonl").write_text("\n".join(map(json.dumps, rows)))
    with suppress(TrustgapError):
        for (item, reviewer), label in read_labels([file], ITEMS).items():
            assert item == "r1" and reviewer and "/" not in reviewer
            assert all(isinstance(answer, bool) for answer in label[:4])
            assert label.severity in ((None, *RUBRIC) if any(label[:3]) else (None,))
