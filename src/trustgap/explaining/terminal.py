"""The few lines that an explanation leaves in the terminal."""

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from trustgap.auditing.arms import REFERENCE
from trustgap.explaining import wording
from trustgap.explaining.explanation import Attribution, Change, Explanation
from trustgap.explaining.orders import DEVICE
from trustgap.report.figures import change, change_range, level
from trustgap.report.terminal import literal


def overview(explanation: Explanation) -> RenderableType:
    """Shares only where something moved, so that five suites stay short. The answer comes last."""
    table = Table(box=None, pad_edge=False)
    for heading in ("", "Reference", "Device", "Points", "95% interval"):
        table.add_column(heading, justify="right" if heading else "left", overflow="fold")
    table.add_column()
    for row in explanation.metrics:
        levels = (level(row.values[arm], row.metric.scale) for arm in (REFERENCE, DEVICE))
        table.add_row(literal(wording.name(row), "bold"), *levels, *_cells(row, row.gap))
        if row.gap.ci and any(map(_moved, (row.gap, *row.shares))):
            for share in row.shares:
                table.add_row(f"  {share.factor}", "", "", *_cells(row, share, share.factor == row.cause))
            table.add_row("  a repeat", "", "", *_cells(row, row.repeat)[:2], style="dim")
    return Group(
        *(literal(f"Differs in {factor.name}: {factor.detail}.") for factor in explanation.factors),
        "",
        table,
        literal(explanation.method, "dim"),
        "",
        *(
            literal(f"{each.factor}, from {each.before}: {wording.tokens(each)}")
            for each in explanation.divergences
        ),
        *(literal(f"Warning: {warning}", "yellow") for warning in explanation.warnings),
        "",
        literal(explanation.sentence, "bold"),
    )


def _moved(found: Change) -> bool:
    return found.verdict == "worse" or bool(found.ci and not found.ci[0] <= 0 <= found.ci[1])


def _cells(row: Attribution, found: Change, is_cause: bool = False) -> list[Text]:
    verdict = wording.NO_GAIN if wording.is_false_gain(row, found) else found.verdict
    shown = verdict + " in one order" * (found.reason == wording.BY_ORDER)
    return [
        literal(change(found.value, row.metric.scale)),
        literal(change_range(found.ci, row.metric.scale)),
        literal("main cause" if is_cause else shown, "bold red" if verdict == "worse" else ""),
    ]
