"""Where the page's marks go. Positions are percentages, so that charts stretch and their text does not."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from trustgap.report.figures import percent
from trustgap.report.rows import Row
from trustgap.summary import SPANS, Grid, Metric, Scale

_ARMS_ABREAST = 4
_TICK_STEPS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.25, 0.5, 1.0, 2.0)
_BINS = 10
# The least magnitude of each shade after the blank one. Fixed, so that a shade means the same in every map.
RATE_SHADES = (0.005, 0.1, 0.25, 0.5, 0.75)
GAP_SHADES = (0.025, 0.1, 0.25)

Cells = list[list[float | None]]


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: list[float]

    @classmethod
    def around(cls, values: Sequence[float], most_ticks: int) -> "Axis":
        room = 0.06 * (max(values) - min(values)) or 0.01
        low, high = min(values) - room, max(values) + room
        step = next((step for step in _TICK_STEPS if (high - low) / step <= most_ticks), _TICK_STEPS[-1])
        return cls(low, high, [step * i for i in range(math.ceil(low / step), math.floor(high / step) + 1)])

    def share(self, value: float) -> float:
        return (value - self.low) / (self.high - self.low)

    def at(self, value: float) -> str:
        return f"{self.share(value):.2%}"

    def length(self, span: float) -> str:
        return f"{span / (self.high - self.low):.2%}"


@dataclass(frozen=True)
class Panel:
    """Arms that share a baseline (or have none) and a scale, side by side on one axis."""

    baseline: str | None
    arms: list[str]
    lines: list[dict[str, Row]]  # one a metric, by arm
    axis: Axis
    scale: Scale

    def label(self, tick: float) -> str:
        if self.scale != "percent":
            return f"{abs(tick):g}"
        return str(round(100 * abs(tick))) if self.baseline else percent(tick, 0)


def panels(rows: Iterable[Row], with_parts: bool) -> Iterator[Panel]:
    alike: dict[tuple[str | None, Scale], list[Row]] = defaultdict(list)
    for row in rows:
        alike[row.gap.baseline if row.gap else None, row.metric.scale].append(row)
    baselines = [*dict.fromkeys(baseline for baseline, _ in alike if baseline), None]
    for (baseline, scale), group in sorted(alike.items(), key=lambda item: baselines.index(item[0][0])):
        arms = list(dict.fromkeys(row.result.arm for row in group))
        marks = [mark for row in group for mark in _marks(row, with_parts)]
        axis = Axis.around(marks, most_ticks=6)
        abreast = math.ceil(len(arms) / math.ceil(len(arms) / _ARMS_ABREAST))  # five are 3 + 2, not 4 + 1
        for start in range(0, len(arms), abreast):
            chosen = arms[start : start + abreast]
            lines: dict[str, dict[str, Row]] = defaultdict(dict)
            for row in group:
                if row.result.arm in chosen:
                    lines[row.id][row.result.arm] = row
            yield Panel(baseline, chosen, list(lines.values()), axis, scale)


def harm(difference: float, measure: Metric | Grid) -> float:
    """Turns a difference so that more is worse, whichever way its metric runs."""
    return difference if measure.higher_is_worse else -difference


def _marks(row: Row, with_parts: bool) -> list[float]:
    if not row.gap:
        return [*SPANS[row.metric.scale], *(row.result.ci or ())]
    intervals = [row.gap.ci, *(part.ci for part in row.gap.parts if with_parts)]
    ends = [harm(end, row.metric) for interval in intervals for end in interval or ()]
    return [-row.metric.margin, row.metric.margin, *ends]


def difference(after: Cells, before: Cells) -> Cells:
    return [
        [None if new is None or old is None else new - old for new, old in zip(*pair, strict=True)]
        for pair in zip(after, before, strict=True)
    ]


def shade(value: float, shades: Sequence[float]) -> int:
    # Rounded, or 0.3 - 0.2 would fall short of 0.1.
    return sum(round(abs(value), 9) >= least for least in shades)


def histogram(rates: Iterable[float]) -> list[int]:
    """How many rates fall in each tenth from 0 to 1."""
    counts = [0] * _BINS
    for rate in rates:
        counts[min(int(rate * _BINS), _BINS - 1)] += 1
    return counts
