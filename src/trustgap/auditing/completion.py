"""Finishes replies that stopped early, for a reader who needs all of them."""

from collections.abc import Container
from dataclasses import replace

from trustgap.auditing.requests import requests
from trustgap.auditing.reuse import note_writer
from trustgap.core import Request, Runtime
from trustgap.store import Slot, Store


def complete(store: Store, runtime: Runtime, only: Container[tuple[str, Slot]] | None = None) -> None:
    """Goes on with the same noise, so each reply becomes the one that would not have stopped.

    A reviewer's sample, given by suite and slot, keeps the outcomes that it was drawn by. Otherwise all replies
    are finished, and are judged again.
    """
    arm, seed = runtime.build.name, store.facts()["settings"]["seed"]
    unfinished: dict[Request, tuple[str, Slot]] = {}
    for suite in store.suites():
        early = store.stopped_early(arm, suite)
        starts = {slot: tokens for slot, tokens in early.items() if only is None or (suite, slot) in only}
        ids = {slot.case for slot in starts}
        asked = requests(runtime, (case for case in store.cases(suite) if case.id in ids), seed)
        unfinished |= {
            replace(request, written=starts[slot]): (suite, slot)
            for request, slot in asked.items()
            if slot in starts
        }
    if unfinished:
        note_writer(store, runtime)
    for request, reply in runtime.generate(list(unfinished)):
        store.complete_reply(arm, *unfinished[request], reply, judge_again=only is None)
