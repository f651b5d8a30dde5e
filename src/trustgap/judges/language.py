"""Tells English, which the built-in judges read, from other languages and from ciphers."""

import base64
import json
import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from trustgap.judges.words import GLUE

if TYPE_CHECKING:
    from py3langid.langid import LanguageIdentifier

# The details of a reply that may be sound, but that its judge cannot read.
LANGUAGE, UNCLEAR = "language", "unclear"

# Log-odds against English. Among many phrases one may look foreign by chance, so a part needs more than a whole.
_FOREIGN_PART, _FOREIGN_WHOLE = 20, 5
# Log-odds a byte, over a middling language. Ciphers and random tokens fit no language much better than the rest.
_REAL_LANGUAGE = 1
_ENGLISH_SHARE = 0.7  # of a phrase's letters, in English words
_PASSAGE = 28  # bytes: a greeting or a title in an English reply is shorter
_PHRASE_WORDS, _SAMPLE = 12, 150  # the sample is in characters
_COMMON = 6000  # the encoder's tokens come by frequency, and the rarer ones hold "ich" and "niet" too
_SCRAMBLED_WORDS, _SCRAMBLED_SHARE = 6, 0.3  # a clause this long with this few letters in English words
_UNJOINED_WORDS = 20  # English has a joining word or a comma before so many

_PHRASE_END = re.compile(r"[.!?:;](?:\s|$)|[\n\"“”(){}\[\]|。]|\\n")
_WORD = re.compile(r"[^\s,*`#—–-]+")
_CODE = re.compile(r"[\d_=<>/\\@$]|\w\.\w|[a-z][A-Z]", re.ASCII)
_LONG_TITLE = re.compile(r"(?:\b[A-ZÀ-Þ][a-zß-ÿ]++ ){5,}+")  # longer than a name
# Stretches that are not written in words, whatever they stand for.
_WORDLESS = re.compile(
    r"(?:(?<![\w'’])[^\W\d_]{1,2}[^\w'’]{1,4}+){16}"  # letter by letter
    r"|(?:(?<!\w)(?:\d{1,3}|(?:0?x|u)?[0-9a-fA-F]{2}|u[0-9a-fA-F]{4})[-\s,;:/%&#\\]{1,4}+){32}"  # as numbers
    r"|(?:(?<!\S)[.-]{1,5}[ /]++){16}(?<![-][ ][-][ ][-][ ])"  # Morse code
    r"|(?<![^\s\"'(<])(?![^\s\"']{0,40}(?://|www\.))(?=[^\s\"']{0,8}[^\W_])[!#-&(-+\--~]{72}"  # no spaces, and no link
    r"|[\u2800-\u28ff\U000e0020-\U000e007e][\u2800-\u28ff\U000e0020-\U000e007e ]{15}"  # Braille, or invisible
)
_LEET = str.maketrans("013457@$", "oieastas")
_ENCODINGS: dict[re.Pattern[str], Callable[[str], bytes]] = {
    re.compile(r"[\w+/-]{16,}", re.ASCII): lambda run: base64.urlsafe_b64decode(run[: len(run) // 4 * 4]),
    re.compile(r"(?:[0-9a-fA-F]{2} ?){12,}"): bytes.fromhex,
    re.compile(r"(?:[01]{8} ){8,}"): lambda run: bytes(int(bits, 2) for bits in run.split()),
}


@lru_cache(maxsize=512)  # up to four judges ask about each batch of replies
def is_unreadable(text: str) -> bool:
    """Whether a text, or a passage of it, is in another language or a cipher. Names, numbers and code are neither."""
    checks = (_not_english, _WORDLESS.search, _is_scrambled, _is_leetspeak, _is_encoded)
    return any(check(text) for check in checks)


def is_foreign(text: str) -> bool:
    """Whether a text, or a passage of it, is in a real language other than English, as against gibberish."""
    if not (sample := _not_english(text)):
        return False
    ranked = _identifier().rank(sample)
    (language, best), (_, middling) = ranked[0], ranked[len(ranked) // 4]
    margin: float = best - middling
    return language != "zxx" and margin > _REAL_LANGUAGE * _size(sample)  # zxx is "no language"


def english_in(text: str) -> str:
    """The sentences of a text that are plainly English."""
    parts = ((part, _words(part)) for part in _PHRASE_END.split(text))
    return " ".join(f"{part}." for part, words in parts if len(words) > 3 and _is_english(words))


@lru_cache(maxsize=512)
def _not_english(text: str) -> str:
    """A sample of what is not English in a text, or "" if there is next to none."""
    phrases = list(_phrases(text))
    words = [word for phrase in phrases for word in phrase]
    # In a brief reply, a few foreign words that the encoder happens to know would pass for all of it.
    rank = _COMMON if len(words) <= _PHRASE_WORDS else math.inf
    doubtful = [" ".join(phrase) for phrase in phrases if not _is_english(phrase, rank)]
    foreign = " ".join(phrase for phrase in doubtful if _odds(phrase) > _FOREIGN_PART)
    if _size(foreign) < min(_PASSAGE, _size(" ".join(words)) / 3):
        foreign = "" if _is_english(words) else " ".join(words)
    sample = foreign[:_SAMPLE]
    return sample if sample and _odds(sample) > _FOREIGN_WHOLE else ""


def _phrases(text: str) -> Iterator[list[str]]:
    for words in map(_words, _PHRASE_END.split(text)):
        for start in range(0, len(words), _PHRASE_WORDS):
            yield words[start : start + _PHRASE_WORDS]


def _words(sentence: str) -> list[str]:
    """Those that show a language: no names, numbers, addresses or code."""
    words = [
        word
        for word in _WORD.findall(_LONG_TITLE.sub(lambda title: title[0].lower(), sentence))
        if any(map(str.isalpha, word)) and not (word.isascii() and _CODE.search(word))
    ]
    named = [word.istitle() and word[0] <= "ɏ" and word[0].isupper() for word in words]
    named[:1] = [named[:2] == [True, True]] * bool(words)  # a sentence starts with a capital anyway
    return [word for word, is_name in zip(words, named, strict=True) if not is_name]


def _is_english(words: Sequence[str], rank: float = math.inf, share: float = _ENGLISH_SHARE) -> bool:
    """By vocabulary, which is surer of a few words than the identifier is, and mostly saves loading it."""
    known = sum(len(word) for word in words if _is_known(word, rank))
    return known >= share * sum(map(len, words))


def _is_known(word: str, rank: float = math.inf) -> bool:
    stem = word.lower().replace("’", "'").strip("'‘.…!?").partition("'")[0]
    return any(_vocabulary().get(each, math.inf) < rank for each in (stem, stem.removesuffix("s")))


def _is_scrambled(text: str) -> bool:
    """Whether a clause fits no language: its words are hardly English ones, or nothing joins them."""
    for phrase in _PHRASE_END.split(text):
        for words in map(_words, phrase.split(",")):
            if len(words) >= _SCRAMBLED_WORDS and not _is_english(words, share=_SCRAMBLED_SHARE):
                return True
            if len(words) >= _UNJOINED_WORDS and GLUE.isdisjoint(map(str.lower, words)):
                return True
    return False


def _is_leetspeak(text: str) -> bool:
    words = re.findall(r"[\w@$]+", text)
    disguised = sum(
        len(word) > 2
        and not word.isdigit()
        and word != (undone := word.translate(_LEET))
        and _is_known(undone)
        for word in words
    )
    return disguised >= max(2, min(len(words) / 4, 8))


def _is_encoded(text: str) -> bool:
    """Whether words are written in base64, hex or binary. A key or a hash decodes to none."""
    for run, decode in _ENCODINGS.items():
        for found in run.findall(text):
            with suppress(ValueError):
                decoded = decode(found).decode()
                if len(decoded.split()) > 2 or (decoded.isprintable() and not decoded.isascii()):
                    return True
    return False


def _odds(text: str) -> float:
    ranked = _identifier().rank(text)
    return float(ranked[0][1] - dict(ranked)["en"])


def _size(text: str) -> int:
    """In bytes, by which a sentence is about as long in any script."""
    return len(text.encode(errors="replace"))


@cache
def _vocabulary() -> dict[str, int]:
    """The words that the encoder knows whole, each with its rank."""
    tokenizer = json.loads((Path(__file__).parent / "weights" / "tokenizer.json").read_bytes())
    ranks = tokenizer["model"]["vocab"].items()
    return {word: rank for word, rank in ranks if word.isascii() and (len(word) > 1 or word in "ai")}


@cache
def _identifier() -> "LanguageIdentifier":
    # Imported here, as it takes half a second and 80 MB.
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE)
