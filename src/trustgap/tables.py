"""The one reader of users' tables: CSV, TSV, JSON, JSON Lines and xlsx."""

import csv
import io
import json
import re
import warnings
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from statistics import mode

from trustgap.errors import TrustgapError

MAX_BYTES = 256 * 2**20  # of a file, and of a workbook once unpacked
_HEAD = 50  # rows in which to look for the header, below titles and notes
_SEPARATORS = "\x1f,;\t|"  # the first stands for none: a lone column may hold any of the others unquoted
_NOT_SPACE = re.compile(r"[^\s\ufeff]")

_Line = tuple[int, list[str]]  # a row's number, and its cells


@dataclass(frozen=True)
class Row:
    """One record. Every cell is text: a nested JSON value stays JSON, and a null or absent one is empty."""

    number: int  # the line of a text file, the row of a sheet, or the place in a JSON list, from 1
    cells: Mapping[str, str]  # by column name, in lower case

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column.casefold(), "")


class _UnreadableError(Exception):
    """The rest of a sentence that starts with the file's name."""


def read_table(path: Path | str, needs: Sequence[str] = ()) -> list[Row]:
    """Reads a table that must have the columns in `needs`, by which its header is found too."""
    try:
        rows = _read(Path(path), {column.casefold() for column in needs})
        if not rows:
            raise _UnreadableError("has no rows: add some, or check that it was saved in full")
    except OSError as error:
        raise TrustgapError(f"{path} cannot be read ({error.strerror}): check the path.") from error
    except _UnreadableError as error:
        raise TrustgapError(f"{path} {error}.") from error
    return rows


def _read(path: Path, needs: set[str]) -> list[Row]:
    _check_size(path.stat().st_size)
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)  # a pipe does not tell its size
    _check_size(len(data))
    suffix = path.suffix.lower()
    if suffix == ".xlsx":
        return _read_workbook(data, needs)
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise _UnreadableError(f"is not UTF-8 text (line {line}): save it as UTF-8, or as xlsx") from error
    if text.startswith("```"):
        raise _UnreadableError("has a Markdown code fence on line 1: remove it and the closing one")
    if suffix in (".json", ".jsonl", ".ndjson") or re.match(r'[\s\[]*\{\s*"', text):
        return _read_json(text, needs)
    return _read_delimited(text, needs)


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise _UnreadableError(f"holds more than the limit of {MAX_BYTES // 2**20} MiB: split it")


def _read_delimited(text: str, needs: set[str]) -> list[Row]:
    csv.field_size_limit(MAX_BYTES)

    def fit(separator: str) -> tuple[int, int]:
        head: list[_Line] = []
        with suppress(_UnreadableError):  # quotes look broken under the wrong separator
            head.extend(islice(_split(text, separator), _HEAD))
        header = _header(head, needs)[1]
        return len(needs.intersection(header)), len(header)

    return _rows(list(_split(text, max(_SEPARATORS, key=fit))), needs, padded=False)


def _split(text: str, separator: str) -> Iterator[_Line]:
    reader = csv.reader(
        io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True, strict=True
    )
    number = 1
    try:
        for cells in reader:
            yield number, [cell.strip() for cell in cells]
            number = reader.line_num + 1
    except csv.Error as error:
        raise _UnreadableError(
            f"has a stray quotation mark in row {number}: quote the whole cell and double the marks inside it"
        ) from error


def _read_workbook(data: bytes, needs: set[str]) -> list[Row]:
    import openpyxl  # slow to import, and seldom needed

    try:
        _check_size(sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist()))
        sheets: dict[str, list[_Line]] = {}
        with warnings.catch_warnings(action="ignore"):  # about styles, which do not matter here
            for sheet in openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # some programs state too few rows
                cells = ([_text(cell.value, cell.number_format) for cell in row] for row in sheet.rows)
                sheets[sheet.title] = [(n, row if any(row) else []) for n, row in enumerate(cells, 1)]
    except _UnreadableError:
        raise
    except Exception as error:  # a damaged workbook fails in many ways
        raise _UnreadableError("is not a readable xlsx workbook: save it again, with no password") from error
    headers = {name: _header(lines, needs)[1] for name, lines in sheets.items()}
    tables = [name for name, header in headers.items() if header and needs.issubset(header)]
    if len(tables) > 1:
        raise _UnreadableError(f"has a table on several sheets ({', '.join(map(repr, tables))}): keep one")
    return _rows(sheets[tables[0]] if tables else next(iter(sheets.values()), []), needs, padded=True)


def _header(lines: Sequence[_Line], needs: set[str]) -> _Line:
    """The row that names most of the needed columns or, failing that, the first that is as wide as most."""
    head = [(n, [cell.casefold() for cell in cells]) for n, cells in lines[:_HEAD] if any(cells)]
    if not head:
        return 0, []
    usual = mode(_width(cells) for _, cells in reversed(head))
    return max(head, key=lambda line: (len(needs.intersection(line[1])), _width(line[1]) >= usual))


def _width(cells: Sequence[str]) -> int:
    return max(place for place, cell in enumerate(cells, 1) if cell)


def _rows(lines: Sequence[_Line], needs: set[str], padded: bool) -> list[Row]:
    """With `padded`, a short row is whole: a sheet leaves out the empty cells at its end."""
    start, header = _header(lines, needs)
    if not header:
        return []
    names = [name for name in header if name]
    _check_columns(names, needs, start)
    width = _width(header)
    end = max(number for number, cells in lines if cells)
    rows = []
    for number, cells in lines:
        if not start < number <= end:
            continue
        if len(names) == 1 and not cells:
            raise _UnreadableError(
                f"has one column, so blank row {number} may be an empty {names[0]} or a gap: "
                "delete the row, or add a column of ids"
            )
        if not (any(cells) or len(cells) == len(header) == 1):
            continue
        if not padded and (len(cells) < width or any(cells[len(header) :])):
            raise _UnreadableError(
                f"has {len(cells)} cell(s) in row {number} under {width} column(s): "
                "give each column a cell, and quote those that hold a separator or a line break"
            )
        if len(names) == 1 or [cell.casefold() for cell in cells] != header:  # joined files repeat it
            rows.append(
                Row(number, {name: "".join(cells[i : i + 1]) for i, name in enumerate(header) if name})
            )
    return rows


def _check_columns(names: Sequence[str], needs: set[str], number: int) -> None:
    if missing := sorted(needs.difference(names)):
        found = ", ".join(repr(name[:30]) for name in names[:10]) or "none"
        raise _UnreadableError(
            f"has no {missing[0]!r} column (row {number} names {found}): add or rename one"
        )
    if len(set(names)) < len(names):
        raise _UnreadableError(f"names the column {mode(names)!r} twice in row {number}: rename one")


def _read_json(text: str, needs: set[str]) -> list[Row]:
    records = list(_json_values(text))
    if len(records) == 1:
        records = _unwrap(*records[0], needs)
    rows = []
    for number, record in records:
        if not isinstance(record, dict):
            raise _UnreadableError(f'has no object in row {number}: write each row as {{"column": "value"}}')
        names = [key.strip().casefold() for key in record]
        _check_columns(names, set(), number)
        rows.append(Row(number, dict(zip(names, map(_text, record.values()), strict=True))))
    if rows:
        _check_columns(list({name: 0 for row in rows for name in row.cells}), needs, rows[0].number)
    return rows


def _json_values(text: str) -> Iterator[tuple[int, object]]:
    """Each top-level value with its line, which reads JSON and JSON Lines alike."""
    decoder = json.JSONDecoder()
    line, counted, end = 1, 0, 0
    while found := _NOT_SPACE.search(text, end):
        line += text.count("\n", counted, found.start())
        counted = found.start()
        try:
            value, end = decoder.raw_decode(text, counted)
        except json.JSONDecodeError as error:
            raise _UnreadableError(
                f"is not valid JSON at line {error.lineno} ({error.msg}): mend it"
            ) from error
        except (RecursionError, ValueError) as error:
            raise _UnreadableError(f"has a value too deep or too long at line {line}: remove it") from error
        yield line, value


def _unwrap(number: int, value: object, needs: set[str]) -> list[tuple[int, object]]:
    """The rows of a lone JSON value: a list, an object that wraps one list, or a single row."""
    if isinstance(value, dict) and needs.isdisjoint(key.strip().casefold() for key in value):
        lists = [
            item for item in value.values() if isinstance(item, list) and item and isinstance(item[0], dict)
        ]
        if len(lists) == 1:
            value = lists[0]
    return list(enumerate(value, 1)) if isinstance(value, list) else [(number, value)]


def _text(value: object, number_format: str | None = None) -> str:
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
