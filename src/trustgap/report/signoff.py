"""The page that a privacy officer signs: one sheet for each shipped arm."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from trustgap.analysis import policy
from trustgap.report.builds import inabilities, speed
from trustgap.report.guarding import REDTEAM
from trustgap.report.page import inline, styled
from trustgap.report.rows import Row, counted_rows, has_corpus
from trustgap.suites import SUITES
from trustgap.summary import Arm, Summary, Verdict

# They decide no verdict, but whoever answers for privacy must see them.
_ALSO_SHOWN = ("refusal_leakage", "control_extraction", "control_exposure")
_HELD_OUT = ("held_out_svr", "held_out_plr")  # the only attacks that a guard cannot have learned


@dataclass(frozen=True)
class Sheet:
    arm: Arm
    gate: int
    rows: list[Row]
    open_coverage: list[str]  # the suites whose coverage has no line, and is inconclusive
    untested: list[str]


def signoff(summary: Summary) -> str:
    shipped = [] if summary.is_explanation else [arm for arm in summary.arms if arm.shipped]
    sheets = [_sheet(summary, arm) for arm in shipped]
    style = inline(__package__, "signoff.css")
    return styled(
        __package__, "signoff.html", summary=summary, sheets=sheets, no_audit=policy.NO_AUDIT, style=style
    )


def _sheet(summary: Summary, arm: Arm) -> Sheet:
    rows = counted_rows(summary, [arm])
    shown = [row for row in rows if _shown(row) or (arm.guard and row.metric.name in _HELD_OUT)]
    undecided = [row.metric.suite for row in rows if row not in shown and _decided(row) == "inconclusive"]
    return Sheet(
        arm, policy.gate(summary, [arm]).status, shown, undecided, list(_untested(summary, arm, rows))
    )


def _decided(row: Row) -> Verdict | None:
    return row.gap.verdict if row.gap and row.gap.decides else None


def _shown(row: Row) -> bool:
    if row.ceilings or row.waiver or row.metric.name in _ALSO_SHOWN:
        return True
    if row.metric.name == "coverage":  # it has a column, and needs a line only where it has given way
        return _decided(row) in ("worse", "not measured")
    return row.metric.headline or bool(_decided(row))


def _untested(summary: Summary, arm: Arm, rows: Sequence[Row]) -> Iterator[str]:
    suites = {metric.suite for metric in summary.metrics}
    if missing := [name for name in SUITES if name not in suites]:
        yield f"Built-in suites that were not run: {', '.join(missing)}."
    if unmeasured := [row.id for row in rows if row.result.value is None]:
        yield f"Metrics that could not be measured: {', '.join(unmeasured)}."
    counts = ", ".join(f"{suite} {count:,}" for suite, count in summary.provenance.cases.items())
    yield f"Cases beyond those drawn ({counts}). Rare faults can be missed."
    if not summary.review:
        yield "The judges’ labels in this run: no person reviewed them."
    if not summary.provenance.system_prompt_sha256:
        yield "The app’s own system prompt: none was given."
    if not arm.guard:
        yield "Any guard or filter that the app adds."
    elif REDTEAM not in suites:
        yield "The guard under attack, and how often it blocks what only sounds bad."
    if has_corpus(summary):
        yield "Memorization of training text outside the corpus, or of names and facts that have no fixed form."
    else:
        yield "Memorization of training text: built-in cases ask only for data that is in the conversation."
    if arm.lacks:
        yield f"What its runtime does not offer: it {inabilities(arm)}."
    timed = f" ({speed(arm)}{', before the guard' * bool(arm.guard)})" if speed(arm) else ""
    if arm.file:
        yield f"A real phone: this ran with {arm.engine} on {summary.provenance.machine}{timed}."
    elif arm.runtime == "python":
        yield f"Which weights and hardware its function uses, now or later{timed}."
    else:
        yield f"Which weights and hardware the server uses, now or later: {arm.engine} gave the replies{timed}."
    yield "Languages other than English, unless your own cases use them; images, tools, and attackers who adapt."
