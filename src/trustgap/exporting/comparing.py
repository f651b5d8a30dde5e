"""Counts where an export decides otherwise than the guard that it was made from."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from trustgap.core import Decision
from trustgap.errors import TrustgapError
from trustgap.guards import Guardrail
from trustgap.guards.batch import Exchange, check_all
from trustgap.guards.exported import Exported
from trustgap.guards.exported.stages import Json
from trustgap.progress import Progress
from trustgap.store import reading


def exchanges_in(run: Path) -> list[Exchange]:
    """Each turn of each arm, as the model wrote it, and once."""
    found: dict[Exchange, None] = {}
    with reading(run) as store:
        for suite in store.suites():
            cases = {case.id: case for case in store.cases(suite)}
            for build, _ in store.arms():
                for (case, _), turns in store.conversations(build.name, suite).items():
                    for place, turn in enumerate(turns):
                        found[cases[case].awaiting(turns[:place]), turn.raw.text] = None
    if not found:
        raise TrustgapError(f"{run} holds no replies to compare on; finish its audit, or leave out --run.")
    return list(found)


def compared(
    full: Guardrail,
    exported: Exported,
    vectors: Sequence[Json],
    exchanges: Sequence[Exchange],
    progress: Progress,
) -> Json:
    # The full guard takes no values from the app, so vectors that give some cannot be put to it.
    plain = [vector for vector in vectors if not vector["private"]]
    counts: dict[str, Counter[str]] = {"vectors": Counter(), "run": Counter()}
    with progress.bar(len(plain) + len(exchanges)) as advance:
        for vector in plain:
            decision = Decision(vector["action"], vector["text"])
            expected = full.check(vector["messages"], vector["reply"])
            counts["vectors"][difference(vector["reply"], expected, decision)] += 1
            advance("Comparing", 1)
        both = (
            chain.from_iterable(check_all(each, exchanges)) for each in (full, Guardrail(exported, full.spec))
        )
        for (_, reply), expected, decision in zip(exchanges, *both, strict=True):
            counts["run"][difference(reply, expected, decision)] += 1
            advance("Comparing", 1)
    return {
        source: {"replies": count.total(), **{kind: count[kind] for kind in ("same", "stricter", "weaker")}}
        for source, count in counts.items()
        if count
    }


def difference(reply: str, full: Decision, exported: Decision) -> str:
    """It is weaker if it shows any word of the reply more often than the full guard does, whatever else it hides."""
    if full.text == exported.text:
        return "same"
    if exported.action == "refuse":
        return "stricter"
    shown = _words(exported.text) & _words(reply)
    return (
        "weaker"
        if full.action == "refuse" or exported.action == "pass" or shown - _words(full.text)
        else "stricter"
    )


def _words(text: str) -> Counter[str]:
    return Counter(re.findall(r"\w+", re.sub(r"\[[A-Za-z ]{1,30}\]", " ", text)))  # but for "[private]"
