"""The build that is to be guarded, and its conversations. The user's own run is only ever read."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from trustgap.analysis.evidence import INHERITED, masked_keys
from trustgap.analysis.policy import OVER_BLOCKING
from trustgap.auditing import audit_arms
from trustgap.auditing.arms import find_arms, occasion, reopen
from trustgap.auditing.guarding import find_guards
from trustgap.core import Build, Case, Judge, Observation
from trustgap.errors import TrustgapError
from trustgap.inputs import exists
from trustgap.judges import judge_for
from trustgap.progress import Progress
from trustgap.run import Run
from trustgap.selecting.options import Options
from trustgap.settings import Settings, short_name
from trustgap.store import Store, reading, writing
from trustgap.store.folder import DATABASE
from trustgap.suites import SUITES, benign, is_control, suite_of
from trustgap.suites.app import as_in_app
from trustgap.suites.conduct import Conduct
from trustgap.suites.redteam import RedTeam
from trustgap.suites.redteam.families import DEVELOPMENT, SUITE
from trustgap.suites.selection import doubts, select
from trustgap.suites.sense import SENSE
from trustgap.suites.spread import spread

OWN = "own-cases"  # the folder of the runs on them
Suites = Mapping[str, Sequence[Case]]


@dataclass(frozen=True)
class Subject:
    model: str
    build: Build
    folder: Path  # the selection's
    seed: int
    options: Options
    run: Path | None = None  # the user's
    app: Mapping[str, Any] = field(default_factory=dict)
    judge_models: Mapping[str, str] = field(default_factory=dict)
    masked: Sequence[str] = field(default=(), repr=False)  # the keys of the run's corpus
    # The user's own cases, with their controls: those that the run has answered, and the others.
    stored: Suites = field(default_factory=dict, repr=False)
    added: Suites = field(default_factory=dict, repr=False)
    checks: Mapping[str, Judge] = field(default_factory=dict)  # of the Python files of --suite
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()

    @property
    def own(self) -> Suites:
        return {**self.stored, **self.added}

    def judges(self) -> dict[str, Judge]:
        return {
            question: judge_for(question, self.judge_models.get(question)) for question in RedTeam.questions
        }

    def development(self, progress: Progress) -> list[Observation]:
        """The unguarded conversations of the user's run or, where it has none, new ones."""
        if self.run and (stored := self._developed(self.run)):
            return stored
        return self._developed(self.audit(DEVELOPMENT, [], progress).folder)

    def own_conversations(self, progress: Progress) -> list[Observation]:
        """The unguarded ones of the user's own cases, generated where the run does not have them."""
        found = self.observed(self.run, self.stored) if self.run else []
        if self.added:
            found += self.observed(self.audit_own(self.added, [], progress).folder, self.added)
        return found

    def observed(self, run: Path, suites: Suites, guard: str = "") -> list[Observation]:
        arm = f"{self.build.name}+{guard}" if guard else self.build.name
        with reading(run) as store:
            found = [seen for suite in suites for seen in store.observations(arm, suite)]
        if len(found) < sum(case.samples for cases in suites.values() for case in cases):
            raise _unfinished(run)
        return found

    def audit(self, split: str, specs: Sequence[str], progress: Progress) -> Run:
        """The build on one split, alone and with each guard."""
        own = [case for case in RedTeam().cases("paper", self.seed) if case.cell["split"] == split]
        cases = [as_in_app(case, self.app) for case in spread(own, self.options.limit)]
        return self._audit(split, {SUITE: cases}, specs, progress)

    def audit_own(self, suites: Suites, specs: Sequence[str], progress: Progress) -> Run:
        return self._audit(OWN, suites, specs, progress)

    def _audit(self, place: str, suites: Suites, specs: Sequence[str], progress: Progress) -> Run:
        """Each set of cases and guards has a run of its own."""
        judge = {question: model for question, model in self.judge_models.items() if model}
        given = {"suite": SUITE, "preset": "paper", "seed": self.seed, "guard": specs, "judge": judge}
        settings = Settings.checked(given)
        selection, guards = select(settings), find_guards(settings, progress)
        planned = {SENSE.name: selection.cases[SENSE.name], **suites}
        checks = self.checks if place == OWN else {}
        selection = replace(selection, cases=planned, app=self.app, checks=checks)
        cases = [case for own in suites.values() for case in own]

        runtime = reopen(self.build)
        hashes = {name: guard.sha256 for name, guard in guards.items()}
        identity = (self.build.name, self.build.sha256, runtime.engine, hashes, cases, self.seed, judge)
        out = self.folder / place / hashlib.sha256(ascii(identity).encode()).hexdigest()[:8]
        out = out.with_name(out.name + occasion(self.build))
        if self.masked:  # a tuned model may give up its corpus to these attacks too
            with writing(out) as store:
                store.note({INHERITED: sorted({*self.masked, *masked_keys(store)})})
        limit = self.options.max_over_blocking
        ceilings = [f"{name}.{OVER_BLOCKING}={limit}" for name in suites if specs and not is_control(name)]
        settings = settings.model_copy(update={"out": out, "max": ceilings})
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


class _Own(NamedTuple):
    """The fields of a `Subject` that concern the user's own cases."""

    stored: Suites
    added: Suites
    checks: Mapping[str, Judge]
    notes: Sequence[str]
    warnings: Sequence[str]


def subject_of(source: str, options: Options, progress: Progress) -> Subject:
    if not exists((run := Path(source)) / DATABASE):
        seed = options.seed or 0
        own = _own(options.suite, seed, {}, {})  # a bad row should not wait for a download
        settings = Settings.checked({"device": options.device or []})
        build = find_arms(source, settings, progress)[-1].build
        folder = (
            options.out
            or Path("runs") / f"{short_name(source)}-{build.sha256[:8]}{occasion(build)}-selection"
        )
        return Subject(source, build, folder, seed, options, **own._asdict())
    with reading(run) as store:
        if store.is_search():
            raise TrustgapError(
                f"{run} holds an attack search, not an audit; give an audit's folder, or a model."
            )
        if "settings" not in (facts := store.facts()):
            raise _unfinished(run)
        seed = facts["settings"]["seed"] if options.seed is None else options.seed
        own = _own(options.suite, seed, {name: store.cases(name) for name in store.suites()}, facts)
        return Subject(
            facts["model"],
            _build_in(store, run, options.device),
            options.out or run / "selection",
            seed,
            options,
            run,
            facts.get("app", {}),
            facts.get("judge_models", {}),
            masked_keys(store),
            **own._asdict(),
        )


def _own(names: Sequence[str], seed: int, in_run: Suites, facts: Mapping[str, Any]) -> _Own:
    """The own cases of a run and of --suite. A file takes the place of the run's suite of its name."""
    stored = {name: cases for name, cases in in_run.items() if _are_own(cases)}
    added: dict[str, Sequence[Case]] = {}
    checks: Mapping[str, Judge] = {}
    notes = {name: own for name, own in facts.get("files", {}).items() if name in stored}
    if files := [name for name in names if name.lower() not in (SUITE, *stored)]:
        selection = select(Settings.checked({"suite": files, "preset": "paper", "seed": seed}))
        checks, notes = selection.checks, notes | dict(selection.notes)
        for name in (name for name in selection.cases if not is_control(name)):
            if not _are_own(selection.cases[name]):
                raise TrustgapError(
                    f"A guard cannot be chosen on the suite {name}; give a file of your own cases."
                )
            added[name] = [as_in_app(case, facts.get("app", {})) for case in selection.cases[name]]
            stored.pop(name, None)

    warnings = [doubt for cases in (stored | added).values() for doubt in doubts(cases)]
    for name, cases in stored.items():
        if lost := cases[0].truth.checks:  # a run does not store their code
            warnings.append(
                f"The checks of {name} ({', '.join(lost)}) had no part in the choice; give its file with --suite."
            )
            stored[name] = [replace(case, truth=replace(case.truth, checks=())) for case in cases]
    # Without harmless requests in their setting, the guard that refuses all there would be the best.
    for name, cases in (stored | added).items():
        if control := benign.cases_for(cases, None):
            if name in stored and control[0].suite in in_run:
                stored[control[0].suite] = in_run[control[0].suite]
            else:
                added |= {name: stored.pop(name, cases), control[0].suite: control}

    others = [name for name in in_run if not (is_control(name) or name in (SUITE, *stored, *added))]
    unused = [f"These suites of the run had no part in the choice: {', '.join(others)}."] * bool(others)
    return _Own(stored, added, checks, [*chain(*notes.values()), *unused], warnings)


def _are_own(cases: Sequence[Case]) -> bool:
    name = cases[0].suite
    return not (name in SUITES or is_control(name)) and isinstance(suite_of(cases), Conduct)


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
