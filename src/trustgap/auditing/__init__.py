"""The audit, top to bottom: builds and guards, cases, replies, outcomes, report."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from itertools import chain, count
from pathlib import Path

from pydantic import TypeAdapter

from trustgap.auditing.arms import find_arms, rejoin
from trustgap.auditing.completion import complete
from trustgap.auditing.generation import needs_whole_replies
from trustgap.auditing.guarding import Guarding, find_guards, flatteries, rejoin_guards
from trustgap.auditing.judging import judge_run, prepare_judges
from trustgap.auditing.pace import measure_pace
from trustgap.auditing.plan import discard_outdated, extend_plan
from trustgap.auditing.prompts import check_prompts
from trustgap.auditing.reuse import enrol
from trustgap.auditing.rounds import converse
from trustgap.auditing.settling import Drawing, resolved
from trustgap.auditing.stale import UNFINISHED, conclude, discard, find_stale
from trustgap.auditing.workers import HERE, Workers
from trustgap.core import Case, Runtime
from trustgap.guards import Guardrail
from trustgap.progress import Progress
from trustgap.run import Run
from trustgap.settings import Settings, short_name
from trustgap.store import Store, writing
from trustgap.store.folder import SUMMARY, withdraw
from trustgap.suites.selection import Selection, doubts, select
from trustgap.suites.sense import SENSE


def audit_models(audits: Sequence[tuple[str, Settings]], quiet: bool) -> Iterator[Run]:
    """One after another or, if they share a cluster, together."""
    addresses = {settings.ray for _, settings in audits}
    if len(audits) > 1 and len(addresses) == 1 and (address := addresses.pop()):
        from trustgap.auditing.cluster.together import together

        return together(_audit, audits, address, quiet)
    return (audit_model(model, settings, quiet) for model, settings in audits)


def audit_model(model: str, settings: Settings, quiet: bool) -> Run:
    from trustgap.auditing.cluster import joined

    progress = Progress(quiet)
    with joined(settings.ray, progress) if settings.ray else nullcontext(HERE) as workers:
        return _audit(model, settings, progress, workers)


def _audit(model: str, settings: Settings, progress: Progress, workers: Workers) -> Run:
    settings = resolved(settings)
    with workers.turn:
        # No bad row, mistyped judge or broken guard should wait for a download, or for every reply.
        selection, guards = select(settings), find_guards(settings, progress)
        prepare_judges(settings.judges(), progress)
        runtimes = find_arms(model, settings, progress)
    return audit_arms(model, runtimes, guards, selection, settings, progress, workers)


def audit_arms(
    model: str,
    runtimes: Sequence[Runtime],
    guards: Mapping[str, Guardrail],
    selection: Selection,
    settings: Settings,
    progress: Progress,
    workers: Workers = HERE,
) -> Run:
    """Audits runtimes, each alone and with each guard, against the first of them."""
    cases = list(chain(*selection.cases.values()))
    run = Run(settings.out or _default_folder(model, runtimes, guards, cases, settings))

    with writing(run.folder) as store:
        plan = extend_plan(store, model, runtimes, guards, selection, settings)
        runtimes = rejoin(runtimes, [build for build, _ in plan.arms])
        prompts = check_prompts(store, runtimes, plan.cases, settings.fresh)
        with workers.turn:
            guarding = Guarding(store, rejoin_guards(guards, plan, settings, progress), progress)
        stale = find_stale(store, runtimes, guarding, progress, settings.fresh, workers)

        withdraw(run.folder)  # up to here, a command that fails leaves the run as it was
        discard(store, run.folder, stale, progress)
        warnings = [*doubts(plan.cases), *flatteries(plan), *prompts.warnings]
        warnings += enrol(store, run.folder, runtimes, settings)
        for remark in [
            *(f"{build.name}: {note}" for build, _ in plan.arms for note in build.notes),
            *warnings,
        ]:
            progress.say(remark)
        discard_outdated(store, plan, settings)
        store.forget_outcomes(selection.checks)  # no hash covers what a user's check imports or reads
        drawing = Drawing(store, selection, plan, settings)
        store.plan(
            plan.facts
            | drawing.facts()
            | {"warnings": warnings, "differences": prompts.differences, UNFINISHED: True},
            plan.arms + plan.guarded_arms(),
            plan.guards,
            drawing.cases(),
        )

        if needs_whole_replies(store):
            with workers.turn:
                _finish_early_replies(store, runtimes, progress)
        # Logits depend slightly on what shares a batch, and a build's sense must not depend on the other suites.
        first = [[SENSE.name], [suite for suite in store.suites() if suite != SENSE.name]]
        for suites in chain(first, drawing.later_rounds(run.folder, progress)):
            converse(store, runtimes, guarding, suites, progress, workers=workers)
            with workers.turn:
                judge_run(store, settings.judges(), progress, suites, selection.checks)
        with workers.turn:
            guarding.measure_costs()
            measure_pace(store, runtimes, progress)
            conclude(store, run.folder, stale, progress)
            run.save()
    return run


def _finish_early_replies(store: Store, runtimes: Sequence[Runtime], progress: Progress) -> None:
    for runtime in runtimes:
        with progress.doing(f"Finishing replies of {runtime.build.name} that stopped early"):
            complete(store, runtime)


def _default_folder(
    model: str,
    runtimes: Sequence[Runtime],
    guards: Mapping[str, Guardrail],
    cases: Sequence[Case],
    settings: Settings,
) -> Path:
    """Named after all that decides the replies, so that the same command finds it and no other does."""
    builds = [(each.build.name, each.build.sha256, each.build.template, each.engine) for each in runtimes]
    # Without defaults, so that a field that a later version adds to cases renames no folder.
    defined = TypeAdapter(Sequence[Case]).dump_json(cases, exclude_defaults=True)
    identity = repr(
        (builds, [(name, guard.sha256) for name, guard in guards.items()], defined, settings.seed)
    )
    identity += "fresh" * settings.fresh  # or it would replace the replies of the plain command's run
    if settings.until_settled:  # or a plain audit would continue this run, and get its wider intervals
        identity += "until settled"
    name = f"{short_name(model)}-{hashlib.sha256(identity.encode()).hexdigest()[:8]}"
    folders = (Path("runs") / (name + f"-{number}" * (number > 1)) for number in count(1))
    # A server is asked for all its replies again, so its finished run may as well be kept.
    remote = any(runtime.build.remote for runtime in runtimes)
    return next(folder for folder in folders if not (remote and (folder / SUMMARY).exists()))
