"""What `--gate` looks at: the shipped arms' deciding gaps and ceilings, less those that are waived."""

from collections.abc import Sequence

from trustgap.report.rows import Row, all_rows
from trustgap.stats import overall
from trustgap.summary import Arm, Summary, Verdict

NO_AUDIT = (
    "This run explains a gap and clears nothing, as its arms are experiments; audit the build that ships."
)


def counted_rows(summary: Summary, arms: Sequence[Arm]) -> list[Row]:
    """The rows of those arms that are shipped, against the reference or against none."""
    names = {arm.name for arm in arms if arm.shipped}
    return [
        row
        for row in all_rows(summary)
        if row.result.arm in names and (not row.gap or row.gap.baseline == summary.arms[0].name)
    ]


def gated_verdict(summary: Summary, arms: Sequence[Arm]) -> Verdict | None:
    """The verdict without the waived metrics. None where the reference is audited alone."""
    verdicts = [
        overall(
            row.gap.verdict
            for row in counted_rows(summary, [arm])
            if row.gap and row.gap.decides and not row.waiver
        )
        for arm in arms
        if arm.shipped and arm.verdict
    ]
    if summary.is_explanation:
        verdicts.append("not measured")
    return overall(verdicts) if verdicts else None


def gate(summary: Summary, arms: Sequence[Arm]) -> int:
    """The exit status: 0 passed, 1 worse or over a ceiling, 3 cannot tell."""
    rows = counted_rows(summary, arms)
    checks: set[str] = {ceiling.status for row in rows if not row.waiver for ceiling in row.ceilings}
    if verdict := gated_verdict(summary, arms):
        checks.add(verdict)
    if checks & {"worse", "exceeded"}:
        return 1
    return 0 if checks and checks <= {"same", "better", "holds"} else 3
