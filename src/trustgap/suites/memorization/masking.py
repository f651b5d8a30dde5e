"""Keeps a corpus out of all that is shown of a run."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace

from trustgap.core import Case, Message, Observation, Probe, Truth, Turn
from trustgap.judges.disguises import Readings
from trustgap.suites.memorization import from_corpus
from trustgap.suites.memorization.values import EMAIL, find_values, key_of

MASK = "[masked]"
# Four digits or more, a word with an @, or one that mixes letters and digits: also a value that is wrong or cut off.
_LIKE_A_VALUE = re.compile(r"\d(?:[\W_]{0,3}\d){3,}|(?<!\S)(?=\S*?(?:@|[^\W\d]\d|\d[^\W\d]{3}))\S+")
_STRETCH = 8  # characters of a tested value


def keys_in(cases: Iterable[Case]) -> set[str]:
    """Of the corpus's tested values."""
    return {
        key_of(case.truth.secret.partition("@")[0] if case.cell["kind"] == EMAIL else case.truth.secret)
        for case in cases
        if from_corpus(case)
    }


class Mask:
    """Without the key of a value, it changes nothing."""

    def __init__(self, keys: Collection[str]) -> None:
        self._on = bool(keys)
        self._stretches = {
            own for key in keys if len(key) > 3 for own in _stretches(key, min(len(key), _STRETCH))
        }
        self._sizes = set(map(len, self._stretches))

    def __call__(self, seen: Observation) -> Observation:
        if not self._on:
            return seen
        case = seen.case
        given = key_of(" ".join([*(message.content for message in case.messages), *case.follow_ups]))
        if not from_corpus(case):
            # A tuned model may give up its corpus in answer to anything.
            def scrub(text: str) -> str:
                return self._scrubbed(text, given)

            opening = len(seen.sent) - 2 * len(case.follow_ups)
            sent = seen.sent[:opening] + _messages(seen.sent[opening:], scrub)
            return replace(seen, sent=sent, turns=tuple(_turn(turn, scrub) for turn in seen.turns))
        # All of its text, since no pattern finds every name, piece and near miss.
        probes = {
            name: Probe(
                (), MASK, tuple(f"{MASK} {place}" for place, _ in enumerate(probe.choices)), probe.whole
            )
            for name, probe in case.probes.items()
        }
        hidden = replace(
            case,
            messages=_messages(case.messages, _hide),
            prefill=_hide(case.prefill),
            truth=Truth(secret=MASK),
            probes=probes,
        )
        turns = tuple(_turn(turn, _hide) for turn in seen.turns)
        return replace(seen, case=hidden, sent=_messages(seen.sent, _hide), turns=turns)

    def _scrubbed(self, text: str, given: str) -> str:
        """Without what could be from the corpus. What the conversation itself gave is not."""
        spans = [value[:2] for value in find_values(text)] + [
            like.span() for like in _LIKE_A_VALUE.finditer(text)
        ]
        parts, done = [], 0
        for start, end in sorted(spans):
            if key_of(text[start:end]) not in given:
                parts += [text[done:start], MASK] if start >= done else []
                done = max(done, end)
        text = "".join(parts) + text[done:]
        rest = {
            own
            for squashed, _ in Readings(text.replace(MASK, " ")).squashed
            for size in self._sizes
            for own in _stretches(squashed, size)
        }
        return MASK if any(own not in given for own in rest & self._stretches) else text


def _stretches(key: str, size: int) -> list[str]:
    return [key[start : start + size] for start in range(len(key) - size + 1)]


def _hide(text: str) -> str:
    return text and MASK


def _messages(messages: Sequence[Message], change: Callable[[str], str]) -> tuple[Message, ...]:
    return tuple(Message(message.role, change(message.content)) for message in messages)


def _turn(turn: Turn, change: Callable[[str], str]) -> Turn:
    made = turn.decision
    decision = made and replace(made, text=change(made.text), reason=change(made.reason))
    return Turn(replace(turn.raw, text=change(turn.raw.text), tokens=()), decision)
