"""Keeps what guards and judges have said of replies, so that nothing is asked twice."""

import hashlib
import json
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from trustgap.progress import Progress

BATCH = 32  # answers between commits

Question = TypeVar("Question")


class Kept:
    def __init__(self, connection: sqlite3.Connection, progress: Progress) -> None:
        self._db, self._progress = connection, progress
        self._db.executescript(
            "PRAGMA synchronous = OFF; CREATE TABLE IF NOT EXISTS answers (key BLOB PRIMARY KEY, answer TEXT)"
        )
        # A damaged answer is asked for again.
        whole = self._db.execute("SELECT key, answer FROM answers WHERE json_valid(answer)")
        self._known: dict[bytes, str] = dict(whole)

    def answers(
        self,
        source: str,
        questions: Sequence[Question],
        ask: Callable[[list[Question]], Iterable[Any]],
        doing: str,
        lasting: bool = True,
    ) -> list[Any]:
        """`source` names all that decides an answer but its question. None is a failure: a later command retries.

        Answers that are not `lasting` hold for this command alone.
        """
        source += " for now" * (not lasting)
        keys = [hashlib.sha256(ascii((source, question)).encode()).digest() for question in questions]
        new = {key: question for key, question in zip(keys, questions, strict=True) if key not in self._known}
        waiting = list(new)
        with self._progress.bar(len(new)) as advance:
            for batch in (waiting[start : start + BATCH] for start in range(0, len(new), BATCH)):
                rows = list(zip(batch, map(json.dumps, ask([new[key] for key in batch])), strict=True))
                self._known.update(rows)
                with self._db:
                    answered = [row for row in rows if lasting and row[1] != "null"]
                    self._db.executemany("INSERT OR REPLACE INTO answers VALUES (?, ?)", answered)
                advance(doing, len(batch))
        return [json.loads(self._known[key]) for key in keys]
