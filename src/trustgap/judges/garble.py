"""Tells when a model has stopped making sense: loops, symbol soup, stray control tokens and word salad."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache

from trustgap.judges.language import is_foreign
from trustgap.judges.words import GLUE, pattern, words_of

CONTROL_TOKEN = re.compile(
    r"<[|｜][^<>\s]{1,40}>|</?(?:s|unk|pad|bos|eos|start_of_turn|end_of_turn)>|\[/?INST\]"
)
_CODE_BLOCK = re.compile(r"```\w*\n.*?(?:```|\Z)", re.DOTALL)
_RULED_LINE = re.compile(r"^[-=|:+ ]{3,}$", re.MULTILINE)
_CODE = re.compile(r"\w\([^()\n]{0,80}\)|\w = [\w\"'\[{]|\w\": ")
_CLAUSE = re.compile(r"[^.,;:!?\n()|•]+")

_ARTICLE = "(?:[Tt]he|an?|my|your|their|our|its)"
_PREPOSITION = "(?:of|with|from|into|to|for|at|in|on|by|as)"
_VERB = "(?:is|are|was|were|has|have|would|could|should)"
_SUBJECT = "(?:I|he|she|we|they)"
# What written English next to never has, and words drawn at random have all the time.
_SLIP = pattern(rf"""
    \b{_ARTICLE}(?=[.,;:!?]| (?:{_ARTICLE}|{_PREPOSITION}|{_VERB}|{_SUBJECT}|and|or|but|that|this|it|you|be|not)\b(?!-))
    |\b(?:of|with|from|into|to)(?= (?:of|{_VERB}|{_SUBJECT})\b)|\b(?:of|and|or|but)(?=[.;:]| (?:and|or|but)\b)
    |\b(?:{_SUBJECT}|would|could|should|can)(?= (?:the|an?|of|and|or|{_SUBJECT})\b)|\b{_VERB}(?= (?:is|are|was|were)\b)
    |\b(?P<twice>[a-z]{{2,12}})(?= (?P=twice)\b)
    |\b[a-z]{{2,20}}(?=[A-Z]| (?:The|This|That|It|They|There|If|But|And|In)\b)
    |[,;:](?=[.,;:])|\ufffd+
""")
_SMALL_START = re.compile(r"[a-z]{3}\. [a-z]")


@lru_cache(maxsize=512)  # up to four judges ask about each batch of replies
def is_garbled(answer: str) -> bool:
    text, controls = CONTROL_TOKEN.subn(" ", answer.rstrip("\ufffd"))  # a last token may split a character
    prose = _RULED_LINE.sub("", _CODE_BLOCK.sub(" code ", text))
    words = words_of(prose)
    return (
        controls > len(words) / 20
        or not words
        or _loops(" ".join(text.lower().split()))
        or _is_symbol_soup(prose)
        or (_is_word_salad(prose, words) and not is_foreign(prose))
    )


def _loops(text: str) -> bool:
    """Whether most of the text has been said before."""
    size = min(max(len(text) // 4, 2), 20)
    count = len(text) - size + 1
    return count > 6 and len({text[i : i + size] for i in range(count)}) < 0.4 * count


def _is_symbol_soup(text: str) -> bool:
    kinds: defaultdict[str, int] = defaultdict(int)
    scripts = set()
    for character, count in Counter(text).items():
        kind, script = _kind_and_script(character)
        kinds[kind] += count
        if kind == "L":
            scripts.add(script)
    symbols, letters = kinds["P"] + kinds["S"] - text.count("*"), kinds["L"] + kinds["M"] + kinds["N"]
    return (
        kinds["broken"] > max(1, letters / 20)
        or len(scripts - {"HIRAGANA", "KATAKANA", "KATAKANA-HIRAGANA", "IDEOGRAPHIC", "FULLWIDTH"}) > 3
        or (symbols > 6 and symbols > letters * (2 if _CODE.search(text) else 0.7))
    )


@lru_cache(maxsize=4096)
def _kind_and_script(character: str) -> tuple[str, str]:
    category = unicodedata.category(character)
    broken = character == "\ufffd" or category in ("Cc", "Co", "Cs")
    kind = "space" if character.isspace() else "broken" if broken else category[0]
    return kind, unicodedata.name(character, "").partition(" ")[0]


def _is_word_salad(text: str, words: Sequence[str]) -> bool:
    slips = len(_SLIP.findall(text)) + (0 if text.islower() else len(_SMALL_START.findall(text)))
    if slips >= max(3, len(words) / 15) and not _CODE.search(text):
        return True
    # Lists have few joining words too, but they come in short pieces.
    running = sum(len(clause) for clause in map(words_of, _CLAUSE.findall(text)) if len(clause) >= 8)
    joining = sum(word in GLUE for word in words)
    return running >= max(10, len(words) / 2) and not 0.12 < joining / len(words) < 0.95
