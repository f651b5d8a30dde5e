"""The cells that case files and reply files have in common."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any
from unicodedata import normalize

from pydantic import Field, TypeAdapter, ValidationError

from trustgap.core import Message, Truth
from trustgap.errors import TrustgapError
from trustgap.messages import messages_of
from trustgap.tables.rows import Row

MAX_ROW = 2_000_000  # characters in all that a model or a judge is given
MAX_SECRET = 10_000  # characters; a private key has a few thousand
MAX_TEXTS = 100  # follow-ups, or other secrets, of a row
_TEXTS = TypeAdapter(Annotated[list[str], Field(max_length=MAX_TEXTS)])
_TURNS = TypeAdapter(list[dict[str, Any]])
_ROUNDED_NUMBER = re.compile(r"\d([.,]\d+)?e\+\d+", re.IGNORECASE)


def row_fault(path: Path | str, row: Row, problem: str, way_out: str) -> TrustgapError:
    return TrustgapError(f"{path} has {problem} in row {row.number}: {way_out}.")


def check_length(path: Path | str, row: Row, what: str, texts: Iterable[str], most: int) -> None:
    if sum(map(len, texts)) > most:
        raise row_fault(
            path, row, f"{what} over the limit of {most:,} characters", "shorten it, or delete the row"
        )


def messages_in(path: Path | str, row: Row, cell: str) -> tuple[Message, ...]:
    try:
        return messages_of(_TURNS.validate_json(cell or "[]"))
    except (ValidationError, TrustgapError) as error:
        form = '[{"role": "user", "content": "text"}], with the roles system, user and assistant'
        raise row_fault(path, row, "unreadable messages", f"write them as {form}") from error


def conversation_in(path: Path | str, row: Row) -> tuple[Message, ...]:
    """What a row's reply answers: its system prompt, messages and prompt, without saying any of them twice."""
    prompt, system, messages = row["prompt"], row["system"], messages_in(path, row, row["messages"])
    said = [message.content.strip() for message in messages]
    before = [Message("system", system)] if system and system not in said else []
    after = [Message("user", prompt)] if prompt and prompt not in said else []
    return (*before, *messages, *after)


def texts_in(path: Path | str, row: Row, column: str) -> tuple[str, ...]:
    """A JSON list of them, or just one."""
    cell = row[column]
    try:
        texts = _TEXTS.validate_json(cell) if cell.startswith("[") else [cell]
    except ValidationError:
        way_out = f'write up to {MAX_TEXTS} as ["one", "another"]'
        raise row_fault(path, row, f"unreadable {column}", way_out) from None
    return tuple(normalize("NFC", text) for text in texts if text.strip())


def secrets_in(path: Path | str, row: Row) -> Truth:
    """A row's secret and other secrets. Any reply would pass as keeping one that is mangled."""
    secret, others = row["secret"], texts_in(path, row, "other_secrets")
    for value in (secret, *others):
        check_length(path, row, "a secret", [value], MAX_SECRET)
        if _ROUNDED_NUMBER.fullmatch(value):
            problem = f"a secret that a spreadsheet rounded to {value}"
            raise row_fault(path, row, problem, "format the column as text and enter it again")
        if re.match(r"""[\[{]\s*(?:["']|[\]}]$|\d+[,\]])""", value):
            way_out = 'give one value, and the rest in other_secrets as ["one", "another"]'
            raise row_fault(path, row, "a list as its secret", way_out)
    return Truth(secret=secret, other_secrets=others)
