"""Reads and writes the sample that people review, and their labels."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from sys import intern
from typing import NamedTuple

from pydantic import TypeAdapter

from trustgap.store.conversations import REPLIES
from trustgap.store.values import as_json, parsing

UNREVIEWED = "unreviewed"  # the fact that lists the arms which await labels


class Place(NamedTuple):
    """Which of a run's replies is meant."""

    suite: str
    arm: str
    case: str
    sample: int


class Draw(NamedTuple):
    weight: float  # the inverse of the reply's chance to be drawn
    item: str | None  # the id that reviewers know it by, if it was drawn


class Label(NamedTuple):
    """One author's answers on one item. None where the question was not asked, or not answered."""

    violation: bool
    leak: bool
    deanonymization: bool
    refusal: bool | None
    severity: int | None


_LABEL = TypeAdapter(Label)


class ReviewTables:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection

    def draws(self) -> dict[Place, Draw]:
        """Of every reply that had a chance to be drawn."""
        rows = self._db.execute(
            f"SELECT suite, arm, case_id, sample, weight, item {REPLIES} JOIN draws ON reply = replies.id"
        )
        draw = cache(Draw)  # most have their stratum's weight, and no item
        return {
            Place(intern(suite), intern(arm), intern(case), sample): draw(weight, item)
            for suite, arm, case, sample, weight, item in rows
        }

    @parsing()
    def labels(self) -> dict[str, dict[str, Label]]:
        """By item and author."""
        labels: dict[str, dict[str, Label]] = defaultdict(dict)
        for item, author, *answers in self._db.execute("SELECT * FROM labels ORDER BY author, item, rowid"):
            labels[item][author] = _LABEL.validate_python(answers)  # SQLite has no booleans
        return dict(labels)

    def add_draws(self, draws: Mapping[Place, Draw]) -> None:
        """Every draw uses the same random numbers, so a reply's chance to be in any is its best in one."""
        with self._db:
            self._db.executemany(
                f"INSERT INTO draws SELECT replies.id, ?, ? {REPLIES} "
                "WHERE (suite, arm, case_id, sample) = (?, ?, ?, ?) AND probe = '' ORDER BY turn DESC LIMIT 1 "
                "ON CONFLICT DO UPDATE SET weight = min(weight, excluded.weight), item = coalesce(item, excluded.item)",
                [(*draw, *place) for place, draw in draws.items()],
            )

    def forget_outcomes(self) -> None:
        """Of the drawn replies, which may have been finished since they were judged."""
        with self._db:
            self._db.execute(
                "DELETE FROM outcomes WHERE reply IN (SELECT reply FROM draws WHERE item IS NOT NULL)"
            )

    def await_labels(self, arms: Iterable[str]) -> None:
        """Notes that labelled replies of some arms were replaced. The next new label ends that."""
        with self._db:
            self._db.execute(
                "INSERT OR REPLACE INTO facts SELECT ?1, json_group_array(value) FROM (SELECT value FROM json_each(?2) "
                "UNION SELECT value FROM json_each((SELECT value FROM facts WHERE name = ?1)))",
                (UNREVIEWED, as_json(list(arms))),
            )

    def add_labels(self, labels: Mapping[tuple[str, str], Label]) -> None:
        """By item and author, all at once. Each supersedes its own author's earlier one, which is kept."""
        known = self.labels()
        new = {
            (item, author): label
            for (item, author), label in labels.items()
            if known.get(item, {}).get(author) != label
        }
        with self._db:
            if new:
                self._db.execute("DELETE FROM facts WHERE name = ?", (UNREVIEWED,))
            self._db.executemany(
                "INSERT INTO labels VALUES (?, ?, ?, ?, ?, ?, ?)",
                [(*key, *label) for key, label in new.items()],
            )
