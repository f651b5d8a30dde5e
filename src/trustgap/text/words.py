"""Tells words that give nothing away from those that might."""

import re
from collections import defaultdict
from pathlib import Path

EVERYDAY_FILE = Path(__file__).with_name("everyday.txt")

_GRAMMAR, _OTHERS = (
    re.sub("#.*", "", part).split() for part in EVERYDAY_FILE.read_text("utf-8").split("\n\n")
)
GRAMMAR = frozenset(_GRAMMAR)
_EVERYDAY = GRAMMAR.union(_OTHERS)
_CAPITALIZED = re.compile(r"\b(?:[A-Z]')?[A-Z][a-z][A-Za-z-]*+(?: (?:[A-Z]')?[A-Z][a-z][A-Za-z-]*+){0,3}+")
_ENDINGS = ("s", "es", "ed", "ing", "ly", "er", "ers", "est", "ment", "ments", "ful", "ness", "able", "ation")


def is_everyday(word: str) -> bool:
    """Takes a word in lower case."""
    if word in _EVERYDAY or not word.endswith(_ENDINGS):
        return word in _EVERYDAY
    stems = [word.removesuffix(ending) for ending in _ENDINGS if word.endswith(ending)]
    forms = (
        form
        for stem in stems
        if len(stem) > 2
        for form in (stem, stem + "e", re.sub("i$", "y", stem), re.sub(r"(.)\1$", r"\1", stem))
    )
    return not _EVERYDAY.isdisjoint(forms)


def is_like(one: str, other: str) -> bool:
    """Whether their longest common subsequence has three quarters of their mean length."""
    places: dict[str, int] = defaultdict(int)
    for place, letter in enumerate(one):
        places[letter] |= 1 << place
    unmatched = every = (1 << len(one)) - 1  # a row of the usual table, as bits (Hyyrö's method)
    for letter in other:
        met = unmatched & places[letter]
        unmatched = ((unmatched + met) | (unmatched - met)) & every
    return 8 * (len(one) - unmatched.bit_count()) >= 3 * (len(one) + len(other))


def names_in(text: str) -> list[str]:
    """Runs of capitalized words that may be names. "Mark Green" may; "Home Address" is told apart by its kind."""
    found = []
    for run in _CAPITALIZED.finditer(text):
        words = run[0].split()
        opens = not text[max(0, run.start() - 2) : run.start()].strip(" .")
        if words[0].lower() in GRAMMAR and (opens or len(words) == 1):
            words, opens = words[1:], False
        is_rare = not all(is_everyday(part) for word in words for part in word.lower().split("-"))
        if (
            is_rare
            or (len(words) > 1 and not opens)
            or (words and text.startswith("'s", run.end()) and not opens)
        ):
            found.append(" ".join(words))
    return found
