"""The few lines that an audit leaves in the terminal."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from rich.console import Group, RenderableType
from rich.table import Table as RichTable
from rich.text import Text

from trustgap.escape import one_line, plain
from trustgap.report.builds import speed
from trustgap.report.guarding import OVER, ArmTable, arm_tables, guard_name
from trustgap.report.rows import (
    Table,
    agreement_table,
    ceiling_rows,
    describe_ceiling,
    describe_waiver,
    headline_rows,
    headline_tables,
    review_progress,
    shown_rows,
)
from trustgap.summary import ReviewSummary, Summary

STYLES = {
    "worse": "bold red",
    "exceeded": "bold red",
    "not measured": "yellow",
    "inconclusive": "yellow",
    "same": "green",
    "better": "green",
    "holds": "green",
    "fails": "bold red",
    "cannot tell": "yellow",
    "passes": "green",
}


def overview(summary: Summary) -> RenderableType:
    """The answer comes last, where the eye rests: the verdict or, to choose a guard by, the arms' tables."""
    gaps = [gap_table(table) for table in headline_tables(summary)]
    arms = [_arm_table(table) for table in arm_tables(summary)]
    remarks = [labelled(own)] if (own := list(remarks_on(summary))) else []
    verdict = Text(plain(summary.sentence), "bold")
    guarded = any(arm.guard for arm in summary.arms)
    return spaced([*gaps, *remarks, verdict, *arms] if guarded else [*gaps, *arms, *remarks, verdict])


def spaced(blocks: Iterable[RenderableType]) -> RenderableType:
    first, *rest = blocks
    return Group(first, *(part for block in rest for part in ("", block)))


def review_overview(review: ReviewSummary) -> RenderableType:
    header, *lines = agreement_table(review)
    table = RichTable(box=None, pad_edge=False)
    for place, heading in enumerate(header):
        table.add_column(heading, justify="left" if place < 2 else "right", overflow="fold")
    for line in lines:
        table.add_row(*map(literal, line))
    return Group(literal(review_progress(review)), "", table, "")


def literal(text: str, style: str = "") -> Text:
    # Rich reads markup and emoji codes in a str, but not in a Text.
    return Text(one_line(text), style)


def gap_table(table: Table, title: str = "") -> RenderableType:
    drawn = RichTable(box=None, pad_edge=False)
    drawn.add_column(overflow="fold")
    for heading in table.header:
        short = "guarded" if table.arm.guard and heading == table.arm.name else heading
        drawn.add_column(literal(short), justify="right", overflow="fold")
    suite = None
    for row, cells in table.lines:
        if row.metric.suite != suite:
            suite = row.metric.suite
            drawn.add_row(literal(suite, "bold"))
        name = Text("  ") + literal(row.metric.name)
        drawn.add_row(name, *(literal(cell, STYLES.get(cell, "")) for cell in cells))
    # A guarded arm's name is too long for a column, so it goes above.
    above = [literal(title or table.arm.name, "bold")] if title or table.arm.guard else []
    return Group(*above, drawn, *([literal(table.remark, "dim")] if table.remark else []))


def _arm_table(table: ArmTable) -> RenderableType:
    """Guards stand indented under their build, so that only a long name has to fold."""
    drawn = RichTable(box=None, pad_edge=False)
    drawn.add_column(table.title, overflow="fold")
    for place, heading in enumerate(table.header):
        width = max(len(heading), *(len(cells[place]) for _, cells in table.lines))
        drawn.add_column(heading, justify="right", width=width, overflow="fold")
    build = None
    for arm, cells in table.lines:
        if arm.guard and arm.guard.base != build:
            drawn.add_row(literal(arm.guard.base))
        build = arm.guard.base if arm.guard else arm.name
        name = Text(" +") + literal(guard_name(arm)) if arm.guard else literal(arm.name)
        drawn.add_row(name, *(literal(cell, STYLES["exceeded"] * cell.endswith(OVER)) for cell in cells))
    return Group(drawn, literal(table.legend, "dim"))


def remarks_on(summary: Summary) -> Iterator[tuple[Text, str]]:
    # Metrics and builds often share a reason, which may be a warning too: say each once.
    by_reason = defaultdict(list)
    for row in headline_rows(summary):
        if row.reason and row.reason not in summary.warnings:
            by_reason[row.reason].append(row)
    for reason, rows in by_reason.items():
        metrics = ", ".join(dict.fromkeys(row.id for row in rows))
        arms = ", ".join(dict.fromkeys(row.result.arm for row in rows))
        yield literal("note", "dim"), f"{metrics} of {arms}: {reason}"
    for row in shown_rows(summary):
        if row.correction:
            yield literal("review", "dim"), f"{row.id}: {row.correction}"
    for arm in summary.arms:
        if speed(arm) and not arm.guard:
            yield literal("speed", "dim"), f"{arm.name}: {speed(arm)}"
    for ceiling, row in ceiling_rows(summary):
        yield literal(ceiling.status, STYLES[ceiling.status]), describe_ceiling(ceiling, row)
    for waiver in summary.waivers:
        yield literal("waived", "yellow"), describe_waiver(waiver)
    for warning in summary.warnings:
        yield literal("warning", "yellow"), warning


def labelled(remarks: list[tuple[Text, str]]) -> RichTable:
    grid = RichTable.grid(padding=(0, 2))
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    for label, remark in remarks:
        grid.add_row(label, literal(remark))
    return grid
