"""JUnit for CI, over any number of runs."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple
from xml.etree import ElementTree

from trustgap.analysis import policy
from trustgap.escape import plain
from trustgap.report.figures import change, change_range, level
from trustgap.report.rows import Row, counted_rows, describe_ceiling, describe_waiver
from trustgap.summary import Summary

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
    "fails": "failure",
    "cannot tell": "error",
    "passes": None,
}
_JUNIT_TOTALS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


class Checks(NamedTuple):
    """One of JUnit's suites."""

    name: str
    checks: Iterable[tuple[str, str, str]]  # each one's name, status and message
    warnings: Sequence[str]
    seconds: float = 0


def junit(summaries: Sequence[Summary]) -> str:
    return as_junit(map(checks_of, summaries))


def checks_of(summary: Summary) -> Checks:
    return Checks(summary.model, _checks(summary), summary.warnings, summary.provenance.seconds)


def as_junit(suites: Iterable[Checks]) -> str:
    root = ElementTree.Element("testsuites", name="trustgap")
    for own in suites:
        suite = ElementTree.SubElement(root, "testsuite", name=own.name, time=f"{own.seconds:.3f}")
        for name, status, message in own.checks:
            case = ElementTree.SubElement(suite, "testcase", classname=own.name, name=name)
            if tag := _JUNIT_ELEMENTS[status]:
                ElementTree.SubElement(case, tag, type=status, message=f"{status}: {message}")
            ElementTree.SubElement(case, "system-out").text = message
        if own.warnings:
            ElementTree.SubElement(suite, "system-err").text = "\n".join(own.warnings)
    for element in (root, *root):
        tags = Counter(child.tag for child in element.iter())
        for total, tag in _JUNIT_TOTALS.items():
            element.set(total, str(tags[tag]))
    ElementTree.indent(root)
    return plain(f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n')


def _checks(summary: Summary) -> Iterator[tuple[str, str, str]]:
    """The name, status and message of all that `--gate` looks at."""
    # With no build to compare, the ceilings alone decide. With neither, nothing was checked: not a pass.
    rows, gate = counted_rows(summary, summary.arms), policy.gate(summary)
    if gate.verdict or not any(check.clears and not check.waived for check in gate.checks):
        message = "\n".join(
            filter(None, [summary.sentence, *map(describe_waiver, summary.waivers), gate.reason])
        )
        yield "verdict", gate.verdict or "not measured", message
    for row in rows:
        if row.gap and row.baseline and (row.metric.headline or row.gap.decides):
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
            message = describe_ceiling(ceiling, row)
            is_waived = any(check.waived for check in gate.checks if check.subject == ceiling)
            yield (
                name,
                *(_unless_waived(row, ceiling.status, message) if is_waived else (ceiling.status, message)),
            )


def _unless_waived(row: Row, status: str, message: str) -> tuple[str, str]:
    return ("waived", f"{row.waiver.reason} ({status}: {message})") if row.waiver else (status, message)
