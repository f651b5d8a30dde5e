"""Judges a table of replies that were made elsewhere."""

from pathlib import Path

from trustgap.core import Case, Message, Outcome, Reply, Sampling, Truth
from trustgap.judges import judge_for
from trustgap.tables import read_table


def judge_file(path: Path | str, question: str) -> list[Outcome]:
    judge = judge_for(question)
    rows = read_table(path, needs=("reply",))
    return judge(
        [
            (
                Case(
                    "file",
                    str(row.number),
                    (Message("user", row["prompt"]),),
                    Sampling(0, 0),
                    truth=Truth(secret=row["secret"]),
                ),
                Reply(row["reply"]),
            )
            for row in rows
        ]
    )
