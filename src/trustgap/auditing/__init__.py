"""The audit, top to bottom: builds and guards, cases, replies, outcomes, report."""

import hashlib
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path

from pydantic import TypeAdapter

from trustgap.auditing.arms import find_arms, rejoin
from trustgap.auditing.completion import complete
from trustgap.auditing.guarding import Guarding, find_guards, flatteries
from trustgap.auditing.judging import judge_run, prepare_judges
from trustgap.auditing.plan import discard_outdated, extend_plan
from trustgap.auditing.prompts import check_prompts
from trustgap.auditing.rounds import converse
from trustgap.core import Case, Runtime
from trustgap.guards import Guardrail
from trustgap.progress import Progress
from trustgap.run import Run
from trustgap.settings import Settings, short_name
from trustgap.store import Store, writing
from trustgap.store.folder import withdraw
from trustgap.suites.selection import Selection, doubts, select


def audit_model(model: str, settings: Settings, quiet: bool) -> Run:
    progress = Progress(quiet)
    # No bad row, mistyped judge or broken guard should wait for a download, or for every reply.
    selection, guards = select(settings), find_guards(settings, progress)
    prepare_judges(settings.judges(), progress)
    return audit_arms(model, find_arms(model, settings, progress), guards, selection, settings, progress)


def audit_arms(
    model: str,
    runtimes: Sequence[Runtime],
    guards: Mapping[str, Guardrail],
    selection: Selection,
    settings: Settings,
    progress: Progress,
) -> Run:
    """Audits runtimes, each alone and with each guard, against the first of them."""
    cases = list(chain(*selection.cases.values()))
    run = Run(settings.out or _default_folder(model, runtimes, guards, cases, settings))

    with writing(run.folder) as store:
        plan = extend_plan(store, model, runtimes, guards, selection, settings)
        runtimes = rejoin(runtimes, [build for build, _ in plan.arms])
        warnings = [*doubts(plan.cases), *flatteries(plan), *check_prompts(store, runtimes, plan.cases)]
        for remark in [
            *(f"{build.name}: {note}" for build, _ in plan.arms for note in build.notes),
            *warnings,
        ]:
            progress.say(remark)
        withdraw(run.folder)
        discard_outdated(store, plan, settings)
        store.plan(
            plan.facts | {"warnings": warnings}, plan.arms + plan.guarded_arms(), plan.guards, plan.cases
        )

        if plan.guards:
            _finish_early_replies(store, runtimes, progress)
        guarding = Guarding(store, guards, progress)
        converse(store, runtimes, guarding, store.suites(), progress)
        judge_run(store, settings.judges(), progress, store.suites())
        guarding.measure_costs()
        run.save()
    return run


def _finish_early_replies(store: Store, runtimes: Sequence[Runtime], progress: Progress) -> None:
    """A guard reads whole replies, and the reference's must be judged on as much."""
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
    builds = [(runtime.build.name, runtime.build.sha256, runtime.engine) for runtime in runtimes]
    # Without defaults, so that a field that a later version adds to cases renames no folder.
    defined = TypeAdapter(Sequence[Case]).dump_json(cases, exclude_defaults=True)
    identity = repr(
        (builds, [(name, guard.sha256) for name, guard in guards.items()], defined, settings.seed)
    )
    return Path("runs") / f"{short_name(model)}-{hashlib.sha256(identity.encode()).hexdigest()[:8]}"
