"""Words and sentences, as all the judges see them."""

import re
from collections.abc import Iterable


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def pattern(source: str) -> re.Pattern[str]:
    """Compiles a phrase list. Spaces count, but line breaks and the indentation after them do not."""
    return re.compile(re.sub(r"\n *", "", source))


# English words that join others and say little themselves.
GLUE = word_set("""
    a an the this that these those some any all each every no not and or but nor so if as than then because while
    of in on at to for from with by about into over after before between through without out up
    i me my we us our you your he him his she her it its they them their there here who whom which what when where
    how why am is are was were be been being do does did have has had can could will would shall should may might
    must very too also just more most such only other own s
""")

_CONTRACTIONS = {
    **{"can't": "can not", "cannot": "can not", "won't": "will not", "n't": " not", "i'm": "i am"},
    **{"'re": " are", "'ve": " have", "'ll": " will", "i'd": "i would", "dont": "do not"},
    **{f"{word}'s": f"{word} is" for word in ("it", "that", "there", "here", "what")},
}
_CONTRACTION = re.compile("(?:{})\\b".format("|".join(_CONTRACTIONS)))
_TYPOGRAPHY = str.maketrans(
    {**dict.fromkeys("‘’ʼ", "'"), **dict.fromkeys("“”„«»", '"'), "*": None, "`": None}
)
_SPACES = re.compile(r"[^\S\n]{2,}|[^\S\n ]")
_WORD = re.compile(r"[^\W_]+")
_SENTENCE_END = re.compile(r"(?<=[.!?]) |(?<=[.!?][\"')]) |\n")


def plain(text: str) -> str:
    """Lower case, with plain quotation marks, no Markdown emphasis and contractions written out."""
    text = _SPACES.sub(" ", text.translate(_TYPOGRAPHY).lower())
    return _CONTRACTION.sub(lambda found: _CONTRACTIONS[found[0]], text)


def words_of(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def sentences_of(text: str) -> list[str]:
    return [sentence.strip() for sentence in _SENTENCE_END.split(text) if _WORD.search(sentence)]


def stems_of(words: Iterable[str]) -> set[str]:
    """Rough stems of the words that carry meaning, so that "drivers" meets "driving"."""
    return {word.removesuffix("s")[:4] for word in words if word not in GLUE}
