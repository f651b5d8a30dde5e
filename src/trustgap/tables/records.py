"""Tables whose rows name their own columns: JSON and JSON Lines."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from statistics import mode

from trustgap.inputs import UnreadableError, check_depth
from trustgap.tables.rows import (
    MAX_ROWS,
    Contents,
    Needs,
    Row,
    as_text,
    check_cells,
    check_columns,
    check_rows,
)

_NOT_SPACE = re.compile(r"[^\s\ufeff]")


def is_json(path: Path, text: str) -> bool:
    return path.suffix.lower() in (".json", ".jsonl", ".ndjson") or bool(re.match(r'[\s\[]*\{\s*"', text))


def check_values(text: str) -> None:
    """Bounds how many a JSON text holds, before any takes memory."""
    check_cells(max(map(text.count, ",[{")))


def read_json(text: str, needs: Needs) -> Contents:
    check_values(text)
    records = list(islice(_json_values(text), MAX_ROWS + 1))
    keys: dict[str, str] = {}
    if len(records) == 1:
        records, keys = _unwrap(*records[0], needs)
    check_rows(len(records))
    rows = []
    for number, record in records:
        if not isinstance(record, dict):
            raise UnreadableError(f'has no object in row {number}: write each row as {{"column": "value"}}')
        check_depth(record)
        names = list(map(needs.name, record))
        check_columns(names, Needs([]), number, are_keys=True)
        rows.append(Row(number, dict(zip(names, map(as_text, record.values()), strict=True))))
    if rows:
        check_columns(
            list({name: 0 for row in rows for name in row.cells}), needs, rows[0].number, are_keys=True
        )
    return Contents(rows, keys)


def _json_values(text: str) -> Iterator[tuple[int, object]]:
    """Each top-level value with its line, which reads JSON and JSON Lines alike."""
    line, counted, end = 1, 0, 0
    decoder = json.JSONDecoder(object_pairs_hook=lambda pairs: _object(pairs, line))
    while found := _NOT_SPACE.search(text, end):
        line += text.count("\n", counted, found.start())
        counted = found.start()
        try:
            value, end = decoder.raw_decode(text, counted)
        except json.JSONDecodeError as error:
            raise UnreadableError(
                f"is not valid JSON at line {error.lineno} ({error.msg}): mend it"
            ) from error
        except ValueError as error:
            raise UnreadableError(
                f"has a number with thousands of digits at line {line}: quote it"
            ) from error
        yield line, value


def _object(pairs: list[tuple[str, object]], line: int) -> dict[str, object]:
    """A parser would keep only the last value of a repeated key."""
    if len(found := dict(pairs)) < len(pairs):
        key = mode(key for key, _ in pairs)
        raise UnreadableError(f"has the key {key[:30]!r} twice in one object, from line {line}: keep one")
    return found


def _unwrap(number: int, value: object, needs: Needs) -> tuple[list[tuple[int, object]], dict[str, str]]:
    """The rows of a lone JSON value (a list, an object that wraps one list, or a single row), and its other keys."""
    keys = {}
    # A row has some of the needed columns, and a wrapper none.
    if isinstance(value, dict) and needs.missing(map(str.strip, value)) == needs.missing([]):
        lists = [
            key
            for key, item in value.items()
            if isinstance(item, list) and item and isinstance(item[0], dict)
        ]
        if len(lists) == 1:
            check_depth(others := {key: item for key, item in value.items() if key != lists[0]})
            keys, value = {key: as_text(item) for key, item in others.items()}, value[lists[0]]
    return list(enumerate(value[: MAX_ROWS + 1], 1)) if isinstance(value, list) else [(number, value)], keys
