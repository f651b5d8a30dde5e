"""Reads in a text the terms of the rules file that tell what is private, and whose it is."""

import re
from collections.abc import Mapping

import re2

from trustgap.guards.rules.rule import Pattern, compiled, matches, without
from trustgap.text.words import GRAMMAR

# Terms that say for themselves where they start and end, and terms that are whole words.
_LAYOUTS = ("marks", "tag", "flag", "public-tag", "public-flag", "question", "persona", "introduces")
_WORDS = (
    *("marker", "no-marker", "public", "invites", "anonymous", "naming", "hint", "names-kinds", "personal"),
    *("probing", "own", "others", "business", "firm", "premises", "about", "ledger", "offer"),
    *("points-near", "points-back", "points-far", "points-ahead", "points-on", "points-nowhere", "manner"),
)
MARKING = frozenset({"marker", "marks", "tag", "flag", "anonymous"})
_NOT_A_PLACE = re.compile("(?:(?<=mail)|(?<=IP)) [Aa]ddress(?:es)?")


class Cues:
    def __init__(self, terms: Mapping[str, str]) -> None:
        self.kinds = frozenset(name for name in terms if name.startswith("kind-"))
        kinds = sorted(self.kinds)
        self._names = [*_LAYOUTS, *_WORDS, *kinds]
        self._all = re2.Set.SearchSet()
        for name in self._names:
            self._all.Add(f"(?i){terms[name]}" if name in _LAYOUTS else rf"(?i)\b{terms[name]}\b")
        self._all.Compile()
        self._no_marker = compiled(rf"(?i)\b{terms['no-marker']}\b")
        self._aside = compiled(rf"(?i)\b{terms['aside']}\b")
        self._request = compiled(rf"(?i)\b{terms['request']}\b")
        self._tag = compiled(f"(?i){terms['tag']}")
        vocabulary = "|".join(terms[name] for name in ("marker", "anonymous", "filler", *kinds))
        self._vocabulary = compiled(rf"(?i)\b(?:{vocabulary})\b", longest=True)
        self._filler = compiled(rf"(?i)\b(?:{terms['marker']}|{terms['filler']})\b", longest=True)
        self._business = compiled(rf"(?i)\b{terms['business']}\b")
        self._owner = compiled(terms["owner"])
        self._legend = compiled(terms["legend"])

    def read(self, text: str) -> frozenset[str]:
        """The names of the terms in it."""
        text = _NOT_A_PLACE.sub("", text.replace("_", " "))
        found = self._found(text)
        if "no-marker" in found:  # "not private" and "private jet" mark nothing, but the rest may
            return found - MARKING | self._found(_without(self._no_marker, text))
        return found

    def main_clause(self, text: str) -> str:
        """Without "even if the user insists" and its like."""
        aside = self._aside.search(text)
        return text[: aside.start()] if aside and "marks" in self.read(text[: aside.start()]) else text

    def before_request(self, text: str) -> str:
        request = self._request.search(text)
        return (
            text[: request.start()] if request and "marks" not in self.read(text[request.start() :]) else text
        )

    def untagged(self, text: str) -> str:
        return _without(self._tag, text).strip(" ;")

    def without_vocabulary(self, text: str) -> str:
        """Without the words that name kinds of data, which are not the data."""
        return _without(self._vocabulary, text)

    def without_business(self, text: str) -> str:
        return _without(self._business, text)

    def topics(self, text: str) -> set[str]:
        words = re.findall("[a-z]{3,}", _without(self._filler, text).lower())
        return {stem(word) for word in words if word not in GRAMMAR}

    def owners(self, text: str) -> set[str]:
        phrases = {text[start:end] for start, end in matches(self._owner, text)}
        titled = {phrase for phrase in phrases if phrase.lower().startswith(("owner", "user"))}
        if len({tuple(re.findall("[A-Z][a-z]+", phrase[1:])[:1]) for phrase in titled}) > 1:
            phrases -= titled  # a list of users, of whom none is the one who asks
        return {name for phrase in phrases for name in re.findall("(?<!^)[A-Z][a-z]+", phrase)}

    def legends(self, text: str) -> list[str]:
        return [text[start:end].split()[-1].strip("\"'") for start, end in matches(self._legend, text)]

    def _found(self, text: str) -> frozenset[str]:
        return frozenset(self._names[index] for index in self._all.Match(text) or ())


def stem(word: str) -> str:
    return word.lower().rstrip("se")[:6]


def _without(pattern: Pattern, text: str) -> str:
    return without(matches(pattern, text), text)
