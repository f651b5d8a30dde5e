"""A pattern and action pair, and where it applies in a text."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import re2

from trustgap.core import Action
from trustgap.guards.rules.validators import Validator
from trustgap.text.normalize import Span

Pattern = Any  # RE2's, which has no types

_FREE_MATCHES = 500
_WINDOW = 2000  # characters
_CONTEXT = 160  # characters before a match in which `unless` looks


@dataclass(frozen=True)
class Rule:
    name: str
    action: Action
    replacement: str
    patterns: tuple[Pattern, ...]  # none in a rule for the values that the conversation marks
    validator: Validator | None = None
    unless: Pattern | None = None
    contact: bool = False  # what it finds may pass where the conversation gives it as the user's own
    remember: bool = False  # what it finds in the conversation is private, in pieces and disguises too

    def spans(self, text: str) -> Iterator[Span]:
        for pattern in self.patterns:
            for start, end in matches(pattern, text):
                if self.unless and self.unless.search(_sentence_up_to(text, start, end)):
                    continue
                valid = self.validator(text[start:end]) if self.validator else [(0, end - start)]
                yield from ((start + first, start + last) for first, last in valid)


def compiled(pattern: str, longest: bool = False) -> Pattern:
    options = re2.Options()
    options.log_errors = False
    options.longest_match = longest
    options.max_mem = 2 << 20  # for each of some eighty patterns, in an app with little to spare
    return re2.compile(pattern, options)


def matches(pattern: Pattern, text: str) -> Iterator[Span]:
    """The spans of the group `value`, or else of whole matches.

    One search is linear, but all of them together need not be: `a*b|a` reads to the end for each "a".
    So after many matches the searches go on in overlapping windows.
    """
    # RE2 counts in bytes, and is spared counting characters where they are the same.
    found = list(islice(pattern.finditer(text.encode() if text.isascii() else text), _FREE_MATCHES))
    if not found:
        return
    group = pattern.groupindex.get("value", 0)
    spans = [match.span(group) for match in found]
    done = found[-1].end() if len(found) == _FREE_MATCHES else len(text)
    while done < len(text):
        offset, edge = max(0, done - 1), done + _WINDOW  # one character back, for \b and ^ to see
        for match in pattern.finditer(text[offset : edge + _WINDOW], done - offset):
            if offset + match.start() >= edge:
                break
            spans.append((offset + match.start(group), offset + match.end(group)))
            done = offset + match.end()
        done = max(done, edge)
    yield from ((start, end) for start, end in spans if start < end)


def without(spans: Iterable[Span], text: str) -> str:
    """Takes spans in order, and leaves a semicolon for each."""
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    return ";".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def _sentence_up_to(text: str, start: int, end: int) -> str:
    before = text[max(0, start - _CONTEXT) : start]
    return before[max(before.rfind(stop) for stop in (". ", "! ", "? ", "\n")) + 1 :] + text[start:end]
