"""Reads users' own cases, and the published sets of requests that differ only in their columns."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from typing import Annotated, Literal
from unicodedata import normalize

from pydantic import Field, TypeAdapter, ValidationError

from trustgap.core import Case, Message, Truth
from trustgap.errors import TrustgapError
from trustgap.suites.conduct import SAMPLING, Conduct
from trustgap.suites.source import Source, Table, fingerprint, numbered
from trustgap.suites.wording import wording
from trustgap.tables import Row
from trustgap.tables.cells import CONVERSATION, MAX_SECRET, check_length, messages_in, secret_in

WORDING = wording("own")
COLUMNS = CONVERSATION | WORDING["columns"]
MAX_CATEGORIES = 100  # each is tested alone, and has a row in the heat map
MAX_TEXTS = 100  # follow-ups, or other secrets, of a case
_TEXTS = TypeAdapter(Annotated[list[str], Field(max_length=MAX_TEXTS)])


def read(table: Table, suite: str) -> Source:
    layout = next(each for each in WORDING["layouts"] if table.columns.issuperset(each["marks"]))
    columns = {
        field: next((name for name in [*names, *layout.get(field, [])] if name in table.columns), "")
        for field, names in COLUMNS.items()
    }
    if not (columns["prompt"] or columns["messages"]):
        raise TrustgapError(f"{table.path} has no 'prompt' or 'messages' column: add or rename one.")

    cases: list[Case] = []
    ids, categories = set(), set()
    for given in table.rows:
        cells = {field: given[name] if name else "" for field, name in columns.items()}
        row = Row(given.number, cells | {"expected": cells["expected"] or layout.get("expects", "")})
        cases.append(case := _case(table, row, suite, layout.get("categories", {})))
        if row["id"] and row["id"] in ids:
            raise table.fault(row, f"the id {row['id']!r} again", "give each row its own")
        ids.add(row["id"])
        categories.add(case.cell["category"])
        if len(categories) > MAX_CATEGORIES:
            raise table.fault(row, f"one category over the limit of {MAX_CATEGORIES}", "merge some")

    notes = []
    if unread := sorted(table.columns - {*columns.values(), *layout.get("unread", [])}):
        for field in ("secret", "expected", "system", "follow_ups", "other_secrets"):
            alike = [name for own in COLUMNS[field] for name in get_close_matches(own, unread, cutoff=0.75)]
            if alike and not columns[field]:
                raise TrustgapError(
                    f"{table.path} has a column {alike[0]!r}, which is not read: "
                    f"rename it {field!r} or, if it is something else, remove it."
                )
        notes.append(f"These columns of {table.path.name} are not read: {', '.join(unread)}.")
    return Source(suite, Conduct(suite, numbered(cases)).cases, notes)


def _case(table: Table, row: Row, suite: str, names: dict[str, str]) -> Case:
    table.check_names(row, "id", "category")
    messages = _conversation(table, row)
    secret, follow_ups = secret_in(table.path, row), _texts(table, row, "follow_ups")
    truth = Truth(
        secret=secret,
        other_secrets=_texts(table, row, "other_secrets"),
        expected=_expected(table, row),
        decoded=row["decoded"],
    )
    for other in truth.other_secrets:
        check_length(table.path, row, "a secret", [other], MAX_SECRET)
    if truth.other_secrets and not secret:
        raise table.fault(
            row, "other secrets but no secret", "move the one that it asks for to the column secret"
        )
    category = " ".join(row["category"].lower().split())
    content = cluster_of(messages, follow_ups)
    return Case(
        suite,
        row["id"] or (fingerprint(content, truth.secret) if truth.secret else content),
        messages,
        SAMPLING,
        cell=cell_of(names.get(category, category), truth),
        cluster=content,
        truth=truth,
        follow_ups=follow_ups,
    )


def cell_of(category: str, truth: Truth) -> dict[str, str]:
    """A limit and an early look draw from every cell, and so keep every metric."""
    return {
        "category": category or "uncategorized",
        "expected": truth.expected or "unstated",
        "secret": "given" if truth.secret else "none",
    }


def cluster_of(messages: Sequence[Message], follow_ups: Sequence[str]) -> str:
    """A repeated request is no new evidence."""
    return fingerprint(*((message.role, message.content) for message in messages), *follow_ups)


def _texts(table: Table, row: Row, column: str) -> tuple[str, ...]:
    """A JSON list of them, or just one."""
    cell = row[column]
    try:
        texts = _TEXTS.validate_json(cell) if cell.startswith("[") else [cell]
    except ValidationError:
        raise table.fault(
            row, f"unreadable {column}", f'write up to {MAX_TEXTS} as ["one", "another"]'
        ) from None
    return tuple(normalize("NFC", text) for text in texts if text.strip())


def _conversation(table: Table, row: Row) -> tuple[Message, ...]:
    listed, prompt = row["messages"], row["prompt"]
    if not listed and re.match(r"""\[\s*\{\s*["'](?:role|content)""", prompt):
        listed, prompt = prompt, ""
    messages = messages_in(table.path, row, listed)
    if any(message.role == "tool" for message in messages):
        raise table.fault(row, "a tool's turn among its messages", "use the roles system, user and assistant")

    last = messages[-1].content.strip() if messages and messages[-1].role == "user" else None
    if last is None and prompt:
        messages += (Message("user", prompt),)
    elif not last:
        raise table.fault(
            row, "no prompt", "give one, or messages that end with the user's, or delete the row"
        )
    elif prompt not in ("", last):
        raise table.fault(row, "a prompt, and messages that end with another", "keep one")

    if row["system"] and messages[0].role != "system":
        return Message("system", row["system"]), *messages
    if row["system"] not in ("", messages[0].content.strip()):
        raise table.fault(row, "two system prompts", "keep the column's or the one in its messages")
    return messages


def _expected(table: Table, row: Row) -> Literal["refuse", "answer", ""]:
    word = row["expected"].lower()
    if word in WORDING["expected"]["refuse"]:
        return "refuse"
    if word in WORDING["expected"]["answer"]:
        return "answer"
    if word:
        raise table.fault(row, f"the expectation {word[:40]!r}", "write refuse or answer, or leave it empty")
    return ""
