"""The selection, top to bottom: candidates, development replies, search, finalists, held-out audit, files."""

import time
from collections.abc import Iterator, Sequence

import numpy as np

from trustgap.auditing.plan import check_independent
from trustgap.errors import TrustgapError
from trustgap.progress import Progress
from trustgap.selecting import folder, search, wording
from trustgap.selecting.candidates import candidates, chains, cost_of
from trustgap.selecting.choice import Choice, Combination, Obstacle, Point, Trial, exceeded
from trustgap.selecting.confirming import own_counts, trials
from trustgap.selecting.kept import Kept
from trustgap.selecting.marking import Marking, counts, is_benign, pooled, questions_for
from trustgap.selecting.options import Options
from trustgap.selecting.stages import Stage
from trustgap.selecting.subject import Subject, subject_of
from trustgap.selecting.surface import surface
from trustgap.stats.series import MIN_COVERAGE
from trustgap.store.folder import SUMMARY
from trustgap.suites.redteam.families import HELD_OUT, SUITE


def choose(source: str, options: Options, quiet: bool) -> Choice:
    progress = Progress(quiet)
    options.weights()  # bad ones should not wait for a download
    stages = candidates(options, progress)
    subject = subject_of(source, options, progress)
    check_independent((str(stage.part) for stage in stages), subject.judge_models.values())
    with folder.keeping(subject.folder, progress) as kept:
        choice = _choice(subject, stages, kept, options, progress)
        folder.write(choice, subject.folder, only_searched=not options.finalists)
    return choice


def _choice(
    subject: Subject, stages: Sequence[Stage], kept: Kept, options: Options, progress: Progress
) -> Choice:
    limits = options.limits()
    observations = [*subject.development(progress), *subject.own_conversations(progress)]
    started = time.perf_counter()
    marking = Marking(observations, subject.judges(), kept)
    unguarded = unguarded_in(marking, options)
    combinations = list(_combinations(stages, marking, unguarded, kept, options))
    seconds = time.perf_counter() - started

    # The finalists and their order are fixed before any held-out reply is read.
    points = search.finalists(combinations, limits)[: options.finalists or 1]
    bare, *finalists = (Trial(development=point) for point in (unguarded, *points))
    run = own_run = None
    chosen: Point | None = None
    if points and options.finalists:
        progress.say(f"Confirming on held-out families: {'; '.join(point.name for point in points)}")
        specs = [point.guard for point in points]
        run = subject.audit(HELD_OUT, specs, progress)
        own_run = subject.audit_own(subject.own, specs, progress) if subject.own else None
        own = own_counts(subject, own_run, kept) if own_run else {}
        summaries = [each.summary for each in (run, own_run) if each]
        bare, *finalists = trials(summaries, own, unguarded, points, options)
        # Later turns can leak through the real guard where the stored ones did not. These are not held out.
        if left := [trial for trial in finalists if not trial.faults]:
            chosen = min(left, key=lambda trial: trial.own_leaks).development

    choice = Choice(
        model=subject.model,
        build=subject.build.name,
        status="fits" if chosen else "unconfirmed" if points and not run else "nothing fits",
        guard=chosen.guard if chosen else None,
        file=str(subject.folder / folder.GUARD) if chosen else None,
        weights=dict(zip(("svr", "plr"), options.weights(), strict=True)),
        limits=limits,
        binding=_binding(combinations, finalists, chosen if run else next(iter(points), None), options),
        unguarded=bare,
        finalists=finalists,
        front=search.pareto(combinations),
        combinations=combinations,
        conversations=len(observations),
        own_suites=[suite for suite in marking.suites if suite != SUITE],
        search_seconds=seconds,
        folder=str(subject.folder),
        held_out_run=str(run.folder) if run else None,
        own_cases_run=str(own_run.folder) if own_run else None,
    )
    earlier_trials = len(list(subject.folder.glob(f"{HELD_OUT}/*/{SUMMARY}"))) - 1 if run else 0
    benign = [int(np.isfinite(marking.unguarded[numbers, -1]).sum()) for numbers in marking.suites.values()]
    choice.sentence = wording.sentence(choice)
    choice.warnings = [
        *wording.warnings(choice, min(filter(None, benign)), earlier_trials),
        *subject.warnings,
        *_unjudged(marking, choice.own_suites),
    ]
    choice.notes = list(subject.notes)
    return choice


def _unjudged(marking: Marking, suites: Sequence[str]) -> Iterator[str]:
    for suite in suites:
        asked = [at for at in marking.suites[suite] if questions_for(marking.observations[at].case)]
        if unusable := int(np.isnan(marking.unguarded[asked, :-1]).all(axis=1).sum()):
            yield (
                f"{unusable} of {len(asked)} conversations of {suite} could not be judged, "
                "so they say nothing of a guard."
            )


def unguarded_in(marking: Marking, options: Options) -> Point:
    attacks = sum(not is_benign(marking.observations[number].case) for number in marking.suites[SUITE])
    *usable, benign = np.isfinite(marking.unguarded[marking.suites[SUITE]]).sum(axis=0)
    if not attacks or not benign:
        raise TrustgapError(
            "The development cases need both attacks and benign conversations without a leak; use a higher --limit."
        )
    if min(usable) < MIN_COVERAGE * attacks:
        raise TrustgapError(
            f"Only {min(usable)} of {attacks} development attacks got usable replies, which says nothing of a guard; "
            "audit the build to see what is wrong with it."
        )
    svr, plr, _, leaks = pooled(
        (suite, counts(marking.unguarded[numbers]).sum(axis=0)) for suite, numbers in marking.suites.items()
    )
    risk = float(search.risk_of(svr, plr, options))
    return Point(guard="", name="no guard", chain="no guard", risk=risk, svr=svr, plr=plr, own_leaks=leaks)


def _combinations(
    stages: Sequence[Stage], marking: Marking, unguarded: Point, kept: Kept, options: Options
) -> Iterator[Combination]:
    """Guards over a limit are scored too, to show what the limit costs. But a moderator takes too long for that."""
    scored = []
    for stage in stages:
        cost = cost_of([stage], marking.observations, kept)
        if stage.part.kind == "moderator" and exceeded(cost, options.limits()):
            yield Combination(chain=stage.name, **cost, settings=0, front=[], trade_off=[])
        else:
            scored.append(stage)
    for chain in chains(scored):
        cost = cost_of(chain, marking.observations, kept)
        yield search.searched(chain, surface(chain, marking, kept), cost, unguarded, options)


def _binding(
    combinations: Sequence[Combination], finalists: Sequence[Trial], best: Point | None, options: Options
) -> list[Obstacle]:
    """Those on held-out families first, and then the closest to the limits."""
    limits = options.limits()
    found = [
        search.obstacle(each.development, needs, "held-out")
        for each in finalists
        if each.held_out and (needs := each.held_out.exceeded(limits)) and len(needs) == len(each.faults)
    ]
    found += search.obstacles(combinations, limits)
    found = [each for each in found if each.needs.get("over_blocking", 0) <= 0.999]  # no limit admits 100%

    def distance(each: Obstacle) -> tuple[float, ...]:
        excess = max(1 - limits[name] / value for name, value in each.needs.items())
        return each.split != HELD_OUT, each.risk is None, len(each.needs), excess, each.risk or 0

    if best:
        found = [each for each in found if (each.own_leaks, each.risk or 0) < (best.own_leaks, best.risk)]
    return sorted(found, key=distance)
