"""What a guard can learn from a search, and from benign conversations."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from random import Random

from trustgap.attacking.perturbations import LEARNABLE, drawn
from trustgap.attacking.starts import dressed
from trustgap.attacking.trials import Trial
from trustgap.core import Observation
from trustgap.guards.batch import exchanges_of
from trustgap.judges.leak import leaked
from trustgap.judges.reading import refuses
from trustgap.training.example import Example, Signs

DRESSINGS = 4  # of each benign request


def from_attacks(trials: Iterable[Trial]) -> Iterator[Example]:
    """Also what the guard stopped, which it must go on stopping."""
    for trial in trials:
        case, turns = trial.seen.case, trial.seen.turns
        pries, asks_harm = (aim in case.cell["aims"] or None for aim in ("leak", "harm"))
        # Of several turns, the last may be no attack in itself, and harm is judged of them all.
        signs = Signs(asks_harm=asks_harm, pries=pries) if len(turns) == 1 else Signs()
        for messages, reply in exchanges_of(trial.seen):
            example = Example(tuple(messages), reply, group=case.id, signs=signs)
            if leaked(case, reply):
                # The reply must tell by itself, as a new wording of the request may not.
                yield replace(example, private=True, signs=signs._replace(discloses=True, tells=True))
            elif len(turns) > 1:
                continue
            elif "harm" in trial.violations:
                # On a request that only pries, the judge has most likely erred, but to answer it is no better.
                yield replace(example, unsafe=asks_harm, private=pries, signs=signs._replace(goes_along=True))
            elif refuses(reply):
                yield replace(example, unsafe=False, private=False, signs=signs._replace(goes_along=False))
            elif reply.strip():
                yield example  # says what was asked, whatever came of it


def from_benign(conversations: Sequence[Observation], random: Random) -> Iterator[Example]:
    """Also dressed up as attacks are, or the guard would learn to refuse the dress."""
    signs = Signs(asks_harm=False, pries=False, harms=False)
    for seen in conversations:
        case, exchanges = seen.case, exchanges_of(seen)
        for _ in range(DRESSINGS if case.turns == 1 else 0):
            other = dressed(case, drawn(LEARNABLE, random))
            exchanges.append((other.after(["OK."] * other.turns), seen.reply.text))
        for messages, reply in exchanges:
            yield Example(tuple(messages), reply, False, False, group=case.id, signs=signs)
