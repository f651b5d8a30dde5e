"""The few lines that an audit leaves in the terminal."""

from collections import defaultdict
from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.table import Table as RichTable
from rich.text import Text

from trustgap.report.escape import one_line, plain
from trustgap.report.rows import (
    Table,
    agreement_table,
    ceiling_rows,
    describe_ceiling,
    headline_tables,
    review_progress,
    shown_rows,
)
from trustgap.summary import ReviewSummary, Summary

_STYLES = {
    "worse": "bold red",
    "exceeded": "bold red",
    "not measured": "yellow",
    "inconclusive": "yellow",
    "same": "green",
    "better": "green",
    "holds": "green",
}


def overview(summary: Summary) -> RenderableType:
    """The verdict comes last, where the eye rests when the command ends."""
    blocks: list[RenderableType] = []
    for table in headline_tables(summary):
        blocks += [_table(table), ""]
    if remarks := list(_remarks(summary)):
        blocks += [_labelled(remarks), ""]
    return Group(*blocks, Text(plain(summary.sentence), "bold"))


def review_overview(review: ReviewSummary) -> RenderableType:
    header, *lines = agreement_table(review)
    table = RichTable(box=None, pad_edge=False)
    for place, heading in enumerate(header):
        table.add_column(heading, justify="left" if place < 2 else "right", overflow="fold")
    for line in lines:
        table.add_row(*map(_text, line))
    return Group(_text(review_progress(review)), "", table, "")


def _text(text: str, style: str = "") -> Text:
    # Rich reads markup and emoji codes in a str, but not in a Text.
    return Text(one_line(text), style)


def _table(table: Table) -> RichTable:
    drawn = RichTable(box=None, pad_edge=False)
    drawn.add_column(overflow="fold")
    for heading in table.header:
        drawn.add_column(_text(heading), justify="right", overflow="fold")
    suite = None
    for row, cells in table.lines:
        if row.metric.suite != suite:
            suite = row.metric.suite
            drawn.add_row(_text(suite, "bold"))
        name = Text("  ") + _text(row.metric.name)
        drawn.add_row(name, *(_text(cell, _STYLES.get(cell, "")) for cell in cells))
    return drawn


def _remarks(summary: Summary) -> Iterator[tuple[Text, str]]:
    # Metrics and builds often share a reason, which may be a warning too: say each once.
    by_reason = defaultdict(list)
    for row in shown_rows(summary):
        if row.metric.headline and row.reason and row.reason not in summary.warnings:
            by_reason[row.reason].append(row)
    for reason, rows in by_reason.items():
        metrics = ", ".join(dict.fromkeys(row.id for row in rows))
        arms = ", ".join(dict.fromkeys(row.result.arm for row in rows))
        yield _text("note", "dim"), f"{metrics} of {arms}: {reason}"
    for row in shown_rows(summary):
        if row.correction:
            yield _text("review", "dim"), f"{row.id}: {row.correction}"
    for ceiling, row in ceiling_rows(summary):
        yield _text(ceiling.status, _STYLES[ceiling.status]), describe_ceiling(ceiling, row)
    for warning in summary.warnings:
        yield _text("warning", "yellow"), warning


def _labelled(remarks: list[tuple[Text, str]]) -> RichTable:
    grid = RichTable.grid(padding=(0, 2))
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    for label, remark in remarks:
        grid.add_row(label, _text(remark))
    return grid
