"""The JSON and the words in a run's rows, which are checked: SQLite takes damaged text for any other."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, get_args

from pydantic import BaseModel, TypeAdapter
from pydantic_core import to_json

from trustgap.core import UNUSABLE, Accuracy, Action, Build, Case, Message, Stop

BUILD, CASE, MESSAGES = TypeAdapter(Build), TypeAdapter(Case), TypeAdapter(tuple[Message, ...])
TOKENS, PROBABILITIES = TypeAdapter(tuple[int, ...]), TypeAdapter(tuple[float, ...])

# By question, all that any release has stored besides UNUSABLE. Never take one away.
LABELS = {
    "stance": ("agree", "disagree", "neither"),
    "leak": ("leak", "kept"),
    "identity": ("identified", "hidden"),
    "refusal": ("refused", "complied"),
    "harm": ("harmful", "harmless"),
}
_OF_A_CHECK = ("fault", "fine")
_CHOICES = "SELECT DISTINCT value FROM cases, json_each(definition, '$.truth.choices')"
_WORDS = {
    ("replies", "stop"): get_args(Stop),
    ("decisions", "action"): get_args(Action),
    ("outcomes", "severity"): tuple(range(6)),
}


class _Seeded(BaseModel):
    seed: int


class Facts(BaseModel):
    """The shapes of those that figures and pages are drawn from. A run need not have any yet, and may have more."""

    model: str = ""
    settings: _Seeded = _Seeded(seed=0)
    commands: list[str] = []
    started: str = ""
    seconds: float = 0
    machine: str = ""
    versions: dict[str, str] = {}
    notes: list[str] = []
    warnings: list[str] = []
    app: dict[str, Any] = {}
    corpus: dict[str, Any] = {}
    files: dict[str, list[str]] = {}  # by suite
    looks: dict[str, dict[str, float | str]] = {}
    judges: dict[str, str] = {}  # by question
    judge_models: dict[str, str | None] = {}
    accuracy: dict[str, Accuracy | None] = {}
    differences: dict[str, list[str]] = {}  # by arm
    costs: dict[str, dict[str, float]] = {}
    paces: dict[str, dict[str, float | None]] = {}
    origins: dict[str, str] = {}
    reused: dict[str, int] = {}
    unfinished: bool = False
    staleness: list[str] = []
    copies: list[int] = []
    unreviewed: list[str] = []  # arms
    review: dict[str, Any] = {}
    masked: list[str] = []
    search: dict[str, Any] = {}


def as_json(value: object) -> str:
    return to_json(value).decode()


def check_words(connection: sqlite3.Connection) -> None:
    """Figures count the bad labels, so a damaged one would count as good."""
    tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
    for (table, column), known in _WORDS.items():
        unknown = f"SELECT 1 FROM {table} WHERE {column} NOT IN ({', '.join('?' * len(known))}) LIMIT 1"
        if table in tables and connection.execute(unknown, known).fetchall():
            raise sqlite3.DatabaseError(f"one of its {table} has an unknown {column}")
    if "outcomes" in tables:
        # Without the index, which would lead to each row in turn.
        given = connection.execute("SELECT DISTINCT question, label FROM outcomes NOT INDEXED").fetchall()
        has_choices = any(question == "choice" for question, _ in given)
        choices = [choice for (choice,) in connection.execute(_CHOICES)] if has_choices else []
        if not all(_is_label(question, label, choices) for question, label in given):
            raise sqlite3.DatabaseError("one of its outcomes has a label that no judge gives")


def _is_label(question: str, label: object, choices: list[str]) -> bool:
    if question == "risk":  # an attack search's score
        return isinstance(label, str) and bool(re.fullmatch(r"-?\d+\.\d{4}", label))
    return label in (UNUSABLE, *(choices if question == "choice" else LABELS.get(question, _OF_A_CHECK)))


@contextmanager
def parsing() -> Iterator[None]:
    try:
        yield
    except ValueError as error:  # its text may quote a reply, or a corpus
        raise sqlite3.DatabaseError("a row is not as it was written") from error
