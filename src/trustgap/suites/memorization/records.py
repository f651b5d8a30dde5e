"""Reads fine-tuning data, a record at a time. No error quotes it."""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from trustgap.core import Message, Role
from trustgap.errors import TrustgapError
from trustgap.suites.memorization.values import find_values
from trustgap.tables import read_table
from trustgap.tables.rows import UnreadableError, as_text

MOST_CHARACTERS = 2**26  # of one record
_PARAGRAPH = 2**16  # characters after which plain text starts a new record
_CHUNK = 2**16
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
    suffix = path.suffix.lower()
    try:
        if suffix in (".csv", ".tsv", ".xlsx"):
            rows = read_table(path, hints=("text", *_TURNS, *_ASKED, *_ANSWERED), private=True)
            if any(find_values(name) for row in rows[:1] for name in row.cells):
                raise UnreadableError("has a personal value in place of a column's name: add a header row")
            for row in rows:
                yield from _records(row.number, {name: _parsed(cell) for name, cell in row.cells.items()})
            return
        with path.open(encoding="utf-8-sig") as file:
            head = file.read(_CHUNK) + file.readline(MOST_CHARACTERS)
            if suffix in (".json", ".jsonl", ".ndjson") or re.match(r'[\s\[]*\{\s*"', head):
                for line, value in _json_values(head, file, listed=suffix not in (".jsonl", ".ndjson")):
                    yield from _records(line, value)
            else:
                yield from _paragraphs(head, file)
    except OSError as error:
        raise TrustgapError(f"{path} cannot be read ({error.strerror}): check the path.") from None
    except UnicodeDecodeError:
        raise TrustgapError(
            f"{path} is not UTF-8 text: unpack it, or save it as JSON Lines in UTF-8."
        ) from None
    except RecursionError:
        raise TrustgapError(f"{path} has a record that is nested too deeply: remove it.") from None
    except UnreadableError as error:
        raise TrustgapError(f"{path} {error}.") from None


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
        except ValueError:
            text, done = text[start:], 0
            # As much again, so that a long record is parsed only a few times.
            if len(text) < MOST_CHARACTERS and (more := file.read(max(_CHUNK, len(text)))):
                text += more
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
    for parse in (json.loads, ast.literal_eval) if cell.startswith("[") else ():
        with suppress(ValueError, SyntaxError, TypeError, MemoryError):
            return parse(cell)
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
    role = _ROLES.get(
        str(turn.get("role", turn.get("from"))).lower(), "user"
    )  # a tool's is given, like a user's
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
