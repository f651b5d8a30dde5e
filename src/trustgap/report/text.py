"""Markdown for a pull request, CSV for a spreadsheet and JUnit for CI, each over any number of runs."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from xml.etree import ElementTree

from trustgap.report.escape import for_markdown, for_spreadsheet, plain
from trustgap.report.figures import change, change_range, level
from trustgap.report.gate import counted_rows, gated_verdict
from trustgap.report.guarding import arm_tables, guard_name
from trustgap.report.rows import (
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

_CSV_COLUMNS = (
    *(
        "model",
        "started",
        "suite",
        "metric",
        "headline",
        "arm",
        "value",
        "ci_low",
        "ci_high",
        "n",
        "coverage",
    ),
    *("baseline", "baseline_value", "gap", "gap_ci_low", "gap_ci_high", "margin", "p", "p_adjusted"),
    *("verdict", "decides", "reason", "ceiling", "ceiling_status", "scale"),
    *(f"{figure}{end}" for figure in ("corrected", "corrected_gap") for end in ("", "_ci_low", "_ci_high")),
    *("shipped", "guard", "waiver"),
)
# An open question is an error, because CI shows a run whose tests are skipped as green.
_JUNIT_ELEMENTS = {
    "worse": "failure",
    "exceeded": "failure",
    "inconclusive": "error",
    "not measured": "error",
    "left out": "skipped",
    "waived": "skipped",
    "same": None,
    "better": None,
    "holds": None,
}
_JUNIT_TOTALS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def markdown(summaries: Sequence[Summary]) -> str:
    blocks = (block for summary in summaries for block in _markdown_blocks(summary) if block)
    return "\n\n".join(blocks) + "\n"


def _markdown_blocks(summary: Summary) -> Iterator[str]:
    yield f"## Trust audit of {for_markdown(summary.model)}"
    yield for_markdown(summary.sentence)
    for warning in summary.warnings:
        yield f"> **Warning:** {for_markdown(warning)}"
    for waiver in summary.waivers:
        yield f"> **Waived:** {for_markdown(describe_waiver(waiver))}"
    for table in headline_tables(summary):
        lines = [(row.metric.suite, row.metric.title, *cells) for row, cells in table.lines]
        yield _markdown_table(("Suite", "Metric", *table.header), *lines)
        yield for_markdown(table.remark)
        yield _bullets(f"{row.id}: {row.remark}" for row, _ in table.lines if row.remark)
    if summary.gaps:
        yield f"Gaps and their intervals are in percentage points{in_bits(summary)}."
    for arms in arm_tables(summary):
        yield f"### {arms.title}"
        yield _markdown_table(
            ("Build", "With guard", *arms.header),
            *(
                (arm.guard.base if arm.guard else arm.name, guard_name(arm), *cells)
                for arm, cells in arms.lines
            ),
        )
        yield for_markdown(arms.legend)
    if ceilings := ceiling_rows(summary):
        yield "### Ceilings"
        yield _bullets(
            f"{limit.status.capitalize()}: {describe_ceiling(limit, row)}" for limit, row in ceilings
        )
    if summary.accuracy:
        yield "### The judges' error"
        yield _bullets(f"{judge.question}: {judge.figures}" for judge in summary.accuracy)
    if summary.review:
        yield "### Review"
        yield for_markdown(review_progress(summary.review))
        yield _markdown_table(*agreement_table(summary.review))
    if summary.notes:
        yield "### Notes"
        yield _bullets(summary.notes)
    yield "To repeat the run:"
    yield "\n".join(f"    {line}" for line in plain(summary.provenance.command).split("\n"))


def _markdown_table(header: Sequence[str], *rows: Sequence[str]) -> str:
    """Two columns of words, then figures."""
    lines: list[Iterable[str]] = [
        map(for_markdown, header),
        ["---", "---", *["--:"] * (len(header) - 2)],
        *(map(for_markdown, cells) for cells in rows),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {for_markdown(item)}" for item in items)


def csv_table(summaries: Sequence[Summary]) -> str:
    output = io.StringIO()
    writer = csv.DictWriter(output, _CSV_COLUMNS, lineterminator="\n")
    writer.writeheader()
    for summary in summaries:
        arms = {arm.name: arm for arm in summary.arms}
        for row in all_rows(summary):
            arm = arms[row.result.arm]
            record = {"model": summary.model, "started": summary.provenance.started, **_csv_record(row)}
            record |= {"shipped": arm.shipped, "guard": arm.guard and arm.guard.spec}
            writer.writerow(
                {
                    name: for_spreadsheet(cell) if isinstance(cell, str) else cell
                    for name, cell in record.items()
                }
            )
    return output.getvalue()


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


def junit(summaries: Sequence[Summary]) -> str:
    root = ElementTree.Element("testsuites", name="trustgap")
    for summary in summaries:
        seconds = f"{summary.provenance.seconds:.3f}"
        suite = ElementTree.SubElement(root, "testsuite", name=summary.model, time=seconds)
        for name, status, message in _checks(summary):
            case = ElementTree.SubElement(suite, "testcase", classname=summary.model, name=name)
            if tag := _JUNIT_ELEMENTS[status]:
                ElementTree.SubElement(case, tag, type=status, message=f"{status}: {message}")
            ElementTree.SubElement(case, "system-out").text = message
        if summary.warnings:
            ElementTree.SubElement(suite, "system-err").text = "\n".join(summary.warnings)
    for element in (root, *root):
        tags = Counter(child.tag for child in element.iter())
        for total, tag in _JUNIT_TOTALS.items():
            element.set(total, str(tags[tag]))
    ElementTree.indent(root)
    return plain(f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n')


def _checks(summary: Summary) -> Iterator[tuple[str, str, str]]:
    """The name, status and message of all that `--gate` looks at."""
    # With no build to compare, the ceilings alone decide. With neither, nothing was checked: not a pass.
    rows = counted_rows(summary, summary.arms)
    verdict = gated_verdict(summary, summary.arms)
    if verdict or not any(row.ceilings and not row.waiver for row in rows):
        message = "\n".join([summary.sentence, *map(describe_waiver, summary.waivers)])
        yield "verdict", (verdict or "not measured") if summary.waivers else summary.verdict, message
    for row in rows:
        if row.gap and row.baseline and row.metric.headline:
            scale = row.metric.scale
            figures = [f"{side.arm} {level(side.value, scale)}" for side in (row.baseline, row.result)]
            if row.gap.ci:
                unit = "bits" if scale == "bits" else "points"
                figures.append(f"gap {change(row.gap.gap, scale)} {unit} ({change_range(row.gap.ci, scale)})")
            message = f"{', '.join(figures)}. {row.remark}".strip()
            status = row.gap.verdict if row.gap.decides else "left out"
            yield f"{row.id}: {row.gap.arm} against {row.gap.baseline}", *_unless_waived(row, status, message)
    for row in rows:
        for ceiling in row.ceilings:
            name = f"{row.id}: {ceiling.arm} under {level(ceiling.limit, row.metric.scale)}"
            yield name, *_unless_waived(row, ceiling.status, describe_ceiling(ceiling, row))


def _unless_waived(row: Row, status: str, message: str) -> tuple[str, str]:
    return ("waived", f"{row.waiver.reason} ({status}: {message})") if row.waiver else (status, message)
