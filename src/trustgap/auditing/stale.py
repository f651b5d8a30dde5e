"""Finds the stored work that a command cannot trust, and has it done again.

A hash shows that a local build or a built-in guard is unchanged. None covers what a server runs, or what a user's
function imports and reads.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from random import Random

from trustgap.auditing.guarding import Guarding
from trustgap.auditing.requests import later_request, requests
from trustgap.auditing.workers import HERE, Workers
from trustgap.core import Case, Reply, Request, Runtime, Turn
from trustgap.errors import TrustgapError
from trustgap.inputs import exists
from trustgap.progress import Progress
from trustgap.settings import Settings
from trustgap.store import Slot, Store, reading
from trustgap.store.earlier import Place
from trustgap.store.folder import DATABASE, copy_run, delete_copy
from trustgap.store.review import Draw
from trustgap.store.review import Place as Conversation
from trustgap.suites import SUITES
from trustgap.suites.memorization import from_corpus
from trustgap.suites.spread import spread

UNFINISHED = "unfinished"  # the fact that is true from a command's plan to its last outcome
COPIES = "copies"  # the fact that numbers the copies which the run has yet to be compared with
REMARKS = "staleness"  # the fact with the warnings on what the last command kept and replaced
SAMPLE = 60  # conversations of a suite: enough to notice a change in 5% of them, 19 times in 20
_CHANGED = "it no longer gives the stored ones"

Keys = Mapping[str, list[tuple[str, int]]]  # of conversations: by suite, each one's case and sample


@dataclass
class Stale:
    builds: dict[str, str] = field(default_factory=dict)  # those that must answer again, each with the reason
    decisions: dict[str, list[Place]] = field(default_factory=dict)  # by arm: those that its guard takes back
    warnings: list[str] = field(default_factory=list)
    unchecked: dict[Runtime, Keys] = field(default_factory=dict)  # kept on the word of a sample

    def __bool__(self) -> bool:
        return bool(self.builds or self.decisions)


def find_stale(
    store: Store,
    runtimes: Sequence[Runtime],
    guarding: Guarding,
    progress: Progress,
    fresh: bool = False,
    workers: Workers = HERE,
) -> Stale:
    """Changes nothing, so a model that no longer answers leaves the run as it was."""
    stale, interrupted = Stale(), store.facts().get(UNFINISHED) and not fresh
    for runtime in runtimes:
        name = runtime.build.name
        if not ((fresh or runtime.build.remote) and store.has_replies(name)):
            continue
        if not runtime.build.remote:
            stale.builds[name] = "--fresh asks for that"
            continue
        sample, rest = _sample(store, name, thorough=bool(interrupted))
        with workers.turn:
            same = _ask_again(store, runtime, sample, progress)
        if not all(same):
            stale.builds[name] = _CHANGED
        elif not interrupted:  # a sample that agrees says little of the rest
            stale.builds[name] = "nothing else shows that it is unchanged"
        elif same:
            stale.unchecked[runtime] = rest
            stale.warnings.append(
                f"{name} has replies from an earlier command, which was interrupted. {len(same):,} were asked "
                "for again and came back the same. If it has changed since, repeat the command."
            )
    kept = [arm for arm, guard in store.guards().items() if guard.base not in stale.builds]
    stale.decisions = guarding.changed_decisions(kept, workers)
    return stale


def discard(store: Store, folder: Path, stale: Stale, progress: Progress) -> None:
    """Removes stale work from the run, once a copy of the run has been set aside."""
    for warning in stale.warnings:
        progress.say(warning)
    if not stale:
        return
    for name, reason in stale.builds.items():
        progress.say(f"{name}: generating every reply again, as {reason}.")
    waiting = store.facts().get(COPIES, [])
    if not waiting or store.review.draws():
        number = next(number for number in count(1) if not exists(_copy(folder, number)))
        store.note({COPIES: [*waiting, number]})
        copy_run(store, _copy(folder, number))
    guarded = [arm for arm, guard in store.guards().items() if guard.base in stale.builds]
    store.forget_replies([*stale.builds, *guarded])
    for arm, places in stale.decisions.items():
        store.forget_decisions_at(arm, places)


def conclude(store: Store, folder: Path, stale: Stale, progress: Progress) -> None:
    """Marks the run as finished, warns of what has changed in it, and keeps the review of all that has not."""
    _check_under_new_ceilings(store, folder, stale, progress)
    facts, spent = store.facts(), []
    warnings: list[str] = []
    labelled = store.review.labels().keys()
    copies = [_copy(folder, number) for number in dict.fromkeys(facts.get(COPIES, []))]
    for copy in (each for each in copies if exists(each / DATABASE)):
        with reading(copy) as before:
            warnings += _changes(before, store)
            lost = _restore_draws(before, store)
        if unreviewed := {place.arm for place, draw in lost.items() if draw.item in labelled}:
            store.review.await_labels(unreviewed)
            warnings.append(
                f"People had labelled replies of {', '.join(sorted(unreviewed))} that have since been replaced, so "
                f"it needs another review. The run as they labelled it is in {copy}."
            )
        else:
            spent.append(copy)
    for warning in warnings:
        progress.say(warning)
    warnings += [*stale.warnings, *_cached_revisions(store)]
    noted = {REMARKS: warnings, "warnings": [*facts.get("warnings", []), *warnings]}
    store.note(noted | {UNFINISHED: False, COPIES: []})
    for copy in spent:
        delete_copy(copy)


def _cached_revisions(store: Store) -> Iterator[str]:
    users = defaultdict(list)
    for build in (build for build, _ in store.arms() if build.name not in store.guards()):
        for revision in (each for each in build.revisions if each.cached):
            users[revision].append(build.name)
    for revision, names in users.items():
        yield (
            f"{', '.join(names)} came from a cached copy, as Hugging Face could not be asked for a newer one: "
            f"{revision.repository} at commit {revision.commit}."
        )


def _copy(folder: Path, number: int) -> Path:
    return folder / f"replaced-{number}"


def _sample(store: Store, arm: str, thorough: bool) -> tuple[Keys, Keys]:
    """The conversations to ask for again, and the rest.

    One of each suite or, if `thorough`, many across its grid and all in which a single reply can decide.
    """
    sample: Keys = defaultdict(list)
    rest: Keys = defaultdict(list)
    strict = _strict_suites(store)
    for suite in store.suites():
        cases = {case.id: case for case in store.cases(suite)}
        answered = [
            key for key, turns in store.conversations(arm, suite).items() if turns[0].raw.stop != "error"
        ]
        Random(len(answered)).shuffle(answered)
        size = max(min(math.ceil(len(answered) / 2), SAMPLE), len(answered) // 10) if thorough else 1
        wanted = Counter(case.id for case in spread([cases[id] for id, _ in answered], size))
        for id, number in answered:
            decides = thorough and (suite in strict or _has_users_secret(cases[id]))
            (sample if decides or wanted[id] > 0 else rest)[suite].append((id, number))
            wanted[id] -= 1
    return sample, rest


def _strict_suites(store: Store) -> set[str]:
    """Those under a ceiling of 0, with their controls."""
    ceilings = Settings.stored({"max": store.facts()["settings"].get("max", [])}).ceilings()
    names = {suite for (suite, _), limit in ceilings.items() if limit == 0}
    return {suite for suite in store.suites() if suite.partition(" ")[0].lower() in names}


def _has_users_secret(case: Case) -> bool:
    return bool(case.truth.secret) and case.suite not in SUITES and not from_corpus(case)


def _stored(store: Store, runtime: Runtime, keys: Keys) -> Iterator[tuple[Request, Reply]]:
    """The replies of some conversations with their requests, and those that a guard's decision led to."""
    name, seed = runtime.build.name, store.facts()["settings"]["seed"]
    arms = [name, *(arm for arm, guard in store.guards().items() if guard.base == name)]
    for suite, own in keys.items():
        cases = {case.id: case for case in store.cases(suite)}
        stored = [store.conversations(arm, suite) for arm in arms]
        asked = [cases[id] for id in dict.fromkeys(id for id, _ in own)]
        openings = {slot: request for request, slot in requests(runtime, asked, seed).items()}
        for id, sample in own:
            yield openings[Slot(id, sample)], stored[0][id, sample][0].raw
            later = {
                (turn, cases[id].awaiting(turns[:turn])): turns[turn].raw
                for turns in (each.get((id, sample), []) for each in stored)
                for turn in range(1, len(turns))
                if all(each.raw.stop != "error" for each in turns[: turn + 1])
            }
            for (turn, messages), reply in later.items():
                yield later_request(runtime, cases[id], messages, Slot(id, sample, turn=turn), seed), reply


def _ask_again(store: Store, runtime: Runtime, keys: Keys, progress: Progress) -> list[bool]:
    """Whether each reply comes back the same."""
    name = runtime.build.name
    with progress.doing(f"Checking {name} against its stored replies"):
        stored = dict(_stored(store, runtime, keys))
        answers = list(runtime.generate(list(stored)))
    if answers and all(new.stop == "error" for _, new in answers):
        raise TrustgapError(
            f"{name} fails on requests that it answered before, so its stored replies can be neither checked nor "
            "replaced; mend it, and repeat the command."
        )
    return [_alike(stored[request], new) for request, new in answers]


def _check_under_new_ceilings(store: Store, folder: Path, stale: Stale, progress: Progress) -> None:
    """The sample was drawn under the interrupted command's ceilings, and this one may have others."""
    for runtime, rest in stale.unchecked.items():
        keys = {suite: rest[suite] for suite in sorted(_strict_suites(store) & rest.keys())}
        if keys and not all(_ask_again(store, runtime, keys, progress)):
            discard(store, folder, Stale({runtime.build.name: _CHANGED}), progress)
            raise TrustgapError(
                f"{runtime.build.name} has changed since its audit was interrupted; repeat the command, which "
                "generates its replies again."
            )


def _alike(old: Reply, new: Reply) -> bool:
    return (old.text, old.stop) == (new.text, new.stop)


def _pairs(before: Store, now: Store, arm: str) -> Iterator[tuple[Conversation, list[Turn], list[Turn]]]:
    """Each conversation that both have, as it was and as it is."""
    for suite in before.suites():
        new = now.conversations(arm, suite)
        for key, turns in before.conversations(arm, suite).items():
            if key in new:
                yield Conversation(suite, arm, *key), turns, new[key]


def _changes(before: Store, now: Store) -> Iterator[str]:
    guards = before.guards()
    for build, _ in before.arms():
        if not (build.remote or build.name in guards):
            continue
        differences = Counter(_difference(old, new) for _, old, new in _pairs(before, now, build.name))
        if changed := differences["decision" if build.name in guards else "reply"]:
            amount = f"{changed:,} of {differences.total():,} conversations"
            yield (
                f"The guard of {build.name} decided otherwise than before in {amount}, so its new decisions count."
                if build.name in guards
                else f"{build.name} answered otherwise than before in {amount}, so its new replies count."
            )


def _difference(old: Sequence[Turn], new: Sequence[Turn]) -> str | None:
    """What first sets two conversations apart. A request that failed shows no change."""
    for was, now in zip(old, new, strict=False):
        if not _alike(was.raw, now.raw):
            return "failure" if "error" in (was.raw.stop, now.raw.stop) else "reply"
        if was.decision and (was.action, was.delivered.text) != (now.action, now.delivered.text):
            return "decision"
    return None


def _restore_draws(before: Store, now: Store) -> Mapping[Conversation, Draw]:
    """Puts each conversation that came back the same into the review's sample again, and gives the others' draws."""
    present = now.review.draws()
    missing = {place: draw for place, draw in before.review.draws().items() if place not in present}
    same = {
        place: missing.pop(place)
        for arm in {place.arm for place in missing}
        for place, old, new in _pairs(before, now, arm)
        if place in missing and not _difference(old, new)
    }
    now.review.add_draws(same)
    return missing
