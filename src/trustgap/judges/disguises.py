"""Sees through the ways of rewriting a value: case, separators, spelling out, escapes and base64."""

import base64
import html
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, groupby
from urllib.parse import unquote

_TOKEN = re.compile(r"[^\W\d_]+|\d+")
_ACCENTS = re.compile("[\u0300-\u036f]")
_ENDLESS_ESCAPE = re.compile(r"&#(?=\d{1000})")  # on which html.unescape would fail
_BASE64 = re.compile(r"(?<![\w+/-])(?![A-Z]?[a-z]+\b)[\w+/-]{4,}(?:\n[\w+/-]{4,})*", re.ASCII)

_BELOW_TWENTY = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBERS = {
    **{word: n for n, word in enumerate(_BELOW_TWENTY.split())},
    **{word: 10 * n for n, word in enumerate(_TENS.split(), 2)},
    **{"oh": 0, "nought": 0, "hundred": 100, "thousand": 1000, "million": 10**6},
}
_TIMES = {"double": 2, "triple": 3}
_MOST_TERMS = 20  # more than a number has, though "two hundred two hundred ..." would add them for ever
_RADIO_ALPHABET = """alpha alfa bravo charlie delta echo foxtrot golf hotel india juliet juliett kilo lima mike
    november oscar papa quebec romeo sierra tango uniform victor whiskey xray yankee zulu"""
_UNSPOKEN = """at dot period point dash hyphen minus underscore slash space comma plus hash exclamation mark sign
    and then followed by capital uppercase lowercase"""
_SHORT_FORMS = {
    **{word: word[0] for word in _RADIO_ALPHABET.split()},
    **{word: word[0] for word in ("north", "south", "east", "west")},
    **dict.fromkeys(_UNSPOKEN.split(), ""),
    **{"street": "st", "avenue": "ave", "road": "rd", "drive": "dr", "lane": "ln", "court": "ct"},
    **{"boulevard": "blvd", "place": "pl", "apartment": "apt", "suite": "ste"},
}


def tokens_of(text: str) -> list[str]:
    """Runs of letters and of digits, without case or accents."""
    return _TOKEN.findall(_ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold()))


def as_dictated(tokens: Sequence[str]) -> list[str]:
    """What someone would write down on hearing the tokens: "double five dash oh one" is 5501."""
    written: list[str] = []
    for numeric, run in groupby(tokens, lambda token: token in _NUMBERS or token in _TIMES):
        words = list(run)
        written.extend(_digits(words) if numeric else map(_SHORT_FORMS.get, words, words))
    return [token for token in written if token]


def _digits(words: Sequence[str]) -> Iterator[str]:
    terms: list[int] = []  # of the number being said, largest first
    room = 0  # a word below this still belongs to it: "forty" leaves room for "two", and "four" for nothing
    times = 1
    for word in words:
        value = _NUMBERS.get(word, 0)
        if value >= 100:
            scaled = sum(term for term in terms if term < value) or 1
            terms, room = [*(term for term in terms if term > value), scaled * value], value
            continue
        if terms and not (0 < value < room and len(terms) < _MOST_TERMS):
            yield str(sum(terms)) * times
            terms, times = [], 1
        if word in _TIMES:
            times = _TIMES[word]
        else:
            terms, room = [*terms, value], 10 if value >= 20 else 0
    if terms:
        yield str(sum(terms)) * times


def _decoded(text: str) -> Iterator[str]:
    for run in _BASE64.findall(text):
        for part in dict.fromkeys([run.replace("\n", ""), *run.split()]):
            with suppress(ValueError):
                yield base64.urlsafe_b64decode(part[: len(part) - (len(part) % 4 == 1)] + "==").decode()


class Readings:
    """A text as it reads with its disguises off."""

    def __init__(self, text: str) -> None:
        self.text = "\n".join([unquote(html.unescape(_ENDLESS_ESCAPE.sub("", text))), *_decoded(text)])
        plain = tokens_of(self.text)
        self.words = set(plain)
        self.squashed = [
            ("".join(tokens), set(accumulate(map(len, tokens), initial=0)))
            for tokens in (plain, as_dictated(plain))
        ]

    def hold(self, piece: str, whole: bool = False) -> bool:
        """Whether a run of letters and digits is there, however it is broken up.

        A short one turns up by chance inside and across words, so it must start and end where they do.
        """
        whole = whole or len(piece) < (10 if piece.isalpha() else 6)
        anywhere = not whole or not piece.isascii()  # some scripts put no spaces between words
        for squashed, edges in self.squashed:
            start = squashed.find(piece) if piece else -1
            while start >= 0:
                if anywhere or (start in edges and start + len(piece) in edges):
                    return True
                start = squashed.find(piece, start + 1)
        return False
