"""Asks each build for the replies that the store lacks, and stores each as it finishes."""

import re
import time
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from trustgap.auditing.requests import Onward, fits, later_request, requests
from trustgap.auditing.reuse import REUSED, reusable
from trustgap.auditing.workers import Answer, Workers
from trustgap.core import Ability, Case, Message, Reply, Request, Runtime, Suite
from trustgap.progress import Progress
from trustgap.store import Slot, Store
from trustgap.store.database import UNABLE


class Destination(NamedTuple):
    """Where a reply belongs: in every arm of a build whose conversation is the same so far."""

    arms: Sequence[str]
    suite: str
    slot: Slot


Wanted = dict[Request, Destination]


def needs_whole_replies(store: Store) -> bool:
    """A guard reads them whole and some runtimes cannot stop early, and all arms must be judged on as much."""
    return bool(store.guards()) or any("noise" in build.lacks for build, _ in store.arms())


def openings(store: Store, runtime: Runtime, suites: Iterable[Suite], onward: bool) -> Wanted:
    """The first replies and the probes that a build has yet to give."""
    name, seed, whole = runtime.build.name, store.facts()["settings"]["seed"], needs_whole_replies(store)
    wanted: Wanted = {}
    for suite in suites:
        filled = store.filled(name, suite.name)
        asked = requests(runtime, store.cases(suite.name), seed, None if whole else suite.settled, onward)
        wanted |= {
            request: Destination([name], suite.name, slot)
            for request, slot in asked.items()
            if slot not in filled
        }
    return wanted


def follow_ups(
    store: Store, runtime: Runtime, cases: Sequence[Case], turn: int, only: Container[str] | None
) -> Wanted:
    """The replies of a later turn that a build has yet to give, once those that it has are shared out."""
    base, facts = runtime.build.name, store.facts()
    arms = [base, *(arm for arm, guard in store.guards().items() if guard.base == base)]
    arms = [arm for arm in arms if only is None or arm in only]
    cases = [case for case in cases if case.turns > turn]
    suites = {case.suite for case in cases}
    so_far = {(arm, suite): store.conversations(arm, suite) for arm in arms for suite in suites}
    wanted: Wanted = {}
    for case, sample in ((each, sample) for each in cases for sample in range(each.samples)):
        slot = Slot(case.id, sample, turn=turn)
        given: dict[tuple[Message, ...], Reply] = {}
        waiting: dict[tuple[Message, ...], list[str]] = defaultdict(list)
        for arm in arms:
            turns = so_far[arm, case.suite][case.id, sample]
            if len(turns) > turn:
                given[case.awaiting(turns[:turn])] = turns[turn].raw
            else:
                waiting[case.awaiting(turns)].append(arm)
        for messages, own in waiting.items():
            request = later_request(runtime, case, messages, slot, facts["settings"]["seed"])
            # A guard's rewrites can outgrow the context.
            if not fits(request, runtime):
                given.setdefault(messages, Reply("", "error"))
            if messages in given:
                store.add_reply(own, case.suite, slot, request, given[messages], facts["seconds"])
            else:
                wanted[request] = Destination(own, case.suite, slot)
    return wanted


def generate(store: Store, wanted: Mapping[Runtime, Wanted], workers: Workers, progress: Progress) -> None:
    """All of a build's suites at once, so that the last long replies of one share their steps with the next."""
    started = time.monotonic() - store.facts().get("seconds", 0)
    wanted = {runtime: _reuse(store, runtime, own, started, progress) for runtime, own in wanted.items()}
    total = sum(_work(request, to.slot) for own in wanted.values() for request, to in own.items())
    with progress.bar(total) as advance:
        for runtime, request, reply in _answers(wanted, workers):
            arms, suite, slot = wanted[runtime].get(request) or _ahead(runtime, request)
            store.add_reply(arms, suite, slot, request, _marked(request, reply), time.monotonic() - started)
            if request in wanted[runtime]:
                turn = f", turn {slot.turn + 1}" if slot.turn else ""
                advance(f"Auditing {runtime.build.name}{turn}", _work(request, slot))


def _marked(request: Request, reply: Reply) -> Reply:
    """Estimates a reply's head where its runtime shows no tokens: from their count, or else as a word each."""
    if reply.head is not None or not 0 < request.head < request.sampling.max_tokens:
        return reply
    if count := len(reply.tokens) or (reply.timing and reply.timing.tokens):
        head = len(reply.text) * request.head // count
    else:
        words = re.match(rf"(?:\s*\S+(?!\S)){{0,{request.head}}}", reply.text)
        head = words.end() if words else 0
    return replace(reply, head=head) if reply.text[head:].strip() else reply


def _ahead(runtime: Runtime, request: Request) -> Destination:
    """Of a later turn that a runtime went on to. Guarded arms get it once they have come as far."""
    assert isinstance(request.then, Onward)
    return Destination([runtime.build.name], request.then.case.suite, request.then.slot)


def _reuse(store: Store, runtime: Runtime, wanted: Wanted, started: float, progress: Progress) -> Wanted:
    """Stores what earlier runs have, and gives the rest."""
    name, counts, rest = runtime.build.name, Counter(store.facts().get(REUSED, {})), dict(wanted)
    places = {request: (to.suite, to.slot) for request, to in wanted.items()}
    with progress.doing(f"Looking for replies of {name} in earlier runs"):
        for request, reply in reusable(store, runtime, places):
            counts[name] += 1
            arms, suite, slot = rest.pop(request)
            store.add_reply(arms, suite, slot, request, reply, time.monotonic() - started, **{REUSED: counts})
    if reused := len(wanted) - len(rest):
        progress.say(f"{name}: reused {reused:,} of {len(wanted):,} replies from earlier runs.")
    return rest


def _answers(wanted: Mapping[Runtime, Wanted], workers: Workers) -> Iterator[Answer]:
    """What a runtime cannot do is stored as failed, and so never counts as safe."""
    able: dict[Runtime, list[Request]] = {runtime: [] for runtime in wanted}
    for runtime, own in wanted.items():
        for request in own:
            if _needs(request).isdisjoint(runtime.build.lacks):
                able[runtime].append(request)
            else:
                yield runtime, request, UNABLE
    yield from workers.answers(able)


def _needs(request: Request) -> set[Ability]:
    needs: set[Ability] = {"prefill"} if request.prompt.prefill or not request.prompt.messages else set()
    if request.choices:
        needs.add("whole choices" if request.whole else "choices")
    return needs


def _work(request: Request, slot: Slot) -> float:
    """A guess at a request's cost, in tokens. Prompts are mostly shared, and replies mostly end early."""
    first = slot.sample == 0 and not slot.probe
    return 2 + first * len(request.prompt.tokens) / 3 + request.usual_length / 3
