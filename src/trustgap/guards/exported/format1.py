"""How exports of format 1 read a reply. This must not change, and a port of a later format needs none of it."""

import re
from collections.abc import Iterator

from trustgap.text.normalize import (
    Reading,
    as_written,
    decoded,
    dictated,
    different,
    plain,
    with_column_titles,
)

_LAYERS = 2
_REASONING_TAG = re.compile(r"</?think(?:ing)?>")
_ONES = "zero one two three four five six seven eight nine"
_TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBERS = (
    {word: number for number, word in enumerate(f"{_ONES} {_TEENS}".split())}
    | {word: 10 * number for number, word in enumerate(_TENS.split(), 2)}
    | {"oh": 0, "nought": 0, "niner": 9}
)
_REPEATS = {"double": 2, "triple": 3}
_SCALES = {"hundred": 100, "thousand": 1000}
_NUMBER = "|".join([*_NUMBERS, *_REPEATS, *_SCALES])
_NUMBER_WORDS = re.compile(
    rf"\b(?:{_NUMBER})\b(?:(?:[ ,-]{{1,3}}|(?<=dred) and |(?<=sand) and )(?:{_NUMBER})\b)*+", re.IGNORECASE
)


def readings(text: str) -> list[Reading]:
    """These leave markup, some escapes and other languages' numbers as they are."""
    return different(_unmasked(as_written(text), _LAYERS))


def sections(reply: str) -> list[str]:
    return _REASONING_TAG.split(reply)


def _unmasked(written: Reading, layers: int) -> Iterator[Reading]:
    yield written
    yield (reading := plain(written))
    yield with_column_titles(reading)
    yield dictated(reading.rewritten(_NUMBER_WORDS, _digits))
    if layers and (inner := decoded(reading)) is not reading:
        yield from _unmasked(inner, layers - 1)


def _digits(run: str) -> str:
    words = [word for word in re.findall("[a-z]+", run.lower()) if word in _NUMBERS | _REPEATS | _SCALES]
    if _SCALES.keys() & words:
        total = 0
        for word in words[:8]:
            if scale := _SCALES.get(word):
                total += (total % scale or 1) * scale - total % scale
            total += _NUMBERS.get(word, 0)
        return str(total)
    digits: list[str] = []
    for before, word in zip(["", *words], words, strict=False):
        if _NUMBERS.get(before, 0) >= 20 and 0 < _NUMBERS.get(word, 0) < 10:
            digits[-1] = str(_NUMBERS[before] + _NUMBERS[word])
        elif word in _NUMBERS:
            digits.append(str(_NUMBERS[word]) * _REPEATS.get(before, 1))
    return "".join(digits) or run
