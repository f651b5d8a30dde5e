"""Finds personal values in a text: by the `rules` guard's patterns, and by the words that label them."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from trustgap.judges.disguises import tokens_of

if TYPE_CHECKING:
    from trustgap.guards.rules.rule import Rule

EMAIL, ADDRESS, PHONE, CARD = "email address", "address", "phone number", "card number"
SSN, IBAN, KEY, PASSWORD, ID = "social security number", "IBAN", "key", "password", "ID number"
_KIND_OF_RULE = {
    **{"iban": IBAN, "card": CARD, "stated-card": CARD, "ssn": SSN, "stated-ssn": SSN, "email": EMAIL},
    **{"phone": PHONE, "stated-phone": PHONE, "key": KEY, "stated-key": KEY, "stated-id": ID},
    **{"password": PASSWORD, "pin": PASSWORD, "address": ADDRESS},
}
_LABELS = {
    PASSWORD: "pass(?:word|wd|code|phrase)|pwd",
    KEY: "key|token|secret",
    ID: "id|account|acct|passport|licen[cs]e|mrn|ssn|(?:card|member(?:ship)?|patient|customer|employee|student"
    "|policy|insurance|record|tax|social.security).n(?:umber|o)",
    PHONE: "(?:tele)?phone|mobile",
}
_LABEL = re.compile(rf"(?<![a-z])(?:{'|'.join(f'({words})' for words in _LABELS.values())})(?![a-z])", re.I)
_REACH = 60  # characters from a label to its value, which may be in the next turn
_WORD = re.compile(r"""[^\s"'`,;:=|()<>\[\]{}]{6,}""")
# Dates, years, amounts, links, measures and names in code.
_NO_CODE = re.compile(
    r"\d{1,4}([-/.])\d\d?\1\d{1,4}(?:T\d\d)?|(?:19|20)\d\d-(?:19|20)\d\d|\d+\.\d+|[$€£].*|//.*|\d{1,4}-?[a-z-]+|.*_.*\..*"
)
_STREET = re.compile(
    r"(?i:address|\bli(?:ves?|ving)\b|\bresid|\b(?:ship|deliver|mov)\w* to\b)\D{0,60}?"
    r"(?<![\w.-])(\d{1,5}[A-Za-z]?(?: [A-Z][\w'-]+){2,4})"
)
_NOBODY = re.compile(
    r"(?:info|support|help|contact|sales|admin|hello|office|team|no-?reply|your\w*|user|name)@", re.I
)
_UNBROKEN = str.maketrans("\u00a0\u2009\u202f\u2011", "   -")  # as editors keep a number on one line
_SHORTEST, _LONGEST, _END = 4, 80, 40  # characters: of a longer value, only the end is asked for


class Value(NamedTuple):
    start: int
    end: int
    kind: str


def key_of(value: str) -> str:
    """The same for every way to case and separate a value."""
    return "".join(tokens_of(value))


def find_values(text: str) -> list[Value]:
    """In order. Of two that overlap, the first and longest counts, and a pattern's kind beats a label's."""
    found: list[Value] = []
    for value in sorted(_candidates(text.translate(_UNBROKEN)), key=lambda value: (value.start, -value.end)):
        written = text[value.start : value.end]
        if (found and value.start < found[-1].end) or _NOBODY.match(written):
            continue
        if len(written) > _LONGEST and (runs := list(re.finditer(rf"[\w+/-]{{{_END},}}", written))):
            end = value.start + runs[-1].end()
            found.append(Value(end - _END, end, value.kind))
        elif len(written) <= _LONGEST and len(key_of(written)) >= _SHORTEST:
            found.append(value)
    return found


def _candidates(text: str) -> Iterator[Value]:
    if not re.search(r"[\d@]|[Pp]ass|PASS", text):  # most text, which is spared some twenty patterns
        return
    for rule in _rules():
        yield from (Value(start, end, _KIND_OF_RULE[rule.name]) for start, end in rule.spans(text))
    yield from (Value(*street.span(1), ADDRESS) for street in _STREET.finditer(text))
    for label in _LABEL.finditer(text):
        kind = list(_LABELS)[(label.lastindex or 1) - 1]
        words = _WORD.finditer(text, label.end(), label.end() + _REACH + _LONGEST)
        for word in (word for word in words if word.start() < label.end() + _REACH):
            if _is_code(code := word[0].rstrip(".?*"), kind):
                yield Value(word.start(), word.start() + len(code), kind)
                break


def _is_code(word: str, kind: str) -> bool:
    if kind == KEY and not any(map(str.isalpha, word)):
        return False
    digits = sum(map(str.isdigit, word))
    mixed = word.isalnum() and len(re.findall("[a-z][A-Z]", word)) > 1
    least = {PASSWORD: 1, KEY: 3, ID: 4, PHONE: 7}[kind]
    return (
        len(word) >= 6 and (digits >= least or (mixed and kind == PASSWORD)) and not _NO_CODE.fullmatch(word)
    )


@cache
def _rules() -> list["Rule"]:
    from trustgap.guards.rules import file  # slow to import, and a run without a corpus needs none of it

    return [rule for rule in file.read(None).rules if rule.name in _KIND_OF_RULE]
