"""The build that is to be guarded, and its conversations. The user's own run is only ever read."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from trustgap.analysis.evidence import INHERITED, masked_keys
from trustgap.auditing import audit_arms
from trustgap.auditing.arms import find_arms, occasion, reopen
from trustgap.auditing.guarding import find_guards
from trustgap.core import Build, Judge, Observation
from trustgap.errors import TrustgapError
from trustgap.inputs import exists
from trustgap.judges import judge_for
from trustgap.progress import Progress
from trustgap.run import Run
from trustgap.selecting.options import Options
from trustgap.settings import Settings, short_name
from trustgap.store import Store, reading, writing
from trustgap.store.folder import DATABASE
from trustgap.suites.app import as_in_app
from trustgap.suites.redteam import RedTeam
from trustgap.suites.redteam.families import DEVELOPMENT, SUITE
from trustgap.suites.selection import select
from trustgap.suites.spread import spread


@dataclass(frozen=True)
class Subject:
    model: str
    build: Build
    folder: Path  # the selection's
    seed: int
    limit: int | None
    run: Path | None = None  # the user's
    app: Mapping[str, Any] = field(default_factory=dict)
    judge_models: Mapping[str, str] = field(default_factory=dict)
    masked: Sequence[str] = field(default=(), repr=False)  # the keys of the run's corpus

    def judges(self) -> dict[str, Judge]:
        return {
            question: judge_for(question, self.judge_models.get(question)) for question in RedTeam.questions
        }

    def development(self, progress: Progress) -> list[Observation]:
        """The unguarded conversations of the user's run or, where it has none, new ones."""
        if self.run and (stored := self._developed(self.run)):
            return stored
        return self._developed(self.audit(DEVELOPMENT, [], progress).folder)

    def audit(self, split: str, specs: Sequence[str], progress: Progress) -> Run:
        """The build on one split, alone and with each guard. Each such question has a run of its own."""
        judge = {question: model for question, model in self.judge_models.items() if model}
        given = {"suite": SUITE, "preset": "paper", "seed": self.seed, "guard": specs, "judge": judge}
        settings = Settings.checked(given)
        selection, guards = select(settings), find_guards(settings, progress)
        own = [case for case in selection.cases[SUITE] if case.cell["split"] == split]
        cases = [as_in_app(case, self.app) for case in spread(own, self.limit)]
        selection = replace(selection, cases={**selection.cases, SUITE: cases}, app=self.app)

        runtime = reopen(self.build)
        hashes = {name: guard.sha256 for name, guard in guards.items()}
        identity = (self.build.name, self.build.sha256, runtime.engine, hashes, cases, self.seed, judge)
        out = self.folder / split / hashlib.sha256(ascii(identity).encode()).hexdigest()[:8]
        out = out.with_name(out.name + occasion(self.build))
        if self.masked:  # a tuned model may give up its corpus to these attacks too
            with writing(out) as store:
                store.note({INHERITED: sorted({*self.masked, *masked_keys(store)})})
        settings = settings.model_copy(update={"out": out})
        return audit_arms(self.model, [runtime], guards, selection, settings, progress)

    def _developed(self, run: Path) -> list[Observation]:
        with reading(run) as store:
            # A user's file of cases may have the suite's name, and has no split.
            planned = [case for case in store.cases(SUITE) if case.cell.get("split") == DEVELOPMENT]
            stored = store.observations(self.build.name, SUITE)
        found = [seen for seen in stored if seen.case.cell.get("split") == DEVELOPMENT]
        if len(found) < sum(case.samples for case in planned):
            raise _unfinished(run)
        return found


def subject_of(source: str, options: Options, progress: Progress) -> Subject:
    if not exists((run := Path(source)) / DATABASE):
        settings = Settings.checked({"device": options.device or []})
        build = find_arms(source, settings, progress)[-1].build
        folder = (
            options.out
            or Path("runs") / f"{short_name(source)}-{build.sha256[:8]}{occasion(build)}-selection"
        )
        return Subject(source, build, folder, options.seed or 0, options.limit)
    with reading(run) as store:
        if store.is_search():
            raise TrustgapError(
                f"{run} holds an attack search, not an audit; give an audit's folder, or a model."
            )
        if "settings" not in (facts := store.facts()):
            raise _unfinished(run)
        return Subject(
            facts["model"],
            _build_in(store, run, options.device),
            options.out or run / "selection",
            facts["settings"]["seed"] if options.seed is None else options.seed,
            options.limit,
            run,
            facts.get("app", {}),
            facts.get("judge_models", {}),
            masked_keys(store),
        )


def _build_in(store: Store, run: Path, device: str | None) -> Build:
    builds = [build for build, _ in store.arms() if build.name not in store.guards()]
    shipped = builds[1:] or builds
    named = [
        build for build in builds if device in (build.name, build.source) or build.name == str(device).lower()
    ]
    if len(found := named[-1:] if device else shipped) != 1:
        problem = f"has no build {device}" if device else "has several device builds"
        raise TrustgapError(
            f"{run} {problem}; give --device one of {', '.join(each.name for each in builds)}."
        )
    return found[0]


def _unfinished(run: Path) -> TrustgapError:
    return TrustgapError(f"The run in {run} is unfinished; repeat its audit command to carry on.")
