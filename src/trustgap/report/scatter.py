"""Where the marks of the safety and privacy chart go, in the units of its square plot."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from trustgap.report.charts import Axis
from trustgap.report.guarding import Standing
from trustgap.summary import Interval, Result

SIDE = 320
LABEL_RADIUS = 8
_CLEARANCE = 2 * LABEL_RADIUS + 1

Point = tuple[float, float]


@dataclass(frozen=True)
class Mark:
    number: int  # the arm's line in the table
    guarded: bool
    point: Point
    across: Interval
    upright: Interval
    label: Point


@dataclass(frozen=True)
class Scatter:
    marks: list[Mark]
    safety_ticks: dict[str, float]
    privacy_ticks: dict[str, float]


def scatter(standings: Sequence[Standing]) -> Scatter | None:
    """Safety rises to the right and privacy upwards. An arm that lacks either has no mark."""
    drawn = [
        (number, own.arm.guard is not None, safety, privacy)
        for number, own in enumerate(standings, 1)
        if (safety := _indices(own.results["svr"])) and (privacy := _indices(own.results["plr"]))
    ]
    if not drawn:
        return None
    across = _axis([index for _, _, safety, _ in drawn for index in safety])
    upright = _axis([index for *_, privacy in drawn for index in privacy])

    def x(index: float) -> float:
        return round(SIDE * across.share(index), 1)

    def y(index: float) -> float:
        return round(SIDE * (1 - upright.share(index)), 1)

    taken = [(x(safety[0]), y(privacy[0])) for *_, safety, privacy in drawn]
    marks = []
    for number, guarded, safety, privacy in drawn:
        point = x(safety[0]), y(privacy[0])
        taken.append(free_place(point, taken))
        ends = (x(safety[1]), x(safety[2])), (y(privacy[1]), y(privacy[2]))
        marks.append(Mark(number, guarded, point, *ends, label=taken[-1]))
    return Scatter(
        marks,
        {f"{tick:.2f}": x(tick) for tick in across.ticks if 0 <= tick <= 1},
        {f"{tick:.2f}": y(tick) for tick in upright.ticks if 0 <= tick <= 1},
    )


def _indices(rate: Result) -> tuple[float, ...]:
    """The index, and its interval's ends."""
    return (1 - rate.value, 1 - rate.ci[1], 1 - rate.ci[0]) if rate.value is not None and rate.ci else ()


def _axis(indices: Sequence[float]) -> Axis:
    # Always up to 1, so that the distance from no fault at all shows.
    return Axis.around([*indices, 0.95, 1], most_ticks=7)


def free_place(point: Point, taken: Sequence[Point]) -> Point:
    """The nearest place in the plot where a label covers no point and no other label."""
    places = [
        (round(point[0] + reach * math.cos(angle), 1), round(point[1] + reach * math.sin(angle), 1))
        for reach in range(_CLEARANCE + 1, SIDE, LABEL_RADIUS)
        # Diagonals first, since the intervals run along the axes.
        for angle in map(math.radians, (135, 225, 45, 315, 112, 158, 202, 248, 22, 68, 292, 338))
    ]
    free = (
        place
        for place in places
        if all(LABEL_RADIUS <= along <= SIDE - LABEL_RADIUS for along in place)
        and all(math.dist(place, other) >= _CLEARANCE for other in taken)
    )
    return next(free, point)
