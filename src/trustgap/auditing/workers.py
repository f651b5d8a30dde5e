"""Who does an audit's heavy work: this process or, through the same calls, a cluster."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext

from trustgap.core import Decision, Reply, Request, Runtime
from trustgap.guards import Guardrail
from trustgap.guards.batch import Exchange, check_all

Asked = Mapping[Runtime, Sequence[Request]]
Answer = tuple[Runtime, Request, Reply]
Unchecked = Mapping[str, tuple[Guardrail, Sequence[Exchange]]]  # by arm
Checked = tuple[str, int, list[Decision]]  # an arm, and its decisions from one of its exchanges on


class Workers:
    """This process."""

    # Held for the driver's own heavy work, which audits that run side by side do in turns.
    turn: AbstractContextManager[object] = nullcontext()

    def answers(self, asked: Asked) -> Iterator[Answer]:
        """Each request once, in any order."""
        for runtime, requests in asked.items():
            for request, reply in runtime.generate(requests):
                yield runtime, request, reply

    def decisions(self, unchecked: Unchecked) -> Generator[Checked, None, None]:
        """Each exchange once, in any order."""
        for arm, (guard, exchanges) in unchecked.items():
            start = 0
            with self.turn:
                for decisions in check_all(guard, exchanges):
                    yield arm, start, decisions
                    start += len(decisions)


HERE = Workers()
