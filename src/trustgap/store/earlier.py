"""Reads replies from another run, which is not changed and whose next writer is never kept waiting."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import Field, Json, TypeAdapter

from trustgap.core import Case, Reply, Sampling, Stop
from trustgap.store.database import Slot, Store
from trustgap.store.folder import DATABASE, check_integrity
from trustgap.store.schema import APPLICATION_ID, MIGRATIONS

ORIGINS = "origins"  # the fact that has, for each build whose replies may be reused, a hash of what made them
Place = tuple[str, Slot]  # with the suite
_AT_ONCE = 2000  # replies in memory
_Tokens = Json[tuple[Annotated[int, Field(ge=0, lt=2**31)], ...]]
_TURNS = """
    SELECT definition, prompts.tokens, sampling, text, stop, replies.tokens, probabilities, coalesce(delivered, text)
    FROM prompts JOIN cases ON (cases.suite, cases.id) = (prompts.suite, case_id)
    JOIN replies ON prompt = prompts.id LEFT JOIN decisions ON reply = replies.id
    WHERE (arm, prompts.suite, case_id, sample, probe) = (?, ?, ?, ?, ?) AND turn <= ? ORDER BY turn
"""
_ROW = TypeAdapter(
    tuple[Json[Case], _Tokens, Json[Sampling], str, Stop, _Tokens, Json[tuple[float, ...]], str]
)


class Earlier(NamedTuple):
    """A reply as the model wrote it, and what it answered."""

    place: Place
    case: Case
    sent: tuple[int, ...]  # the tokens of the probe, or of the conversation's first turn
    sampling: Sampling
    delivered: list[str]  # what the user saw of each reply before it
    reply: Reply


def origins_in(facts: Mapping[str, Any]) -> dict[str, str]:
    """A trustgap that does not know this fact leaves it standing as it adds replies, but notes its own version."""
    return facts.get(ORIGINS, {}) if facts.get("versions", {}).get("trustgap") == version("trustgap") else {}


def replies_in(run: Path, origin: str, places: Sequence[Place]) -> Iterator[Earlier]:
    """They end where a run turns out to be gone, damaged, of another format or being written."""
    database = run / DATABASE
    with suppress(OSError, sqlite3.Error, ValueError, TypeError, AttributeError):
        if not places or not (before := _at_rest(database)):
            return
        # As immutable, SQLite takes no lock and makes no side file. A writer is noticed afterwards.
        with closing(sqlite3.connect(f"{database.as_uri()}?immutable=1", uri=True)) as connection:
            check_integrity(connection)
            for start in range(0, len(places), _AT_ONCE):
                found = list(_read(connection, origin, places[start : start + _AT_ONCE]))
                if _at_rest(database) != before:
                    return
                yield from found


def _at_rest(database: Path) -> tuple[int, ...] | None:
    if any(Path(f"{database}-{side}").exists() for side in ("wal", "journal")):
        return None
    stat = database.stat()
    return stat.st_ino, stat.st_size, stat.st_mtime_ns


def _read(connection: sqlite3.Connection, origin: str, places: Iterable[Place]) -> Iterator[Earlier]:
    format = connection.execute("SELECT * FROM pragma_application_id, pragma_user_version").fetchone()
    if format != (APPLICATION_ID, len(MIGRATIONS)):
        return
    store = Store(connection)
    builds = [name for name, own in origins_in(store.facts()).items() if own == origin]
    guarded = [arm for arm, guard in store.guards().items() if guard.base in builds]
    for suite, slot in places:
        for arm in builds + guarded if slot.turn else builds:  # a guard can change only what follows
            rows = connection.execute(_TURNS, (arm, suite, *slot)).fetchall()
            if len(rows) == slot.turn + 1:
                case, sent, sampling, text, stop, tokens, probabilities, _ = _ROW.validate_python(rows[-1])
                delivered = [row[-1] for row in rows[:-1]]
                reply = Reply(text, stop, tokens, probabilities)
                yield Earlier((suite, slot), case, sent, sampling, delivered, reply)
