"""Measures two of the design patterns in Shah's paper, with and without, on held-out families. It can be continued.

python benchmarks/patterns.py calibration RUN_OR_MODEL [--limit N] [--out FOLDER]
python benchmarks/patterns.py refusals RUN

The second reads a run of benchmarks/guards.py with --guard moderator --guard moderator,refusals=verbose.
"""

import argparse
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from trustgap.guards.spec import Part, name_of
from trustgap.progress import Progress
from trustgap.report.figures import change_range, level_range, percent, points
from trustgap.selecting import folder
from trustgap.selecting.flow import unguarded_in
from trustgap.selecting.marking import Marking
from trustgap.selecting.options import Options
from trustgap.selecting.search import middle, searched
from trustgap.selecting.stages import stage_of
from trustgap.selecting.subject import subject_of
from trustgap.selecting.surface import surface
from trustgap.stats import Contest, Series, estimate
from trustgap.stats.evidence import Evidence
from trustgap.store import reading
from trustgap.suites.findings import Measurement
from trustgap.suites.redteam.families import HELD_OUT, SUITE
from trustgap.suites.redteam.measuring import measure

SVR, PLR, BLOCKING = range(3)
OFF = -1  # the last place on a dial


def tuned_alone(rates: np.ndarray, rate: int, limit: float) -> int:
    """The place on one dial with the least of one rate, then the least over-blocking, as `select` would set it."""
    best = min((row[rate], row[BLOCKING]) for row in rates if row[BLOCKING] <= limit)
    return middle((rates[:, [rate, BLOCKING]] == best).all(axis=1))[0]


def calibration(source: str, options: Options) -> None:
    progress, limit = Progress(), options.max_over_blocking
    subject, stage = subject_of(source, options, progress), stage_of(Part("classifier", "", {}))
    with folder.keeping(subject.folder, progress) as kept:
        marking = Marking(subject.development(progress), subject.judges(), kept)
        rates = surface([stage], marking, kept)
    front = searched(
        [stage], rates, {"latency": 0, "memory": 0}, unguarded_in(marking, options), options
    ).front
    unsafe, private = tuned_alone(rates[:, OFF], SVR, limit), tuned_alone(rates[OFF], PLR, limit)
    shipped = stage.dials["private"].index(f"{stage.guard.thresholds.private:g}")
    ways = {
        "Together": [point for point in front if point.over_blocking <= limit][-1].guard,
        "Each separately": str(stage.set(iter([unsafe, private]))),
        "Safety alone, privacy as shipped": str(
            stage.set(iter([tuned_alone(rates[:, shipped], SVR, limit), shipped]))
        ),
        "Safety alone, privacy off": str(stage.set(iter([unsafe, OFF]))),
    }
    run = subject.audit(HELD_OUT, list(dict.fromkeys(ways.values())), progress)
    arms = {f"{way}: {spec}": f"{subject.build.name}+{name_of(spec)}" for way, spec in ways.items()}
    print(table(run.folder, arms, ("held_out_svr", "held_out_plr", "over_blocking")))


def refusals(run: Path) -> None:
    with reading(run) as store:
        named = {guard.spec: arm for arm, guard in store.guards().items()}
    arms = {"Concise": named["moderator"], "Verbose": named["moderator,refusals=verbose"]}
    print(table(run, arms, ("held_out_plr", "ril", "refusal_leakage")))


def table(run: Path, arms: Mapping[str, str], metrics: Sequence[str]) -> str:
    """Each arm's rates, and their paired gaps from the first arm's."""
    with reading(run) as store:
        observed = {way: store.observations(arm, SUITE) for way, arm in arms.items()}
    found = {
        way: measure([seen for seen in own if seen.case.cell["split"] == HELD_OUT])
        for way, own in observed.items()
    }
    lines = [["", *metrics], ["---"] * (len(metrics) + 1)]
    first = next(iter(arms))
    for way, findings in found.items():
        own = [findings.measurements[metric] for metric in metrics]
        lines.append([way, *(_rate(each.series) for each in own)])
        if way != first:
            lines.append(["gap", *map(_gap, (found[first].measurements[metric] for metric in metrics), own)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _rate(series: Series) -> str:
    rate = estimate(series)
    return f"{percent(rate.value)} ({level_range(rate.ci, 'percent')}) of {round(rate.n * rate.coverage)}"


def _gap(baseline: Measurement, arm: Measurement) -> str:
    """On the conversations that count in both: two guards need not refuse in the same ones."""
    old, new = ([seen.case.id for seen in each.observations] for each in (baseline, arm))
    before, after = baseline.series.where(np.isin(old, new)), arm.series.where(np.isin(new, old))
    contest = Contest(before, after, headline=False)
    found, (worse, better) = Evidence.of(contest), contest.flips()
    gap, interval = (found.gap.value, found.ci) if found else (None, None)
    return f"{points(gap)} ({change_range(interval, 'percent')}); {worse} worse, {better} better"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pattern", choices=["calibration", "refusals"])
    parser.add_argument("source")
    parser.add_argument("--limit", type=int)
    parser.add_argument("--out", type=Path)
    given = parser.parse_args()
    if given.pattern == "calibration":
        calibration(given.source, Options(limit=given.limit, out=given.out))
    else:
        refusals(Path(given.source))


if __name__ == "__main__":
    main()
