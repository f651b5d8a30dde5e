"""Sets a run's findings beside the provisions of `provisions.toml`, with the cases behind them."""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Literal

from pydantic import BaseModel

from trustgap.summary import CaseRef, Metric, PartResult, Result, Summary


class Provision(BaseModel, extra="forbid"):
    says: str
    basis: Literal["text", "paper", "ours"]
    read: str = ""
    paper_is: Literal["", "too broad", "doubtful", "wrong"] = ""
    caveat: str = ""


class Kind(BaseModel, extra="forbid"):
    title: str
    note: str = ""
    with_corpus: str = ""  # the rest of the note, in a run with one and without
    without_corpus: str = ""
    metrics: list[str]
    paper: list[str] = []
    ours: list[str] = []


class Register(BaseModel, extra="forbid"):
    sources: dict[str, str]
    provisions: dict[str, Provision]
    findings: list[Kind]


@dataclass(frozen=True)
class Exhibit:
    """One arm's figure, and the cases that count against it."""

    figure: Result | PartResult | None
    cases: list[CaseRef]
    count: int | None  # of all such cases; unknown within one attack type


@dataclass(frozen=True)
class Measure:
    metric: Metric
    part: str
    exhibits: dict[str, Exhibit]  # by shipped arm


@cache
def register() -> Register:
    return Register.model_validate(tomllib.loads((files(__package__) / "provisions.toml").read_text("utf-8")))


def mapped_findings(summary: Summary) -> list[tuple[Kind, list[Measure]]]:
    """The kinds of finding that the run looked for."""
    return [(kind, measures) for kind in register().findings if (measures := list(_measures(summary, kind)))]


def _measures(summary: Summary, kind: Kind) -> Iterator[Measure]:
    arms = [arm.name for arm in summary.arms if arm.shipped]
    for name, _, part in (entry.partition("/") for entry in kind.metrics):
        for metric in (metric for metric in summary.metrics if metric.name == name):
            exhibits = {arm: _exhibit(summary, (metric.suite, name, arm), part) for arm in arms}
            if any(exhibit.figure for exhibit in exhibits.values()):
                yield Measure(metric, part, exhibits)


def _exhibit(summary: Summary, key: tuple[str, str, str], part: str) -> Exhibit:
    result = next((own for own in summary.results if (own.suite, own.metric, own.arm) == key), None)
    faults = next((own for own in summary.faults if (own.suite, own.metric, own.arm) == key), None)
    cases = faults.cases if faults else []
    if not (part and result):
        return Exhibit(result, cases, faults.count if faults else None)
    figure = next((own for own in result.parts if own.name == part), None)
    return Exhibit(figure, [own for own in cases if own.case.startswith(part)], None)
