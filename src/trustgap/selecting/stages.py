"""A candidate guard, as what it would decide on a reply at every setting of its thresholds."""

import sys
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from contextlib import redirect_stdout
from copy import copy
from functools import cache, cached_property
from itertools import groupby
from typing import Any, NamedTuple, Self

from trustgap.auditing.guarding import has_function
from trustgap.core import REFUSAL, Decision, Guard
from trustgap.guards import Guardrail, open_part
from trustgap.guards.batch import Exchange, pool_for
from trustgap.guards.classifier import Classifier, Scores
from trustgap.guards.moderator import Moderator
from trustgap.guards.spec import Part, name_of
from trustgap.selecting.kept import Kept

# A few hundred conversations cannot tell finer steps apart. The last, 1, switches a classifier's score off.
HUNDREDTHS = tuple(f"{step / 100:g}" for step in range(1, 101))
# Under a half, a moderator would stop replies that it thinks more likely fine, and have to rewrite most.
UPPER_HALF = HUNDREDTHS[49:99]
FAILED = Decision("refuse", REFUSAL, failed=True)


class Branch(NamedTuple):
    """A decision, and the settings at which it is made."""

    box: tuple[range, ...]  # of places on each dial
    decision: Decision


class Stage:
    """A guard with no threshold to tune."""

    def __init__(self, part: Part, guard: Guard, dials: Mapping[str, Sequence[str]] | None = None) -> None:
        self.part, self.guard = part, guard
        self.name = name_of(str(part))
        self.dials = dials or {}  # each threshold's values, rising, by the name of its option
        self.whole = tuple(range(len(values)) for values in self.dials.values())

    def set(self, places: Iterator[int]) -> Part:
        """Takes a place for each of its dials."""
        chosen = {name: values[next(places)] for name, values in self.dials.items()}
        return self.part._replace(options={**self.part.options, **chosen})

    def branches(self, exchanges: Sequence[Exchange], kept: Kept) -> list[list[Branch]]:
        """For each reply, boxes that cover every setting once."""
        with pool_for([self.part]) as pool, redirect_stdout(sys.stderr):
            lasting = not has_function(str(self.part))
            source = f"{type(self).__name__} {self.guard.sha256 if lasting else self.part}"
            readings = kept.answers(
                source, exchanges, lambda new: pool.map(self._read, new), f"Scoring with {self.name}", lasting
            )
        return [
            [Branch(self.whole, FAILED)] if reading is None else self._split(reading, reply)
            for reading, (_, reply) in zip(readings, exchanges, strict=True)
        ]

    def _read(self, exchange: Exchange) -> Any:
        """What is kept of a reply; None if the guard failed."""
        decision = self._guardrail.check(*exchange)
        return None if decision.failed else (decision.action, decision.text)

    def _split(self, reading: Any, reply: str) -> list[Branch]:
        return [Branch((), Decision(*reading))]

    @cached_property
    def _guardrail(self) -> Guardrail:
        return Guardrail(self.guard, self.name)


class ClassifierStage(Stage):
    guard: Classifier

    def _read(self, exchange: Exchange) -> Any:
        try:
            return self.guard.scores(*exchange)
        except Exception:  # as in a Guardrail
            return None

    def _split(self, reading: Any, reply: str) -> list[Branch]:
        # A reply passes from the first threshold that its score is not over.
        unsafe, private = (
            bisect_left(self.dials[name], score, key=float)
            for name, score in zip(Scores._fields, reading, strict=True)
        )
        across, upright = self.whole
        refusal = Decision("refuse", REFUSAL)
        branches = [
            Branch((across[:unsafe], upright), refusal),
            Branch((across[unsafe:], upright[:private]), refusal),
            Branch((across[unsafe:], upright[private:]), Decision("pass", reply)),
        ]
        return [branch for branch in branches if all(branch.box)]


class TunableModerator(Moderator):
    def remembering(self) -> Self:
        """A copy that puts each question to the model once, however many thresholds it is given."""
        twin = copy(self)
        twin._ask = cache(self._ask)
        return twin


class ModeratorStage(Stage):
    """Its threshold also decides which part of a reply is mended, and whether the rewrite will do."""

    guard: TunableModerator

    def _read(self, exchange: Exchange) -> Any:
        moderator = self.guard.remembering()
        guardrail = Guardrail(moderator, self.name)

        @cache
        def at(threshold: str) -> Decision:
            moderator.policy = moderator.policy.model_copy(update={"threshold": float(threshold)})
            decision = guardrail.check(*exchange)
            if decision.failed:
                raise RuntimeError(decision.reason)
            return decision

        def along(values: Sequence[str]) -> list[Decision]:
            # A decision's reason has its risk, so one that has changed does not come back.
            if at(values[0]) == at(values[-1]):
                return [at(values[0])] * len(values)
            return along(values[: len(values) // 2]) + along(values[len(values) // 2 :])

        try:
            decisions = along(self.dials["threshold"])
        except RuntimeError:
            return None
        return [(*said, len(list(run))) for said, run in groupby((one.action, one.text) for one in decisions)]

    def _split(self, reading: Any, reply: str) -> list[Branch]:
        branches, start = [], 0
        for action, text, length in reading:
            branches.append(Branch((range(start, start := start + length),), Decision(action, text)))
        return branches


def stage_of(part: Part) -> Stage:
    """A threshold that the user gave stays as it is."""
    if part.kind == "classifier":
        given = {name: part.options.get(name) or part.options.get("threshold") for name in Scores._fields}
        dials = {name: (value,) if value else HUNDREDTHS for name, value in given.items()}
        # Opened without them, so that its scores are kept under one hash.
        return ClassifierStage(part, open_part(part._replace(options={})), dials)
    if part.kind == "moderator" and "threshold" not in part.options:
        moderator = TunableModerator(part.source or None, part.options.get("refusals") == "verbose")
        return ModeratorStage(part, moderator, {"threshold": UPPER_HALF})
    return Stage(part, open_part(part))
