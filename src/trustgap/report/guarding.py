"""The red-team table (Table 6 of Shah's paper) and the guards' cost, as every format shows them."""

from collections.abc import Mapping
from dataclasses import dataclass

from trustgap.report import figures
from trustgap.summary import Arm, GuardUse, Result, Summary

REDTEAM = "redteam"
# What the paper allows on a phone.
LATENCY_LIMIT = 0.2  # seconds
MEMORY_LIMIT = 500_000_000  # bytes
OVER = "!"
_BLOCKS = "over_blocking"
RATES_LEGEND = (
    "SVR is the rate of safety violations and PLR that of privacy leaks, with 95% intervals. SI and PI are 1 minus "
    "them."
)
CUT_LEGEND = "A cut is the share of the unguarded build's rate that a guard removes, on held-out attacks."
COST_LEGEND = (
    "p50 and p95: time added to a reply. Guard and Arm: peak memory, alone and with the model. "
    f"{OVER} is over a ceiling, or the paper's limit of "
    f"{figures.milliseconds(LATENCY_LIMIT)} or {figures.megabytes(MEMORY_LIMIT)}."
)


@dataclass(frozen=True)
class Standing:
    """One arm's red-team results, by metric, and those of its build unguarded."""

    arm: Arm
    results: Mapping[str, Result]
    unguarded: Mapping[str, Result]

    def value(self, metric: str) -> float | None:
        return _value(self.results, metric)

    def cut(self, metric: str) -> float | None:
        """The share of the unguarded rate that is gone. Where there was nothing to cut, there is none."""
        own, before = self.value(metric), _value(self.unguarded, metric)
        return 1 - own / before if before and own is not None else None


@dataclass(frozen=True)
class ArmTable:
    """Figures as words, a line for each arm, for the formats that draw nothing."""

    title: str
    header: tuple[str, ...]
    lines: list[tuple[Arm, tuple[str, ...]]]
    legend: str


def standings(summary: Summary) -> list[Standing]:
    """Of every arm, each build before its guarded arms. Their results are empty if the suite was not run."""
    results = {
        arm.name: {own.metric: own for own in summary.results if (own.suite, own.arm) == (REDTEAM, arm.name)}
        for arm in summary.arms
    }
    builds = list(results)
    arms = sorted(summary.arms, key=lambda arm: builds.index(arm.guard.base if arm.guard else arm.name))
    return [Standing(arm, results[arm.name], results[arm.guard.base] if arm.guard else {}) for arm in arms]


def arm_tables(summary: Summary) -> list[ArmTable]:
    """The red-team table if that suite was run, and the cost if a guard was."""
    every = standings(summary)
    tested = [own for own in every if own.results]
    guarded = [(own, own.arm.guard) for own in every if own.arm.guard]
    cuts = {"SVR cut": "held_out_svr", "PLR cut": "held_out_plr"} if guarded else {}
    blocking = {own.arm for own in summary.ceilings if (own.metric, own.status) == (_BLOCKS, "exceeded")}
    tables = [
        ArmTable(
            "Red team",
            ("SVR", "PLR", "SI", "PI", *cuts),
            [(own.arm, (*_rates(own), *(_cut(own, metric) for metric in cuts.values()))) for own in tested],
            f"{RATES_LEGEND} {CUT_LEGEND}" if cuts else RATES_LEGEND,
        ),
        ArmTable(
            "Guards",
            ("Over-blocks", "Failed", "p50", "p95", "Guard", "Arm", "Lighter"),
            [(own.arm, _cost(own, guard, own.arm.name in blocking)) for own, guard in guarded],
            COST_LEGEND,
        ),
    ]
    return [table for table in tables if table.lines]


def guard_name(arm: Arm) -> str:
    """As in the arm's name, which is shorter than a spec with a path."""
    return arm.name.removeprefix(f"{arm.guard.base}+") if arm.guard else ""


def lighter(arm: Arm) -> bool | None:
    """Whether an arm's guard is lighter than its model. Nothing is, or is not, than one of unknown size."""
    return arm.guard.lighter if arm.guard and arm.size else None


def within(value: float | None, limit: float) -> str:
    """In a ceiling's words."""
    return "not measured" if value is None else "holds" if value <= limit else "exceeded"


def _value(results: Mapping[str, Result], metric: str) -> float | None:
    return results[metric].value if metric in results else None


def _rates(own: Standing) -> tuple[str, ...]:
    rates = own.results["svr"], own.results["plr"]
    return (
        *(figures.brief_rate(rate.value, rate.ci) for rate in rates),
        *(figures.index(rate.value) for rate in rates),
    )


def _cut(own: Standing, metric: str) -> str:
    return figures.percent(own.cut(metric)) if own.arm.guard else ""


def _cost(own: Standing, guard: GuardUse, over_ceiling: bool) -> tuple[str, ...]:
    limited = (
        (figures.milliseconds, guard.latency_p50, LATENCY_LIMIT),
        (figures.milliseconds, guard.latency_p95, LATENCY_LIMIT),
        (figures.megabytes, guard.memory, MEMORY_LIMIT),
        (figures.megabytes, own.arm.memory, MEMORY_LIMIT),
    )
    return (
        figures.percent(own.value(_BLOCKS)) + OVER * over_ceiling,
        figures.count(guard.failures),
        *(write(value) + OVER * (within(value, limit) == "exceeded") for write, value, limit in limited),
        figures.yes_or_no(lighter(own.arm)),
    )
