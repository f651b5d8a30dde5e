"""A TOML file that can name the line of each of its keys."""

import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from trustgap.errors import TrustgapError
from trustgap.inputs import read_text, reading, toml_of

Place = tuple[str | int, ...]  # such as ("rule", 2, "pattern")
# Strings and comments, each to its end or the file's, and the brackets and line breaks outside them.
_TOKEN = re.compile(
    r'''"""(?:[^"\\]|\\.|"(?!""))*+"{0,5}|"(?:[^"\\\n]|\\.)*+"?|#[^\n]*+|[\[\]{}\n]'''
    r"""|'''(?:[^']|'(?!''))*+'{0,5}|'[^'\n]*+'?""",
    re.DOTALL,
)


class Source:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.pattern_size = 0  # of all that were compiled from it so far
        self.text = read_text(path, "The rules file")
        try:
            with reading(f"The rules file {path}"):
                self.content = toml_of(self.text)
        except tomllib.TOMLDecodeError as error:
            problem, _, where = str(error).rpartition(" (at ")
            named = re.match(r"line (\d+)", where)
            line = int(named[1]) if named else self._lines()[()]
            way_out = "correct it, and put patterns in 'single quotes'"
            raise self._fault_at(line, f"this is not TOML ({problem})", way_out) from None

    def fault(self, place: Place, problem: str, way_out: str) -> TrustgapError:
        lines = self._lines()
        while place not in lines:
            place = place[:-1]
        return self._fault_at(lines[place], problem, way_out)

    def _fault_at(self, line: int, problem: str, way_out: str) -> TrustgapError:
        return TrustgapError(f"{self.path}, line {line}: {problem}; {way_out}.")

    def _lines(self) -> dict[Place, int]:
        """Where each key starts and, under (), the last statement. `tomllib` keeps no positions."""
        lines: dict[Place, int] = {(): 1}
        table: Place = ()
        rules = 0
        for number, statement in _statements(self.text):
            lines[()] = number
            try:
                keys = _keys(tomllib.loads(statement))
            except tomllib.TOMLDecodeError:
                break  # the file ends inside it
            if statement.lstrip().startswith("["):
                rules += keys == ("rule",)
                table, keys = (("rule", rules - 1, *keys[1:]) if keys[0] == "rule" else keys), ()
            place = (*table, *keys)
            for length in range(1, len(place) + 1):
                lines.setdefault(place[:length], number)
        return lines


def _statements(text: str) -> Iterator[tuple[int, str]]:
    """Each with the number of its first line."""
    number, start, depth = 1, 0, 0
    for token in _TOKEN.finditer(text):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if token[0] == "\n" and not depth:
            yield number, text[start : token.end()]
            number, start = number + text.count("\n", start, token.end()), token.end()
    yield number, text[start:]


def _keys(statement: Any) -> Place:
    if not isinstance(statement, dict) or not statement:
        return ()
    key = next(iter(statement))
    return (key, *_keys(statement[key]))
