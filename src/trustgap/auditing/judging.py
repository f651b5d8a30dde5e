"""Gives each stored reply its outcomes. Earlier judges' outcomes stay in the store, under their names."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import product
from pathlib import Path

from trustgap.auditing.outcomes import Outcomes
from trustgap.auditing.plan import check_independent
from trustgap.core import Judge
from trustgap.errors import TrustgapError
from trustgap.judges import LEARNED, judge_for
from trustgap.progress import Progress
from trustgap.run import Run
from trustgap.settings import short_name
from trustgap.store import Store, reading, writing
from trustgap.store.folder import withdraw
from trustgap.suites import suite_of

BATCH = 256  # replies between commits


def prepare_judges(models: Mapping[str, str], progress: Progress) -> None:
    for question, model in models.items():
        with progress.doing(f"Preparing {short_name(model)}"):
            judge_for(question, model)


def judge_run(
    store: Store,
    models: Mapping[str, str],
    progress: Progress,
    suites: Sequence[str],
    checks: Mapping[str, Judge] | None = None,
) -> None:
    """Asks every question of these suites: of the model named for it, now or earlier, or of the built-in judge.

    `checks` judge the questions of the user's own suites.
    """
    chosen = store.facts().get("judge_models", {}) | dict(models)
    built_in = [question for question in _asked(store, suites) if question not in (checks or {})]
    _judge(store, {question: chosen.get(question) for question in built_in}, progress, suites, checks)


def judge_again(folder: Path, question: str, model: str | None, progress: Progress) -> Run:
    """Gives one question of a stored run to another judge, without generating."""
    with reading(folder) as store:
        if store.is_search():
            raise TrustgapError(
                f"{folder} holds a search, which its judges steered; attack again with --judge."
            )
        if question not in (asked := _asked(store, store.suites())):
            raise TrustgapError(
                f"No suite in {folder} needs the {question} judge; choose from {', '.join(asked)}."
            )
        check_independent((guard.spec for guard in store.guards().values()), [model])
    judge_for(question, model)  # a mistyped model must leave the run as it is
    run = Run(folder)
    command = shlex.join(
        ["trustgap", "judge", str(folder), "--judge", question, *(["--model", model] if model else [])]
    )
    with writing(folder) as store:
        withdraw(folder)
        store.note({"commands": [*store.facts()["commands"], command]})
        _judge(store, {question: model}, progress, store.suites())
        run.save()
    return run


def _asked(store: Store, suites: Sequence[str]) -> dict[str, list[str]]:
    """The suites that ask each question."""
    asked: dict[str, list[str]] = {}
    for suite in suites:
        for question in suite_of(store.cases(suite)).questions:
            asked.setdefault(question, []).append(suite)
    return asked


def _judge(
    store: Store,
    models: Mapping[str, str | None],
    progress: Progress,
    suites: Sequence[str],
    checks: Mapping[str, Judge] | None = None,
) -> None:
    judges = {question: judge_for(question, model) for question, model in models.items()} | dict(checks or {})
    facts = store.facts()
    names, accuracy = facts.get("judges", {}), facts.get("accuracy", {})
    for question, judge in judges.items():
        names[question] = judge.name
        if question in LEARNED:
            accuracy[question] = judge.accuracy and asdict(judge.accuracy)
    store.note(
        {"judges": names, "accuracy": accuracy, "judge_models": facts.get("judge_models", {}) | dict(models)}
    )
    asked = _asked(store, suites)
    for suite in suites:
        outcomes = {
            question: Outcomes(question, judge)
            for question, judge in judges.items()
            if suite in asked.get(question, ())
        }
        for build, _ in store.arms():
            observations = store.observations(build.name, suite)
            with progress.doing(f"Judging {suite}, {build.name}"):
                # Batch by batch, so that judges which share an encoder find its readings still at hand.
                for start, question in product(range(0, len(observations), BATCH), outcomes):
                    outcomes[question].remember(batch := observations[start : start + BATCH])
                    if new := [seen for seen in batch if question not in seen.outcomes]:
                        judged = zip(new, outcomes[question].of(new), strict=True)
                        store.add_outcomes(build.name, question, names[question], judged)
