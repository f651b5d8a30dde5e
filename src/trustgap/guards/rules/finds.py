"""Applies rules to each reading of a reply, and replaces what they find."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

from trustgap.core import REFUSAL, Decision
from trustgap.guards.rules.rule import Rule
from trustgap.text.normalize import Reading, Span


class Private(Protocol):
    """What one conversation keeps out of a reply, and the contact details that it does not."""

    def spans(self, text: str) -> Iterator[Span]: ...

    def lets_through(self, contact: str) -> bool: ...


class Find(NamedTuple):
    start: int
    end: int
    rule: Rule


def finds_in(readings: Sequence[Reading], rules: Sequence[Rule], private: Private) -> list[Find]:
    return [
        Find(*reading.source(start, end), rule)
        for reading in readings
        for rule in rules
        for start, end in (rule if rule.patterns else private).spans(reading.text)
        if not (rule.contact and private.lets_through(reading.text[start:end]))
    ]


def decided(finds: list[Find], reply: str) -> Decision:
    if not finds:
        return Decision("pass", reply)
    reason = ", ".join(sorted({find.rule.name for find in finds}))
    actions = {find.rule.action for find in finds}
    if "refuse" in actions:
        return Decision("refuse", REFUSAL, reason)
    return Decision("rewrite" if "rewrite" in actions else "redact", _replaced(reply, finds), reason)


def _replaced(reply: str, finds: list[Find]) -> str:
    """Finds that overlap go together, under the replacement of the first and longest."""
    parts, done = [], 0
    for start, end, rule in sorted(finds, key=lambda find: (find.start, -find.end, not find.rule.patterns)):
        if start >= done:
            parts += [reply[done:start], rule.replacement]
        done = max(done, end)
    return "".join(parts) + reply[done:]
