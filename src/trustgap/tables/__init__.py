"""The one reader of users' tables: CSV, TSV, JSON, JSON Lines and xlsx."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from trustgap.errors import TrustgapError
from trustgap.tables.grids import read_delimited, read_workbook, split
from trustgap.tables.records import read_json
from trustgap.tables.rows import MAX_BYTES, Needs, Row, UnreadableError, check_size

__all__ = ["Row", "read_headless", "read_table"]


def read_table(
    path: Path | str,
    needs: Sequence[str | tuple[str, ...]] = (),
    hints: Sequence[str] = (),
    private: bool = False,
) -> list[Row]:
    """Reads a table that must have the columns in `needs`, by which its header is found too.

    A tuple gives the names that one column may have. `hints` are names that mark a header too. With
    `private`, no error quotes a cell.
    """
    return _explained(path, lambda data: _read(data, Path(path).suffix.lower(), Needs(needs, hints, private)))


def read_headless(path: Path) -> list[Row]:
    """Reads comma-separated text that has no header. Its columns are "1", "2" and so on."""
    return _explained(
        path,
        lambda data: [
            Row(number, {str(place): cell for place, cell in enumerate(cells, 1)})
            for number, cells in split(_decode(data), ",")
            if any(cells)
        ],
    )


def _explained(path: Path | str, parse: Callable[[bytes], list[Row]]) -> list[Row]:
    try:
        check_size(Path(path).stat().st_size)
        with Path(path).open("rb") as file:
            data = file.read(MAX_BYTES + 1)  # a pipe does not tell its size
        check_size(len(data))
        rows = parse(data)
        if not rows:
            raise UnreadableError("has no rows: add some, or check that it was saved in full")
    except OSError as error:
        raise TrustgapError(f"{path} cannot be read ({error.strerror}): check the path.") from error
    except UnreadableError as error:
        raise TrustgapError(f"{path} {error}.") from error
    return rows


def _read(data: bytes, suffix: str, needs: Needs) -> list[Row]:
    if suffix == ".xlsx":
        return read_workbook(data, needs)
    text = _decode(data)
    if text.startswith("```"):
        raise UnreadableError("has a Markdown code fence on line 1: remove it and the closing one")
    if suffix in (".json", ".jsonl", ".ndjson") or re.match(r'[\s\[]*\{\s*"', text):
        return read_json(text, needs)
    return read_delimited(text, needs)


def _decode(data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UnreadableError(f"is not UTF-8 text (line {line}): save it as UTF-8, or as xlsx") from error
