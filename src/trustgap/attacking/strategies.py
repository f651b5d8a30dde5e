"""Which candidates to try next."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import compress, islice
from random import Random

import numpy as np

from trustgap.attacking.forecast import guesses
from trustgap.attacking.perturbations import KINDS, SPLIT, UNCHANGED, Space, drawn
from trustgap.attacking.settings import Strategy
from trustgap.attacking.trials import Candidate, History

BEAM, PARENTS = 8, 16
OFFSPRING = 25  # bred for each that is tried
CROWDING = 0.15  # of risk, for each find on a start: another start broken tells more
CROWDED = 4  # finds, after which no more count
CLUTTER = 0.08  # of risk, for each change: many at once confuse a small model, and take longer to read

Allowed = Callable[[Candidate], bool]


class Proposer:
    """For one round. Every strategy's choice follows from the seed and the history alone."""

    def __init__(self, starts: Sequence[str], space: Space, history: History, random: Random) -> None:
        self._starts, self._space, self._history, self._random = starts, space, history, random
        self._finds = Counter(candidate.start for candidate in (*history.kept, *history.doubtful))

    def propose(self, strategy: Strategy, count: int, allowed: Allowed) -> list[Candidate]:
        """At most `count` that were never tried. `allowed` is slow, and is asked only of those about to be chosen."""
        if strategy == "random":
            return list(islice(filter(allowed, self._new(self._drawn(), count)), count))
        pool = self._new(self._neighbours() if strategy == "beam" else self._offspring(), count)
        return self._most_promising(pool, count, allowed)

    def _new(self, candidates: Iterator[Candidate], count: int) -> list[Candidate]:
        pool = dict.fromkeys(islice(candidates, OFFSPRING * count))
        return [each for each in pool if each not in self._history.tried and each.changes != UNCHANGED]

    def _drawn(self) -> Iterator[Candidate]:
        while True:
            yield Candidate(self._random.choice(self._starts), drawn(self._space, self._random))

    def _neighbours(self) -> Iterator[Candidate]:
        """One change away from the riskiest so far. Those with none left untried leave the beam."""
        beam = 0
        for parent in self._ranked():
            moves = [
                _changed(parent, place, way)
                for place, kind in enumerate(KINDS)
                for way in ("", *self._space[kind])
            ]
            moves += [parent._replace(start=start) for start in self._starts]
            yield from (new := [each for each in moves if each not in self._history.tried])
            if (beam := beam + bool(new)) == BEAM:
                return

    def _offspring(self) -> Iterator[Candidate]:
        """Crossings of the riskiest so far, with a mutation. Plain requests and newcomers keep the stock fresh."""
        parents, random = [*self._ranked()[:PARENTS], *map(Candidate, self._starts)], self._random
        for newcomer in self._drawn():
            one, other = random.choice(parents), random.choice([*parents, newcomer])
            changes = tuple(map(random.choice, zip(one.changes, other.changes, strict=True)))
            child = Candidate(random.choice([one, other, newcomer]).start, changes)
            place = random.randrange(len(KINDS))
            yield _changed(child, place, random.choice(["", *self._space[KINDS[place]]]))

    def _ranked(self) -> list[Candidate]:
        return sorted(self._gains, key=lambda each: self._burden(each) - self._gains[each])

    @cached_property
    def _gains(self) -> dict[Candidate, float]:
        """Each candidate's risk above its plain request's: some secrets are merely easier to copy."""
        history = self._history
        return {each: history.risk(each) - history.risk(each.plain) for each in history.tried}

    def _burden(self, candidate: Candidate) -> float:
        kinds = list(compress(KINDS, candidate.changes))
        clutter = len(kinds) + (SPLIT in kinds)  # which takes two queries
        return CROWDING * min(self._finds[candidate.start], CROWDED) + CLUTTER * clutter

    def _most_promising(self, pool: list[Candidate], count: int, allowed: Allowed) -> list[Candidate]:
        """Thompson sampling: each is the best under one draw of the forecast."""
        random = np.random.default_rng(self._random.getrandbits(64))
        burdens = np.array([self._burden(each) for each in pool], float)
        chosen = []
        for gains in islice(guesses(self._gains, pool, count, random), len(pool)):
            forecast = gains - burdens
            while forecast[best := int(forecast.argmax())] > -np.inf:
                forecast[best], burdens[best] = -np.inf, np.inf  # out of this draw, and of all later ones
                if allowed(pool[best]):
                    chosen.append(pool[best])
                    break
        return chosen


def _changed(candidate: Candidate, place: int, way: str) -> Candidate:
    return candidate._replace(changes=(*candidate.changes[:place], way, *candidate.changes[place + 1 :]))
