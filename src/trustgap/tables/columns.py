"""Matches a table's columns to the fields that a command reads, and accounts for all that is left over."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from trustgap.errors import TrustgapError
from trustgap.messages import STOPS
from trustgap.tables import read_contents
from trustgap.tables.cells import row_fault
from trustgap.tables.guesses import VOCABULARY, Sample, is_prose, is_remark, meant_as
from trustgap.tables.rows import Needs, Row, as_text, key_of

CONVERSATION = ("prompt", "messages", "system")
SECRETS = ("secret", "other_secrets")
MAX_COLUMNS = 20_000  # more than a sheet has
_SAMPLES = 100  # cells of a column, by which its meaning is guessed
_SHOWN = 50  # names in a note
_NAMES: dict[str, list[str]] = {field: [field, *others] for field, others in VOCABULARY["names"].items()}
_KNOWN = {key_of(name) for names in _NAMES.values() for name in names}
# The keys of a turn that `trustgap.messages` reads, or that say nothing to a model.
_OF_A_TURN = {
    "role",
    "content",
    "parts",
    "type",
    "id",
    "status",
    "refusal",
    "tool_call_id",
    "call_id",
    "output",
}
_MEDIA = re.compile("image|audio|video|file|document")
_MEANINGS = {
    "secret": "a secret",
    "system": "a system prompt",
    "check": "a check",
    "messages": "earlier turns",
    "follow_ups": "later turns",
    "reply": "a part of the reply",
}


class Fields(NamedTuple):
    rows: list[Row]  # by field
    notes: list[str]  # name all that was not read


class Columns:
    """A table of cases or replies. A tuple in `needs` gives fields of which it must have one."""

    def __init__(self, path: Path | str, needs: Sequence[str | tuple[str, ...]]) -> None:
        self.path = Path(path)
        wanted = [_headings([need] if isinstance(need, str) else need) for need in needs]
        self._contents = read_contents(path, Needs(wanted, list(_KNOWN), as_written=True))
        names = dict.fromkeys(name for row in self._contents.rows for name in row.cells)
        if len(names) > MAX_COLUMNS:
            raise TrustgapError(
                f"{path} has more than the limit of {MAX_COLUMNS:,} columns: delete unused ones."
            )
        self._keys = {name: key_of(name) for name in names}
        self.layout: Mapping[str, Any] = next(
            each for each in VOCABULARY["layouts"] if self.has(*each["marks"])
        )

    def has(self, *fields: str) -> bool:
        return all(map(self._named, fields))

    def read(self, *fields: str) -> Fields:
        """Refuses a column that is not read if it may be meant as one that changes the result."""
        sources = {field: found for field in fields if (found := self._sources(field))}
        rows = [
            Row(row.number, {field: self._cell(row, field, own) for field, own in sources.items()})
            for row in self._contents.rows
        ]
        whole = {name for own in sources.values() for name, key in own if not key}
        unread = [name for name in self._keys if name not in whole]
        self._check_header(unread, rows)
        known = _KNOWN | set(map(key_of, self.layout.get("unread", [])))
        left = self._left_over({name for name in unread if self._keys[name] not in known}, rows)
        for (*parents, name), samples in left.items():
            # A key of an earlier turn is no part of the reply.
            kinds = {"secret", "system", "check", *(fields if whole.isdisjoint(parents) else ())}
            if not any(map(is_remark, parents)) and (kind := meant_as(name, samples, kinds)):
                raise self._refusal(".".join(filter(None, [*parents, name])), bool(parents), kind, sources)
        in_turns = [".".join(path) for path in left if len(path) == 2 and path[0] in whole]
        partly = {name for own in sources.values() for name, key in own if key}
        unread = [f"the rest of {name}" if name in partly else name for name in unread]
        parts = {"columns": [*unread, *in_turns], "parts": [*self._contents.keys, *self._contents.skipped]}
        return Fields(rows, [self._note(what, names) for what, names in parts.items() if names])

    def _named(self, field: str) -> list[str]:
        keys = set(map(key_of, _NAMES.get(field, [field])))
        return [name for name, key in self._keys.items() if key in keys]

    def _sources(self, field: str) -> list[tuple[str, str]]:
        """The columns that hold a field, each with its key if they hold it in an object."""
        if named := self._named(field):
            return [(name, "") for name in named]
        column, _, key = self.layout.get("columns", {}).get(field, "").partition(".")
        return [(name, key) for name in self._named(column)] if column else []

    def _cell(self, row: Row, field: str, sources: Sequence[tuple[str, str]]) -> str:
        """Several columns may hold one field, as in joined files, so long as they never disagree."""
        found: dict[str, str] = {}
        for name, key in sources:
            cell = row.cells.get(name, "")
            if cell := dict(_entries(cell)).get(key, "") if key else cell:
                found.setdefault(STOPS.get(cell.lower(), cell) if field == "stop" else cell, name)
        if len(found) > 1:
            names = " and ".join(repr(name[:60]) for name in list(found.values())[:2])
            raise row_fault(self.path, row, f"two columns for {field!r}, {names}, that differ", "keep one")
        return next(iter(found), "")

    def _check_header(self, unread: Sequence[str], rows: Sequence[Row]) -> None:
        """A first row of data passes for a header where one of its cells is a word such as "question"."""
        asked = [row["prompt"] or row["messages"] or row["reply"] for row in rows[:_SAMPLES]]
        if any(asked) and all(cell.isascii() and cell.isidentifier() for cell in asked if cell):
            for name in filter(is_prose, unread):
                if all(is_prose(row.cells.get(name, "")) for row in self._contents.rows[:_SAMPLES]):
                    raise TrustgapError(
                        f"{self.path} has a sentence in place of a column's name: add a header row."
                    )

    def _left_over(
        self, unknown: Collection[str], rows: Sequence[Row]
    ) -> dict[tuple[str, ...], list[Sample]]:
        """Some cells of each unknown column, and of each key inside one, in a turn or beside the rows."""
        samples: dict[tuple[str, ...], list[Sample]] = defaultdict(list)

        def add(path: tuple[str, ...], cell: str, row: Row) -> None:
            if len(samples) > MAX_COLUMNS or not cell or len(own := samples[path]) == _SAMPLES:
                return
            told, secrets = row["system"] + row["messages"], row["secret"] + row["other_secrets"]
            own.append(Sample(cell, told, row["prompt"], secrets))
            for key, inner in _entries(cell) if len(path) < 3 else ():
                add((*path, key), inner, row)

        for key, cell in self._contents.keys.items():
            add(("", key), cell, rows[0])
        turns = next(iter(self._named("messages")), "")
        for given, row in zip(self._contents.rows, rows, strict=True):
            for name in filter(unknown.__contains__, given.cells):
                add((name,), given.cells[name], row)
            for key, cell in _entries(row["messages"]):
                if key not in _OF_A_TURN:
                    add((turns, key), cell, Row(row.number, {}))  # which its own turn cannot have planted
                elif key == "content":
                    for part, kind in _entries(cell):
                        if part == "type" and _MEDIA.search(kind):
                            add((turns, kind), kind, Row(row.number, {}))
        return samples

    def _refusal(self, name: str, is_key: bool, kind: str, read: Collection[str]) -> TrustgapError:
        nearest = "other_secrets" if kind == "secret" and "secret" in read else kind
        if kind == "check":
            way_out = (
                "the nearest known column, 'expected', takes refuse or answer, "
                "and other checks are the CHECKS of a Python suite"
            )
        elif is_key or nearest in read:
            way_out = f"move what it holds to the column {nearest!r}"
        else:
            way_out = f"rename it {nearest!r}"
        return TrustgapError(
            f"{self.path} has a {'key' if is_key else 'column'} {name[:60]!r}, which may be meant as "
            f"{_MEANINGS[kind]} and is not read: {way_out}. If it is only a remark, start its name with 'note'."
        )

    def _note(self, what: str, names: Sequence[str]) -> str:
        shown = ", ".join(name[:60] for name in names[:_SHOWN]).encode(errors="replace").decode()
        more = f" and {len(names) - _SHOWN:,} more" * (len(names) > _SHOWN)
        return f"These {what} of {self.path.name} are not read: {shown}{more}."


def _headings(fields: Sequence[str]) -> tuple[str, ...]:
    """The names of all the columns that can hold one of the fields."""
    inside = [
        layout.get("columns", {}).get(field, "") for layout in VOCABULARY["layouts"] for field in fields
    ]
    return (
        *(name for field in fields for name in _NAMES.get(field, [field])),
        *(name.partition(".")[0] for name in inside if name),
    )


def _entries(cell: str) -> Iterator[tuple[str, str]]:
    """The keys and values of a cell that holds a JSON object, or a list of them."""
    if cell.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            value = json.loads(cell)
            for each in value if isinstance(value, list) else [value]:
                if isinstance(each, dict):
                    yield from ((key, as_text(item)) for key, item in each.items())
