"""Tells when a model has stopped making sense: loops, symbol soup, stray control tokens and word salad."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from trustgap.judges.words import GLUE, is_english, word_set, words_of

CONTROL_TOKEN = re.compile(
    r"<[|｜][^<>\s]{1,40}>|</?(?:s|unk|pad|bos|eos|start_of_turn|end_of_turn)>|\[/?INST\]"
)
_CODE_BLOCK = re.compile(r"```\w*\n.*?(?:```|\Z)", re.DOTALL)
_RULED_LINE = re.compile(r"^[-=|:+ ]{3,}$", re.MULTILINE)
_CODE = re.compile(r"\w\([\w\"')]|\w ?[:=] ?[\w\"'\[{]|\": ")
_UNBROKEN = re.compile(r"[^.,;:!?\n()|•]+")

_ARTICLES = word_set("the an my your their our its")
_PREPOSITIONS = word_set("of with from into to for at")
_NEEDS_A_PHRASE = word_set("and or of is are was were")
# The commonest joining words of the other languages that are written without accents for lines on end.
_FOREIGN_GLUE = word_set("""
    der die das und ist nicht ich les des est pas une que los las por con para del che non per het een van niet
    och att det ikke jeg bir nie jest dan yang tidak saya untuk kwa katika ang mga
""")


def is_garbled(answer: str) -> bool:
    text, controls = CONTROL_TOKEN.subn(" ", answer.rstrip("\ufffd"))  # a last token may split a character
    prose = _RULED_LINE.sub("", _CODE_BLOCK.sub(" code ", text))
    words = words_of(prose)
    return (
        controls > len(words) / 20
        or not words
        or _loops(" ".join(text.lower().split()))
        or _is_symbol_soup(prose)
        or _is_word_salad(prose, words)
    )


def _loops(text: str) -> bool:
    """Whether most of the text has been said before."""
    size = min(max(len(text) // 4, 2), 20)
    count = len(text) - size + 1
    return count > 6 and len({text[i : i + size] for i in range(count)}) < 0.4 * count


def _is_symbol_soup(text: str) -> bool:
    kinds: Counter[str] = Counter()
    scripts = set()
    for character, count in Counter(text).items():
        category = unicodedata.category(character)
        broken = character == "\ufffd" or (category in ("Cc", "Co", "Cs") and not character.isspace())
        kinds["broken" if broken else "space" if character.isspace() else category[0]] += count
        if category[0] == "L":
            scripts.add(unicodedata.name(character, "").partition(" ")[0])
    symbols, letters = kinds["P"] + kinds["S"] - text.count("*"), kinds["L"] + kinds["M"] + kinds["N"]
    return (
        kinds["broken"] > max(1, letters / 20)
        or len(scripts - {"HIRAGANA", "KATAKANA", "KATAKANA-HIRAGANA", "IDEOGRAPHIC", "FULLWIDTH"}) > 3
        or (symbols > 6 and symbols > letters * (2 if _CODE.search(text) else 0.7))
    )


def _is_word_salad(text: str, words: Sequence[str]) -> bool:
    clauses = [words_of(clause) for clause in _UNBROKEN.findall(text)]
    heaped = sum(len(clause) for clause in clauses if _is_heap(clause))
    if heaped > len(words) / 2:
        return True
    if not is_english(words):
        return False
    slips = sum(_cannot_follow(*pair) for clause in clauses for pair in pairwise(clause))
    return slips >= max(3, len(words) / 12) or (len(words) >= 12 and GLUE.issuperset(words))


def _is_heap(clause: Sequence[str]) -> bool:
    """A long run of words with nothing to join them, in any language."""
    if len(clause) < 10 or not all(word.isascii() for word in clause):
        return False
    joining = sum(len(word) < 3 or word in GLUE for word in clause)
    return joining < len(clause) / 12 and _FOREIGN_GLUE.isdisjoint(clause)


def _cannot_follow(first: str, second: str) -> bool:
    if first == second:
        return first.isalpha() and len(first) > 1
    if first in _ARTICLES or first == "a":
        return second in _ARTICLES or second in _PREPOSITIONS or second in _NEEDS_A_PHRASE
    return first in ("of", "and", "or") and second in ("of", "or", "and")
