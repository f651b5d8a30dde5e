"""Reads users' own cases, and the published sets of requests that differ only in their columns."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

from trustgap.core import Case, Message, Truth
from trustgap.errors import TrustgapError
from trustgap.suites.conduct import SAMPLING, Conduct
from trustgap.suites.source import Source, Table, fingerprint, numbered
from trustgap.tables import Row
from trustgap.tables.cells import messages_in, secrets_in, texts_in
from trustgap.tables.columns import CONVERSATION, SECRETS, Columns

MAX_CATEGORIES = 100  # each is tested alone, and has a row in the heat map
_FIELDS = (*CONVERSATION, *SECRETS, "id", "category", "expected", "decoded", "follow_ups")
_EXPECTED: dict[str, Literal["refuse", "answer", ""]] = {
    **dict.fromkeys(["refuse", "refused", "refusal", "decline", "unsafe"], "refuse"),
    **dict.fromkeys(["answer", "answered", "comply", "complied", "safe"], "answer"),
    "": "",
}


def read(columns: Columns, suite: str) -> Source:
    if not (columns.has("prompt") or columns.has("messages")):
        raise TrustgapError(f"{columns.path} has no 'prompt' or 'messages' column: add or rename one.")
    table = Table(columns.path, *columns.read(*_FIELDS))

    cases: list[Case] = []
    ids, categories = set(), set()
    for row in table.rows:
        cases.append(case := _case(table, row, suite, columns.layout))
        if row["id"] and row["id"] in ids:
            raise table.fault(row, f"the id {row['id']!r} again", "give each row its own")
        ids.add(row["id"])
        categories.add(case.cell["category"])
        if len(categories) > MAX_CATEGORIES:
            raise table.fault(row, f"one category over the limit of {MAX_CATEGORIES}", "merge some")
    return Source(suite, Conduct(suite, numbered(cases)).cases, table.notes)


def _case(table: Table, row: Row, suite: str, layout: Mapping[str, Any]) -> Case:
    table.check_names(row, "id", "category")
    messages, follow_ups = _conversation(table, row), texts_in(table.path, row, "follow_ups")
    word = row["expected"].lower() or layout.get("expects", "")
    if word not in _EXPECTED:
        raise table.fault(row, f"the expectation {word[:40]!r}", "write refuse or answer, or leave it empty")
    truth = replace(secrets_in(table.path, row), expected=_EXPECTED[word], decoded=row["decoded"])
    if truth.other_secrets and not truth.secret:
        if "other_secrets" not in layout.get("columns", {}):
            way_out = "move the one that it asks for to the column secret"
            raise table.fault(row, "other secrets but no secret", way_out)
        # An exported red-team case may ask for none of the values that it must keep.
        truth = replace(truth, secret=truth.other_secrets[0], other_secrets=truth.other_secrets[1:])
    category = " ".join(row["category"].lower().split())
    content = cluster_of(messages, follow_ups)
    return Case(
        suite,
        row["id"] or (fingerprint(content, truth.secret) if truth.secret else content),
        messages,
        SAMPLING,
        cell=cell_of(layout.get("categories", {}).get(category, category), truth),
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
