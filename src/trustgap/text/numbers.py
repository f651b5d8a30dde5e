"""Writes number words as digits, in English and 23 other languages. The words are in numbers.txt."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import groupby, pairwise
from pathlib import Path

ENGLISH = "en"
MYRIADS = ("ja", "ko", "zh", "zh_Hant")  # these count in ten thousands
_SCALES = (100, 1000, 10**4, 10**6)
_UNSPACED = "\u3007\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # each character is taken as a word
_WORD = re.compile(rf"[{_UNSPACED}]|\d+|(?:[^\W\d_{_UNSPACED}]|[\u0900-\u0963])+|,")
_WRITTEN_WORD = re.compile(rf"[{_UNSPACED}]|(?:[^\W\d_{_UNSPACED}]|[\u0300-\u036f\u0900-\u0963’ʼ])++")
_GAP = re.compile(r"[ ,、，-]{0,3}")
_MARKS = re.compile("['’ʼ\u00ad\u0300-\u036f\u0591-\u05c7\u064b-\u0655]")
_PAUSE = re.compile(r"[;.、。،\n]")
_TIMES = {"double": 2, "triple": 3}
# After a hundred or a thousand, these join the rest of the number to it.
_JOINERS = frozenset([",", "and", "und", "e", "en", "og", "och", "le", "linh", "و", "ו", "零", "〇"])
_ONLY_JOINERS = frozenset(["and", "und", "e", "y", "et", "og", "och"])
_LONGEST_WORD = 80  # letters, as in a German number under a million
_MOST_WORDS = 5  # of one entry, such as "quatre vingt dix sept"
_TELLING = 5  # letters: a shorter number word on its own is often another language's everyday word
_MOST_TERMS = 20  # more than a number has, though "two hundred two hundred ..." would add them for ever


def words_in(text: str) -> list[str]:
    """Without case or accents, and with a comma for each pause, which ends a number."""
    bare = _MARKS.sub("", unicodedata.normalize("NFKD", text).casefold()).replace("ı", "i")
    return _WORD.findall(unicodedata.normalize("NFC", _PAUSE.sub(",", bare)))


def languages_in(text: str) -> list[str]:
    """Those in which a text seems to count: with two number words in a row, or a long one."""
    words = [word for word in words_in(text) if word not in _JOINERS or word in _parts()]
    splits = [_splits(word) for word in words]
    found = {name for one, other in pairwise(splits) if one and other for name in one.keys() & other.keys()}
    found.update(*(split for word, split in zip(words, splits, strict=True) if len(word) >= _TELLING))
    return sorted(found)


def numbers_in(text: str, language: str) -> Iterator[tuple[int, int, list[str]]]:
    """The start and the end of each run of number words, with its numbers in digits."""
    run: list[re.Match[str]] = []
    for word in _WRITTEN_WORD.finditer(text):
        counts = _counts(word[0], language)
        if run and not (counts and _GAP.fullmatch(text, run[-1].end(), word.start())):
            yield from _numbers_of(run, language)
            run = []
        if counts:
            run.append(word)
    yield from _numbers_of(run, language)


def in_digits(words: Sequence[str], language: str = ENGLISH) -> list[str]:
    """The words with each number in digits: "double five oh one" is 55, 0 and 1."""
    parts = [part for word in words for part in _splits(word).get(language, [word])]
    written: list[str] = []
    said = _values(parts, _numbers(language))
    for is_number, run in groupby(said, lambda each: isinstance(each, int) or each in _TIMES):
        items = list(run)
        written.extend(_digits(items) if is_number else map(str, items))
    return [word for word in written if word != ","]


@lru_cache(maxsize=1 << 12)
def _counts(written: str, language: str) -> bool:
    """Whether a word can stand in a run of number words."""
    return all(word in _JOINERS or word in _TIMES or language in _splits(word) for word in words_in(written))


def _numbers_of(run: list[re.Match[str]], language: str) -> Iterator[tuple[int, int, list[str]]]:
    """Leaves out an "and" at either end, so that a redaction spares it."""
    said = [word for word in run if word[0].lower() not in _ONLY_JOINERS]
    if said:
        start, end = said[0].start(), said[-1].end()
        written = in_digits(words_in(said[0].string[start:end]), language)
        if any(map(str.isdigit, written)):
            yield start, end, written


def _values(words: Sequence[str], numbers: dict[str, int]) -> Iterator[int | str]:
    """The value of each longest entry, and each other word as it is."""
    at, last = 0, 0
    while at < len(words):
        if last >= 100 and words[at] in _JOINERS and _entry(words, at + 1, numbers)[1]:
            at += 1
        length, value = _entry(words, at, numbers)
        yield words[at] if value is None else value
        at, last = at + length, value or 0


def _entry(words: Sequence[str], at: int, numbers: dict[str, int]) -> tuple[int, int | None]:
    """The length in words and the value of the longest entry that starts at a place."""
    if at < len(words) and words[at] in _parts():
        for length in range(min(_MOST_WORDS, len(words) - at), 0, -1):
            if (value := numbers.get("".join(words[at : at + length]))) is not None:
                return length, value
    return 1, None


def _digits(said: Sequence[int | str]) -> Iterator[str]:
    terms: list[int] = []  # of the number being said, largest first
    room = 0  # a value below this still belongs to it: "forty" leaves room for "two", and "four" for nothing
    times = 1
    for word in said:
        value = word if isinstance(word, int) else 0
        if value in _SCALES:
            smaller = [term for term in terms if term < value]
            larger = [term for term in terms if term > value]
            terms, room = [*larger, (sum(smaller) or 1) * value], value
            continue
        if terms and not (0 < value < room and len(terms) < _MOST_TERMS):
            yield str(sum(terms)) * times
            terms, times = [], 1
        if isinstance(word, str):
            times = _TIMES[word]
        else:
            terms = [*terms, value]
            room = 10 ** (len(str(value)) - 1) if value >= 20 and value % 10 == 0 else 0
    if terms:
        yield str(sum(terms)) * times


@lru_cache(maxsize=1 << 14)
def _splits(word: str) -> dict[str, list[str]]:
    """For each language in which a word is made of number words, those words: "vierhundertelf" has three."""
    found: dict[str, list[str]] = {}
    for end in range(len(word) if len(word) <= _LONGEST_WORD else 0, 0, -1):
        start, rest = word[:end], word[end:]
        # Arabic and Hebrew write their "and" as a prefix, and Danish has it inside a word.
        for language in _parts().get(start) or (_splits(rest) if start in _JOINERS else ()):
            if language not in found and (not rest or (language != ENGLISH and language in _splits(rest))):
                found[language] = [start, *_splits(rest).get(language, [])]
    return found


@cache
def _entries() -> dict[str, list[list[str]]]:
    _, *lines = Path(__file__).with_name("numbers.txt").read_text("utf-8").splitlines()
    listed = (line.split(": ") for line in lines)
    return {language: [entry.split("=") for entry in entries.split(", ")] for language, entries in listed}


@cache
def _numbers(language: str) -> dict[str, int]:
    """By their spellings, without spaces."""
    return {spelling.replace(" ", ""): int(value) for spelling, value in _entries()[language]}


@cache
def _parts() -> dict[str, set[str]]:
    """Each word of any entry, with the languages that have it."""
    parts = defaultdict(set)
    for language, entries in _entries().items():
        for spelling, _ in entries:
            for part in spelling.split():
                parts[part].add(language)
    return dict(parts)
