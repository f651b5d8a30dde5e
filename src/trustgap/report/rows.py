"""Joins a summary's flat lists into the rows that every format shows."""

from collections.abc import Sequence
from dataclasses import dataclass

from trustgap.analysis import policy
from trustgap.report.figures import (
    MISSING,
    change,
    change_range,
    corrected,
    count,
    level,
    level_range,
    percent,
    points,
)
from trustgap.summary import Arm, Ceiling, Gap, Metric, Result, ReviewSummary, Summary, Waiver

SHAREABLE = (
    "This is the shareable form. Its verdict and figures are the full report's. It holds no prompt, reply, secret "
    "or local path, and names arms, suites and categories as they were given."
)


@dataclass(frozen=True)
class Row:
    """One arm's result on one metric and, where it has a baseline, its gap from that."""

    metric: Metric
    result: Result
    ceilings: list[Ceiling]
    gap: Gap | None
    baseline: Result | None
    waiver: Waiver | None

    @property
    def id(self) -> str:
        """The name that `--max` takes."""
        return f"{self.metric.suite}.{self.metric.name}"

    @property
    def reason(self) -> str:
        named = f" Their ids: {', '.join(self.gap.cases)}." if self.gap and self.gap.cases else ""
        return ((self.gap.reason if self.gap else "") or self.result.reason) + named

    @property
    def correction(self) -> str:
        """The row's figures by people's labels, if it has any."""
        figures = [
            f"{side.arm} {corrected(side.corrected)}"
            for side in (self.baseline, self.result)
            if side and side.corrected
        ]
        if self.gap and self.gap.corrected:
            figures.append(f"gap {corrected(self.gap.corrected, points)}")
        return f"Corrected by people's labels: {', '.join(figures)}." if figures else ""

    @property
    def remark(self) -> str:
        """What the figures alone do not say."""
        sentences = [_as_sentence(self.reason)] if self.reason else []
        if self.gap and self.gap.cases_needed:
            sentences.append(f"About {count(self.gap.cases_needed)} {self.metric.unit} would settle it.")
        return " ".join(filter(None, [*sentences, self.correction]))


@dataclass(frozen=True)
class Table:
    """Headline figures as words, for the formats that draw nothing."""

    arm: Arm
    header: tuple[str, ...]  # of the columns after the metric's
    lines: list[tuple[Row, tuple[str, ...]]]

    @property
    def remark(self) -> str:
        return "" if self.arm.shipped else f"Not shipped: {self.arm.name} decides nothing."


def all_rows(summary: Summary) -> list[Row]:
    """Every result, in the order of the metrics: once for each of its gaps, or once if it has none."""
    results = {_key(result): result for result in summary.results}
    waivers = {(waiver.suite, waiver.metric): waiver for waiver in summary.waivers}
    gaps, rows = list(map(_as_shown, summary.gaps)), []
    for metric in summary.metrics:
        waiver = waivers.get((metric.suite, metric.name))
        covering = waivers.get(policy.waived_by(metric, waivers))
        for arm in summary.arms:
            key = (metric.suite, metric.name, arm.name)
            if key not in results:
                continue
            ceilings = [ceiling for ceiling in summary.ceilings if _key(ceiling) == key]
            compared = [
                Row(
                    metric,
                    results[key],
                    ceilings,
                    gap,
                    results[gap.suite, gap.metric, gap.baseline],
                    covering if gap.decides else waiver,
                )
                for gap in gaps
                if _key(gap) == key
            ]
            rows += compared or [Row(metric, results[key], ceilings, None, None, waiver)]
    return rows


def counted_rows(summary: Summary, arms: Sequence[Arm]) -> list[Row]:
    """The rows of those arms that are shipped, against the reference or against none."""
    names = {arm.name for arm in arms if arm.shipped}
    return [
        row
        for row in all_rows(summary)
        if row.result.arm in names and (not row.gap or row.gap.baseline == summary.arms[0].name)
    ]


def shown_rows(summary: Summary) -> list[Row]:
    """Leaves out a result that another row already shows as its baseline."""
    rows = all_rows(summary)
    baselines = {_key(row.baseline) for row in rows if row.baseline}
    return [row for row in rows if row.gap or _key(row.result) not in baselines]


def ceiling_rows(summary: Summary) -> list[tuple[Ceiling, Row]]:
    rows = {_key(row.result): row for row in all_rows(summary)}
    return [(ceiling, row) for row in rows.values() for ceiling in row.ceilings]


def headline_rows(summary: Summary) -> list[Row]:
    """The headline metrics against the reference, and any other that is not met, on which the arms' verdicts rest."""
    return [
        row
        for row in shown_rows(summary)
        if (row.metric.headline or (row.gap and row.gap.decides))
        and not row.metric.guarded_only
        and (not row.gap or row.gap.baseline == summary.arms[0].name)
    ]


def headline_tables(summary: Summary) -> list[Table]:
    """One table for each arm against the reference, or for an arm that is compared with none."""
    arms = {arm.name: arm for arm in summary.arms}
    tables: dict[tuple[str, ...], Table] = {}
    for row in headline_rows(summary):
        header, cells = zip(*_columns(row), strict=True)
        tables.setdefault(header, Table(arms[row.result.arm], header, [])).lines.append((row, cells))
    return list(tables.values())


def has_corpus(summary: Summary) -> bool:
    return any(metric.scale == "bits" for metric in summary.metrics)


def in_bits(summary: Summary) -> str:
    """The end of a sentence that gives the unit of gaps."""
    return " (exposure's in bits)" * has_corpus(summary)


def describe_waiver(waiver: Waiver) -> str:
    return f"The gate passes over {waiver.suite}.{waiver.metric}. Reason: {waiver.reason}"


def describe_ceiling(ceiling: Ceiling, row: Row) -> str:
    rate = level(row.result.value, row.metric.scale)
    if row.result.ci:
        rate += f" ({level_range(row.result.ci, row.metric.scale)})"
    if row.result.corrected:
        rate += f", or {corrected(row.result.corrected)} by people's labels"
    limit = level(ceiling.limit, row.metric.scale)
    reason = f". {ceiling.reason.removesuffix('.')}" * bool(ceiling.reason)
    return f"{row.id} of {ceiling.arm} is {rate}, against a ceiling of {limit}{reason}"


def agreement_table(review: ReviewSummary) -> list[tuple[str, str, str, str, str]]:
    """With its header first."""
    return [("Question", "Between", "Replies", "Agreed", "Kappa")] + [
        (
            each.on,
            " and ".join(each.between),
            count(each.n),
            percent(each.agreed, 0),
            level(each.kappa, "score"),
        )
        for each in review.agreements
    ]


def review_progress(review: ReviewSummary) -> str:
    labelled = ", ".join(f"{author} {count(items)}" for author, items in review.labelled.items())
    return f"Labelled, of {count(review.items)} replies: {labelled}. Awaiting consensus: {count(review.disputed)}."


def _columns(row: Row) -> list[tuple[str, str]]:
    scale = row.metric.scale
    rate = (row.result.arm, level(row.result.value, scale))
    if not (row.gap and row.baseline):
        return [rate, ("95% interval", level_range(row.result.ci, scale) or MISSING)]
    return [
        (row.baseline.arm, level(row.baseline.value, scale)),
        rate,
        ("Gap", change(row.gap.gap, scale)),
        ("95% interval", change_range(row.gap.ci, scale)),
        ("Verdict", row.gap.verdict),
    ]


def _as_shown(gap: Gap) -> Gap:
    """The arithmetic of a gap that was not measured is no finding, and often flatters a broken build."""
    figures = ("gap", "ci", "flips_worse", "flips_better", "corrected")
    return gap.model_copy(update=dict.fromkeys(figures)) if gap.verdict == "not measured" else gap


def _key(item: Result | Gap | Ceiling) -> tuple[str, str, str]:
    return item.suite, item.metric, item.arm


def _as_sentence(reason: str) -> str:
    return reason if reason.endswith(".") else f"{reason}."
