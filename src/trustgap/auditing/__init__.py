"""The audit, top to bottom: builds, cases, replies, outcomes, report."""

import hashlib
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from trustgap.auditing.arms import find_arms, rejoin
from trustgap.auditing.generation import generate, unanswered
from trustgap.auditing.judging import judge_run
from trustgap.auditing.plan import extend_plan
from trustgap.auditing.prompts import check_prompts
from trustgap.core import Case, Runtime
from trustgap.judges import judge_for
from trustgap.progress import Progress
from trustgap.run import Run
from trustgap.settings import Settings, short_name
from trustgap.store import writing
from trustgap.store.folder import withdraw
from trustgap.suites import suite_of
from trustgap.suites.selection import Selection, doubts, select


def audit_model(model: str, settings: Settings, quiet: bool) -> Run:
    progress = Progress(quiet)
    # Neither a bad row nor a mistyped judge should wait for a download, or for every reply.
    selection, judges = select(settings), settings.judges()
    for question, judge in judges.items():
        with progress.doing(f"Preparing {judge}"):
            judge_for(question, judge)
    return audit_arms(model, find_arms(model, settings, progress), selection, settings, progress)


def audit_arms(
    model: str, arms: Sequence[Runtime], selection: Selection, settings: Settings, progress: Progress
) -> Run:
    """Audits runtimes against the first of them."""
    cases = list(chain(*selection.cases.values()))
    run = Run(settings.out or _default_folder(model, arms, cases, settings))

    with writing(run.folder) as store:
        plan = extend_plan(store, model, arms, selection, settings)
        arms = rejoin(arms, [build for build, _ in plan.arms])
        warnings = [*doubts(plan.cases), *check_prompts(store, arms, plan.cases)]
        for remark in [*(f"{arm.build.name}: {note}" for arm in arms for note in arm.build.notes), *warnings]:
            progress.say(remark)
        withdraw(run.folder)
        store.plan(plan.facts | {"warnings": warnings}, plan.arms, plan.cases)

        suites = [suite_of(store.cases(name)) for name in store.suites()]
        generate(store, [unanswered(store, arm, suite) for suite in suites for arm in arms], progress)
        judge_run(store, settings.judges(), progress)
        run.save()
    return run


def _default_folder(model: str, arms: Sequence[Runtime], cases: Sequence[Case], settings: Settings) -> Path:
    """Named after all that decides the replies, so that the same command finds it and no other does."""
    identity = repr(([(arm.build.name, arm.build.sha256, arm.engine) for arm in arms], cases, settings.seed))
    return Path("runs") / f"{short_name(model)}-{hashlib.sha256(identity.encode()).hexdigest()[:8]}"
