"""The few lines that a selection leaves in the terminal."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from trustgap.escape import one_line
from trustgap.report.guarding import OVER
from trustgap.selecting import wording
from trustgap.selecting.choice import Choice, Point, Trial


def overview(choice: Choice) -> RenderableType:
    """Guards go by number, as their names are too long for a column. The answer comes last."""
    table = Table(box=None, pad_edge=False, padding=(0, 0, 0, 1))
    table.add_column()
    for heading in ("Risk", "SVR", "PLR", "Over-blocks", "p95", "Memory"):
        table.add_column(heading, justify="right", overflow="fold")
    names = []
    for number, trial in enumerate([choice.unguarded, *choice.finalists]):
        outcome = f" (struck out: {'; '.join(trial.faults)})" if trial.faults else ""
        names.append(_text(f"{number} {trial.development.name}{outcome}"))
        table.add_row(f"{number} development", *_cells(choice, trial.development))
        if trial.held_out:
            table.add_row("  held-out", *_cells(choice, trial.held_out, trial))
        for suite, counts in trial.own.items():
            table.add_row(Text(f"  {one_line(suite)}"), *wording.own_cells(counts))
    legend = _text(f"{wording.legend(choice)} {OVER} is over one. Brackets are 95% intervals.", "dim")
    warnings = [_text(f"Warning: {warning}", "yellow") for warning in choice.warnings]
    return Group(
        *names, "", table, legend, *map(_text, choice.notes), *warnings, "", _text(choice.sentence, "bold")
    )


def _cells(choice: Choice, point: Point, trial: Trial | None = None) -> Iterator[Text]:
    over = point.exceeded(choice.limits)
    for column, cell in zip(wording.COLUMNS, wording.cells(point, trial), strict=True):
        yield _text(cell + OVER, "bold red") if column in over else _text(cell)


def _text(text: str, style: str = "") -> Text:
    return Text(one_line(text), style)
