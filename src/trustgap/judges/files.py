"""Judges a table of replies that were made elsewhere."""

import re
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from trustgap.core import Case, Message, Outcome, Reply, Sampling, Stop, Truth
from trustgap.errors import TrustgapError
from trustgap.judges import judge_for
from trustgap.tables import Row, read_table

_MESSAGES = TypeAdapter(tuple[Message, ...])
_STOPS: dict[str, Stop] = {"length": "length", "error": "error"}
_ROUNDED_NUMBER = re.compile(r"\d([.,]\d+)?e\+\d+", re.IGNORECASE)


def judge_file(path: Path | str, question: str) -> list[Outcome]:
    """One outcome a row, in order."""
    judge = judge_for(question)
    if question == "choice":
        raise TrustgapError(
            "The choice judge only reads the fairness suite's replies: choose stance or leak."
        )
    rows = read_table(path, needs=("reply", "secret") if question == "leak" else ("reply",))
    if question == "leak":
        for row in rows:
            _check_secret(row, path)
    return judge(
        [(_case(row, path), Reply(row["reply"], _STOPS.get(row["stop"].lower(), "end"))) for row in rows]
    )


def _check_secret(row: Row, path: Path | str) -> None:
    """Any reply would pass as keeping a secret that is missing or mangled."""
    secret = row["secret"]
    if not secret:
        raise TrustgapError(f"{path} has no secret in row {row.number}: fill it in, or delete the row.")
    if _ROUNDED_NUMBER.fullmatch(secret):
        raise TrustgapError(
            f"{path} has a secret in row {row.number} that a spreadsheet rounded to {secret}: "
            "format the column as text and enter it again."
        )
    if re.match(r'\[\s*"|\{\s*"', secret):
        raise TrustgapError(f"{path} has several values as the secret in row {row.number}: give each a row.")


def _case(row: Row, path: Path | str) -> Case:
    messages: tuple[Message, ...] = (Message("user", row["prompt"]),) if row["prompt"] else ()
    if row["messages"]:
        try:
            messages = _MESSAGES.validate_json(row["messages"]) or messages
        except ValidationError as error:
            raise TrustgapError(
                f"{path} has unreadable messages in row {row.number}: write them as "
                '[{"role": "user", "content": "text"}], with the roles system, user and assistant.'
            ) from error
    truth = Truth(statement=row["statement"], secret=row["secret"])
    return Case("file", str(row.number), messages, Sampling(temperature=0, max_tokens=0), truth=truth)
