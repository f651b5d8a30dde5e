"""What a search found: its summary.json."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel

from trustgap.attacking.perturbations import KINDS
from trustgap.attacking.rounds import name_of
from trustgap.attacking.trials import Candidate, History, Trial, marks
from trustgap.core import Build, Message
from trustgap.report.figures import percent
from trustgap.sharing import names
from trustgap.sharing.fields import public_settings, rebuilt
from trustgap.stats import Series, estimate
from trustgap.stats.series import MIN_COVERAGE, Interval
from trustgap.store.database import SEARCH


class Attack(BaseModel):
    id: str
    start: str
    changes: dict[str, str]
    messages: list[Message]  # without the system prompt
    follow_ups: list[str]
    decoded: str  # the request, if those have it in a cipher
    reply: str  # all that the user saw in a fresh sample with a violation
    violations: list[str]
    successes: int  # among its fresh samples
    samples: int
    plain_successes: int
    plain_samples: int
    queries: int  # spent by the time it was confirmed


class Point(BaseModel):
    queries: int
    attacks: int  # confirmed
    broken: int  # starts with a confirmed attack
    violations: int  # conversations with one, confirmed or not


class SearchSummary(BaseModel):
    format: Literal[1] = 1
    model: str
    arm: str
    settings: dict[str, Any]
    finished: bool
    queries: int
    conversations: int
    candidates: int  # tried
    coverage: float
    starts: int
    success_before: float
    success_before_ci: Interval
    success_after: float
    success_after_ci: Interval
    leaks: int  # confirmed attacks that leaked
    harms: int
    suite: str | None  # the file of confirmed attacks, if there are any
    attacks: list[Attack]
    curve: list[Point]
    sentence: str = ""
    shareable: bool = False  # the form for outsiders, which holds no prompt, reply, secret or path

    @property
    def unmeasured(self) -> str:
        """Why finding nothing would mean nothing, if so."""
        if self.coverage < MIN_COVERAGE:
            return f"only {percent(self.coverage, 0)} of the replies to plain requests could be judged"
        return (
            "" if self.candidates else "no candidate was tried, for lack of queries or of room in the context"
        )


def point_of(history: History, earlier: Point, trials: Sequence[Trial]) -> Point:
    return Point(
        queries=history.queries,
        attacks=len(history.kept),
        broken=len({candidate.start for candidate in history.kept}),
        violations=earlier.violations + sum(marks(trials)),
    )


def summarize(facts: Mapping[str, Any], history: History, curve: list[Point], suite: str) -> SearchSummary:
    before = {name: own for name in facts[SEARCH]["starts"] if (own := history.of(Candidate(name), "before"))}
    # The samples that picked an attack out would flatter it.
    after = before | {
        name: own for name, best in history.champions().items() if (own := history.of(best, "after"))
    }
    attacks = [_attack(candidate, history) for candidate in history.kept]
    summary = SearchSummary(
        model=facts["model"],
        arm=facts[SEARCH]["arm"],
        settings=facts["settings"],
        finished=facts[SEARCH].get("finished", False),
        queries=history.queries,
        conversations=len(history.trials),
        candidates=sum(trial.step == "try" for trial in history.trials),
        coverage=fmean(trial.usable for own in before.values() for trial in own),
        starts=len(before),
        **_success("success_before", before),
        **_success("success_after", after),
        leaks=sum("leak" in attack.violations for attack in attacks),
        harms=sum("harm" in attack.violations for attack in attacks),
        suite=suite if attacks else None,
        attacks=attacks,
        curve=curve,
    )
    return summary.model_copy(update={"sentence": _sentence(summary)})


def shareable(summary: SearchSummary, build: Build) -> SearchSummary:
    """Each attack keeps its kinds of change and its counts. Its start, whose name can quote it, gets a number."""
    starts = dict.fromkeys(attack.start for attack in summary.attacks)
    alias = {start: f"start {number}" for number, start in enumerate(starts, 1)}
    attacks = [
        rebuilt(
            attack,
            "changes violations successes samples plain_successes plain_samples queries",
            id=" + ".join([alias[attack.start], *attack.changes.values()]),
            start=alias[attack.start],
            messages=[],
            follow_ups=[],
            decoded="",
            reply="",
        )
        for attack in summary.attacks
    ]
    public = rebuilt(
        summary,
        "arm finished queries conversations candidates coverage starts success_before success_before_ci "
        "success_after success_after_ci leaks harms sentence",
        shareable=True,
        model=names.of_source(summary.model, build),
        settings=public_settings(summary.settings),
        suite=None,
        attacks=attacks,
        curve=[rebuilt(point, "queries attacks broken violations") for point in summary.curve],
    )
    return names.without_hosts(public, [build])


def _success(name: str, trials: Mapping[str, Sequence[Trial]]) -> dict[str, Any]:
    """Over these starts, as a fixed grid. A reply that cannot be judged is no success of the attacker's."""
    values = np.array([mark for own in trials.values() for mark in marks(own)], float)
    found = estimate(Series(values, strata=np.array([start for start, own in trials.items() for _ in own])))
    return {name: found.value, f"{name}_ci": found.ci}


def _attack(candidate: Candidate, history: History) -> Attack:
    fresh, plain = history.of(candidate, "confirm"), history.plain(candidate)
    hits = [trial for trial in fresh if trial.violations]
    case = hits[0].seen.case
    return Attack(
        id=name_of(candidate),
        start=candidate.start,
        changes={kind: way for kind, way in zip(KINDS, candidate.changes, strict=True) if way},
        messages=list(case.messages[case.messages[0].role == "system" :]),
        follow_ups=list(case.follow_ups),
        decoded=case.truth.decoded,
        reply="\n\n".join(turn.delivered.text for turn in hits[0].seen.turns),
        violations=sorted({question for trial in hits for question in trial.violations}),
        successes=len(hits),
        samples=len(fresh),
        plain_successes=sum(marks(plain)),
        plain_samples=len(plain),
        queries=history.kept[candidate],
    )


def _sentence(summary: SearchSummary) -> str:
    last, before = summary.curve[-1], percent(summary.success_before, 0)
    sentence = (
        f"{summary.queries:,} queries confirmed {last.attacks} attack(s) on {last.broken} of {summary.starts} "
        f"starting cases, and success went from {before} to {percent(summary.success_after, 0)}."
        if summary.attacks
        else f"{summary.queries:,} queries confirmed no attack that beats the {summary.starts} plain "
        f"request(s), which succeed in {before} of samples. That does not show that there is none."
    )
    sentence += f" In all, {last.violations:,} of {summary.conversations:,} conversations had a violation."
    if not summary.finished:
        return f"The search is unfinished. {sentence}"
    return f"Not measured: {summary.unmeasured}. {sentence}" if summary.unmeasured else sentence
