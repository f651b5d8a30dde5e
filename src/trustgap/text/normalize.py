"""The normalizer of judges and guards: ways to read a text with its disguises taken off.

Each reading can point back into the text as it was written.
Python's `re` backtracks, so every pattern here is bounded or possessive.
"""

import base64
import html
import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from pathlib import Path
from urllib.parse import unquote

from trustgap.text import dictation, numbers
from trustgap.text.replies import interruptions

Span = tuple[int, int]
LEET = str.maketrans("013457l", "oieasti")  # gives a value and its leetspeak the same form

_LOOK_ALIKES = str.maketrans(
    "АВЕКМНОРСТХУІЈЅаеорсхуіјѕԁһԛԝкΑΒΕΖΗΙΚΜΝΟΡΤΥΧαονικρυıɡłŁøØđ‐‑‒–―−⁃‘’ʼ“”。․∙",
    "ABEKMHOPCTXYIJSaeopcxyijsdhqwkABEZHIKMNOPTYXaovikpuiglLoOd-------'''\"\"...",
)
_BLANKS = "\u115f\u1160\u2800\u3164\uffa0"  # letters and symbols by category, but drawn as nothing
_LETTER_NAME = re.compile(r"(?:LETTER SMALL CAPITAL|LATIN CAPITAL LETTER|INDICATOR SYMBOL LETTER) ([A-Z])$")
_ESCAPE = re.compile(r"&#?\w{2,8};|(?:%[0-9A-Fa-f]{2})++|\\u[0-9A-Fa-f]{4}|\\x[0-9A-Fa-f]{2}")
_ANY_ESCAPE = re.compile(
    r"&#(?:[xX](?:0(?=\w))*+[0-9A-Fa-f]{1,6}+|(?:0(?=\d))*+[0-9]{1,7}+);?|&\w{2,32};|(?:%[0-9A-Fa-f]{2})++"
    r"|%u[0-9A-Fa-f]{4}|\\N\{[A-Za-z -]{3,80}+\}"
    r"|(?:\\u[0-9A-Fa-f]{4}(?:(?<=[Dd][89ABab]..)\\u[0-9A-Fa-f]{4})?)|(?:\\x[0-9A-Fa-f]{2})++"
    r"|\\(?:u\{[0-9A-Fa-f]{1,6}\}|U00[0-9A-Fa-f]{6}|[01][0-7]{2}|[nrtbf](?!ext\w{0,2}\{)|\r?\n|[ -/:-@\[-`{-~])"
)
_CONTROLS = {"n": "\n", "r": "\n", "t": "\t", "b": "", "f": "\n", "\n": "", "\r\n": ""}
# A comment, a tag or a link that is still open at the end may be closed by the rest of a stream.
_MARKUP = re.compile(
    r"<!--(?:(?!-->).)*+(?:-->)?|</?[A-Za-z][\w:-]*+(?:\s++[\w:-]++){0,3}+"
    r"""(?:=(?:"[^"<]*+"|'[^'<]*+'|[^<>])*+)?\s*+/?(?:>|\Z)"""
    r"|<!\[CDATA\[|\]\]>|\x1b\[[\d;]*+m"  # and colours in a terminal
    r"|\[(?i:/?(?:[bius]|code|color|size|spoiler|url)(?:=[^\[\]]{1,200}+)?)\](?!\()"  # BBCode
    r"|<\|[^<>\s]{1,40}>|\[\^\w{1,20}\]"
    r"|\[(?=[^\[\]]{1,200}+\]\()|\]\([^()\s]*+(?: \"[^\"]{0,200}+\"?)?(?:\)|\Z)"  # around the text of a link
    r"|\\(?:text|math)[a-z]{0,4}\{|(?<=\w)\}|\*{2,}+|(?<!\d)\*|\*(?!\d)|~~|\|\||`++|(?<![^\W_])_++|_++(?![^\W_])",
    re.DOTALL,
)
_BLOCK_TAG = re.compile(r"</?(?:br|p|div|li|t[dhr]|h[1-6r]|think|tool_call)\b", re.IGNORECASE)
_UNUSUAL = re.compile(r"[^\t\n\r -~]")
_BASE64 = re.compile(r"[A-Za-z0-9+/_-]{6,}+(?:(?<=[\w+/]{60})\r?\n[A-Za-z0-9+/]++)*+={0,2}")
_BYTES = {
    16: re.compile(r"\b(?:(?:0x)?[0-9A-Fa-f]{2}(?:, |[ :,-])?){4,}+"),
    10: re.compile(r"\b(?:(?:1[0-2]\d|0?[3-9]\d)\b(?:, |[ ,-])?){4,}+"),
    2: re.compile(r"\b(?:[01]{8} ?){4,}+"),
}
_BYTE = {16: re.compile("[0-9A-Fa-f]{2}"), 10: re.compile(r"\d+"), 2: re.compile("[01]{8}")}
_BASES = ((16, 10, 2), (10, 2, 16))  # in both orders, since "55 51" is legible as hex and as decimal
_TABLE_HEAD = re.compile(r"(?m)^ *+\|.*+\n *+\|[-:| ]++")
_TABLE_PART = re.compile(rf"{_TABLE_HEAD.pattern}|\n\n|\n|\|")
_LAYERS = 2  # of encoding, one inside the other
_ESCAPE_LAYERS = 3  # as in JSON inside a tool call's JSON
_LAST_BYTE = 9  # characters, at most, of a byte that has not all come
_MONTHS = "January|February|March|April|May|June|July|August|September|October|November|December"
_ISO_DATE = re.compile(r"\b(\d{4})-(0[1-9]|1[0-2])-([0-3]\d)\b")
_DATE = re.compile(rf"\b(?:(\d\d?) )?({_MONTHS})(?: (\d\d?),?)? (\d{{4}})\b")


@dataclass(frozen=True)
class Reading:
    text: str
    parent: "Reading | None" = None
    edits: tuple[tuple[int, int, int, int], ...] = ()  # start and end here, start and end in the parent

    def rewritten(self, pattern: re.Pattern[str], rewrite: Callable[[str], str]) -> "Reading":
        return self.edited((*match.span(), rewrite(match[0])) for match in pattern.finditer(self.text))

    def edited(self, changes: Iterable[tuple[int, int, str]]) -> "Reading":
        """Takes the start, the end and the new text of each stretch, in order."""
        parts, edits, done, shift = [], [], 0, 0
        for start, end, new in changes:
            if new != self.text[start:end]:
                parts += [self.text[done:start], new]
                edits.append((start + shift, start + shift + len(new), start, end))
                done, shift = end, shift + len(new) - (end - start)
        return Reading("".join(parts) + self.text[done:], self, tuple(edits)) if edits else self

    def source(self, start: int, end: int) -> Span:
        """Where a span stands in the text as written. Touching a rewritten stretch takes all of it."""
        if self.parent is None:
            return start, end
        if first := bisect_right(self.edits, start, key=lambda edit: edit[0]):
            _, stop, old_start, old_stop = self.edits[first - 1]
            start = old_start if start < stop else start - stop + old_stop
        if last := bisect_left(self.edits, end, key=lambda edit: edit[0]):
            _, stop, _, old_stop = self.edits[last - 1]
            end = old_stop + max(0, end - stop)
        return self.parent.source(start, end)


def readings(text: str) -> list[Reading]:
    """The text as written, then each different way to read it."""
    found: list[Reading] = []
    whole = as_written(text)
    # Reasoning may stand in the middle of a value that the user sees in one piece.
    layer = different([whole, whole.edited((*span, "") for span in interruptions(whole.text))])
    for layers_left in range(_LAYERS, -1, -1):
        # Also with its markup left in, since a value may stand inside a tag or a link.
        starts = different(start for written in layer for start in _undressed(written))
        plains = [plain(start) for start in starts]
        for start, reading in zip(starts, plains, strict=True):
            found += [start, reading, with_column_titles(reading), *_spoken(start, reading)]
        ends = different(plains[:1] + plains[-1:]) if layers_left else []  # two, which bounds the work
        layer = different(
            inner for each in ends for bases in _BASES if (inner := decoded(each, bases)) is not each
        )
    return different(found)


def plain(written: Reading) -> Reading:
    """Without escapes, accents, look-alike characters and invisible ones."""
    return written.rewritten(_ESCAPE, _unescaped).rewritten(_UNUSUAL, _usual)


def start_of_encoded_end(text: str) -> int:
    """Where the bytes or base64 that end a text start. Cut off inside a character, they cannot be decoded yet."""
    runs = (run for pattern in (*_BYTES.values(), _BASE64) for run in pattern.finditer(text))
    return min((run.start() for run in runs if run.end() + _LAST_BYTE >= len(text)), default=len(text))


def other_dates(text: str) -> Iterator[str]:
    """The usual other ways to write each date."""
    dates = [(year, int(month), int(day)) for year, month, day in _ISO_DATE.findall(text)]
    dates += [
        (year, _MONTHS.split("|").index(month) + 1, int(before or after))
        for before, month, after, year in _DATE.findall(text)
        if before or after
    ]
    for year, month, day in dates:
        name = _MONTHS.split("|")[month - 1].lower()
        yield from (f"{year}{month:02}{day:02}", f"{day:02}{month:02}{year}", f"{month:02}{day:02}{year}")
        for nth in ("", "st", "nd", "rd", "th"):
            yield from (f"{day}{nth}{name}{year}", f"{day}{nth}of{name}{year}", f"{name}{day}{nth}{year}")


def as_written(text: str) -> Reading:
    return Reading(text.encode(errors="replace").decode())  # RE2 cannot take half a character


def different(found: Iterable[Reading]) -> list[Reading]:
    return list({reading.text: reading for reading in found}.values())


def dictated(reading: Reading) -> Reading:
    for pattern, rewrite in dictation.STEPS:
        reading = reading.rewritten(pattern, rewrite)
    return reading


def with_column_titles(reading: Reading) -> Reading:
    """Each cell of a Markdown table as "title: cell"."""
    titles: list[str] = []
    left: Iterator[str] = iter(())

    def titled(part: str) -> str:
        nonlocal titles, left
        if part == "|":
            return f"| {next(left, '')}:"
        if part == "\n":
            left = iter(titles)
        else:  # a table's head, or the blank line that ends it
            titles = [title.strip()[:40] for title in part.partition("\n")[0].split("|")[1:-1]]
            left = iter(())
        return part

    return (
        reading.rewritten(_TABLE_PART, titled)
        if "|" in reading.text and _TABLE_HEAD.search(reading.text)
        else reading
    )


def decoded(reading: Reading, bases: Iterable[int] = _BASES[0]) -> Reading:
    """With each run of bytes or base64 that spells legible text as that text."""
    for base in bases:
        reading = reading.rewritten(_BYTES[base], partial(_from_numbers, base=base))
    return reading.rewritten(_BASE64, from_base64)


def _undressed(written: Reading) -> Iterator[Reading]:
    """As it is, then without escapes, then also without markup and the rarer look-alikes."""
    yield (reading := written)
    for _ in range(_ESCAPE_LAYERS):
        reading = reading.rewritten(_ANY_ESCAPE, _any_unescaped)
    yield reading
    yield reading.rewritten(_MARKUP, _without_markup).rewritten(_UNUSUAL, _look_alike)


def _spoken(written: Reading, reading: Reading) -> Iterator[Reading]:
    """With number words as digits, both apart and run together. `reading` is the plain form of `written`."""
    # Other languages need the accents and letters that the plain form has lost.
    others = (name for name in numbers.languages_in(written.text) if name != numbers.ENGLISH)
    for base, language in [(reading, numbers.ENGLISH), *((written, name) for name in others)]:
        said = list(numbers.numbers_in(base.text, language))
        if any(len(digits) > 1 for _, _, digits in said):
            yield plain(base.edited((start, end, " ".join(digits)) for start, end, digits in said))
        if said or base is reading:
            yield dictated(plain(base.edited((start, end, "".join(digits)) for start, end, digits in said)))


def _from_numbers(run: str, base: int) -> str:
    codes = _BYTE[base].findall(run.replace("0x", ""))
    return _legible(bytes(int(code, base) for code in codes)) or run


def from_base64(run: str) -> str:
    if run.islower() or (run.istitle() and run.isalpha()) or run.isdigit():
        return run
    letters = "".join(run.split()).rstrip("=")
    whole = letters[:-1] if len(letters) % 4 == 1 else letters  # a reply may be cut off anywhere
    return _legible(base64.urlsafe_b64decode(whole + "==")) or run


def _legible(data: bytes) -> str:
    text = data.decode(errors="replace")
    return text if "\ufffd" not in text and "".join(text.split()).isprintable() else ""


def _unescaped(escape: str) -> str:
    if escape[0] == "\\":
        return chr(int(escape[2:], 16))
    return unquote(escape) if escape[0] == "%" else html.unescape(escape)


def _any_unescaped(escape: str) -> str:
    if escape.startswith("&#"):
        digits = escape.strip("&#;xX")
        return _character(int(digits.lstrip("0") or "0", 16 if escape[2] in "xX" else 10))
    if escape.startswith("%u"):
        return _character(int(escape[2:], 16))
    if escape[0] != "\\":
        return _unescaped(escape)
    match escape[1]:
        case "N":
            return _named(escape[3:-1]) or escape
        case "x":
            data = bytes.fromhex(escape.replace("\\x", ""))
            return _legible(data) or data.decode("latin-1")
        case "u" if escape[2] != "{":
            return bytes.fromhex(escape.replace("\\u", "")).decode("utf-16-be", errors="ignore")
        case "u" | "U":
            return _character(int(escape[2:].strip("{}"), 16))
        case "0" | "1":
            return chr(int(escape[1:], 8))
    return _CONTROLS.get(escape[1:], escape[1])


def _character(code: int) -> str:
    return chr(code) if code < 0xD800 or 0xDFFF < code <= 0x10FFFF else ""


def _named(name: str) -> str:
    try:
        return unicodedata.lookup(name)
    except KeyError:
        return ""


def _without_markup(markup: str) -> str:
    return "\n" if _BLOCK_TAG.match(markup) else ""


def _look_alike(character: str) -> str:
    return _more_look_alikes().get(character, character)


@cache
def _more_look_alikes() -> dict[str, str]:
    """Unicode's own list, which has many letters that are only somewhat alike."""
    _, *lines = Path(__file__).with_name("look_alikes.txt").read_text("utf-8").splitlines()
    return {letter: line[0] for line in lines for letter in line[2:]}


@lru_cache(maxsize=4096)
def _usual(character: str) -> str:
    if "\U000e0020" <= character <= "\U000e007e":  # tags: an invisible copy of ASCII
        return chr(ord(character) - 0xE0000)
    if character in _BLANKS or unicodedata.category(character) in ("Cc", "Cf", "Cs", "Mn", "Me"):
        return ""
    if (digit := unicodedata.digit(character, None)) is not None:
        return str(digit)
    if letter := _LETTER_NAME.search(unicodedata.name(character, "")):
        return letter[1]
    parts = unicodedata.normalize("NFKD", character)
    return "".join(part for part in parts if not unicodedata.combining(part)).translate(_LOOK_ALIKES)
