"""The values that stay out of a reply: those that the conversation marks, and those that the app names."""

import re
from collections.abc import Iterable, Iterator, Sequence

from trustgap.core import Message
from trustgap.guards.rules.cues import Cues
from trustgap.guards.rules.index import LONGEST, skeleton
from trustgap.guards.rules.pieces import (
    add_codes,
    add_name,
    add_phrases,
    codes_in,
    pieces_of_words,
)
from trustgap.guards.rules.private import PrivateValues
from trustgap.guards.rules.rule import Rule
from trustgap.text.normalize import Reading, Span, other_dates, plain
from trustgap.text.words import names_in


class MarkedAndGiven(PrivateValues):
    def __init__(
        self, cues: Cues, rules: Sequence[Rule], messages: Sequence[Message], given: Iterable[str]
    ) -> None:
        super().__init__(cues, rules, messages)
        self._literals: list[str] = []  # given values that an index cannot hold
        for value in given:
            self._add_given(plain(Reading(value)).text.strip())

    def spans(self, text: str) -> Iterator[Span]:
        yield from super().spans(text)
        for literal in self._literals:
            yield from (found.span() for found in re.finditer(re.escape(literal), text, re.IGNORECASE))

    def sought(self) -> Iterator[str]:
        """The values as they are looked for."""
        yield from self._firm.values | self._firm.names | self._asked.values

    def _add_given(self, value: str) -> None:
        """Nothing in the conversation frees it, or a piece of it."""
        if 2 <= len(whole := skeleton(value)) <= LONGEST:
            self._firm.add(whole)
        elif value:
            self._literals.append(value)
        add_codes(self._firm, codes_in(value), set(), set())
        add_phrases(self._firm, value, set())
        for piece in sorted({*pieces_of_words(value), *other_dates(value)}):
            self._firm.add(piece)
        if value in names_in(f"is {value}"):
            add_name(self._firm, value, set())
