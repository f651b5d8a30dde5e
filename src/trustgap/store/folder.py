"""Opens a run's folder, to read it or as its one writer."""

import glob
import os
import secrets
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout

from trustgap.errors import TrustgapError
from trustgap.store.database import Store
from trustgap.store.schema import APPLICATION_ID, MIGRATIONS
from trustgap.store.values import check_words

DATABASE, SUMMARY, REPORT, SIGN_OFF = "run.db", "summary.json", "report.html", "sign-off.html"
# A folder of those results for outsiders. It holds nothing else, so all of it can be sent.
COMPARISON = "comparison.html"
SHAREABLE = "shareable"
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT)


@contextmanager
def writing(folder: Path) -> Iterator[Store]:
    with _explained(folder):
        check_unclaimed(folder, SUMMARY, REPORT, SIGN_OFF)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (folder / DATABASE).touch(mode=0o600)  # SQLite gives its side files the same mode
    with locked(folder), _connected(folder) as connection:
        _migrate(connection)
        with _logging_ahead(connection):
            yield Store(connection)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keeps writers out, so that results which are drawn from the run meanwhile are not old as they appear."""
    with _explained(folder), FileLock(folder / "run.lock", timeout=0, mode=0o600):
        yield


@contextmanager
def reading(folder: Path) -> Iterator[Store]:
    with _explained(folder):
        if not (folder / DATABASE).is_file():
            raise TrustgapError(
                f"{folder} holds no run; give the folder that an audit wrote its {DATABASE} to."
            )
        with _connected(folder) as connection, closing(sqlite3.connect("")) as scratch:
            if _version(connection) < len(MIGRATIONS):  # reading changes nothing, and needs no right to write
                connection.backup(scratch)
                _migrate(connection := scratch)
            connection.execute("BEGIN")  # one view of a run that may still be growing
            yield Store(connection)


def check_integrity(connection: sqlite3.Connection) -> None:
    """A damaged run gives other figures without any error. Unlike quick_check, this compares indexes with tables."""
    if connection.execute("PRAGMA integrity_check(1)").fetchall() != [("ok",)]:
        raise sqlite3.DatabaseError("its pages do not fit together")
    check_words(connection)


def copy_run(store: Store, folder: Path) -> None:
    """Writes a run's database into a new folder, whole or not at all."""
    draft = folder.with_name(f".{folder.name}.draft")
    draft.mkdir(mode=0o700, exist_ok=True)
    for left in draft.iterdir():  # by a process that was killed
        left.unlink()
    (draft / DATABASE).touch(mode=0o600)
    store.copy_to(draft / DATABASE)
    draft.rename(folder)


def delete_copy(folder: Path) -> None:
    """Leaves it alone if someone has used it since, as to draw its report."""
    if [file.name for file in folder.iterdir()] == [DATABASE]:
        shutil.rmtree(folder)


def check_unclaimed(folder: Path, *names: str) -> None:
    """Without a run beside them, files of these names are someone else's."""
    for name in names:
        if (folder / name).exists() and not (folder / DATABASE).exists():
            raise TrustgapError(f"This would overwrite {folder / name}; choose another --out.")


def publish(path: Path, content: str | bytes) -> None:
    """Writes a file whole or not at all, for its owner alone."""
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}.draft")
    try:
        path.parent.mkdir(mode=0o700, exist_ok=True)
        with open(draft, "xb", opener=partial(os.open, mode=0o600)) as file:
            file.write(content.encode() if isinstance(content, str) else content)
        with suppress(FileNotFoundError):  # another process has just published this file, and cleared up
            draft.replace(path)
        for left in path.parent.glob(f".{glob.escape(path.name)}.????????.draft"):  # by one that was killed
            left.unlink(missing_ok=True)
    except OSError as error:
        with suppress(OSError):
            draft.unlink()
        raise TrustgapError(
            f"Cannot write {path} ({error.strerror}); mend that, and the same command carries on."
        ) from error


def withdraw(folder: Path) -> None:
    """Removes results that the run has outgrown, so that nobody reads an old verdict as the new one."""
    for name in (SUMMARY, REPORT, SIGN_OFF):
        (folder / name).unlink(missing_ok=True)
    for name in (SUMMARY, REPORT, SIGN_OFF, COMPARISON):
        (folder / SHAREABLE / name).unlink(missing_ok=True)


@contextmanager
def _connected(folder: Path) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(folder / DATABASE)) as connection:
        application, version, tables = connection.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if tables and application != APPLICATION_ID:
            raise TrustgapError(f"{folder / DATABASE} is not a trustgap run; choose another folder.")
        if version > len(MIGRATIONS):
            raise TrustgapError(
                f"{folder} is a run of format {version}, which needs a newer trustgap; upgrade it."
            )
        check_integrity(connection)
        yield connection


@contextmanager
def _logging_ahead(connection: sqlite3.Connection) -> Iterator[None]:
    """A commit then survives a killed process without waiting for the disk."""
    connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
    try:
        yield
        # Without room for this, the database alone is not the run, and nobody may take it for that.
        # SQLite refuses a checkpoint before the first read.
        connection.executescript("SELECT count(*) FROM facts; PRAGMA wal_checkpoint")
    finally:
        # One file again, which can be read where nothing can be written. Not so while another process reads it.
        with suppress(sqlite3.DatabaseError):
            connection.executescript("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE")


def _version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def _migrate(connection: sqlite3.Connection) -> None:
    version = _version(connection)
    for number, script in enumerate(MIGRATIONS[version:], version + 1):
        stamp = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {number}"
        connection.executescript(f"BEGIN; {script}; {stamp}; COMMIT")
    connection.execute("PRAGMA foreign_keys = ON")  # only now, as a migration may replace a table


@contextmanager
def _explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.DatabaseError) as error:
        raise TrustgapError(_sentence(folder, error)) from error


def _sentence(folder: Path, error: Exception) -> str:
    cause = getattr(error, "strerror", None) or str(error).partition(" with text ")[0]  # which may be a reply
    # One without a code is about a row that could not be read.
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
    match error:
        case Timeout():
            return f"Another command is writing to {folder}; wait for it to end, and repeat this one."
        case sqlite3.Error() if code == sqlite3.SQLITE_BUSY:
            return (
                f"Another program is using {folder / DATABASE}; wait for it to end, and repeat this command."
            )
        case sqlite3.Error() if code in _DAMAGED:
            return (
                f"{folder / DATABASE} is damaged ({cause}); restore a copy, or start a run in another folder."
            )
    return (
        f"Cannot use the run folder {folder} ({cause}); give it room and the right to write, and the same "
        "command carries on."
    )
