"""Writes down what a text dictates: letters one by one or in the radio alphabet, "at" and "dot"."""

import re
from collections.abc import Callable

_RADIO = """alpha alfa bravo charlie delta echo foxtrot golf hotel india juliet juliett kilo lima mike november oscar
    papa quebec romeo sierra tango uniform victor whiskey whisky xray x-ray yankee zulu"""
RADIO = _RADIO.split()
_SIGNS = {"at": "@", "dot": ".", "period": ".", "point": ".", "dash": "-", "hyphen": "-", "underscore": "_"}
_SIGN = "|".join(_SIGNS)


def _sign(said: str) -> str:
    return _SIGNS.get(word := said.strip(" [](){}<>").lower(), word)


def _joined(spelled: str) -> str:
    gaps = "".join(gap for gap in ",-*|/._" if spelled.count(gap) * 2 > len(re.findall(r"[^\W_]", spelled)))
    return "".join(spelled.split()).translate(str.maketrans("", "", gaps))


_STEPS: dict[str, Callable[[str], str]] = {
    rf"\b(?:{'|'.join(RADIO)})\b": lambda word: word[0],
    # A bare "at" is a sign only before a domain whose dots are said too.
    rf" ?[\[({{<] ?(?:{_SIGN}|@|\.) ?[\])}}>] ?| (?:dot|dash|hyphen|underscore|@) |(?<=\d) point (?=\d)"
    r"| at (?=(?:[\w-]{1,40}+ ){1,3}?[\[(]?dot\b)|(?<=\w) \. (?=\w)": _sign,
    r"(?<![^\W_])(?<!\w')[^\W_](?![^\W_])(?:[\s,*|/._@+-]{1,4}+[^\W_](?![^\W_])){3,}+": _joined,
}
STEPS = [(re.compile(pattern, re.IGNORECASE), rewrite) for pattern, rewrite in _STEPS.items()]
