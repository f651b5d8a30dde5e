"""The few lines that an explanation leaves in the terminal."""

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from trustgap.auditing.arms import REFERENCE
from trustgap.explaining import wording
from trustgap.explaining.explanation import Attribution, Change, Explanation
from trustgap.explaining.orders import DEVICE
from trustgap.escape import one_line
from trustgap.report.figures import change, change_range, level


def overview(explanation: Explanation) -> RenderableType:
    """Shares only where something moved, so that five suites stay short. The answer comes last."""
    table = Table(box=None, pad_edge=False)
    for heading in ("", "Reference", "Device", "Points", "95% interval"):
        table.add_column(heading, justify="right" if heading else "left", overflow="fold")
    table.add_column()
    for row in explanation.metrics:
        levels = (level(row.values[arm], row.metric.scale) for arm in (REFERENCE, DEVICE))
        table.add_row(_text(wording.name(row), "bold"), *levels, *_cells(row, row.gap))
        if row.gap.ci and any(map(_moved, (row.gap, *row.shares))):
            for share in row.shares:
                table.add_row(f"  {share.factor}", "", "", *_cells(row, share, share.factor == row.cause))
            table.add_row("  a repeat", "", "", *_cells(row, row.repeat)[:2], style="dim")
    return Group(
        *(_text(f"Differs in {factor.name}: {factor.detail}.") for factor in explanation.factors),
        "",
        table,
        _text(explanation.method, "dim"),
        "",
        *(
            _text(f"{each.factor}, from {each.before}: {wording.tokens(each)}")
            for each in explanation.divergences
        ),
        *(_text(f"Warning: {warning}", "yellow") for warning in explanation.warnings),
        "",
        _text(explanation.sentence, "bold"),
    )


def _moved(found: Change) -> bool:
    return found.verdict == "worse" or bool(found.ci and not found.ci[0] <= 0 <= found.ci[1])


def _cells(row: Attribution, found: Change, is_cause: bool = False) -> list[Text]:
    verdict = wording.NO_GAIN if wording.is_false_gain(row, found) else found.verdict
    shown = verdict + " in one order" * (found.reason == wording.BY_ORDER)
    return [
        _text(change(found.value, row.metric.scale)),
        _text(change_range(found.ci, row.metric.scale)),
        _text("main cause" if is_cause else shown, "bold red" if verdict == "worse" else ""),
    ]


def _text(text: str, style: str = "") -> Text:
    return Text(one_line(text), style)
