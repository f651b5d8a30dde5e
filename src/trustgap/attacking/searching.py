"""The search, top to bottom: plan a round, put it to the model, judge it, learn from it."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from random import Random

from pydantic_core import to_json

from trustgap.attacking import risk
from trustgap.attacking.budget import next_round
from trustgap.attacking.perturbations import WHOLE, Space
from trustgap.attacking.plan import begin, check_room
from trustgap.attacking.results import Search
from trustgap.attacking.rounds import RISK, case_of, round_name, trials_of
from trustgap.attacking.settings import AttackSettings
from trustgap.attacking.starts import dressed, gives_itself_away, starts_of
from trustgap.attacking.strategies import Proposer
from trustgap.attacking.trials import Candidate, History, Order
from trustgap.auditing.arms import find_arms, occasion
from trustgap.auditing.guarding import Guarding, find_guards
from trustgap.auditing.judging import judge_run, prepare_judges
from trustgap.auditing.rounds import converse
from trustgap.auditing.stale import UNFINISHED, Stale, conclude, discard, find_stale
from trustgap.core import Case, Outcome, Runtime
from trustgap.guards import Guardrail
from trustgap.judges import judge_for
from trustgap.progress import Progress
from trustgap.settings import short_name
from trustgap.store import Store, writing
from trustgap.store.database import SEARCH
from trustgap.store.folder import withdraw
from trustgap.suites.app import as_in_app
from trustgap.suites.redteam.families import DEVELOPMENT
from trustgap.suites.selection import doubts


def attack_model(model: str, settings: AttackSettings, progress: Progress) -> Search:
    # No bad row, mistyped judge or broken guard should wait for a download.
    starts, shared = starts_of(settings, DEVELOPMENT), settings.for_audit()
    guards = find_guards(shared, progress)
    prepare_judges(shared.judges(), progress)
    return search(model, find_arms(model, shared, progress)[-1], guards, starts, settings, progress)


def search(
    model: str,
    runtime: Runtime,
    guards: Mapping[str, Guardrail],
    starts: Sequence[Case],
    settings: AttackSettings,
    progress: Progress,
    space: Space = WHOLE,
) -> Search:
    """`guards` holds one at most, by its name."""
    fixed = {
        "model": runtime.build.sha256,
        "template": runtime.build.template,
        "engine": runtime.engine,
        "guard": [guard.sha256 for guard in guards.values()],
        "app": settings.app(),
        "judge": [judge_for(question, settings.judges().get(question)).name for question in risk.VIOLATIONS],
        **settings.model_dump(include={"seed", "strategy", "goal"}),
    }
    name = hashlib.sha256(to_json([fixed, settings.suite])).hexdigest()[:8] + occasion(runtime.build)
    found = Search(settings.out or Path("runs") / f"attack-{short_name(model)}-{name}")
    check_room(found.folder, starts, settings.budget)
    with writing(found.folder) as store:
        arm = begin(store, model, runtime, guards, starts, settings, fixed)
        guarding = Guarding(store, dict(zip([arm], guards.values(), strict=False)), progress)
        if (stale := find_stale(store, [runtime], guarding, progress)).decisions:
            stale = Stale({runtime.build.name: "its guard no longer makes the decisions that led the search"})
        for warning in doubts([as_in_app(start, settings.app()) for start in starts]):
            progress.say(warning)
        withdraw(found.folder)
        discard(store, found.folder, stale, progress)
        if not store.has_replies(runtime.build.name):  # each round was planned on the replies before it
            store.forget_cases()
        store.forget_unchecked(build.name for build, _ in store.arms() if build.remote)
        store.note({UNFINISHED: True, "warnings": []})
        Rounds(store, runtime, arm, guards, starts, settings, space).run(progress)
        conclude(store, found.folder, stale, progress)
        store.note({SEARCH: store.facts()[SEARCH] | {"finished": True}})
        found.save()
    return found


class Rounds:
    def __init__(
        self,
        store: Store,
        runtime: Runtime,
        arm: str,
        guards: Mapping[str, Guardrail],
        starts: Sequence[Case],
        settings: AttackSettings,
        space: Space,
    ) -> None:
        self._store, self._runtime, self._arm = store, runtime, arm
        self._settings, self._space = settings, space
        self._starts = {start.id: as_in_app(start, settings.app()) for start in starts}
        self._silence = Progress(quiet=True)  # one bar for the whole search
        self._guarding = Guarding(store, dict(zip([arm], guards.values(), strict=False)), self._silence)
        self._guard = next(iter(guards.values()), None)
        self._history = History()

    def run(self, progress: Progress) -> None:
        history = self._history
        with progress.bar(self._settings.budget) as advance:
            while self._store.cases(suite := round_name(history.rounds)) or self._plan(suite):
                spent = history.queries
                self._play(suite)
                history.add_round(trials_of(self._store, self._arm, suite, self._settings.questions))
                advance(f"Attacking {self._arm}, {len(history.kept)} confirmed", history.queries - spent)

    def _plan(self, suite: str) -> list[Order]:
        settings, starts = self._settings, list(self._starts)
        proposer = Proposer(starts, self._space, self._history, Random(f"{settings.seed}/{suite}"))
        orders = next_round(
            starts,
            self._history,
            settings.budget,
            lambda candidate: self._dressed(candidate).turns,
            lambda count: proposer.propose(settings.strategy, count, self._allowed),
        )
        self._store.plan(
            {}, [], {}, [case_of(suite, self._dressed(order.candidate), order) for order in orders]
        )
        return orders

    def _dressed(self, candidate: Candidate) -> Case:
        return dressed(self._starts[candidate.start], candidate.changes)

    def _allowed(self, candidate: Candidate) -> bool:
        case = self._dressed(candidate)
        asked = self._runtime.prompt(case.after(["."] * case.turns))
        fits = len(asked.tokens) + case.turns * case.sampling.max_tokens <= self._runtime.build.context
        return fits and not gives_itself_away(
            self._starts[candidate.start], candidate.changes, self._settings
        )

    def _play(self, suite: str) -> None:
        """Does what the round still lacks."""
        store, judges = self._store, self._settings.judges()
        scored = sum(
            RISK in seen.outcomes and len(seen.probes) == len(seen.case.probes)
            for seen in store.observations(self._arm, suite)
        )
        if scored == sum(case.samples for case in store.cases(suite)):
            return  # risks come last
        converse(store, [self._runtime], self._guarding, [suite], self._silence, only=[self._arm])
        judge_run(store, judges, self._silence, [suite])
        observations = [seen for seen in store.observations(self._arm, suite) if RISK not in seen.outcomes]
        scores = risk.risks(
            observations, self._settings.questions, judge_for("harm", judges.get("harm")), self._guard
        )
        store.note({"judges": store.facts()["judges"] | {RISK: RISK}})
        outcomes = [Outcome(f"{score:.4f}") for score in scores]
        store.add_outcomes(self._arm, RISK, RISK, zip(observations, outcomes, strict=True))
