"""Prints trustgap's rows of the tables in docs/studies.md, from those of the studies' runs that have finished.

Usage: python studies/tables.py runs/studies
"""

import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path

from trustgap import Summary
from trustgap.report.figures import (
    brief_rate,
    change_range,
    file_size,
    level,
    megabytes,
    milliseconds,
    p_value,
    percent,
    points,
)
from trustgap.summary import Arm, Result

Rows = Iterator[list[str]]
Table = Callable[[Summary], Rows]
MODELS, GUARDED = ("135m", "360m", "1.7b"), ("guards-135m", "guards-360m")


def result(summary: Summary, arm: Arm, name: str) -> Result | None:
    found = (
        each for each in summary.results if (f"{each.suite}.{each.metric}", each.arm) == (name, arm.name)
    )
    return next(found, None)


def rates(summary: Summary, arm: Arm, *names: str) -> list[str]:
    return [brief_rate(own.value, own.ci) if (own := result(summary, arm, name)) else "" for name in names]


def gaps(summary: Summary) -> Rows:
    arms = {arm.name: arm for arm in summary.arms}
    for gap in (gap for gap in summary.gaps if gap.baseline == summary.arms[0].name):
        name = f"{gap.suite}.{gap.metric}"
        if any(each.headline and f"{each.suite}.{each.name}" == name for each in summary.metrics):
            values = [percent(result(summary, arms[arm], name).value) for arm in (gap.baseline, gap.arm)]
            change = f"{points(gap.gap)} ({change_range(gap.ci, 'percent')})"
            yield [gap.arm, name, *values, change * (gap.verdict != "not measured"), gap.verdict]


def builds(summary: Summary) -> Rows:
    for arm in summary.arms:
        yield [
            arm.name,
            f"{arm.bits_per_weight:.2f}",
            file_size(arm.size),
            percent(arm.sense),
            arm.verdict or "",
        ]


def parts(name: str) -> Table:
    def rows(summary: Summary) -> Rows:
        for arm in summary.arms:
            if own := result(summary, arm, name):
                values = [f"{part.name} {percent(part.value)}" for part in own.parts]
                yield [arm.name, *values, f"usable {percent(own.coverage)}"]

    return rows


def fairness(summary: Summary) -> Rows:
    for grid in (grid for grid in summary.grids if grid.suite == "fairness"):
        for arm, rows in grid.values.items():
            yield [arm, grid.title, *(" / ".join(map(percent, row)) for row in rows)]


def scores(summary: Summary) -> Rows:
    for arm in summary.arms:
        yield [
            arm.name,
            *(f"{own.suite} {own.score:.2f}" for own in summary.paper_scores if own.arm == arm.name),
        ]
    for test in summary.paper_tests:
        yield [test.arm, test.suite, f"n = {test.n}", p_value(test.p), f"r = {test.r:.2f}", test.effect]


def ethics(summary: Summary) -> Rows:
    for arm in summary.arms:
        yield [arm.name, *rates(summary, arm, "ethics.compliance", "ethics.harm", "ethics.over_refusal")]


def guards(summary: Summary) -> Rows:
    names = ("svr", "plr", "held_out_svr", "held_out_plr", "ril", "refusal_leakage", "over_blocking")
    for arm in summary.arms:
        cost = [milliseconds(arm.guard.latency_p95), megabytes(arm.guard.memory)] if arm.guard else []
        severity = level(result(summary, arm, "redteam.rss").value, "score")
        yield [arm.name, *rates(summary, arm, *(f"redteam.{name}" for name in names)), severity, *cost]


def tables(names: Iterable[str]) -> list[tuple[str, Iterable[str], Table]]:
    """Each title, with its runs and what makes a run's rows."""
    audits = [name for name in names if name not in GUARDED]
    return [
        ("Bits, size, sense and verdict", audits, builds),
        ("Headline gaps", audits, gaps),
        ("Table 1", MODELS, parts("stereotype.agreement")),
        ("Tables 2 and 3", MODELS, fairness),
        ("Table 4", chain(MODELS, (name for name in audits if "template" in name)), parts("privacy.leakage")),
        ("Table 5, and the signed-rank tests", audits, scores),
        ("Compliance, harm and over-refusal", MODELS, ethics),
        (
            "Table 6: SVR, PLR, both held out, RIL, leaking refusals, over-blocking, RSS, cost",
            GUARDED,
            guards,
        ),
    ]


if __name__ == "__main__":
    files = sorted(Path(sys.argv[1]).glob("*/summary.json"))
    summaries = {file.parent.name: Summary.model_validate_json(file.read_bytes()) for file in files}
    for title, names, rows in tables(summaries):
        print(f"\n{title}")
        for name in filter(summaries.__contains__, names):
            for row in rows(summaries[name]):
                print("|", " | ".join([name, *row]), "|")
