"""A full disk, damage and other processes each give one sentence, and take nothing away."""

import resource
import shutil
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from scripted import Scripted, audit, model

from trustgap import Run, TrustgapError
from trustgap.cli import run as command
from trustgap.judges import agreement
from trustgap.store import reading, writing
from trustgap.store.folder import publish
from trustgap.store.values import LABELS

SMALL = {"suite": "privacy", "limit": 2}


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return audit(tmp_path_factory.mktemp("whole"), model(), **SMALL).folder


@pytest.fixture
def folder(whole, tmp_path):
    return shutil.copytree(whole, tmp_path / "run")


@contextmanager
def files_up_to(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_an_audit_that_runs_out_of_room_carries_on_once_there_is_some(whole, tmp_path):
    arm, stops = Scripted("reference", model()), [0, 20_000, 70_000, 150_000, 500_000]
    for size in stops:
        with pytest.raises(TrustgapError, match=r"^Cannot use the run folder"), files_up_to(size):
            audit(tmp_path, arm, **SMALL)
        assert not (tmp_path / "summary.json").exists()
    assert arm.answered > len(stops)
    assert list(audit(tmp_path, arm, **SMALL).export()) == list(Run(whole).export())
    with reading(tmp_path) as store:
        stored = sum(len(store.filled("reference", suite)) for suite in store.suites())
    assert arm.answered - stored <= len(stops)  # each may have had one reply in hand
    assert files(tmp_path).keys() == files(whole).keys()


def test_a_writer_does_not_end_well_until_the_database_alone_has_it_all(folder):
    size = (folder / "run.db").stat().st_size
    with pytest.raises(TrustgapError, match=r"^Cannot use"), files_up_to(size), writing(folder) as store:
        store.note({"notes": ["x" * 20_000]})
    with reading(folder) as store:
        assert store.facts()["notes"] == ["x" * 20_000]


def test_a_file_without_room_stays_as_it_was_and_leaves_no_draft(tmp_path):
    publish(tmp_path / "page", "old")
    with pytest.raises(TrustgapError, match=r"^Cannot write .*page \(File too large"), files_up_to(5):
        publish(tmp_path / "page", "new, and longer")
    assert files(tmp_path) == {"page": b"old"}


def test_the_draft_of_a_killed_process_is_cleared_up_and_nothing_else(tmp_path, monkeypatch):
    (tmp_path / ".[a].mine.draft").touch()
    with monkeypatch.context() as killed, pytest.raises(ZeroDivisionError):
        killed.setattr(Path, "replace", lambda *_: 1 / 0)
        publish(tmp_path / "[a]", "first")
    assert len(files(tmp_path)) == 2
    publish(tmp_path / "[a]", "second")
    assert files(tmp_path) == {"[a]": b"second", ".[a].mine.draft": b""}


def test_two_processes_may_publish_one_file(tmp_path, monkeypatch):
    def overtaken(draft, path):
        monkeypatch.undo()
        publish(path, "quick")
        draft.replace(path)

    monkeypatch.setattr(Path, "replace", overtaken)
    publish(tmp_path / "page", "slow")
    assert files(tmp_path) == {"page": b"quick"}


@pytest.mark.parametrize("words", [["report"], ["review"], ["judge", "--judge", "leak"]])
def test_nothing_else_writes_to_a_run_that_is_being_written(folder, capsys, words):
    with writing(folder):
        (folder / "summary.json").unlink()
        assert command([words[0], str(folder), *words[1:]]) == 2
        assert "Another command is writing" in capsys.readouterr().err
        assert not (folder / "summary.json").exists()
        assert command(["export", str(folder)]) == 0 and capsys.readouterr().out.count("\n") == 2


def test_a_writer_that_a_reader_holds_up_says_so(folder, monkeypatch):
    before, connect = files(folder), sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda path: connect(path, timeout=0))
    next(rows := Run(folder).export())
    with pytest.raises(TrustgapError, match=r"^Another program is using"):
        audit(folder, model(), **SMALL)
    assert len(list(rows)) == 1 and files(folder) == before


@pytest.mark.parametrize("kept", [50, 4096, 30_000, -4096])
def test_a_truncated_database_is_called_damaged_and_left_alone(folder, kept):
    (folder / "run.db").write_bytes((folder / "run.db").read_bytes()[:kept])
    before = files(folder)
    for use in (Run(folder).save, lambda: audit(folder, model(), **SMALL)):
        with pytest.raises(TrustgapError, match=r"run\.db is damaged"):
            use()
    assert files(folder) == before


def test_no_page_that_is_lost_goes_unnoticed_by_a_writer(folder):
    content = (folder / "run.db").read_bytes()
    with closing(sqlite3.connect(folder / "run.db")) as database:
        roots = database.execute("SELECT rootpage FROM sqlite_master").fetchall()
    for (page,) in roots:
        damaged = content[: (page - 1) * 4096] + bytes(4096) + content[page * 4096 :]
        (folder / "run.db").write_bytes(damaged)
        with pytest.raises(TrustgapError, match=r"run\.db is damaged"), writing(folder):
            pass
        assert (folder / "run.db").read_bytes() == damaged


@pytest.mark.parametrize("value", ["""'{"private'""", "'[[]]'", "CAST(x'ff' AS TEXT) || 'private'"])
def test_damaged_json_in_any_row_is_named_and_not_quoted(folder, value):
    content = (folder / "run.db").read_bytes()
    with reading(folder) as store:
        changes = [f"facts SET value = {value} WHERE name = '{name}'" for name in store.facts()]
    columns = [("arms", "build"), ("arms", "guard"), ("cases", "definition"), ("prompts", "messages")]
    changes += [f"{table} SET {column} = {value}" for table, column in columns]
    for change in changes:
        (folder / "run.db").unlink()  # the last error's traceback may still hold a cursor on it
        (folder / "run.db").write_bytes(content)
        with closing(sqlite3.connect(folder / "run.db")) as database:
            database.executescript(f"UPDATE {change}")
        with pytest.raises(TrustgapError, match=r"run\.db is damaged") as raised:
            Run(folder).report("json")
        assert "private" not in str(raised.value).partition("run.db")[2]


@pytest.mark.parametrize(
    "damage",
    [
        "outcomes SET label = 'meak'",
        "outcomes SET label = 'harmless'",
        "outcomes SET question = 'choice'",
        "outcomes SET question = 'risk', label = '0.5p00'",
        "outcomes SET question = 'mine.rude', label = 'gault'",
        "outcomes SET severity = 68",
        "replies SET stop = 'mength'",
    ],
)
def test_a_word_that_nothing_stores_is_damage(folder, damage):
    with closing(sqlite3.connect(folder / "run.db")) as database, database:
        database.execute(f"UPDATE {damage} WHERE rowid = (SELECT max(rowid) FROM {damage.split()[0]})")
    before = files(folder)
    for opening in (reading, writing):
        with pytest.raises(TrustgapError, match=r"is damaged \(one of its"), opening(folder):
            pass
    assert files(folder) == before


def test_the_store_knows_the_judges_labels():
    assert agreement.LABELS.items() <= LABELS.items()
