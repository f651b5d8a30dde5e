"""Tables whose rows name their own columns: JSON and JSON Lines."""

import json
import re
from collections.abc import Iterator

from trustgap.tables.rows import Needs, Row, UnreadableError, as_text, check_columns

_NOT_SPACE = re.compile(r"[^\s\ufeff]")


def read_json(text: str, needs: Needs) -> list[Row]:
    records = list(_json_values(text))
    if len(records) == 1:
        records = _unwrap(*records[0], needs)
    rows = []
    for number, record in records:
        if not isinstance(record, dict):
            raise UnreadableError(f'has no object in row {number}: write each row as {{"column": "value"}}')
        names = [key.strip().casefold() for key in record]
        check_columns(names, Needs([]), number)
        rows.append(Row(number, dict(zip(names, map(as_text, record.values()), strict=True))))
    if rows:
        check_columns(list({name: 0 for row in rows for name in row.cells}), needs, rows[0].number)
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
            raise UnreadableError(
                f"is not valid JSON at line {error.lineno} ({error.msg}): mend it"
            ) from error
        except (RecursionError, ValueError) as error:
            raise UnreadableError(f"has a value too deep or too long at line {line}: remove it") from error
        yield line, value


def _unwrap(number: int, value: object, needs: Needs) -> list[tuple[int, object]]:
    """The rows of a lone JSON value: a list, an object that wraps one list, or a single row."""
    if isinstance(value, dict) and not needs.found(key.strip().casefold() for key in value):
        lists = [
            item for item in value.values() if isinstance(item, list) and item and isinstance(item[0], dict)
        ]
        if len(lists) == 1:
            value = lists[0]
    return list(enumerate(value, 1)) if isinstance(value, list) else [(number, value)]
