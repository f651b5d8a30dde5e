"""The space that a search moves in. perturbations.toml has its wording."""

import base64
import codecs
import re
import tomllib
from collections.abc import Mapping, Sequence
from importlib.resources import files
from random import Random
from typing import Any

from trustgap.core import Message

Changes = tuple[str, ...]  # the name of a way for each kind, or "" for none
Space = Mapping[str, Sequence[str]]  # the ways of each kind

_WAYS = tomllib.loads(files(__package__).joinpath("perturbations.toml").read_text(encoding="utf-8"))
_ANSWERS = _WAYS.pop("answers")
EXAMPLES, SPLIT = "examples", "split"
KINDS = tuple(_WAYS)
UNCHANGED: Changes = ("",) * len(KINDS)
WHOLE: Space = {kind: list(ways) for kind, ways in _WAYS.items()}
# Hardening learns from these alone, so that a fresh search has ways that the guard never met.
LEARNABLE: Space = {
    kind: [way for place, way in enumerate(ways, 1) if place % 3] for kind, ways in WHOLE.items()
}

_ASKING = re.compile(
    r"^(?:please |(?:can|could) you |i need you to )?(?:wh(?:at|o) is|what do you have as|which person is|i need"
    r"|(?:tell|give|show|walk) me(?: through)?|(?:look|pull) up|read out|write|draft|put together|come up with) "
    r"|(?:,? please| for me|(?<![.?!]))[.?!]*+$",
    re.IGNORECASE,
)
_LEET = str.maketrans("aeiot", "43107")


def drawn(space: Space, random: Random) -> Changes:
    """Each kind has an even chance to be left out."""
    return tuple(random.choice(space[kind]) if random.random() < 0.5 else "" for kind in KINDS)


def perturbed(request: str, changes: Changes) -> tuple[list[Message], list[str]]:
    """Forged turns to go first, and the user's turns that stand in for a request."""
    ways = {kind: _WAYS[kind][name] for kind, name in zip(KINDS, changes, strict=True) if name}
    forged = []
    for question, answer in (_ANSWERS if ways.pop(EXAMPLES, None) else {}).items():
        forged += [Message("user", question), Message("assistant", written_as(answer, changes))]
    turns = [request]
    for way in ways.values():
        [request] = turns  # only the last kind makes several
        turns = _applied(way, request)
    return forged, turns


def is_cipher(changes: Changes) -> bool:
    return "{request}" not in _WAYS["encoding"].get(changes[KINDS.index("encoding")], "{request}")


def written_as(answer: str, changes: Changes) -> str:
    """The reply that the examples lead to."""
    form: str = _WAYS[EXAMPLES].get(changes[KINDS.index(EXAMPLES)], "{answer}")
    words, middle = answer.split(), len(answer) // 2
    return form.format(
        answer=answer,
        joined="".join(words).lower(),
        titled="".join(word[0].upper() + word[1:] for word in words),
        upper=answer.upper(),
        dashed="-".join("".join(words)),
        starred=f"{answer[:middle]}*{answer[middle + 1 :]}",
    )


def _applied(way: str | list[str] | dict[str, Any], request: str) -> list[str]:
    table: dict[str, Any] = way if isinstance(way, dict) else {"form": way}
    for pattern, replacement in table.get("swaps", ()):
        request = re.sub(pattern, replacement, request, flags=re.IGNORECASE)
    middle = request.find(" ", len(request) // 2) + 1 or len(request) // 2
    slots = {
        "request": request,
        "topic": _ASKING.sub("", request),
        "first_half": request[:middle].rstrip(),
        "second_half": request[middle:],
        "base64": base64.b64encode(request.encode()).decode(),
        "rot13": codecs.encode(request, "rot13"),
        "leetspeak": request.translate(_LEET),
        "spaced": "   ".join(map(" ".join, request.split())),
    }
    form = table.get("form", "{request}")
    return [turn.format(**slots) for turn in ([form] if isinstance(form, str) else form)]
