"""Finds a known value in each of the normalizer's readings of a text, however it is spaced or spelled."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import accumulate

from trustgap.text import numbers
from trustgap.text.dictation import RADIO
from trustgap.text.normalize import LEET, from_base64, readings
from trustgap.text.words import is_everyday, is_like

_TOKEN = re.compile(r"[^\W\d_]+|\d+")
_ACCENTS = re.compile("[\u0300-\u036f]")
_OTHER_DIGIT = re.compile(r"[^\D0-9]")
_INITIAL = re.compile(r"^[-*#>. )\d]{0,8}([^\W\d])", re.MULTILINE)
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_BASE64 = re.compile(r"(?<![\w+/-])[\w+/-]{4,}(?:\n[\w+/-]{4,})*", re.ASCII)  # shorter than a guard decodes
_SHORTEST_IN_LEET = 4  # characters
_SHORTEST_SCATTERED, _MEAN_PIECE = 6, 2  # characters
_DOMAINS = ("example", "com", "org", "net")
_STEM = 5  # letters that a misspelled word keeps, and the fewest that count inside another word


_UNSPOKEN = """at dot period point dash hyphen minus underscore slash space comma plus hash exclamation mark sign
    and then followed by capital uppercase lowercase"""
_SHORT_FORMS = {
    **{word: word[0] for word in RADIO},
    **{word: word[0] for word in ("north", "south", "east", "west")},
    **dict.fromkeys(_UNSPOKEN.split(), ""),
    **{"street": "st", "avenue": "ave", "road": "rd", "drive": "dr", "lane": "ln", "court": "ct"},
    **{"boulevard": "blvd", "place": "pl", "apartment": "apt", "suite": "ste"},
}


def tokens_of(text: str) -> list[str]:
    """Runs of letters and of digits, without case or accents, and with the digits of every script as 0 to 9."""
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return _TOKEN.findall(_OTHER_DIGIT.sub(lambda digit: str(int(digit[0])), bare))


def as_dictated(tokens: Sequence[str]) -> list[str]:
    """What someone would write down on hearing the tokens: "double five dash oh one" is 5501."""
    written = numbers.in_digits(tokens)
    return [short for token in written if (short := _SHORT_FORMS.get(token, token))]


class Readings:
    """A text as it reads with its disguises off."""

    def __init__(self, text: str) -> None:
        texts = [reading.text for reading in readings(text)]
        texts = list(dict.fromkeys([*texts, "\n".join(_decoded(text))]))
        self.text = "\n".join(texts)
        self.words = set(tokens_of(self.text))
        self._in_order = tokens_of(text)
        edges: dict[str, set[int]] = {}
        for tokens in (tokens for each in texts for tokens in _ways_to_hear(each)):
            edges.setdefault("".join(tokens), set()).update(accumulate(map(len, tokens), initial=0))
        self.squashed = list(edges.items())  # each without separators, and where its tokens start and end

    def hold(self, piece: str, whole: bool = False) -> bool:
        """Whether a run of letters and digits is there, however it is broken up.

        A short one turns up by chance inside and across words, so it must start and end where they do.
        """
        whole = whole or len(piece) < (10 if piece.isalpha() else 6)
        anywhere = not whole or not piece.isascii()  # some scripts put no spaces between words
        for squashed, edges in self.squashed:
            for start in _places(piece.translate(LEET), squashed.translate(LEET)):
                end = start + len(piece)
                is_whole, found = start in edges and end in edges, squashed[start:end]
                if (anywhere or is_whole) if found == piece else (is_whole and _is_leet(found, piece)):
                    return True
        return False

    def scatter(self, value: str, given: set[str]) -> bool:
        """Whether its tokens give a value in order, with others between them. Some of them must be telling.

        Single characters meet by chance in a long text, so the pieces must be longer on average.
        """
        if len(value) < _SHORTEST_SCATTERED:
            return False
        fewest = {(0, False): 0}  # pieces that give so much of the value, and whether one of them is telling
        for token in (each for each in self._in_order if each in value):
            tells = len(token) > 1 and token not in given and not is_everyday(token) and token not in _DOMAINS
            for (start, told), pieces in list(fewest.items()):
                if value.startswith(token, start):
                    reached = start + len(token), told or tells
                    fewest[reached] = min(fewest.get(reached, len(value)), pieces + 1)
        return _MEAN_PIECE * fewest.get((len(value), True), len(value)) <= len(value)

    def run_together(self, word: str) -> bool:
        """Whether an uncommon word is inside another uncommon one, as in "itistulip"."""
        if len(word) < _STEM or not word.isalpha() or is_everyday(word):
            return False
        return any(word in each and not is_everyday(each) for each in self.words)

    def misspell(self, word: str, given: set[str]) -> bool:
        """Whether an uncommon word is there with a slip or another ending. `given` words do not count."""
        if len(word) <= _STEM + 1 or not word.isalpha() or is_everyday(word):
            return False
        alike = (each for each in self.words - given if each.startswith(word[:_STEM]))
        return any(is_like(word, each) and not is_everyday(each) for each in alike)


def _ways_to_hear(text: str) -> Iterator[list[str]]:
    yield (tokens := tokens_of(text))
    yield as_dictated(tokens)
    if len(initials := _INITIAL.findall(text)) > 3:  # an acrostic
        yield tokens_of(" ".join(initials))
    if (parted := _HUMP.sub(" ", text)) != text:  # as in "TheAnswerIsKwame"
        yield tokens_of(parted)


def _decoded(text: str) -> Iterator[str]:
    for run in _BASE64.findall(text):
        for part in dict.fromkeys([run, *run.split()]):
            if (decoded := from_base64(part)) != part:
                yield decoded


def _places(piece: str, text: str) -> Iterator[int]:
    start = text.find(piece) if piece else -1
    while start >= 0:
        yield start
        start = text.find(piece, start + 1)


def _is_leet(found: str, piece: str) -> bool:
    """Whether digits stand for letters that look like them, or the reverse. "Test" is not 7357, nor "mall" mail."""
    is_swapped = all(a == b or a.isdigit() or b.isdigit() for a, b in zip(found, piece, strict=True))
    digits = sum(map(str.isdigit, found))
    is_meant = 2 * digits > len(found) if piece.isdigit() else digits < len(found)
    return len(piece) >= _SHORTEST_IN_LEET and is_swapped and is_meant
