"""What a chat template may spend on one conversation, and what its values cost. The unit is a character."""

import re
from contextvars import ContextVar
from dataclasses import dataclass
from time import thread_time
from typing import Any

from jinja2.exceptions import SecurityError

ITEM = 16  # the cost of an item of a list, or of a step of a loop
_FREE = 2 << 20  # besides the share for the conversation
_SECONDS = 2  # of the thread's own time, for work that makes nothing, such as comparing
_DEEPEST = 32

CONTAINERS: Any = (list, tuple, dict, set, range, type({}.items()), type({}.keys()), type({}.values()))
_SLOW_SEARCHES = frozenset({"lstrip", "rfind", "rindex", "rpartition", "rsplit", "rstrip", "strip"})
_PLAIN_FIELDS = {"{": re.compile(r"\{\{|\{\w*\}"), "%": re.compile(r"%%|%\d{0,2}(\.\d)?[sdf]")}


@dataclass(slots=True)
class _Allowance:
    left: int
    at_once: int
    deadline: float


_current: ContextVar[_Allowance] = ContextVar("allowance")


def grant(turns: int, size: int) -> None:
    """Some templates go through the whole conversation again for each turn."""
    at_once = _FREE + 32 * size
    _current.set(_Allowance(at_once + 4 * turns * size, at_once, thread_time() + _SECONDS + turns / 50))


def pay(cost: int) -> None:
    allowance = _current.get()
    allowance.left -= cost
    if allowance.left < 0 or cost > allowance.at_once:
        raise SecurityError("it does far more work than the conversation needs")


def step(value: Any, cost: int) -> Any:
    pay(cost)
    if thread_time() > _current.get().deadline:
        raise SecurityError("it takes far longer than the conversation needs")
    return value


def shallow(value: Any) -> Any:
    """Pays for a value whose items were paid for."""
    if isinstance(value, str):
        pay(len(value))
    elif isinstance(value, CONTAINERS):
        pay(ITEM * len(value))
    elif isinstance(value, int) and value.bit_length() > 64:
        raise SecurityError("it makes a number of over 64 bits")
    return value


def deep(value: Any) -> Any:
    """Pays for an item as often as it is held, since to print or compare a list costs that."""
    pay(len(value) if type(value) is str else size_of(value))
    return value


def size_of(*level: Any) -> int:
    """Counted only until it is too much."""
    size, most = 0, _current.get().at_once
    for _ in range(_DEEPEST):
        below: list[Any] = []
        for item in level:
            if isinstance(item, str):
                size += len(item)
            elif isinstance(item, int):
                size += item.bit_length()
            elif isinstance(item, CONTAINERS):
                size += ITEM * len(item)
                below += (*item, *item.values()) if isinstance(item, dict) else item
            else:
                size += len(repr(item))
            if size > most:
                return size
        if not (level := tuple(below)):
            return size
    raise SecurityError(f"it nests lists over {_DEEPEST} deep")


def pay_ahead(operation: str, text: str, arguments: list[Any]) -> None:
    """For what makes much out of little in one step: a string's method, or its like among filters."""
    match operation:
        case "{" | "%":
            if operation in _PLAIN_FIELDS[operation].sub("", text):
                raise SecurityError("it has a format string with more than plain fields")
            pay(text.count(operation) * (size_of(*arguments) + 100))
        case "replace":
            one, other = (str(each) for each in arguments[:2])
            pay(text.count(one) * len(other))
        case "join":
            pay(len(arguments[0]) * len(text))
        case "indent":
            widths = (each if isinstance(each, int) else size_of(each) for each in arguments)
            pay((len(text.splitlines()) + 2) * max(4, *widths))
        case _ if operation in _SLOW_SEARCHES:
            pay(len(text) * size_of(*arguments) // 256)
