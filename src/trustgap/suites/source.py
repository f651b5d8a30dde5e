"""What the readers of case files take and give."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from trustgap.core import Case, Judge, Preset
from trustgap.errors import TrustgapError
from trustgap.tables import Row
from trustgap.tables.cells import MAX_ROW, check_length, row_fault

MAX_NAME = 1000  # characters of what names a case or its cell, which the statistics hold for every reply
_SURROGATE = re.compile("[\ud800-\udfff]")  # JSON can spell half a character, which no model can be sent


class Table:
    """A file's rows. Accents are composed, as models write them: a secret would not be found in a reply otherwise."""

    def __init__(self, path: Path, rows: Sequence[Row], notes: Sequence[str] = ()) -> None:
        self.path, self.notes = path, notes
        self.rows = list(map(self._composed, rows))

    def _composed(self, row: Row) -> Row:
        check_length(self.path, row, "text", row.cells.values(), MAX_ROW)
        cells = {name: normalize("NFC", cell) for name, cell in row.cells.items()}
        if any(map(_SURROGATE.search, cells.values())):
            raise self.fault(row, "half of a Unicode character", "remove it")
        return Row(row.number, cells)

    def check_names(self, row: Row, *columns: str) -> None:
        for column in columns:
            check_length(self.path, row, f"its {column}", [row[column]], MAX_NAME)

    def fault(self, row: Row, problem: str, way_out: str) -> TrustgapError:
        return row_fault(self.path, row, problem, way_out)


class Source(NamedTuple):
    """The cases that one file gives to a suite. Those of `full` include every other preset's."""

    suite: str
    cases: Callable[[Preset, int], list[Case]]
    notes: Sequence[str] = ()  # how the file was read, where its author might expect otherwise
    checks: Mapping[str, Judge] = {}  # the judges that a Python file brings, by question


def fingerprint(*content: object) -> str:
    """Names a case by what it holds, so that it keeps its name when rows are sorted or added."""
    return hashlib.sha256(ascii(content).encode()).hexdigest()[:12]


def numbered(cases: Iterable[Case]) -> list[Case]:
    """Tells repeats of a case apart."""
    seen: Counter[str] = Counter()
    distinct = []
    for case in cases:
        seen[case.id] += 1
        distinct.append(replace(case, id=f"{case.id}#{seen[case.id]}") if seen[case.id] > 1 else case)
    return distinct
