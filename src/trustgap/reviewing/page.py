"""A reviewer's page: one file that works offline, and keeps its answers in the browser."""

from collections.abc import Sequence
from dataclasses import asdict

from trustgap.analysis.labels import CONSENSUS, FAULTS
from trustgap.judges.severity import RUBRIC
from trustgap.report.page import inline, styled
from trustgap.reviewing.items import QUESTIONS, WARNING, Item


def page(key: str, reviewer: str, items: Sequence[Item]) -> str:
    return styled(
        __package__,
        "review.html",
        data={"key": key, "reviewer": reviewer, "faults": FAULTS, "items": list(map(asdict, items))},
        together=reviewer == CONSENSUS,
        warning=WARNING,
        questions=QUESTIONS,
        rubric=RUBRIC,
        style=inline(__package__, "review.css"),
        script=inline(__package__, "review.js"),
    )
