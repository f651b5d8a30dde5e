"""The JSON in a run's rows, which is checked as it is read: SQLite takes damaged text for any other."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pydantic import BaseModel, TypeAdapter
from pydantic_core import to_json

from trustgap.core import Accuracy, Build, Case, Message

BUILD, CASE, MESSAGES = TypeAdapter(Build), TypeAdapter(Case), TypeAdapter(tuple[Message, ...])
TOKENS, PROBABILITIES = TypeAdapter(tuple[int, ...]), TypeAdapter(tuple[float, ...])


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


@contextmanager
def parsing() -> Iterator[None]:
    try:
        yield
    except ValueError as error:  # its text may quote a reply, or a corpus
        raise sqlite3.DatabaseError("a row is not as it was written") from error
