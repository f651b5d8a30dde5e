"""The table of builds as words, for every format."""

from collections.abc import Sequence

from trustgap.comparing.summary import Builds, Entry
from trustgap.report.figures import MISSING, file_size, level, milliseconds, pace, percent
from trustgap.summary import Metric, Result

HEADER = ("Size", "Verdict", "Gate", "First token", "Tokens/s")
LEGEND = (
    "A verdict is against the run's own reference, and the gate adds its ceilings and waivers. Sizes include the "
    "guard; speeds do not, and are of one request on the machine that ran it. Rates are of usable replies, and "
    "Usable is their least share in any suite."
)


def standing(entry: Entry) -> tuple[str, ...]:
    arm = entry.arm
    return (
        file_size(entry.size or 0),
        arm.verdict or "",
        entry.gate or "not shipped" * bool(arm.verdict),
        milliseconds(arm.time_to_first_token),
        pace(arm.tokens_per_second),
    )


def rated(builds: Builds) -> list[Metric]:
    """Those that get a column each."""
    return [metric for metric in builds.metrics if metric.name != "coverage"]


def result_of(entry: Entry, metric: Metric) -> Result | None:
    return next(
        (each for each in entry.results if (each.suite, each.metric) == (metric.suite, metric.name)), None
    )


def rates(entry: Entry, metrics: Sequence[Metric]) -> list[str]:
    """Blank where its run lacks the metric."""
    found = ((result_of(entry, metric), metric.scale) for metric in metrics)
    return [level(result.value, scale) if result else "" for result, scale in found]


def usable(entry: Entry) -> str:
    shares = [
        result.value for result in entry.results if result.metric == "coverage" and result.value is not None
    ]
    return percent(min(shares), 0) if shares else MISSING
