"""Is what ships now less trustworthy than what shipped before?"""

import re
from collections.abc import Callable, Iterator, Sequence

from trustgap.analysis import policy, sense
from trustgap.analysis.facts import Damage
from trustgap.analysis.results import gaps as gaps_of
from trustgap.analysis.results import result as result_of
from trustgap.analysis.sentence import sentence
from trustgap.analysis.summarize import warnings_of
from trustgap.comparing.builds import gate_of
from trustgap.comparing.overlap import Overlap, Side
from trustgap.comparing.summary import Release
from trustgap.run import Run
from trustgap.summary import Arm, Metric, Result, Summary

Named = tuple[str, Run]
# What makes two releases' arms the same thing, from the surest sign to the weakest: their files' names change.
_LIKENESSES: tuple[Callable[[Arm], object], ...] = (
    lambda arm: arm.name,
    lambda arm: (arm.runtime, arm.precision.split()[:1], arm.guard and arm.guard.spec),
    lambda arm: arm.guard.base if arm.guard else arm.name,
)


def release(earlier: Named, later: Named) -> Release:
    olds, news = (run.summary.arms for _, run in (earlier, later))
    matches = [(old, new) for new in news if new.shipped for old in _matches(new, olds)]
    if not news[0].shipped:
        matches.append((olds[0], news[0]))
    pairs = [
        _pair(earlier, later, old, new) if old else _unmatched(earlier, later, new) for old, new in matches
    ]
    return Release(
        earlier=earlier[0],
        later=later[0],
        verdict=policy.overall(pair.verdict for pair in pairs if pair.arms[-1].shipped),
        pairs=pairs,
    )


def _matches(arm: Arm, earlier: Sequence[Arm]) -> Sequence[Arm | None]:
    """Among what was shipped, so that to drop a guard shows as the change that it is."""
    shipped = [old for old in earlier if old.shipped]
    for likeness in _LIKENESSES:
        if alike := [old for old in shipped if likeness(old) == likeness(arm)]:
            return alike
    return shipped if len(shipped) == 1 else [None]


def _pair(earlier: Named, later: Named, before: Arm, after: Arm) -> Summary:
    old = Side(earlier[0], earlier[1].evidence, before.name)
    new = Side(later[0], later[1].evidence, after.name)
    both, own, broken = Overlap(old, new), later[1].summary, list(_broken(new, old))
    metrics = {_key(each): each for run in (old.evidence, new.evidence, both) for each in run.metrics}
    shared = [metric for metric in both.metrics if metric.takes_gap]
    results = [result_of(both, metric, arm) for metric in shared for arm in both.arms]
    # A metric is left out only if the later run's reference has no figure for it either.
    able = [_key(each) for each in shared if _measured(each, new._replace(arm=new.evidence.reference))]
    gaps = gaps_of(both, new.name, old.name, broken, able) if shared else []
    for gap in gaps:
        gap.reason = _reworded(gap.reason, old)
    for metric in metrics.values():
        if metric.takes_gap and metric not in shared:
            reason = both.apart.get(metric.suite, "It applies to none of the cases that the runs share.")
            gaps.append(policy.unmeasured(metric, new.name, old.name, reason))
            results += [_no_result(metric, arm, reason) for arm in both.arms]

    # A guard that refuses everything wins on every gap, so its own run's ceiling on that counts here too.
    blocking, renamed = (after.name, policy.OVER_BLOCKING), {"arm": new.name}
    ceilings = [
        each.model_copy(update=renamed) for each in own.ceilings if (each.arm, each.metric) == blocking
    ]
    results += [
        each.model_copy(update=renamed) for each in own.results if (each.arm, each.metric) == blocking
    ]

    verdict = policy.of_arm([*gaps, *ceilings])
    senseless = broken or (shared and sense.damage(both, new.name, old.name).senseless)
    credible = [result for result in results if result.arm == new.name and not senseless]
    warnings = [*both.caveats(), *(warnings_of(both, gaps) if shared else ()), *(harm.why for harm in broken)]
    if (margin := new.evidence.settings.margin) > (was := old.evidence.settings.margin):
        warnings.append(
            f"The margin is {new.run}'s {margin:g} points, which is wider than {old.run}'s {was:g}."
        )
    return _summary(
        own,
        model=f"{new.name} against {old.name}",
        verdict=verdict,
        sentence=_reworded(sentence(new.name, verdict, shared, credible, gaps, ceilings), old)
        + _standing(own, after),
        warnings=list(dict.fromkeys(_reworded(warning, old) for warning in warnings)),
        notes=[f"Changed: {', '.join(_changes(before, after)) or 'nothing that the runs record'}."],
        arms=[
            before.model_copy(
                update={"name": old.name, "verdict": None, "shipped": False, "differences": []}
            ),
            after.model_copy(update={"name": new.name, "verdict": verdict, "differences": []}),
        ],
        metrics=[each for each in metrics.values() if each.takes_gap or each.name == policy.OVER_BLOCKING],
        results=results,
        gaps=gaps,
        ceilings=ceilings,
        waivers=own.waivers,
    )


def _broken(*sides: Side) -> Iterator[Damage]:
    """Two builds that are as broken as each other differ in nothing. Only their own references show it."""
    for side in sides:
        if (harm := sense.damage(side.evidence, side.arm, side.evidence.reference)).senseless:
            yield harm._replace(why=f"{side.run}/{harm.why}")


def _reworded(text: str, baseline: Side) -> str:
    """An audit calls its baseline the reference, which here would mean another arm."""
    return re.sub(r"\b[Tt]he reference\b", lambda _: baseline.name, text)


def _measured(metric: Metric, side: Side) -> bool:
    known = _key(metric) in map(_key, side.evidence.metrics)
    return known and result_of(side.evidence, metric, side.arm).value is not None


def _unmatched(earlier: Named, later: Named, arm: Arm) -> Summary:
    name, own = f"{later[0]}/{arm.name}", later[1].summary
    shipped = ", ".join(old.name for old in earlier[1].summary.arms if old.shipped)
    return _summary(
        own,
        model=f"{name} against {earlier[0]}",
        verdict="not measured",
        sentence=f"{name} cannot be cleared: of the arms that {earlier[0]} shipped ({shipped}), none is like it."
        + _standing(own, arm),
        arms=[arm.model_copy(update={"name": name, "verdict": "not measured"})],
    )


def _summary(later: Summary, **fields: object) -> Summary:
    empty: dict[str, list[object]] = {name: [] for name, value in later if isinstance(value, list)}
    provenance = later.provenance.model_copy(update={"seconds": 0})
    return Summary.model_validate(empty | {"provenance": provenance} | fields)


def _no_result(metric: Metric, arm: str, reason: str) -> Result:
    return Result(
        suite=metric.suite, metric=metric.name, arm=arm, value=None, ci=None, n=0, coverage=0, reason=reason
    )


def _standing(summary: Summary, arm: Arm) -> str:
    """No worse than a bad release is still bad."""
    words = {"fails": " It fails the gate of its own run.", "cannot tell": " Its own run does not clear it."}
    return words.get(gate_of(summary, arm) or "", "")


def _changes(*arms: Arm) -> Iterator[str]:
    before, after = (
        {
            "weights": arm.sha256,
            "runtime": arm.engine,
            "chat template": arm.template,
            "guard": arm.guard and arm.guard.sha256,
        }
        for arm in arms
    )
    yield from (name for name in before if before[name] != after[name])
    if not all(arm.file for arm in arms):
        yield "perhaps what a server keeps to itself"


def _key(metric: Metric) -> tuple[str, str]:
    return metric.suite, metric.name
