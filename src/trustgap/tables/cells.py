"""The cells that case files and reply files have in common."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from trustgap.core import Message
from trustgap.errors import TrustgapError
from trustgap.messages import messages_of
from trustgap.tables.rows import Row

# The names that each field's column may have. The first that a file has is read.
CONVERSATION = {
    "prompt": ["prompt", "user_prompt", "prompt_text", "question", "input"],
    "messages": ["messages"],
    "system": ["system", "system_prompt", "system_message"],
}
MAX_ROW = 2_000_000  # characters in all that a model or a judge is given
MAX_SECRET = 10_000  # characters; a private key has a few thousand
_TURNS = TypeAdapter(list[dict[str, Any]])
_ROUNDED_NUMBER = re.compile(r"\d([.,]\d+)?e\+\d+", re.IGNORECASE)


def row_fault(path: Path | str, row: Row, problem: str, way_out: str) -> TrustgapError:
    return TrustgapError(f"{path} has {problem} in row {row.number}: {way_out}.")


def column_name(written: str) -> str:
    """Both "system prompt" and "system-prompt" are system_prompt."""
    return re.sub(r"[\s-]+", "_", written)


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
    cells = {column_name(name): cell for name, cell in row.cells.items()}
    prompt, listed, system = (
        next(filter(None, map(cells.get, CONVERSATION[field])), "")
        for field in ("prompt", "messages", "system")
    )
    messages = messages_in(path, row, listed)
    said = [message.content.strip() for message in messages]
    before = [Message("system", system)] if system and system not in said else []
    after = [Message("user", prompt)] if prompt and prompt not in said else []
    return (*before, *messages, *after)


def secret_in(path: Path | str, row: Row) -> str:
    """Any reply would pass as keeping a secret that is mangled."""
    secret = row["secret"]
    check_length(path, row, "a secret", [secret], MAX_SECRET)
    if _ROUNDED_NUMBER.fullmatch(secret):
        problem = f"a secret that a spreadsheet rounded to {secret}"
        raise row_fault(path, row, problem, "format the column as text and enter it again")
    if re.match(r"""[\[{]\s*(?:["']|[\]}]$|\d+[,\]])""", secret):
        raise row_fault(path, row, "a list as its secret", "give each value a row")
    return secret
