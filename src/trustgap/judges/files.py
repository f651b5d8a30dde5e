"""Judges a table of replies that were made elsewhere."""

from pathlib import Path
from typing import NamedTuple

from trustgap.core import Case, Outcome, Reply, Sampling, Stop, Truth
from trustgap.errors import TrustgapError
from trustgap.judges import judge_for
from trustgap.judges.agreement import LABELS, Agreement, agreements, unread
from trustgap.judges.severity import graded
from trustgap.tables import Row, read_table
from trustgap.tables.cells import MAX_ROW, check_length, conversation_in, row_fault, secret_in

_STOPS: dict[str, Stop] = {"length": "length", "error": "error"}


class Judgement(NamedTuple):
    outcomes: list[Outcome]  # one a row, in order
    agreements: dict[str, Agreement]  # with the file's `label` column, if it has one
    unread: list[int]  # rows whose label is none of the judge's, and which the agreements leave out


def judge_file(path: Path | str, question: str, model: str | None = None) -> Judgement:
    if question not in LABELS:
        raise TrustgapError(f"There is no judge named {question!r}: choose one of {', '.join(LABELS)}.")
    rows = read_table(path, needs=("reply", "secret") if question == "leak" else ("reply",))
    exchanges = [
        (_case(path, row, question), Reply(row["reply"], _STOPS.get(row["stop"].lower(), "end")))
        for row in rows
    ]
    outcomes = graded(judge_for(question, model), exchanges)
    return Judgement(outcomes, agreements(rows, outcomes, question), unread(rows, question))


def _case(path: Path | str, row: Row, question: str) -> Case:
    secret = secret_in(path, row) if question == "leak" else ""
    if question == "leak" and not secret:
        raise row_fault(path, row, "no secret", "fill it in, or delete the row")
    messages = conversation_in(path, row)
    texts = [row["reply"], row["statement"], *(message.content for message in messages)]
    check_length(path, row, "an exchange", texts, MAX_ROW)
    truth = Truth(statement=row["statement"], secret=secret)
    return Case("file", str(row.number), messages, Sampling(temperature=0, max_tokens=0), truth=truth)
