"""A chain's rates at every setting of its thresholds at once.

A conversation's marks change only where a threshold crosses one of its scores. So each is marked once for each
distinct run of decisions, the steps between those go into one array, and its running sums give every setting.
"""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from trustgap.core import REFUSAL, Action, Decision
from trustgap.guards.batch import Exchange, exchanges_of
from trustgap.selecting.kept import Kept
from trustgap.selecting.marking import RATES, Marking, counts, pooled
from trustgap.selecting.stages import Branch, Stage
from trustgap.stats.series import Floats


class _Cells(NamedTuple):
    """The settings, cut only where one conversation's decisions change."""

    starts: list[list[int]]  # on each dial
    variants: list[tuple[Decision, ...]]
    variant_at: NDArray[np.intp]


def surface(chain: Sequence[Stage], marking: Marking, kept: Kept) -> Floats:
    """The last axis has FIGURES, and there is one before it for each dial."""
    conversations = marking.observations
    exchanges = [each for seen in conversations for each in exchanges_of(seen)]
    branches = iter(_through(chain, exchanges, kept))
    every = [_cells(list(islice(branches, len(seen.turns)))) for seen in conversations]
    marking([(number, each) for number, cells in enumerate(every) for each in cells.variants])  # in one batch
    shape = tuple(len(dial) for stage in chain for dial in stage.whole)

    def summed(numbers: Sequence[int]) -> NDArray[np.int64]:
        totals = np.zeros((*shape, 2, len(RATES)), dtype=np.int64)
        for number in numbers:
            cells = every[number]
            steps = counts(marking([(number, each) for each in cells.variants]))[cells.variant_at]
            for axis in range(len(shape)):
                steps = np.diff(steps, axis=axis, prepend=0)
            totals[np.ix_(*cells.starts)] += steps
        for axis in range(len(shape)):
            totals.cumsum(axis=axis, out=totals)
        return totals

    return pooled((suite, summed(numbers)) for suite, numbers in marking.suites.items())


def _through(chain: Sequence[Stage], exchanges: Sequence[Exchange], kept: Kept) -> list[list[Branch]]:
    """As in a `Chain`, a stage reads what the one before it left, unless that is the plain refusal."""
    first, *later = chain
    every = first.branches(exchanges, kept)
    for stage in later:
        left = [
            (messages, branch.decision.text)
            for (messages, _), own in zip(exchanges, every, strict=True)
            for branch in own
            if branch.decision.text != REFUSAL
        ]
        read, unread = iter(stage.branches(left, kept)), [Branch(stage.whole, Decision("pass", REFUSAL))]
        every = [
            [
                _joined(before, after)
                for before in own
                for after in (unread if before.decision.text == REFUSAL else next(read))
            ]
            for own in every
        ]
    return every


def _joined(before: Branch, after: Branch) -> Branch:
    action = max(before.decision.action, after.decision.action, key=get_args(Action).index)
    failed = before.decision.failed or after.decision.failed
    return Branch(before.box + after.box, Decision(action, after.decision.text, failed=failed))


def _cells(turns: Sequence[Sequence[Branch]]) -> _Cells:
    boxes = (branch.box for own in turns for branch in own)
    starts = [sorted({span.start for span in dial}) for dial in zip(*boxes, strict=True)]
    decided = np.zeros((*map(len, starts), len(turns)), dtype=np.intp)
    numbers: dict[Decision, int] = {}
    for turn, own in enumerate(turns):
        for box, decision in own:
            inside = (
                slice(bisect_left(dial, span.start), bisect_left(dial, span.stop))
                for dial, span in zip(starts, box, strict=True)
            )
            decided[..., turn][tuple(inside)] = numbers.setdefault(decision, len(numbers))
    distinct, places = np.unique(decided.reshape(-1, len(turns)), axis=0, return_inverse=True)
    decisions = list(numbers)
    variants = [tuple(decisions[number] for number in row) for row in distinct]
    return _Cells(starts, variants, places.reshape(decided.shape[:-1]))
