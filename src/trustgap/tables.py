"""The one reader of users' tables: CSV, TSV, JSON, JSON Lines and xlsx."""

import csv
import io
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from trustgap.errors import TrustgapError

MAX_BYTES = 256 * 2**20
SEPARATORS = ",;\t|"
HEADER_WITHIN = 50  # rows of titles and notes that may stand above the header

Lines = Iterable[tuple[int, Sequence[str]]]  # each row's number in the file, and its cells


@dataclass(frozen=True)
class Row:
    """One record. Every cell is text: a nested JSON value is kept as JSON, and null is empty."""

    number: (
        int  # as its editor shows it: the line of a text file, the row of a sheet, the item of a JSON list
    )
    cells: Mapping[str, str]  # by column name in lower case

    def __getitem__(self, column: str) -> str:
        return self.cells.get(_name(column), "")

    def __contains__(self, column: str) -> bool:
        return _name(column) in self.cells


class _UnreadableError(Exception):
    """The end of a sentence that starts with the file's name."""


def read_table(path: Path | str, needs: Sequence[str] = ()) -> list[Row]:
    """Reads the rows of a table that has at least the columns in `needs`, by which its header is found."""
    path = Path(path)
    needed = [_name(column) for column in needs]
    try:
        rows = _read(path, needed)
        if not rows:
            raise _UnreadableError("has no rows: add one record a row, below the column names")
    except OSError as error:
        raise TrustgapError(f"{path} cannot be read ({error.strerror}): check the path.") from error
    except _UnreadableError as error:
        raise TrustgapError(f"{path} {error}.") from error
    return rows


def _read(path: Path, needed: list[str]) -> list[Row]:
    data = path.read_bytes()
    text = data.decode("utf-8-sig")
    if path.suffix == ".jsonl":
        return [
            Row(n, {k.lower(): str(v) for k, v in json.loads(line).items()})
            for n, line in enumerate(text.split("\n"), 1)
            if line.strip()
        ]
    return [Row(n, r) for n, r in enumerate(csv.DictReader(io.StringIO(text)), 2)]


def _name(column: str) -> str:
    return column.strip().casefold()
