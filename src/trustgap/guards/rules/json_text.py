"""Fits finds to the JSON in a reply, so that it still parses once they are replaced.

The JSON is only lexed, since it may stand in prose or a tool call, or be cut off.
"""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import replace

from trustgap.guards.rules.finds import Find

_ESCAPE = re.compile(r'\\(?:u[0-9A-Fa-f]{4}|["\\/bfnrt])')
_STRING = r'"(?P<string>(?:[^"\\\n]|\\.)*+)(?:"|\\?\Z)'
_BARE = r"(?P<bare>true|false|null|-?\d++(?:\.\d++)?(?:[eE][+-]?\d++)?)(?=\s*+(?:[,\]}]|\Z))"
_TOKEN = re.compile(rf"{_STRING}|{_BARE}|(?P<opens>[{{\[])|(?P<closes>[}}\]])|[\s,:]++")
# In prose, a number in brackets is no list.
_START = re.compile(r'\{\s*+"|\[\s*+["{]|\A\s*+\[(?=[\s\d,.\[\]-]*+\Z)')


def keeping_json(finds: list[Find], reply: str) -> list[Find]:
    """Each find, cut down to the strings and numbers that it touches. A number's replacement gets quotes."""
    if not finds:
        return finds
    tokens = list(_tokens(reply))
    ends = [token.end() for token in tokens]
    return [
        part
        for find in _around_escapes(finds, reply)
        for part in _parts(find, tokens[bisect_right(ends, find.start) : bisect_left(ends, find.end) + 1])
        or [find]
    ]


def _tokens(reply: str) -> Iterator[re.Match[str]]:
    at = 0
    while start := _START.search(reply, at):
        at, depth = start.start(), 0
        while token := _TOKEN.match(reply, at):
            yield token
            at = token.end()
            depth += bool(token["opens"]) - bool(token["closes"])
            if token["closes"] and not depth:
                break


def _parts(find: Find, tokens: list[re.Match[str]]) -> list[Find]:
    """Takes the tokens that the find touches. Gives nothing for a find that is not wholly in JSON."""
    parts, done = [], find.start
    quoted = json.dumps(find.rule.replacement, ensure_ascii=False)
    for token in tokens:
        if token.start() > done:
            return []
        start, end = max(find.start, token.start("string")), min(find.end, token.end("string"))
        if token["bare"]:
            parts.append(Find(*token.span(), replace(find.rule, replacement=quoted)))
        elif start < end:
            parts.append(Find(start, end, replace(find.rule, replacement=quoted[1:-1])))
        done = token.end()
    return parts if done >= find.end else []


def _around_escapes(finds: list[Find], reply: str) -> Iterator[Find]:
    """Moves each end of a find that lies inside an escape."""
    escapes = _ESCAPE.finditer(reply)
    inside = {at: escape.span() for escape in escapes for at in range(escape.start() + 1, escape.end())}
    starts = {find.start for find in finds}
    for start, end, rule in finds:
        before, after = inside.get(start, (start, start))
        # Where the value was found after the escape too, that is no part of it.
        is_past = after in starts and after < end
        yield Find(after if is_past else before, inside.get(end, (end, end))[1], rule)
