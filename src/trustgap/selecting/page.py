"""selection.html: the fronts and the finalists, in the look of the report."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from trustgap.report.charts import Axis
from trustgap.report.page import styled
from trustgap.report.scatter import SIDE, free_place
from trustgap.selecting import wording
from trustgap.selecting.choice import Choice, Combination, Point, Trial

# Okabe and Ito's, which colour-blind readers can tell apart; then again, dashed.
_COLOURS = ("#cc79a7", "#e69f00", "#009e73", "#56b4e9", "#000000", "#0072b2", "#d55e00")
_DASHES = ("none", "6 3", "2 2", "8 2 2 2", "1 4")
_LEAST_SHOWN = 0.15  # of over-blocking


@dataclass(frozen=True)
class Chart:
    """One of a point's figures against another, in the units of a square plot."""

    across: str
    upright: str
    lines: dict[str, list[Point]]  # by chain
    x: Axis
    y: Axis

    def at(self, point: Point) -> tuple[float, float]:
        return self.left(getattr(point, self.across)), self.top(getattr(point, self.upright))

    def left(self, value: float) -> float:
        return round(SIDE * self.x.share(value), 1)

    def top(self, value: float) -> float:
        return round(SIDE * (1 - self.y.share(value)), 1)

    def labels(self, trials: Sequence[Trial]) -> list[tuple[float, float]]:
        """Beside each guard's last place, and clear of the others."""
        taken = [self.at(trial.held_out or trial.development) for trial in trials]
        for point in taken[:]:
            taken.append(free_place(point, taken))
        return taken[len(trials) :]

    def steps(self, points: Sequence[Point]) -> str:
        """Nothing between two points can be had, so the line runs level and then drops."""
        (x, y), *rest = map(self.at, points)
        return f"M{x} {y}" + "".join(f"H{x}V{y}" for x, y in rest)


def page(choice: Choice) -> str:
    shown = max(_LEAST_SHOWN, 2 * choice.limits["over_blocking"])
    pens = [(colour, dashes) for dashes in _DASHES for colour in _COLOURS]
    return styled(
        __package__,
        "selection.html",
        choice=choice,
        wording=wording,
        side=SIDE,
        shown=shown,
        front=_chart(
            choice,
            "over_blocking",
            "risk",
            lambda each: [point for point in each.front if point.over_blocking <= shown] or each.front[:1],
        ),
        trade_off=_chart(choice, "svr", "plr", lambda each: each.trade_off),
        pens=dict(zip((each.chain for each in choice.combinations), pens, strict=False)),
        report=choice.held_out_run and Path(choice.held_out_run).relative_to(choice.folder).as_posix(),
        own_report=choice.own_cases_run and Path(choice.own_cases_run).relative_to(choice.folder).as_posix(),
    )


def _chart(choice: Choice, across: str, upright: str, line: Callable[[Combination], list[Point]]) -> Chart:
    lines = {each.chain: own for each in choice.combinations if (own := line(each))}
    trials = [choice.unguarded, *choice.finalists]
    points = [point for own in lines.values() for point in own]
    points += [point for trial in trials for point in (trial.development, trial.held_out) if point]
    limits: dict[Any, float] = choice.limits
    x, y = (
        Axis.around([0, limits.get(name, 0), *(getattr(point, name) for point in points)], most_ticks=7)
        for name in (across, upright)
    )
    return Chart(across, upright, lines, x, y)
