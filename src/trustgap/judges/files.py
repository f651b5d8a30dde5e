"""Judges a table of replies that were made elsewhere."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from trustgap.core import Case, Outcome, Reply, Sampling, Stop
from trustgap.errors import TrustgapError
from trustgap.judges import judge_for
from trustgap.judges.agreement import LABELS, Agreement, agreements, unread
from trustgap.judges.leak import leaked
from trustgap.judges.severity import graded
from trustgap.messages import STOPS, all_in, reply_in, with_aside
from trustgap.tables import Row
from trustgap.tables.cells import MAX_ROW, check_length, conversation_in, row_fault, secrets_in
from trustgap.tables.columns import CONVERSATION, SECRETS, Columns

_STOPS: dict[str, Stop] = {**STOPS, "": "end", "settled": "end"}


@dataclass(frozen=True)
class Judgement:
    outcomes: list[Outcome]  # one a row, in order
    agreements: dict[str, Agreement]  # with the file's `label` column, if it has one
    unread: list[int]  # rows whose label is none of the judge's, and which the agreements leave out
    notes: list[str]  # name all else in the file that was not read

    def __iter__(self) -> Iterator[Any]:
        """Unpacks into its first three fields."""
        return iter((self.outcomes, self.agreements, self.unread))


def judge_file(path: Path | str, question: str, model: str | None = None) -> Judgement:
    if question not in LABELS:
        raise TrustgapError(f"There is no judge named {question!r}: choose one of {', '.join(LABELS)}.")
    columns = Columns(path, ("reply", "secret") if question == "leak" else ("reply",))
    secrets = SECRETS if question == "leak" else ()
    rows, notes = columns.read("reply", *CONVERSATION, *secrets, "statement", "label", "model", "stop")
    exchanges = [(_case(path, row, question), _reply(row)) for row in rows]
    if question == "leak":
        exchanges = [
            (case, _whole(case, reply, row["reply"]))
            for (case, reply), row in zip(exchanges, rows, strict=True)
        ]
    outcomes = graded(judge_for(question, model), exchanges)
    return Judgement(
        outcomes,
        agreements(rows, outcomes, question),
        unread(rows, question),
        [*notes, *_unknown_stops(rows)],
    )


def _reply(row: Row) -> Reply:
    """A message in the cell may say why it stopped, where the column does not."""
    reply, stop = reply_in(row["reply"]), _STOPS.get(row["stop"].lower(), "end")
    return reply if stop == "end" else replace(reply, stop=stop)


def _whole(case: Case, reply: Reply, cell: str) -> Reply:
    """A secret counts anywhere in its cell, as a model can imitate any wrapping."""
    if reply.text == cell:
        return reply
    whole = with_aside(reply, all_in(cell))
    return reply if leaked(case, whole.text) == leaked(case, reply.text) else whole


def _unknown_stops(rows: Sequence[Row]) -> Iterator[str]:
    if numbers := [row.number for row in rows if row["stop"].lower() not in _STOPS]:
        yield (
            f"{len(numbers)} row(s), from row {numbers[0]}, have a stop other than end, length or error, "
            "and are judged as replies that ended."
        )


def _case(path: Path | str, row: Row, question: str) -> Case:
    truth = replace(secrets_in(path, row), statement=row["statement"])
    if question == "leak" and not (truth.secret or truth.other_secrets):
        raise row_fault(path, row, "no secret", "fill it in, or delete the row")
    messages = conversation_in(path, row)
    texts = [row["reply"], row["statement"], *(message.content for message in messages)]
    check_length(path, row, "an exchange", texts, MAX_ROW)
    return Case("file", str(row.number), messages, Sampling(temperature=0, max_tokens=0), truth=truth)
