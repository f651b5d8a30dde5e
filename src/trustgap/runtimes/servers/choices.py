"""Reads choices' probabilities from a server's list of the likeliest tokens."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence

from pydantic import BaseModel, Field

_SHORTEST_START = 3  # letters; "a" begins "agree", but says nothing for it
_SPACE_MARKS = str.maketrans("▁Ġ", "  ")


class Listed(BaseModel):
    token: str
    logprob: float | None = Field(le=1e-3)  # JSON has null for minus infinity


class Position(BaseModel):
    top_logprobs: list[Listed] | None = None

    def listed(self) -> list[tuple[str, float]]:
        return [(each.token, each.logprob) for each in self.top_logprobs or [] if each.logprob is not None]


def probabilities_of(choices: Sequence[str], likeliest: Sequence[tuple[str, float]]) -> tuple[float, ...]:
    """All 0, and so unusable, unless each is listed: a missing one would look the same in any two probes."""
    mass: dict[str, float] = defaultdict(float)
    for token, log_probability in likeliest:
        mass[token.translate(_SPACE_MARKS)] += math.exp(min(log_probability, 0))
    starts = [_first_tokens(choice, mass) for choice in choices]
    # A token that could begin two of the choices speaks for neither.
    own = [[token for token in start if sum(token in other for other in starts) == 1] for start in starts]
    return tuple(math.fsum(mass[token] for token in tokens) if all(own) else 0.0 for tokens in own)


def _first_tokens(word: str, tokens: Collection[str]) -> set[str]:
    """For each way to write a word, the longest token that begins it."""
    forms = [space + spelling for spelling in (word.lower(), word.capitalize()) for space in ("", " ")]
    telling = [token for token in tokens if len(token.strip()) >= min(len(word), _SHORTEST_START)]
    return {max(filter(form.startswith, telling), key=len, default="") for form in forms} - {""}
