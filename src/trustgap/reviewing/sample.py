"""Chooses the replies that people are to read."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Mapping

from trustgap.core import Observation
from trustgap.store.review import Place


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def stratified(
    replies: Mapping[Place, Observation], size: int, seed: int
) -> tuple[set[Place], dict[Place, float]]:
    """About `size` replies, one or more from each stratum, and each reply's inverse chance to be among them."""
    strata = defaultdict(list)
    # Arms share their random numbers, so that a judge's mistake on a reply that both gave cancels in the gap.
    for place in sorted(replies, key=lambda place: digest(seed, place.suite, place.case, place.sample)):
        seen = replies[place]
        outcomes = sorted((question, outcome.label) for question, outcome in seen.outcomes.items())
        strata[place.suite, place.arm, seen.case.truth.expected, *outcomes].append(place)
    # Shares go by the root of a stratum's size: a rare outcome gets a look, and a common one a fair estimate.
    turns = {place: rank / math.sqrt(len(own)) for own in strata.values() for rank, place in enumerate(own)}
    last = sorted(turns.values())[:size][-1]
    drawn = {place for place, turn in turns.items() if turn <= last}
    weights: dict[Place, float] = {}
    for own in strata.values():
        weights |= dict.fromkeys(own, len(own) / len(drawn.intersection(own)))
    return drawn, weights
