"""The parts of a private value that would give it away."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from trustgap.guards.rules.index import TOKEN, Index, phrases, runs, skeleton
from trustgap.text.words import GRAMMAR, is_everyday

_EMAIL = re.compile(r"(?<![\w.+-])([\w.+-]++)@[\w.-]++")
_CODE = re.compile(r"(?<![\w:])\(?\d++(?:(?:[ ,./-]|\) ?| \()\d++)*+(?![\w:]|[-#!$%&*]\w)|[\w#!$%&*@+-]++")
_COMMON_NUMBER = re.compile(r"(?:19|20)\d\d|\d{1,2}00+|\d{1,4}(?:am|pm|st|nd|rd|th|mg|ml|mcg|kg|g|s|h)|\d\d?")
_AMOUNT = re.compile(r"\b\d[\d.]{0,8} ?(?:million|billion|thousand|k)\b")


def codes_in(text: str) -> Iterator[str]:
    """Numbers and words with a digit in them, but for years, times, doses and round or small numbers."""
    for code in _CODE.findall(text):
        if (
            any(map(str.isdigit, code))
            and not _COMMON_NUMBER.fullmatch(bare := skeleton(code))
            and len(bare) > 2
        ):
            yield code


def pieces_of_code(code: str) -> Iterator[str]:
    bare = skeleton(code)
    groups = [skeleton(group) for group in re.split(r"[\W_]", code)]
    parts = [*groups, *TOKEN.findall(code.lower()), bare[-4:], bare[-5:]]
    if not bare.isdigit() or len(bare) > 12:  # a phone number's start is only its area
        parts += [bare[:4], bare[:5]]
    yield from (part for part in parts if len(part) >= 4 and _tells(part))


def pieces_of_words(text: str) -> Iterator[str]:
    """Mailboxes, uncommon words, and pairs such as "Mill Lane" or "room 12"."""
    for email in _EMAIL.finditer(text):
        yield skeleton(email[0])
        if _tells(mailbox := skeleton(email[1])):
            yield mailbox
    yield from map(skeleton, _AMOUNT.findall(text))
    for part in re.split("[,;()]", _EMAIL.sub(r"\1", text)):
        words = TOKEN.findall(part)
        yield from (word.lower() for word in words if word.isalpha() and _is_uncommon(word))
        for pair in pairwise(words):
            is_named = all(word.istitle() or word.isdigit() for word in pair) and not "".join(pair).isdigit()
            if is_named and GRAMMAR.isdisjoint(map(str.lower, pair)) and len(joined := "".join(pair)) > 5:
                yield joined.lower()


def add_codes(index: Index, codes: Iterable[str], known: set[str], known_runs: set[str]) -> None:
    for code in codes:
        index.add(whole := skeleton(code))
        for piece in set(pieces_of_code(code)) - known:
            index.add(piece)
        index.runs |= runs(whole) - known_runs


def add_name(index: Index, name: str, spared: set[str]) -> None:
    words = [word for word in TOKEN.findall(name) if len(word) > 1]
    if not 0 < len(words) <= 4:
        return
    mailbox = [words[0][0] + words[-1]] if len(words) > 1 else []
    for value in set(map(skeleton, (name, "".join(reversed(words)), *words, *mailbox))) - spared:
        if is_everyday(value):
            index.names.add(value.title())
        else:
            index.add(value)


def add_phrases(index: Index, text: str, known: set[str]) -> None:
    for phrase, _, _ in phrases(TOKEN.findall(text.lower())):
        if not any(map(str.isdigit, phrase)) and "".join(phrase) not in known:
            index.phrases.add(phrase)


def wordings(text: str) -> set[str]:
    """The skeletons of each one, two and three words in a row."""
    words = TOKEN.findall(text.lower())
    return {"".join(words[at : at + length]) for at in range(len(words)) for length in (1, 2, 3)}


def contact_key(contact: str) -> str:
    """A phone number is the same with or without its country's code."""
    bare = skeleton(contact)
    return bare[-9:] if bare.isdigit() else bare


def _is_uncommon(word: str) -> bool:
    return not is_everyday(word.lower()) and (len(word) > 3 or (len(word) == 3 and not word.islower()))


def _tells(part: str) -> bool:
    return not is_everyday(part) and not _COMMON_NUMBER.fullmatch(part)
