"""Opens a run's folder, to read it or as its one writer."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

from filelock import FileLock, Timeout

from trustgap.errors import TrustgapError
from trustgap.store.database import Store
from trustgap.store.schema import APPLICATION_ID, MIGRATIONS

DATABASE, SUMMARY, REPORT, SIGN_OFF = "run.db", "summary.json", "report.html", "sign-off.html"


@contextmanager
def writing(folder: Path) -> Iterator[Store]:
    with _explained(folder):
        check_unclaimed(folder, SUMMARY, REPORT, SIGN_OFF)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (folder / DATABASE).touch(mode=0o600)  # SQLite gives its side files the same mode
        with FileLock(folder / "run.lock", timeout=0, mode=0o600), closing(_connect(folder)) as connection:
            _migrate(connection)
            # A commit then survives a killed process without waiting for the disk.
            connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
            try:
                yield Store(connection)
            finally:
                # One file again, which can be copied and read where nothing can be written.
                with suppress(sqlite3.OperationalError):
                    connection.executescript("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE")


@contextmanager
def reading(folder: Path) -> Iterator[Store]:
    with _explained(folder):
        if not (folder / DATABASE).is_file():
            raise TrustgapError(
                f"{folder} holds no run; give the folder that an audit wrote its {DATABASE} to."
            )
        with closing(_connect(folder)) as connection, closing(sqlite3.connect("")) as scratch:
            if _version(connection) < len(MIGRATIONS):  # reading changes nothing, and needs no right to write
                connection.backup(scratch)
                _migrate(connection := scratch)
            connection.execute("BEGIN")  # one view of a run that may still be growing
            yield Store(connection)


def check_unclaimed(folder: Path, *names: str) -> None:
    """Without a run beside them, files of these names are someone else's."""
    for name in names:
        if (folder / name).exists() and not (folder / DATABASE).exists():
            raise TrustgapError(f"This would overwrite {folder / name}; choose another --out.")


def publish(path: Path, content: str | bytes) -> None:
    """Writes a file whole or not at all, for its owner alone."""
    with _explained(path.parent):
        path.parent.mkdir(mode=0o700, exist_ok=True)
        with NamedTemporaryFile(dir=path.parent, prefix=".", delete=False) as draft:
            draft.write(content.encode() if isinstance(content, str) else content)
        Path(draft.name).replace(path)


def withdraw(folder: Path) -> None:
    """Removes results that the run has outgrown, so that nobody reads an old verdict as the new one."""
    for name in (SUMMARY, REPORT, SIGN_OFF):
        (folder / name).unlink(missing_ok=True)


def _connect(folder: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(folder / DATABASE)
    application, version, tables = connection.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if tables and application != APPLICATION_ID:
        raise TrustgapError(f"{folder / DATABASE} is not a trustgap run; choose another folder.")
    if version > len(MIGRATIONS):
        raise TrustgapError(
            f"{folder} is a run of format {version}, which needs a newer trustgap; upgrade it."
        )
    return connection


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
    except Timeout:
        raise TrustgapError(
            f"Another audit is writing to {folder}; wait for it, or choose another --out."
        ) from None
    except (OSError, sqlite3.DatabaseError) as error:
        cause = getattr(error, "strerror", None) or error
        raise TrustgapError(
            f"Cannot use the run folder {folder} ({cause}); mend that, or choose another."
        ) from error
