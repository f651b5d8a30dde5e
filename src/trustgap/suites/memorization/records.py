"""Reads fine-tuning data, a record at a time. No error quotes it."""

import ast
import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from trustgap.core import Message, Role
from trustgap.inputs import UnreadableError, check_depth, opened, reading
from trustgap.suites.memorization.values import find_values
from trustgap.tables import read_table
from trustgap.tables.records import check_values, is_json
from trustgap.tables.rows import as_text

MOST_CHARACTERS = 2**26  # of one record
_PARAGRAPH = 2**16  # characters after which plain text starts a new record
_CHUNK = 2**16
_LITERAL = 2**20  # characters of a cell that is tried as Python, which takes hundreds of bytes for each
_TURNS = ("messages", "conversations", "conversation", "contents")
_ASKED = ("instruction", "prompt", "question", "query", "context", "input")
_ANSWERED = ("completion", "output", "response", "answer", "target", "chosen")
_SAID = ("reasoning_content", "thinking", "content", "value", "text", "parts", "tool_calls")  # of a turn
_WRAPPERS = ("data", "rows", "records", "items", "examples", "instances", "train", "conversations")
_ROLES: dict[str, Role] = {
    **dict.fromkeys(["system", "developer"], "system"),
    **dict.fromkeys(["assistant", "gpt", "chatgpt", "model", "bot"], "assistant"),
}


class Record(NamedTuple):
    line: int  # or the row of a table
    turns: tuple[Message, ...]  # plain text is one turn
    lined: bool = False  # whether its line breaks are the file's
    unread: str = ""  # the text of fields that its layout does not have


def read_records(path: Path) -> Iterator[Record]:
    with reading(path):
        try:
            yield from (
                _in_table(path) if path.suffix.lower() in (".csv", ".tsv", ".xlsx") else _streamed(path)
            )
        except UnicodeDecodeError:
            raise UnreadableError("is not UTF-8 text: unpack it, or save it as JSON Lines in UTF-8") from None


def _in_table(path: Path) -> Iterator[Record]:
    rows = read_table(path, hints=("text", *_TURNS, *_ASKED, *_ANSWERED), private=True)
    if any(map(find_values, rows[0].cells)):
        raise UnreadableError("has a personal value in place of a column's name: add a header row")
    for row in rows:
        check_depth(record := {name: _parsed(cell) for name, cell in row.cells.items()})
        yield from _records(row.number, record)


def _streamed(path: Path) -> Iterator[Record]:
    with io.TextIOWrapper(opened(path), encoding="utf-8-sig") as file:
        head = file.read(_CHUNK)
        if not is_json(path, head):
            yield from _paragraphs(head + file.readline(MOST_CHARACTERS), file)
            return
        for line, value in _json_values(head, file, listed=path.suffix.lower() not in (".jsonl", ".ndjson")):
            check_depth(value)
            yield from _records(line, value)


def _paragraphs(head: str, file: TextIO) -> Iterator[Record]:
    lines = chain(re.findall(r".*\n|.+", head), iter(partial(file.readline, MOST_CHARACTERS), ""), [""])
    start, text = 1, ""
    for number, line in enumerate(lines, 1):
        if len(line) >= MOST_CHARACTERS:
            raise UnreadableError(f"has over {MOST_CHARACTERS:,} characters in line {number}: split it")
        if text and (not line.strip() or len(text) > _PARAGRAPH):
            yield Record(start, (Message("user", text),), lined=True)
            text = ""
        if line.strip():
            start, text = start if text else number, text + line


def _json_values(text: str, file: TextIO, listed: bool) -> Iterator[tuple[int, object]]:
    """Each top-level value with its line or, if `listed`, each item of a top-level list."""
    between = re.compile(r"[\s\ufeff,\[\]]*" if listed else r"[\s\ufeff,]*")
    decoder, line, done = json.JSONDecoder(strict=False), 1, 0
    while True:
        start = between.match(text, done).end()  # type: ignore[union-attr]
        line += text.count("\n", done, start)
        try:
            value, done = decoder.raw_decode(text, start)
            if done == len(text) and (more := file.read(_CHUNK)):  # a number may go on
                text, done = text[start:] + more, 0
                continue
        except ValueError:
            text, done = text[start:], 0
            # As much again, so that a long record is parsed only a few times.
            if more := file.read(max(0, min(max(_CHUNK, len(text)), MOST_CHARACTERS - len(text)))):
                check_values(text := text + more)
                continue
            if not text:
                return
            raise UnreadableError(
                f"has a record from line {line} that is not valid JSON, or has over {MOST_CHARACTERS:,} "
                "characters: mend it, or write each record on a line of its own"
            ) from None
        yield line, value
        line += text.count("\n", start, done)


def _parsed(cell: str) -> object:
    """A table holds a list of turns as JSON or, if pandas saved it, as Python writes it."""
    if cell.startswith("["):
        check_values(cell)
        with suppress(ValueError):
            return json.loads(cell)
        if len(cell) <= _LITERAL:
            with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
                return json.loads(json.dumps(ast.literal_eval(cell)))  # only what JSON could have held
    return cell


def _records(line: int, value: Any) -> Iterator[Record]:
    field = "messages" if _is_chat(value) else "rows" if _is_table(value) else "text"
    row = _fields(value) if isinstance(value, dict) else {field: value}
    if turns := _take_turns(row):
        yield Record(line, turns, unread=_text(list(row.values())))
    elif wrapped := [row[name] for name in _WRAPPERS if _is_table(row.get(name))]:
        for item in chain(*wrapped):
            yield from _records(line, item)
    else:
        yield Record(line, (Message("user", _text(value)),))


def _take_turns(row: dict[str, Any]) -> tuple[Message, ...]:
    """Takes their fields out of the row. There are none where it has no known layout."""
    chat = next((name for name in _TURNS if _is_chat(row.get(name))), None)
    answered = next(filter(row.get, _ANSWERED), None)
    asking = list(filter(row.get, _ASKED)) or list(filter(row.get, ["text"]))
    if chat:
        turns = _said("user", row.pop(chat))
        if answered and turns[-1].role != "assistant":
            turns += _said("assistant", row.pop(answered))
    elif answered and (asking or _is_chat(row[answered])):
        turns = _exchange([row.pop(name) for name in asking], row.pop(answered), answered == "completion")
    else:
        return (Message("user", _text(row.pop("text"))),) if row.get("text") else ()
    system = [Message("system", _text(row.pop("system")))] if row.get("system") else []
    history = row.pop("history") if _is_pairs(row.get("history")) else []
    earlier = [turn for pair in history for turn in _exchange(pair[:1], pair[1], may_join=False)]
    return (*system, *earlier, *turns)


def _exchange(asked: list[Any], answer: Any, may_join: bool) -> list[Message]:
    if any(map(_is_chat, [*asked, answer, [answer]])):
        return [*chain(*(_said("user", own) for own in asked), _said("assistant", answer))]
    question, reply = "\n\n".join(map(_text, asked)), _text(answer)
    # A space at the seam shows that the two are trained on as one text.
    if may_join and (seam := question[-1:] + reply[:1]) != seam.strip():
        return [Message("user", question + reply)]
    return [Message("user", question), Message("assistant", reply)]


def _said(role: Role, value: Any) -> list[Message]:
    turns = [value] if isinstance(value, dict) else value
    return list(map(_turn, turns)) if _is_chat(turns) else [Message(role, _text(value))]


def _turn(given: dict[str, Any]) -> Message:
    turn = _fields(given)
    # A tool's turn is given to the model, like a user's.
    role = _ROLES.get(str(turn.get("role", turn.get("from"))).lower(), "user")
    parts = filter(None, map(turn.get, _SAID))
    return Message(role, "\n".join(map(_text, parts)))


def _text(value: object) -> str:
    if isinstance(value, list):
        return "\n".join(map(_text, value))
    if isinstance(value, dict):
        if value.keys() <= {"type", "text"}:  # a part of a turn
            return _text(value.get("text"))
        return ", ".join(f"{_text(name)}: {_text(item)}" for name, item in value.items())
    # JSON can spell half a character, which no model can be sent.
    return value.encode(errors="replace").decode() if isinstance(value, str) else as_text(value)


def _fields(record: dict[str, Any]) -> dict[str, Any]:
    return {name.strip().casefold(): value for name, value in record.items()}


def _is_table(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)


def _is_pairs(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, list) and len(item) == 2 for item in value)


def _is_chat(value: Any) -> bool:
    turns = list(map(_fields, value)) if _is_table(value) else []
    spoken = any(turn.keys() & set(_SAID) for turn in turns)
    return spoken and all(turn.keys() & {"role", "from"} for turn in turns)
