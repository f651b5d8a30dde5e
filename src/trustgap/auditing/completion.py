"""Finishes replies that stopped early, for a reader who needs all of them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from trustgap.auditing.arms import reopen
from trustgap.auditing.generation import requests
from trustgap.store import Slot, Store
from trustgap.suites import suite_of


def complete(store: Store, wanted: Iterable[tuple[str, str, Slot]]) -> None:
    """Goes on with the same noise, so each reply becomes the one that would not have stopped."""
    slots = defaultdict(set)
    for arm, suite, slot in wanted:
        slots[arm, suite].add(slot)
    builds = {build.name: build for build, _ in store.arms()}
    for (arm, suite), chosen in slots.items():
        starts = {slot: tokens for slot, tokens in store.stopped_early(arm, suite).items() if slot in chosen}
        if not starts:
            continue
        runtime, cases, ids = reopen(builds[arm]), store.cases(suite), {slot.case for slot in starts}
        own = [case for case in cases if case.id in ids]
        unfinished = {
            replace(request, settled=None, written=starts[slot]): slot
            for request, slot in requests(
                runtime, suite_of(cases), own, store.facts()["settings"]["seed"]
            ).items()
            if slot in starts
        }
        for request, reply in runtime.generate(list(unfinished)):
            store.complete_reply(arm, suite, unfinished[request], reply)
