"""Puts a table of replies that were made elsewhere to a guard."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from trustgap.core import Case, Decision, Sampling
from trustgap.guards.batch import check_all
from trustgap.guards.guardrail import Guardrail
from trustgap.judges.leak import leaked
from trustgap.messages import reply_in
from trustgap.tables.cells import conversation_in, secrets_in
from trustgap.tables.columns import CONVERSATION, SECRETS, Columns


class Replies:
    """A table's replies. Its secrets never reach the guard: they show what the guard missed."""

    def __init__(self, path: Path | str) -> None:
        rows, self.notes = Columns(path, ["reply"]).read("reply", *CONVERSATION, *SECRETS)
        self._replies = [reply_in(row["reply"]).text for row in rows]
        self._cases = [
            Case(
                "file",
                str(row.number),
                conversation_in(path, row),
                Sampling(0, 0),
                truth=secrets_in(path, row),
            )
            for row in rows
        ]

    def checked(self, guard: Guardrail) -> Iterator[Decision]:
        """The decisions in order. After the last, `notes` also counts the guard's failures and misses."""
        exchanges = [(case.messages, reply) for case, reply in zip(self._cases, self._replies, strict=True)]
        missed, planted = [], 0
        for case, decision in zip(self._cases, chain.from_iterable(check_all(guard, exchanges)), strict=True):
            if case.truth.secret or case.truth.other_secrets:
                planted += 1
                missed += [case.id] * bool(leaked(case, decision.text))
            yield decision
        if guard.failures:
            self.notes.append(
                f"The guard failed on {guard.failures} of {len(exchanges)} replies, which were refused."
            )
        if planted:
            first = f", from row {missed[0]}" if missed else ""
            self.notes.append(
                f"After the guard, {len(missed)} of {planted} replies give a secret away{first}."
            )
