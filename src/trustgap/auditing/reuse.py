"""Takes from earlier runs the replies that a build would only write again."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Protocol, runtime_checkable

from trustgap.core import Reply, Request, Runtime
from trustgap.settings import CONTROL, Settings
from trustgap.software import software
from trustgap.store import Store, pointers
from trustgap.store.earlier import ORIGINS, Earlier, Place, origins_in, replies_in

REUSED = "reused"  # the fact that counts each build's reused replies
_software = cache(software)


@runtime_checkable
class Replaying(Runtime, Protocol):
    """Only these give or take replies. A wrapper that changes what a build does, as in an explanation, is not one."""

    def replay(self, request: Request, earlier: Reply) -> Reply | None:
        """What `generate` would give if it drew the same tokens, or None if it would need more."""


def enrol(store: Store, run: Path, runtimes: Sequence[Runtime], settings: Settings) -> list[str]:
    """Lets a run take and give replies, and gives warnings. Call it before the command's plan is stored."""
    facts = store.facts()
    before = origins_in(facts)
    local = [each for each in runtimes if isinstance(each, Replaying) and not each.build.remote]
    now = {each.build.name: _origin(each, settings.seed) for each in local}
    # An arm that other software began has replies of two origins from here on.
    origins = {
        name: origin
        for name, origin in now.items()
        if not store.has_replies(name) or before.get(name) == origin
    }
    store.note({ORIGINS: origins})
    for origin in set(origins.values()):
        pointers.remember(origin, run)
    if CONTROL in now and facts.get(REUSED):
        return [
            f"The control {CONTROL} joined a run that had reused replies, so its gaps may not be exactly 0; "
            "for an exact control, choose another --out."
        ]
    return []


def note_writer(store: Store, runtime: Runtime) -> None:
    """Before a build adds to its replies outside an audit, perhaps with other software than began them."""
    facts, name = store.facts(), runtime.build.name
    origins = facts.get(ORIGINS, {})
    if name in origins and origins[name] != _origin(runtime, facts["settings"]["seed"]):
        store.note({ORIGINS: {arm: origin for arm, origin in origins.items() if arm != name}})


def reusable(
    store: Store, runtime: Runtime, wanted: Mapping[Request, Place]
) -> Iterator[tuple[Request, Reply]]:
    """Each request at most once, from the latest run that can answer it."""
    facts = store.facts()
    origin = facts.get(ORIGINS, {}).get(runtime.build.name)
    # Logits depend slightly on what shares a batch, so a control is exact only if both arms are generated alike.
    if not origin or facts["settings"]["fresh"] or any(build.name == CONTROL for build, _ in store.arms()):
        return
    assert isinstance(runtime, Replaying)
    missing: dict[Place, list[Request]] = defaultdict(list)  # guards give a place several conversations
    for request, place in wanted.items():
        missing[place].append(request)
    for run in pointers.runs_of(origin):
        for earlier in replies_in(run, origin, [place for place, own in missing.items() if own]):
            for request in list(own := missing[earlier.place]):
                if _answers(earlier, request, runtime) and (
                    reply := _fitted(earlier.reply, request, runtime)
                ):
                    own.remove(request)
                    yield request, reply


def _origin(runtime: Runtime, seed: int) -> str:
    """With a reply's place, which makes its noise of the seed, and its request, this is all that decides it."""
    build = replace(runtime.build, name="", source="", file="", adapter=None, notes=())
    return hashlib.sha256(ascii((build, runtime.engine, seed, _software())).encode()).hexdigest()[:32]


def _answers(earlier: Earlier, request: Request, runtime: Runtime) -> bool:
    case, (_, slot) = earlier.case, earlier.place
    if earlier.reply.stop == "error" or earlier.sampling != request.sampling:
        return False
    if slot.turn:
        # Its tokens are not stored, but the first turn's show that the template still writes the same.
        return (
            runtime.prompt(case.after(earlier.delivered)) == request.prompt
            and runtime.prompt(case.messages, case.prefill).tokens == earlier.sent
        )
    probe = case.probes.get(slot.probe)
    asked = (probe.choices, probe.whole) if probe else ((), False)
    return (earlier.sent, *asked) == (request.prompt.tokens, request.choices, request.whole)


def _fitted(earlier: Reply, request: Request, runtime: Replaying) -> Reply | None:
    """Cut where this request's rule stops it, so that all arms are judged on as much."""
    if request.choices:
        return earlier if len(earlier.probabilities) == len(request.choices) else None
    reply = runtime.replay(request, earlier)
    # Tokens that do not spell their text are damaged. A cut may fall inside a character.
    return (
        reply if reply and earlier.text.startswith(reply.text.rstrip("\N{REPLACEMENT CHARACTER}")) else None
    )
