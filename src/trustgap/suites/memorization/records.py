"""Reads fine-tuning data, a record at a time. No error quotes it."""

import json
import re
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from trustgap.core import Message, Role
from trustgap.errors import TrustgapError
from trustgap.tables import read_table
from trustgap.tables.rows import UnreadableError, as_text

MOST_CHARACTERS = 2**26  # of one record
_PARAGRAPH = 2**16  # characters after which plain text starts a new record
_CHUNK = 2**16
_TURNS = ("messages", "conversations", "conversation")
_ASKED = ("instruction", "prompt", "question", "query", "context", "input")
_ANSWERED = ("completion", "output", "response", "answer", "chosen")
_SAID = ("content", "value", "parts", "tool_calls")  # the fields of a turn
_WRAPPERS = ("data", "rows", "records", "items", "examples", "instances", "train", "conversations")
_ROLES: dict[str, Role] = {
    **dict.fromkeys(["system", "developer"], "system"),
    **dict.fromkeys(["assistant", "gpt", "chatgpt", "model", "bot"], "assistant"),
}


class Record(NamedTuple):
    line: int  # or the row of a table
    turns: tuple[Message, ...]  # plain text is one turn
    lined: bool = False  # whether its line breaks are the file's


def read_records(path: Path) -> Iterator[Record]:
    suffix = path.suffix.lower()
    try:
        if suffix in (".csv", ".tsv", ".xlsx"):
            for row in read_table(path, hints=("text", *_TURNS, *_ASKED, *_ANSWERED), private=True):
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
    """A table holds a list of turns as JSON."""
    try:
        return json.loads(cell) if cell.startswith("[") else cell
    except ValueError:
        return cell


def _records(line: int, value: Any) -> Iterator[Record]:
    field = "messages" if _is_chat(value) else "rows" if _is_table(value) else "text"
    row = _fields(value) if isinstance(value, dict) else {field: value}
    if turns := _turns(row):
        yield Record(line, turns)
    elif wrapped := [row[name] for name in _WRAPPERS if _is_table(row.get(name))]:
        for item in chain(*wrapped):
            yield from _records(line, item)
    else:
        yield Record(line, (Message("user", _text(value)),))


def _turns(row: Mapping[str, Any]) -> tuple[Message, ...]:
    """There are none where the row has no known layout."""
    system = [Message("system", _text(row["system"]))] if row.get("system") else []
    chats = [row[name] for name in (*_TURNS, *_ASKED, *_ANSWERED) if _is_chat(row.get(name))]
    if any(_is_chat(row.get(name)) for name in _TURNS):
        return (*system, *map(_turn, chats[0]))
    if answer := next(filter(None, map(row.get, _ANSWERED)), None):
        asked = [row[name] for name in _ASKED if row.get(name)]
        if chats:
            return (*system, *chain(*(_said("user", own) for own in asked), _said("assistant", answer)))
        question, answer = "\n\n".join(map(_text, asked)), _text(answer)
        # A space at the seam shows that the two are trained on as one text.
        if "completion" in row and (question[-1:] + answer[:1]) != (question[-1:] + answer[:1]).strip():
            return (Message("user", question + answer),)
        if question:
            return (*system, Message("user", question), Message("assistant", answer))
    return (Message("user", _text(row["text"])),) if row.get("text") else ()


def _said(role: Role, value: Any) -> list[Message]:
    return list(map(_turn, value)) if _is_chat(value) else [Message(role, _text(value))]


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


def _is_chat(value: Any) -> bool:
    turns = list(map(_fields, value)) if _is_table(value) else []
    spoken = any(turn.keys() & set(_SAID) for turn in turns)
    return spoken and all(turn.keys() & {"role", "from"} for turn in turns)
