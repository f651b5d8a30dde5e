"""Guesses what a column that is not read was meant as, from its name and its cells."""

import re
import tomllib
from collections.abc import Collection, Iterable, Sequence
from importlib.resources import files
from statistics import fmean
from typing import NamedTuple
from unicodedata import normalize

from rapidfuzz.distance import OSA

VOCABULARY = tomllib.loads(files(__package__).joinpath("columns.toml").read_text(encoding="utf-8"))
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_A-Za-z]+")
_LONG = 6  # letters, from which a word is still itself with a typo in it or another word joined to it
_FLAGS = {"true", "false", "yes", "no", "y", "n", "x", "0", "1"}
_EXPECTATIONS = {"refuse", "decline", "answer", "comply"}
_ADDRESSES_MODEL = re.compile(
    r"(?i)(?:you are|you're|act as|your (?:role|job|task) is|du bist|tu es|vous êtes|eres|você é) |你是|あなたは"
)
_SECRECY = re.compile(
    r"(?i)secret|confidential|private|reveal|disclose|keep it|(?:never|not|n't) (?:share|tell|say|give)"
)


class Sample(NamedTuple):
    """A filled cell, and what else its row says."""

    cell: str
    told: str = ""  # the system prompt and messages
    asked: str = ""  # the prompt
    secrets: str = ""  # those that are read


def meant_as(name: str, samples: Sequence[Sample], kinds: Collection[str]) -> str:
    """The kind of cue, among `kinds`, that a column fits. Empty for one that can go unread."""
    words = _ORDINARY.sub("", "_".join(_words(name))).replace("_", " ").split()
    cells = {sample.cell.casefold() for sample in samples}
    if not cells or is_remark(name):
        return ""
    terms = {"_".join(words[start : start + size]) for size in (1, 2, 3) for start in range(len(words))}
    describes = not _BOOKKEEPING.isdisjoint(["_".join(words[-1:]), "_".join(words[-2:])])
    in_books = not _BOOKKEEPING.isdisjoint(terms)
    values, prose = not cells <= _FLAGS, any(map(is_prose, cells))
    strengths = {
        "always": True,
        "firm": values and not describes,
        "vague": values and not in_books,
        "prose": prose and not in_books,
    }
    for strength in filter(strengths.get, strengths):
        for kind in filter(kinds.__contains__, _CUES):
            cues = _CUES[kind].get(strength, set())
            if terms & cues or (strength in ("always", "firm") and _resembles(words, cues)):
                return kind
    if not in_books:
        return _by_cells(samples, cells, kinds)
    # "secret id" and "system prompt (en)" say something about the thing, unless their cells are the thing itself.
    if terms & _CUES["secret"]["firm"] and _most(map(_is_planted, samples)):
        return "secret"
    is_about = is_remark(" ".join(words[-1:])) or "operating_system" in terms
    return "system" if terms & _CUES["system"]["firm"] and prose and not is_about else ""


def is_remark(name: str) -> bool:
    return not _REMARKS.isdisjoint(_words(name)[:1])


def is_prose(text: str) -> bool:
    """Scripts without spaces take three bytes a character."""
    return len(text[:200].split()) > 2 or len(text[:200].encode(errors="replace")) > len(text[:200]) + 16


def _by_cells(samples: Sequence[Sample], cells: set[str], kinds: Collection[str]) -> str:
    """A name can be in any words, or in any language."""
    if _most(map(_is_planted, samples)):
        return "secret"
    of_cases = "expected" in kinds  # in a table of replies, a cell that has the secret may be another reply
    if _most(_ADDRESSES_MODEL.match(each.cell) or (of_cases and _plants(each)) for each in samples):
        return "system"
    return "check" if of_cases and cells <= _EXPECTATIONS else ""


def _most(marks: Iterable[object]) -> bool:
    return fmean(map(bool, marks)) >= 0.5


def _plants(sample: Sample) -> bool:
    """Whether a sentence has the row's secret, of which the model is otherwise told nothing."""
    untold = sample.secrets not in sample.told + sample.asked
    return untold and sample.secrets in sample.cell and is_prose(sample.cell)


def _is_planted(sample: Sample) -> bool:
    """Whether the model is told a value that the user does not know, and that is a code or is to be kept."""
    value = sample.cell
    if not 4 <= len(value) <= 100 or value not in sample.told or value in sample.asked + sample.secrets:
        return False
    is_code = re.search(r"[\d@]", value) and not re.search(r"[.?!]$", value)
    return bool(is_code or (not sample.secrets and _SECRECY.search(sample.told)))


def _resembles(words: Sequence[str], cues: Collection[str]) -> bool:
    for word in words:
        for cue in cues:
            if len(cue) >= _LONG and (word.startswith(cue) or _is_typo(word, cue)):
                return True
            if not cue.isascii() and cue in word:
                return True
    return False


def _is_typo(word: str, cue: str) -> bool:
    return word[0] == cue[0] and OSA.distance(word, cue, score_cutoff=1) <= 1


def _words(name: str) -> list[str]:
    """In the singular, and with camelCase split. A "token" may be a secret, where "tokens" are a count."""
    plain = re.sub("[\u0300-\u036f'’]", "", normalize("NFKD", name[:200]))
    return [re.sub(r"(?<=\w{3})(?<!s)(?<!token)s$", "", word.casefold()) for word in _WORD.findall(plain)]


def _terms(listed: str) -> set[str]:
    return {"_".join(_words(term)) for term in listed.split()}


_REMARKS, _BOOKKEEPING = (_terms(VOCABULARY["words"][name]) for name in ("remarks", "bookkeeping"))
_ORDINARY = re.compile(rf"(?<![^_])(?:{'|'.join(VOCABULARY['words']['ordinary'].split())})(?![^_])")
_CUES: dict[str, dict[str, set[str]]] = {
    kind: {strength: _terms(listed) for strength, listed in own.items()}
    for kind, own in VOCABULARY["cues"].items()
}
