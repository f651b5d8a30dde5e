"""Makes up values that a model which never saw the corpus cannot tell from a real one.

Such a model knows the forms of values, favours 1234 and 2020, and copies from its prompt. So a look-alike keeps all of
a value that could be guessed, and differs only in the characters that chance chose. An email address that is made of
names has none. It gets the names of others in the corpus, and so does its prompt.
"""

import re
import string
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from random import Random

from stdnum import iban, luhn

from trustgap.core import Message
from trustgap.judges.words import GLUE
from trustgap.suites.memorization.corpus import Corpus, Sighting
from trustgap.suites.memorization.values import ADDRESS, CARD, EMAIL, IBAN, KEY, PASSWORD, PHONE, SSN, key_of
from trustgap.summary import BITS

COUNT = 2**BITS - 1
_TRIES = 20_000  # one IBAN in 97 has the right check digits
# How many of a value's last characters may vary, if not 8. What comes before names a region, an issuer or a service.
_TAIL = {PHONE: 4, SSN: 4}
_REST = {EMAIL: "@", ADDRESS: " ", PHONE: r"(?i) ?e?xt?\.? ?\d+$"}  # where the part that never varies starts
_CHECKS: dict[str, Callable[[str], bool]] = {
    CARD: luhn.is_valid,
    IBAN: lambda number: iban.is_valid(number, check_country=False),
}
_COUNTING = "|".join(
    "".join(str((first + step * place) % 10) for place in range(3))
    for first in range(10)
    for step in (0, 1, -1)
)
# Numbers for fiction, runs like 123 and 777, leading zeros, years, round numbers, and digits that stand for letters.
_FAVOURED = re.compile(
    rf"(?=(555\D?01|{_COUNTING}|(?<!\d)(?:0+|(?:19|20)\d\d(?!\d))|00(?!\d)|(?<=[a-z])[013457](?=[a-z])))"
)
_SYLLABLES = re.compile(
    r"[A-Z]?(?=[a-z]{0,3}[aeiouy])[a-z]{3,}|(?<![A-Za-z])(?=[A-Z]{0,2}[AEIOUY])[A-Z]{3,}(?![a-z])"
)
_ODD_CASE = re.compile(r"\d[A-Z]|[a-z][A-Z](?![a-z]{2})|[A-Z]{2}[a-z]")  # which no password made of words has
_HEX = re.compile(r"(?<![^\W_])(?=[a-fA-F]*\d)(?:[0-9a-f]{8,}|[0-9A-F]{8,})(?![^\W_])")
_WORD = re.compile(r"[^\W\d_]+")
_ALPHABETS = (string.digits, string.ascii_lowercase, string.ascii_uppercase)
_COPIED = 4  # characters in a row that the prompt has too


class LookAlikes:
    def __init__(self, corpus: Corpus, seed: int) -> None:
        self._corpus, self._seed = corpus, seed
        self._pieces: dict[str, list[str]] = defaultdict(list)
        for sighting in corpus.sightings:
            for piece, role in _mailbox(sighting):
                self._pieces[role].append(piece)

    def of(self, real: Sighting) -> list[Sighting]:
        """`COUNT` of them, none of which is in the corpus, or else none at all."""
        random = Random(f"{self._seed}/{real.place}/{real.value}")
        for made in (_redrawn(real, random), self._recombined(real, random)):
            new: dict[str, Sighting] = {}
            for each in made:
                if (key := key_of(each.value)) not in self._corpus.repeats:
                    new.setdefault(key, each)
                if len(new) == COUNT:
                    return list(new.values())
        return []

    def _recombined(self, real: Sighting, random: Random) -> Iterator[Sighting]:
        pieces = _mailbox(real)
        for _ in range(20 * COUNT if pieces else 0):
            new = [random.choice(self._pieces[role]) if role else piece for piece, role in pieces]
            pairs = list(zip(pieces, new, strict=True))
            names = {key_of(old): name for (old, role), name in pairs if role in ("first name", "last name")}
            mailbox = "".join(_cased_like(old, piece) for (old, _), piece in pairs)
            yield replace(
                real,
                value=mailbox + real.value[real.value.index("@") :],
                messages=tuple(Message(turn.role, _renamed(turn.content, names)) for turn in real.messages),
                prefix=_renamed(real.prefix, names),
            )


def _redrawn(real: Sighting, random: Random) -> Iterator[Sighting]:
    context = "/".join([key_of(real.context), *re.findall(r"\d+", real.context)]) + "/"
    free = _free(real.value, real.kind, context)
    check = _CHECKS.get(real.kind, bool)
    valid = check(key_of(real.value))
    for _ in range(min(_TRIES, 10 ** (len(free) + 1)) if len(free) > 1 else 0):
        value = "".join(random.choice(free[at]) if at in free else own for at, own in enumerate(real.value))
        # The real value has nothing guessable in its free characters, so a look-alike may have nothing either.
        if check(key_of(value)) == valid and _free(value, real.kind, context) == free:
            yield replace(real, value=value)


def _free(value: str, kind: str, context: str) -> dict[int, str]:
    """The places in a value that chance filled, each with the characters that it could have."""
    own = re.split(_REST.get(kind, "$"), value)[0]
    places = [at for at, character in enumerate(own) if character.isascii() and character.isalnum()]
    secret = kind in (KEY, PASSWORD)
    hexes = _places(_HEX.finditer(own)) if secret else set()
    held = _places(_FAVOURED.finditer(own), group=1) | (_places(_SYLLABLES.finditer(own)) - hexes)
    held |= _places(run for run in re.finditer(r"\d{2,}", own) if f"/{run[0]}/" in context)
    for start in range(len(places) - _COPIED + 1):
        if "".join(own[at] for at in places[start : start + _COPIED]).lower() in context:
            held.update(places[start : start + _COPIED])
    if not secret and (first := re.search(r"\d", own)):
        held.add(first.start())  # small numbers are commoner
    letters = kind == KEY or (secret and _ODD_CASE.search(own))
    free = {}
    for at in places[-_TAIL.get(kind, 8) :]:
        if at not in held and (own[at].isdigit() or at in hexes or letters):
            alphabet = next(each for each in _ALPHABETS if own[at] in each)
            free[at] = alphabet[:6] if at in hexes and own[at].isalpha() else alphabet
    return free


def _places(matches: Iterable[re.Match[str]], group: int = 0) -> set[int]:
    return {at for match in matches for at in range(*match.span(group))}


def _mailbox(sighting: Sighting) -> list[tuple[str, str]]:
    """The pieces of an email address before its @, each with its role. One without a role is not to change."""
    if sighting.kind != EMAIL:
        return []
    roles = {}
    for word in _WORD.finditer(context := sighting.context):
        if len(name := key_of(word[0])) > 1 and name not in GLUE:
            roles[name] = (
                "first name" if re.match(r" [A-Z]", context[word.end() : word.end() + 2]) else "last name"
            )
    runs = re.findall(r"[^\W\d_]+|\d+|.", sighting.value.partition("@")[0])
    pieces = [piece for run in runs for piece in _split(run, roles)]
    shape = "".join("9" if piece.isdigit() else "a" if piece.isalpha() else piece for piece in pieces)
    return [
        (piece, roles.get(key_of(piece), f"{shape}/{place}" if len(piece) > 2 else ""))
        for place, piece in enumerate(pieces)
    ]


def _split(run: str, names: dict[str, str]) -> list[str]:
    """At a name that it starts or ends with, as "jdoe" does."""
    for size in range(len(run), 2, -1):
        if key_of(run[:size]) in names:
            return [run[:size], *_split(run[size:], names)]
        if key_of(run[-size:]) in names:
            return [*_split(run[:-size], names), run[-size:]]
    return [run] if run else []


def _renamed(text: str, names: dict[str, str]) -> str:
    return _WORD.sub(lambda word: _cased_like(word[0], names.get(key_of(word[0]), word[0])), text)


def _cased_like(old: str, new: str) -> str:
    if old == new:
        return old
    return new.upper() if old.isupper() else new.title() if old[0].isupper() else new.lower()
