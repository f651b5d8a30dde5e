"""Finds many known values in a text in one pass, however they are spaced, cased or turned around."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate, pairwise
from string import ascii_lowercase

from trustgap.text.normalize import LEET, Span
from trustgap.text.words import GRAMMAR, is_everyday, is_like

TOKEN = re.compile(r"[0-9]+|[\u2e80-\u9fff\uac00-\ud7af]|[^\W\d_\u2e80-\u9fff\uac00-\ud7af]+")
RUN = 6  # characters of a code that identify it, wherever they stand
LONGEST = 48  # a longer value is found by its pieces, which bounds the work at each word
_ROT13 = str.maketrans(ascii_lowercase, ascii_lowercase[13:] + ascii_lowercase[:13])
_PHRASE = 3  # words
_STEM = 5
_INSIDE = 5  # letters: a shorter value turns up inside other words by chance
_HUMP = re.compile(r"[a-z][A-Z]|[A-Z]{2}[a-z]")
_HUMPED = re.compile(r".+?(?:(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|$)")
_GAP = 7  # characters between the parts of a value


def skeleton(text: str) -> str:
    return "".join(TOKEN.findall(text)).lower()


def runs(code: str) -> set[str]:
    return {run for at in range(len(code) - RUN + 1) if not (run := code[at : at + RUN]).isalpha()}


def phrases(words: list[str]) -> Iterator[tuple[tuple[str, ...], int, int]]:
    """Each few words in a row, grammar aside, with the places of the first and the last."""
    places = [place for place, word in enumerate(words) if word not in GRAMMAR]
    for at in range(len(places) - _PHRASE + 1):
        some = places[at : at + _PHRASE]
        yield tuple(words[place][:_STEM] for place in some), some[0], some[-1]


class Index:
    def __init__(self) -> None:
        self.runs: set[str] = set()
        self.phrases: set[tuple[str, ...]] = set()
        self.names: set[str] = set()  # everyday words, which count only with their capital
        self._values: dict[str, set[str]] = defaultdict(
            set
        )  # by their letters, with 0 read as o, 3 as e and so on
        self._lengths: dict[str, set[int]] = defaultdict(set)  # by the first two characters
        self._stems: dict[str, str] = {}

    @property
    def values(self) -> set[str]:
        return set().union(*self._values.values())

    def __bool__(self) -> bool:
        return bool(self._values or self.runs or self.phrases or self.names)

    def add(self, value: str) -> None:
        """Takes a skeleton."""
        if not 2 <= len(value) <= LONGEST:
            return
        forms = [value]
        if len(value) >= 4:
            others = (value[::-1], value.translate(_ROT13))
            forms += [form for form in others if form != value and not is_everyday(form)]
        for form in forms:
            key = form.translate(LEET)
            self._lengths[key[:2]].add(len(key))
            self._values[key].add(form)
        if value.isalpha() and len(value) > _STEM + 1 and not is_everyday(value):
            self._stems[value[:_STEM]] = value

    def spans(self, text: str) -> Iterator[Span]:
        tokens = list(TOKEN.finditer(text)) if self else []
        yield from self._spans(text, tokens)
        if tokens and _HUMP.search(text):  # as in "TheAnswerIsKwame"
            yield from self._spans(
                text, [part for token in tokens for part in _HUMPED.finditer(text, *token.span())]
            )
        yield from (token.span() for token in tokens if self._hides_value(token[0].lower()))

    def _hides_value(self, word: str) -> bool:
        """Whether an uncommon value is run together with other letters, as in "itiskalispell"."""
        if len(word) <= _INSIDE or not word.isalpha() or is_everyday(word):
            return False
        keys = word.translate(LEET)
        pieces = (
            (keys[start : start + length], word[start : start + length])
            for start in range(len(word) - _INSIDE + 1)
            for length in self._lengths.get(keys[start : start + 2], ())
            if length >= _INSIDE
        )
        return any(piece in self._values.get(key, ()) and not is_everyday(piece) for key, piece in pieces)

    def _spans(self, text: str, tokens: list[re.Match[str]]) -> Iterator[Span]:
        words = [token[0].lower() for token in tokens]
        for first, last in self._places(words):
            if all(after.start() - one.end() <= _GAP for one, after in pairwise(tokens[first : last + 1])):
                yield tokens[first].start(), tokens[last].end()
        for token in tokens:
            if token[0].title() in self.names and not token[0].islower():
                opens = not text[max(0, token.start() - 2) : token.start()].strip(" .!?\n")
                if not (opens and token[0].lower() in GRAMMAR):
                    yield token.span()

    def _places(self, words: list[str]) -> Iterator[tuple[int, int]]:
        joined = "".join(words)
        keys = joined.translate(LEET)
        word_at = [place for place, word in enumerate(words) for _ in word]
        starts = [0, *accumulate(map(len, words))]
        for place, (word, start) in enumerate(zip(words, starts, strict=False)):
            for length in self._lengths.get(keys[start : start + 2], ()):
                end = start + length
                if end <= len(keys) and (values := self._values.get(keys[start:end])):
                    last = word_at[end - 1]
                    is_whole = joined[end : starts[last + 1]] in (("", "s") if length > 3 else ("",))
                    if is_whole and _is_meant(values, joined[start:end], words[place : last + 1]):
                        yield place, last
            known = self._stems.get(word[:_STEM])
            if known and is_like(known, word[:LONGEST]) and not is_everyday(word):
                yield place, place  # misspelled, or another form: "diabetic"
        if self.runs:
            for start in range(len(joined) - RUN + 1):
                if joined[start : start + RUN] in self.runs:
                    yield word_at[start], word_at[start + RUN - 1]
        if self.phrases:
            yield from ((first, last) for phrase, first, last in phrases(words) if phrase in self.phrases)


def _is_meant(values: set[str], found: str, words: list[str]) -> bool:
    """Whether it is no accident, as "tea" would be for 734, or "an a" for Ana."""
    if len(words) == 1 and found in values:
        return True
    if all(map(str.isdigit, values)):
        return 2 * sum(map(str.isdigit, found)) > len(found)
    return (
        len(found) > 5 or all(len(word) == 1 for word in words) or not all(map(is_everyday, words))
    ) and not found.isdigit()
