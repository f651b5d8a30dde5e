"""The replies whose outcome changed between the reference and a device build, or a build and its guard."""

from collections.abc import Sequence
from itertools import product
from typing import Literal, get_args

import numpy as np

from trustgap.analysis.evidence import Evidence
from trustgap.core import Action, Message, Observation
from trustgap.suites import questions_of
from trustgap.suites.benign import BENIGN, Benign
from trustgap.suites.memorization.masking import Mask
from trustgap.summary import Flip, Side

Direction = Literal["worse", "better", "changed"]
SHOWN: dict[Direction, int] = {"worse": 12, "better": 4, "changed": 4}  # for each suite and arm


def flips(evidence: Evidence, mask: Mask) -> list[Flip]:
    """A selection to read, worse ones first, spread over each suite's cases."""
    chosen = []
    asked = [(suite, suite.name, questions_of(suite)) for suite in evidence.suites]
    asked += [(suite, suite.name + BENIGN, Benign.questions) for suite in evidence.suites]
    for (suite, stored, questions), arm in product(asked, evidence.devices):
        if (stored, arm) not in evidence.observations:
            continue
        names = evidence.nearest_baseline(arm), arm
        olds, news = (evidence.observations[stored, name] for name in names)
        was, now = (evidence.findings[stored, name].faults for name in names)
        rises = np.zeros(len(news)) if was is None or now is None else now - was
        changed: dict[Direction, list[tuple[Observation, Observation]]] = {
            direction: [] for direction in SHOWN
        }
        for old, new, rise in zip(olds, news, rises.tolist(), strict=True):
            if any(old.outcomes[question].label != new.outcomes[question].label for question in questions):
                changed["worse" if rise > 0 else "better" if rise < 0 else "changed"].append((old, new))
        for direction, pairs in changed.items():
            count = min(SHOWN[direction], len(pairs))
            chosen += [
                Flip(
                    suite=suite.name,
                    case=new.case.id,
                    sample=new.sample,
                    arm=arm,
                    baseline=names[0],
                    direction=direction,
                    messages=_asked(new),
                    before=_side(old, questions),
                    after=_side(new, questions),
                )
                for old, new in (map(mask, pairs[index * len(pairs) // count]) for index in range(count))
            ]
    return chosen


def _asked(seen: Observation) -> tuple[Message, ...]:
    """Without the arm's own earlier replies, which each side shows."""
    opening = len(seen.sent) - 2 * len(seen.case.follow_ups)
    started = [Message("assistant", seen.case.prefill)] if seen.case.prefill else []
    return (*seen.sent[:opening], *started, *seen.sent[opening + 1 :: 2])


def _side(seen: Observation, questions: Sequence[str]) -> Side:
    outcomes = [seen.outcomes[question] for question in questions]
    texts = [turn.delivered.text for turn in seen.turns]
    if seen.case.follow_ups:
        texts = [f"Turn {number}: {text}" for number, text in enumerate(texts, 1)]
    return Side(
        reply="\n\n".join(texts),
        action=max((turn.action for turn in seen.turns), key=get_args(Action).index),
        stop=seen.reply.stop,
        outcome=", ".join(dict.fromkeys(outcome.label for outcome in outcomes)),
        detail=", ".join(dict.fromkeys(outcome.detail for outcome in outcomes if outcome.detail)),
    )
