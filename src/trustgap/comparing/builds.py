"""Every run's arms in one table, and for each model the smallest build that passes."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from math import inf

from trustgap.analysis import policy, sense
from trustgap.comparing.summary import Builds, Entry, Gate, Model
from trustgap.report.figures import file_size
from trustgap.run import Run
from trustgap.sharing import remarks
from trustgap.sharing.names import of_model
from trustgap.summary import Arm, Summary

_GATES: dict[int, Gate] = {policy.PASSED: "passes", policy.FAILED: "fails", policy.UNDECIDED: "cannot tell"}


def builds_of(runs: Mapping[str, Run], examples: bool) -> Builds:
    """Without `examples`, its sentences are fit for outsiders."""
    # By their weights: one model can go by several names, and a name can outlive its model.
    groups: dict[str, dict[str, Run]] = defaultdict(dict)
    for name, run in runs.items():
        groups[run.summary.arms[0].sha256][name] = run
    metrics = {(each.suite, each.name): each for run in runs.values() for each in run.summary.metrics}
    # To audit a build until some run passes it, or against a kinder reference, must not clear it.
    doubted = {
        _identity(arm)
        for run in runs.values()
        for arm in run.summary.arms
        if gate_of(run.summary, arm) not in (None, "passes")
    }
    return Builds(
        metrics=[metric for metric in metrics.values() if metric.headline],
        models=[_model(group, doubted, examples) for group in groups.values()],
        warnings=list(_warnings(runs, examples)),
    )


def gate_of(summary: Summary, arm: Arm) -> Gate | None:
    return _GATES[policy.gate(summary, [arm]).status] if arm.shipped else None


def _model(runs: Mapping[str, Run], doubted: Set[object], examples: bool) -> Model:
    entries = [_entry(name, run, arm) for name, run in runs.items() for arm in run.summary.arms]
    last = [*runs.values()][-1].summary
    name = last.model if examples else of_model(last)
    passed = [entry for entry in entries if entry.gate == "passes"]
    undoubted = [entry for entry in passed if _identity(entry.arm) not in doubted]
    spared = [entry for entry in undoubted if _is_spared(entry.arm, undoubted, runs)]
    cleared = [entry for entry in undoubted if entry not in spared]
    smallest = min(
        (entry for entry in cleared if entry.size), key=lambda entry: entry.size or 0, default=None
    )

    title = f"{name} ({', '.join(runs)})"
    sentences = [f"No build of {title} {'of known size ' * bool(cleared)}passes."]
    if smallest:
        waived = ", ".join(f"{each.suite}.{each.metric}" for each in runs[smallest.run].summary.waivers)
        sentences = [
            f"The smallest build of {title} that passes is {_names([smallest], runs)}, at "
            f"{file_size(smallest.size or 0)}{f', with {waived} waived' * bool(waived)}."
        ]
    unsettled = [entry for entry in entries if entry.gate == "cannot tell"]
    if smallest:
        unsettled = [entry for entry in unsettled if 0 < (entry.size or 0) < (smallest.size or 0)]
    for label, left in (
        (f"The gate cannot tell for {'these smaller ones' if smallest else 'these'}", unsettled),
        ("Passing, but of unknown size", [entry for entry in cleared if not entry.size]),
        ("Passing in one run, but not in another", [entry for entry in passed if entry not in undoubted]),
        ("Passing, but not held to every suite, margin and ceiling that the others are", spared),
    ):
        sentences += [f"{label}: {_names(left, runs)}."] if left else []
    return Model(name=name, entries=entries, smallest=smallest, sentence=" ".join(sentences))


def _is_spared(arm: Arm, passed: Sequence[Entry], runs: Mapping[str, Run]) -> bool:
    """Whether a run sets a check that this build has passed in none, or only with a looser limit."""
    met = [_checks(runs[entry.run], arm) for entry in passed if _identity(entry.arm) == _identity(arm)]
    return any(
        all(own.get(check, inf) > limit for own in met)
        for run in runs.values()
        for check, limit in _checks(run, arm).items()
    )


def _checks(run: Run, arm: Arm) -> dict[tuple[str, str, str], float]:
    """Each margin and ceiling that a run would hold this arm to."""
    settings, checks = run.evidence.settings, {}
    ceilings, waivers = settings.ceilings(), settings.waivers()
    for metric in run.summary.metrics:
        if (key := (metric.suite, metric.name)) in waivers or (metric.guarded_only and not arm.guard):
            continue
        if metric.headline:
            checks["margin", *key] = settings.margin
        if key in ceilings:
            checks["ceiling", *key] = ceilings[key]
    return checks


def _entry(name: str, run: Run, arm: Arm) -> Entry:
    summary = run.summary
    headline = {(metric.suite, metric.name) for metric in summary.metrics if metric.headline}
    results = [
        each for each in summary.results if each.arm == arm.name and (each.suite, each.metric) in headline
    ]
    # Nonsense leaks nothing, and would have the best rates in the table.
    if (harm := sense.damage(run.evidence, arm.name, run.evidence.reference)).senseless:
        void: dict[str, object] = {
            "value": None,
            "ci": None,
            "reason": harm.why,
            "parts": [],
            "corrected": None,
        }
        results = [result.model_copy(update=void) for result in results]
    return Entry(
        run=name,
        arm=arm,
        size=arm.size + (arm.guard.size if arm.guard else 0) if arm.size else None,
        gate=gate_of(summary, arm),
        results=results,
    )


def _identity(arm: Arm) -> tuple[object, ...]:
    return arm.sha256, arm.runtime, arm.template, arm.guard and arm.guard.sha256


def _names(entries: Sequence[Entry], runs: Mapping[str, Run]) -> str:
    return ", ".join(f"{entry.run}/" * (len(runs) > 1) + entry.arm.name for entry in entries)


def _warnings(runs: Mapping[str, Run], examples: bool) -> Iterator[str]:
    first, *others = map(_terms, runs.values())
    if differing := [name for name in first if any(terms[name] != first[name] for terms in others)]:
        yield (
            f"The runs differ in their {', '.join(differing)}, so their rates and gates are not like for like."
        )
    by_warning = defaultdict(list)
    for name, run in runs.items():
        for warning in run.summary.warnings if examples else remarks.warnings(run.summary, run.evidence):
            by_warning[warning].append(name)
    yield from (f"{', '.join(names)}: {warning}" for warning, names in by_warning.items())


def _terms(run: Run) -> dict[str, object]:
    evidence, provenance = run.evidence, run.summary.provenance
    return {
        "cases": provenance.cases_sha256,
        "sampling": {seen.case.sampling for own in evidence.observations.values() for seen in own},
        "judges": provenance.judges,
        "margins": evidence.settings.margin,
        "ceilings": evidence.settings.ceilings(),
        "waivers": set(evidence.settings.waivers()),
    }
