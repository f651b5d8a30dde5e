"""The one reader of users' tables: CSV, TSV, JSON, JSON Lines and xlsx."""

from collections.abc import Sequence
from pathlib import Path

from trustgap.inputs import UnreadableError, bytes_of, reading, text_of
from trustgap.tables.grids import check_separators, read_delimited, read_workbook, split
from trustgap.tables.records import is_json, read_json
from trustgap.tables.rows import MAX_BYTES, Contents, Needs, Row

__all__ = ["Row", "read_contents", "read_headless", "read_table"]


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
    return read_contents(path, Needs(needs, hints, private)).rows


def read_contents(path: Path | str, needs: Needs) -> Contents:
    with reading(path):
        contents = _read(Path(path), needs)
        _not_empty(contents.rows)
        return contents


def read_headless(path: Path) -> list[Row]:
    """Reads comma-separated text that has no header. Its columns are "1", "2" and so on."""
    with reading(path):
        check_separators(text := text_of(bytes_of(path, MAX_BYTES)))
        return _not_empty(
            [
                Row(number, {str(place): cell for place, cell in enumerate(cells, 1)})
                for number, cells in split(text, ",")
                if any(cells)
            ]
        )


def _read(path: Path, needs: Needs) -> Contents:
    if path.suffix.lower() == ".xlsx":
        return read_workbook(bytes_of(path, MAX_BYTES), needs)
    text = text_of(bytes_of(path, MAX_BYTES))
    if text.startswith("```"):
        raise UnreadableError("has a Markdown code fence on line 1: remove it and the closing one")
    return read_json(text, needs) if is_json(path, text) else read_delimited(text, needs)


def _not_empty(rows: list[Row]) -> list[Row]:
    if not rows:
        raise UnreadableError("has no rows: add some, or check that it was saved in full")
    return rows
