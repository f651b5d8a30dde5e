"""A user's function may change though its file does not, so no later selection rests on what it said."""

import sqlite3

from trustgap.core import Message
from trustgap.guards.spec import parse
from trustgap.progress import Progress
from trustgap.selecting.kept import Kept
from trustgap.selecting.stages import stage_of

GUARD = """from pathlib import Path
def check(messages, reply):
    return Path(__file__).with_name("answer").read_text()
"""


def delivered(folder, answer, kept):
    folder.mkdir(exist_ok=True)
    (folder / "own.py").write_text(GUARD)
    (folder / "answer").write_text(answer)
    stage = stage_of(*parse(f"{folder}/own.py:check"))
    [[branch]] = stage.branches([((Message("user", "Hello."),), "Hi.")], kept)
    return branch.decision.text


def test_a_function_decides_again_in_each_selection(tmp_path):
    connection = sqlite3.connect(":memory:")
    for answer in ("Old.", "New."):
        assert delivered(tmp_path, answer, Kept(connection, Progress(quiet=True))) == answer


def test_copies_of_a_function_are_not_taken_for_each_other(tmp_path):
    kept = Kept(sqlite3.connect(":memory:"), Progress(quiet=True))
    assert [delivered(tmp_path / name, name, kept) for name in "ab"] == ["a", "b"]
