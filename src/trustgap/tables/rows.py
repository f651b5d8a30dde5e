"""What the readers of all formats share."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, time
from statistics import mode
from typing import NamedTuple

from trustgap.inputs import UnreadableError

MAX_BYTES = 256 * 2**20  # of a file, and of a workbook once unpacked
# A row or a cell takes far more memory than the one byte that makes it.
MAX_ROWS = 2_000_000
MAX_CELLS = 10_000_000


@dataclass(frozen=True)
class Row:
    """One record. Every cell is text: a nested JSON value stays JSON, and a null or absent one is empty."""

    number: int  # the line of a text file, the row of a sheet, or the place in a JSON list, from 1
    cells: Mapping[str, str]  # by column name, in lower case unless it is asked for as written

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column.casefold(), "")


class Contents(NamedTuple):
    """A table's rows, and what else its file holds."""

    rows: list[Row]
    keys: Mapping[str, str] = {}  # of the JSON object that wraps the rows
    skipped: Sequence[str] = ()  # the rows above the header, and other sheets


class Needs:
    """The columns that a table must have, each under any one of its names, and `hints` at others that it may."""

    def __init__(
        self,
        columns: Sequence[str | tuple[str, ...]],
        hints: Sequence[str] = (),
        private: bool = False,
        as_written: bool = False,
    ) -> None:
        self.private = private  # what looks like its header may be data, which no error may quote
        self.as_written = as_written  # rows keep their columns' own spelling, and the columns without a name
        self._key = key_of if as_written else str.casefold
        named = ([column] if isinstance(column, str) else column for column in columns)
        self._columns = {names[0]: set(map(self._key, names)) for names in named}
        self.names = set(hints).union(*self._columns.values())

    def name(self, written: str) -> str:
        return written.strip() if self.as_written else written.strip().casefold()

    def found(self, header: Iterable[str]) -> int:
        return len(self.names.intersection(map(self._key, header)))

    def missing(self, header: Iterable[str]) -> list[str]:
        keys = set(map(self._key, header))
        return sorted(name for name, names in self._columns.items() if names.isdisjoint(keys))


def key_of(name: str) -> str:
    """What "System prompt", "system_prompt" and "systemPrompt" have in common. "Question?" is no name."""
    return re.sub(r"[\s_.:*-]+", "", name[:200].casefold())


def check_rows(count: int) -> None:
    if count > MAX_ROWS:
        raise UnreadableError(f"has more than the limit of {MAX_ROWS:,} rows: split it")


def check_cells(count: int) -> None:
    if count > MAX_CELLS:
        raise UnreadableError(
            f"has more than the limit of {MAX_CELLS:,} cells or separators: split it, or delete unused columns"
        )


def check_columns(names: Sequence[str], needs: Needs, number: int, are_keys: bool = False) -> None:
    """A grid's first row may be data, so only its known names are quoted. An object's keys are no data."""
    quotable = names if are_keys else [name for name in names if needs.found([name])]
    if missing := needs.missing(names):
        found = ", ".join(repr(name[:30]) for name in quotable[:10]) or "no known one"
        way_out = "add or rename one" if quotable else "add or rename one, or add a header row"
        among = f" among {len(names):,}" * (len(quotable[:10]) < len(names))
        raise UnreadableError(f"has no {missing[0]!r} column (row {number} names {found}{among}): {way_out}")
    if len(set(names)) < len(names):
        is_quoted = mode(names) in quotable and not needs.private
        column = f"the column {mode(names)[:30]!r}" if is_quoted else "a column"
        raise UnreadableError(f"names {column} twice in row {number}: rename one")


def as_text(value: object, number_format: str | None = None) -> str:
    """A value as its author saw it."""
    if value is None or value != value:  # NaN is how pandas writes an empty cell
        return ""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        value = int(value)
    if isinstance(value, list | dict | bool):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, int) and number_format and re.fullmatch(r"[0\\ -]+", number_format):
        return str(value).zfill(number_format.count("0"))  # a sheet's way to keep leading zeros
    return str(value).strip()
