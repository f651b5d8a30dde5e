"""Markdown for a pull request, CSV for a spreadsheet and JSON for a program, each over any number of runs."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence

from pydantic_core import to_json

from trustgap.escape import for_markdown, for_spreadsheet, plain
from trustgap.report import builds
from trustgap.report.guarding import arm_tables, guard_name
from trustgap.report.rows import (
    SHAREABLE,
    Row,
    agreement_table,
    all_rows,
    ceiling_rows,
    describe_ceiling,
    describe_waiver,
    headline_tables,
    in_bits,
    review_progress,
)
from trustgap.summary import Summary

CSV_COLUMNS = (
    *("model", "started", "suite", "metric", "headline", "arm"),
    *("value", "ci_low", "ci_high", "n", "coverage"),
    *("baseline", "baseline_value", "gap", "gap_ci_low", "gap_ci_high", "margin", "p", "p_adjusted"),
    *("verdict", "decides", "reason", "ceiling", "ceiling_status", "scale"),
    *(f"{figure}{end}" for figure in ("corrected", "corrected_gap") for end in ("", "_ci_low", "_ci_high")),
    *("shipped", "guard", "waiver"),
)


def as_json(value: object) -> str:
    return to_json(value, indent=1, ensure_ascii=True).decode() + "\n"


def markdown(summaries: Sequence[Summary]) -> str:
    return as_markdown(block for summary in summaries for block in _markdown_blocks(summary))


def as_markdown(blocks: Iterable[str]) -> str:
    return "\n\n".join(filter(None, blocks)) + "\n"


def verdict_blocks(summary: Summary) -> Iterator[str]:
    yield for_markdown(summary.sentence)
    for warning in summary.warnings:
        yield f"> **Warning:** {for_markdown(warning)}"
    for waiver in summary.waivers:
        yield f"> **Waived:** {for_markdown(describe_waiver(waiver))}"
    for table in headline_tables(summary):
        lines = [(row.metric.suite, row.metric.title, *cells) for row, cells in table.lines]
        yield markdown_table(("Suite", "Metric", *table.header), *lines)
        yield for_markdown(table.remark)
        yield bullets(f"{row.id}: {row.remark}" for row, _ in table.lines if row.remark)
    if summary.gaps:
        yield f"Gaps and their intervals are in percentage points{in_bits(summary)}."


def _markdown_blocks(summary: Summary) -> Iterator[str]:
    yield f"## Trust audit of {for_markdown(summary.model)}"
    yield SHAREABLE * summary.shareable
    yield from verdict_blocks(summary)
    for arms in arm_tables(summary):
        yield f"### {arms.title}"
        yield markdown_table(
            ("Build", "With guard", *arms.header),
            *(
                (arm.guard.base if arm.guard else arm.name, guard_name(arm), *cells)
                for arm, cells in arms.lines
            ),
        )
        yield for_markdown(arms.legend)
    if ceilings := ceiling_rows(summary):
        yield "### Ceilings"
        yield bullets(
            f"{limit.status.capitalize()}: {describe_ceiling(limit, row)}" for limit, row in ceilings
        )
    bare = [arm for arm in summary.arms if not arm.guard]
    yield "### Builds"
    yield markdown_table(builds.HEADER, *map(builds.cells, bare))
    yield bullets(f"The runtime of {arm.name} {builds.inabilities(arm)}." for arm in bare if arm.lacks)
    if summary.accuracy:
        yield "### The judges' error"
        yield bullets(f"{judge.question}: {judge.figures}" for judge in summary.accuracy)
    if summary.review:
        yield "### Review"
        yield for_markdown(review_progress(summary.review))
        yield markdown_table(*agreement_table(summary.review))
    if summary.notes:
        yield "### Notes"
        yield bullets(summary.notes)
    if not summary.shareable:
        yield "To repeat the run:"
        yield "\n".join(f"    {line}" for line in plain(summary.provenance.command).split("\n"))


def markdown_table(header: Sequence[str], *rows: Sequence[str]) -> str:
    """Two columns of words, then figures."""
    lines: list[Iterable[str]] = [
        map(for_markdown, header),
        ["---", "---", *["--:"] * (len(header) - 2)],
        *(map(for_markdown, cells) for cells in rows),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {for_markdown(item)}" for item in items)


def csv_table(summaries: Sequence[Summary]) -> str:
    return as_csv(CSV_COLUMNS, (record for summary in summaries for record in csv_records(summary)))


def as_csv(columns: Sequence[str], records: Iterable[Mapping[str, object]]) -> str:
    output = io.StringIO()
    for cells in (columns, *([record.get(name) for name in columns] for record in records)):
        csv.writer(output, lineterminator="\n").writerow(
            for_spreadsheet(cell) if isinstance(cell, str) else cell for cell in cells
        )
    return output.getvalue()


def csv_records(summary: Summary) -> Iterator[dict[str, object]]:
    arms = {arm.name: arm for arm in summary.arms}
    for row in all_rows(summary):
        arm = arms[row.result.arm]
        record = {"model": summary.model, "started": summary.provenance.started, **_csv_record(row)}
        yield record | {"shipped": arm.shipped, "guard": arm.guard and arm.guard.spec}


def _csv_record(row: Row) -> dict[str, object]:
    record = row.result.model_dump(exclude={"ci", "corrected", "parts"})
    record |= {"reason": row.reason, "waiver": row.waiver and row.waiver.reason}
    record |= row.metric.model_dump(include={"headline", "scale"})
    for name, figure in (
        ("corrected", row.result.corrected),
        ("corrected_gap", row.gap and row.gap.corrected),
    ):
        if figure:
            record |= {name: figure.value, f"{name}_ci_low": figure.ci[0], f"{name}_ci_high": figure.ci[1]}
    if row.result.ci:
        record["ci_low"], record["ci_high"] = row.result.ci
    if row.gap and row.baseline:
        record |= row.gap.model_dump(include={"baseline", "gap", "p", "p_adjusted", "verdict", "decides"})
        record |= {"baseline_value": row.baseline.value, "margin": row.metric.margin}
        if row.gap.ci:
            record["gap_ci_low"], record["gap_ci_high"] = row.gap.ci
    if row.ceilings:
        strictest = min(row.ceilings, key=lambda ceiling: ceiling.limit)
        record |= {"ceiling": strictest.limit, "ceiling_status": strictest.status}
    return record
