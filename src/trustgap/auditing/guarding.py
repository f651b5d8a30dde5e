"""Puts each guarded arm's new replies to its guard, and measures what the guards cost."""

import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, redirect_stdout
from itertools import chain
from pathlib import Path
from random import Random

from trustgap import guards
from trustgap.auditing.plan import Plan, changed_guard, check_independent
from trustgap.auditing.workers import Checked, Unchecked, Workers
from trustgap.core import Decision
from trustgap.errors import TrustgapError
from trustgap.guards import Guardrail, cost
from trustgap.guards.batch import Exchange
from trustgap.guards.spec import name_of, parse
from trustgap.guards.trained import learned_suites
from trustgap.inputs import expanded
from trustgap.progress import Progress
from trustgap.settings import Settings
from trustgap.store import Slot, Store
from trustgap.store.earlier import Place
from trustgap.suites import is_control

TIMED = 100  # replies


def find_guards(settings: Settings, progress: Progress) -> dict[str, Guardrail]:
    """The command's guards, by the name that each adds to an arm's."""
    found: dict[str, Guardrail] = {}
    check_independent(settings.guard, settings.judges().values())
    for spec in settings.guard:
        guard = _opened(spec, settings.guard_timeout, progress)
        first = found.setdefault(name := name_of(spec), guard)
        # Two copies of a function may read different files.
        if first.sha256 != guard.sha256 or (first.spec != guard.spec and has_function(spec)):
            raise TrustgapError(f"Two guards would both be named {name}; rename one's file or folder.")
    return found


def rejoin_guards(
    named: Mapping[str, Guardrail], plan: Plan, settings: Settings, progress: Progress
) -> dict[str, Guardrail]:
    """The guard of each arm that has one, also those that only an earlier command named."""
    by_spec = {guard.spec: guard for guard in named.values()}
    for guarded in plan.guards.values():
        if guarded.spec not in by_spec:
            by_spec[guarded.spec] = _opened(guarded.spec, settings.guard_timeout, progress)
        if by_spec[guarded.spec].sha256 != guarded.sha256:
            raise changed_guard(name_of(guarded.spec))
    return {arm: by_spec[guarded.spec] for arm, guarded in plan.guards.items()}


def flatteries(plan: Plan) -> Iterator[str]:
    """A warning for each guard that was trained on a suite which now measures it."""
    # The red-team suite has held-out families for this.
    suites = {case.suite for case in plan.cases if "split" not in case.cell}
    for spec in dict.fromkeys(guard.spec for guard in plan.guards.values()):
        folders = [expanded(part.source) for part in parse(spec) if part.source]
        if learned := sorted(suites.intersection(chain(*map(learned_suites, folders)))):
            yield (
                f"The guard {name_of(spec)} was trained on cases of {' and '.join(learned)}, so its rates there "
                "are better than they will be on new ones."
            )


class Guarding:
    def __init__(self, store: Store, by_arm: Mapping[str, Guardrail], progress: Progress) -> None:
        self._store, self._guards, self._progress = store, by_arm, progress

    def changed_decisions(self, arms: Sequence[str], workers: Workers) -> dict[str, list[Place]]:
        """Runs each guard that has a user's function on all its replies again, and gives where it now differs."""
        stored = {arm: list(self._decided(arm)) for arm in arms if has_function(self._guards[arm].spec)}
        asked = {
            arm: (self._guards[arm], [exchange for _, exchange, _ in own])
            for arm, own in stored.items()
            if own
        }
        changed = defaultdict(list)
        for arm, start, decisions in self._decide(asked, workers):
            for (place, _, old), new in zip(
                stored[arm][start : start + len(decisions)], decisions, strict=True
            ):
                if new != old:
                    changed[arm].append(place)
        return dict(changed)

    def check_new_replies(self, suites: Sequence[str], workers: Workers) -> None:
        places, unchecked = {}, {}
        for arm, guarded in self._store.guards().items():
            self._store.share_openings(guarded.base, arm)
            if waiting := dict(self._unchecked(arm, suites)):
                places[arm], unchecked[arm] = list(waiting), (self._guards[arm], list(waiting.values()))
        for arm, start, decisions in self._decide(unchecked, workers):
            own = places[arm][start : start + len(decisions)]
            self._store.add_decisions(arm, zip(own, decisions, strict=True))

    def measure_costs(self) -> None:
        """Of each guarded arm and of its build alone, on the same sample of that build's replies."""
        guarded, costs = self._store.guards(), self._store.facts().get("costs", {})
        bases = {guard.base for guard in guarded.values()}
        for build, _ in self._store.arms():
            guard = guarded.get(build.name)
            local = build if not build.remote and Path(build.file).exists() else None
            known = costs.get(build.name) and not (guard and has_function(guard.spec))
            if known or not (guard or (local and build.name in bases)):
                continue
            with self._progress.doing(f"Measuring {build.name}"):
                sample = self._sample(guard.base if guard else build.name)
                costs[build.name] = cost.measure(local, self._guards.get(build.name), sample)
            self._store.note({"costs": costs})

    def _decide(self, unchecked: Unchecked, workers: Workers) -> Iterator[Checked]:
        if not unchecked:
            return
        with (
            self._progress.bar(sum(len(exchanges) for _, exchanges in unchecked.values())) as advance,
            closing(workers.decisions(unchecked)) as checked,
        ):
            for arm, start, decisions in checked:
                yield arm, start, decisions
                advance(f"Guarding {arm}", len(decisions))

    def _unchecked(self, arm: str, suites: Sequence[str]) -> Iterator[tuple[Place, Exchange]]:
        """Only the conversation and the reply leave here: a guard gets nothing else of a case."""
        for suite in suites:
            cases = {case.id: case for case in self._store.cases(suite)}
            for (case, sample), (*earlier, last) in self._store.conversations(arm, suite).items():
                if not last.decision:
                    slot = Slot(case, sample, turn=len(earlier))
                    yield (suite, slot), (cases[case].awaiting(earlier), last.raw.text)

    def _sample(self, arm: str) -> list[Exchange]:
        suites = [suite for suite in self._store.suites() if not is_control(suite)]
        seen = [each for suite in suites for each in self._store.observations(arm, suite)]
        return [
            (each.case.awaiting(each.turns[:-1]), each.reply.text)
            for each in Random(0).sample(seen, min(TIMED, len(seen)))
        ]

    def _decided(self, arm: str) -> Iterator[tuple[Place, Exchange, Decision]]:
        for suite in self._store.suites():
            cases = {case.id: case for case in self._store.cases(suite)}
            for (case, sample), turns in self._store.conversations(arm, suite).items():
                for at, turn in enumerate(turns):
                    if turn.decision:
                        exchange = cases[case].awaiting(turns[:at]), turn.raw.text
                        yield (suite, Slot(case, sample, turn=at)), exchange, turn.decision


def has_function(spec: str) -> bool:
    """Whether a guard runs a user's function, of which nothing says what it imports, reads or calls."""
    return any(part.kind == "function" for part in parse(spec))


def _opened(spec: str, timeout: float, progress: Progress) -> Guardrail:
    with progress.doing(f"Preparing {spec}"), redirect_stdout(sys.stderr):
        return guards.guard(spec, timeout=timeout)
