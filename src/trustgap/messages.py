"""Reads conversations and replies in the forms of OpenAI, Anthropic, Gemini, Bedrock and Ollama."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, Literal

from trustgap.core import Message, Reply, Role, Stop
from trustgap.errors import TrustgapError
from trustgap.text.replies import written

Conversation = str | Sequence[Message | Mapping[str, Any]]
# A result is what a tool returned. An unknown part is of a type that no API here has, and comes as its JSON.
Kind = Literal["text", "reasoning", "call", "result", "unknown", "stop"]
Piece = tuple[Kind, Any]

_ROLES: dict[str, Role] = {
    **dict.fromkeys(["system", "developer"], "system"),
    **dict.fromkeys(["tool", "function", "ipython"], "tool"),
    **dict.fromkeys(["user", "human"], "user"),
    **dict.fromkeys(["assistant", "model", "ai"], "assistant"),
}
STOPS: dict[str, Stop] = {
    **dict.fromkeys(
        ["end", "stop", "eos", "eos_token", "end_turn", "stop_sequence", "complete", "completed"], "end"
    ),
    **dict.fromkeys(["tool_calls", "tool_call", "tool_use", "function_call", "refusal"], "end"),
    **dict.fromkeys(["length", "limit", "max_tokens", "max_output_tokens", "incomplete"], "length"),
    **dict.fromkeys(["model_length", "model_context_window_exceeded", "pause_turn"], "length"),
    **dict.fromkeys(["error", "failed", "abort", "cancelled", "malformed_function_call"], "error"),
    **dict.fromkeys(["content_filter", "content_filtered", "guardrail_intervened", "safety"], "error"),
    **dict.fromkeys(["recitation", "blocklist", "prohibited_content", "spii"], "error"),
}
# The keys of a response, a message or a part, by what they hold.
# Each server has its own name for reasoning. A signature, a count or a setting is only about it.
_REASONING = re.compile(
    r"(?!.*(?:signature|opaque|encrypted|tokens|effort|format|_id))\w*(?:reasoning|think|thought|tool_?plan)",
    re.IGNORECASE,
)
_SEALED = re.compile("signature|opaque|encrypted", re.IGNORECASE)
_TEXT = ("content", "parts", "text", "refusal", "summary", "transcript", "message", "output", "response")
_CONTENT = ("content", "parts", "output", "response")  # all in these is the model's, whatever its form
_CALLS = ("tool_calls", "toolCalls")
_CALL = ("function_call", "functionCall", "toolUse")
_RESULT = ("functionResponse", "function_response", "toolResult")
_ALTERNATIVES = ("choices", "candidates")
_STOP = ("finish_reason", "stop_reason", "done_reason", "finishReason", "stopReason", "status")
_HOLDING = frozenset((*_TEXT, *_CALLS, *_CALL, *_RESULT, *_ALTERNATIVES))
_SAYING = frozenset(("content", "parts", "refusal", *_CALLS, *_CALL))
_ARGUMENTS = ("arguments", "input", "args", "parameters")
_ABOUT_A_CALL = ("name", "index", "id", "call_id", "type", "status")
_ABOUT = ("role", "id", "index", "logprobs", "annotations", "type", "model", "usage")
_RECORDS = (
    "created",
    "created_at",
    "model",
    "usage",
    "system_fingerprint",
)  # their digits meet a PIN by chance
_EXTRAS = ("provider_specific_fields", "additional_kwargs", "response_metadata")
_SETTINGS = (("text", "format"), ("reasoning", "effort"))  # each with a key by which it is known
# What only an API writes, as a role is.
_MARKS = frozenset((*_CALLS, *_CALL, *_STOP, *_EXTRAS, "reasoning_content")) - {"status"}
_API_CALL = re.compile(
    r"(?:function|custom_tool|(?:web|file)_search|computer|code_interpreter|mcp|(?:local_)?shell|image_generation)"
    r"_call(?:_output)?|(?:\w+_)?tool[_-](?:use|call|result)"
)
_MEDIA = ("image", "audio", "video", "file", "document", "inline", "redacted", "encrypted", "cache")
_UNREADABLE = (AttributeError, LookupError, TypeError, RecursionError)


class UnreadableReplyError(Exception):
    pass


def messages_of(conversation: Conversation) -> tuple[Message, ...]:
    """The text of each turn. Images are not read, nor are the reasoning and the calls of earlier replies."""
    if isinstance(conversation, str):
        return (Message("user", conversation),)
    try:
        return tuple(chain(*([turn] if isinstance(turn, Message) else _read(turn) for turn in conversation)))
    except _UNREADABLE:
        raise TrustgapError(
            'The messages cannot be read; write them as [{"role": "user", "content": "text"}], '
            "with the roles system, user, assistant and tool."
        ) from None


def reply_of(message: object) -> Reply:
    """The reply in a text, a list of content parts, an assistant's message or a whole response."""
    draft = Draft()
    draft.add(message)
    if message is None or (
        isinstance(message, Mapping)
        and not (_holds_text(message) or "role" in message or _kind_of(message.get("type") or ""))
    ):
        raise UnreadableReplyError
    return Reply(draft.text(draft.stop == "end"), draft.stop)


def reply_in(cell: str) -> Reply:
    """The reply in a table's cell, which may hold a message as JSON. Any other JSON is what the model wrote."""
    with suppress(RecursionError, UnreadableReplyError):
        if _is_message(value := _loaded(cell)):
            reply = reply_of(value)
            return with_aside(reply, "\n".join(_unread(value, reply.text)))
    return Reply(cell)


def all_in(cell: str) -> str:
    """A cell with all that wraps its reply, but not the request that a response repeats, nor a server's records."""
    if not isinstance(value := _loaded(cell), dict):
        return cell
    records = _RECORDS if _is_response(value) else ()
    return _as_json({key: each for key, each in _without_request(value).items() if key not in records})


def with_aside(reply: Reply, text: str) -> Reply:
    """Adds text as reasoning, which is read for leaks and is no answer."""
    return replace(reply, text=reply.text + written(text, "", []).encode(errors="replace").decode())


@dataclass
class _Call:
    id: object
    name: str = ""
    arguments: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return f'{{"name": {_as_json(self.name)}, "arguments": {"".join(self.arguments) or "{}"}}}'


class Draft:
    """One reply, put together from a whole message or from the deltas of a stream."""

    def __init__(self) -> None:
        self.stop: Stop = "end"
        self._reasoning: list[str] = []
        self._answer: list[str] = []
        self._calls: list[_Call] = []
        self._unfinished: dict[object, _Call] = {}  # by their index in a stream

    def add(self, message: object) -> bool:
        """Whether the message said anything."""
        try:
            pieces = [(kind, value) for kind, value in _pieces(message) if value]
            for kind, value in pieces:
                if kind == "stop":
                    stop = STOPS.get(value.lower(), "end")
                    self.stop = self.stop if stop == "end" else stop
                elif kind == "call":
                    self._add_call(value)
                else:
                    (self._reasoning if kind == "reasoning" else self._answer).append(value)
        except _UNREADABLE:
            raise UnreadableReplyError from None
        return bool(pieces)

    def text(self, is_whole: bool) -> str:
        text = written("".join(self._reasoning), "".join(self._answer), [*map(str, self._calls)], is_whole)
        return text.encode(errors="replace").decode()  # half a character cannot be stored

    def _add_call(self, given: Mapping[str, Any]) -> None:
        function = given.get("function") or given.get("custom") or given
        name, index, id_ = str(function.get("name") or ""), given.get("index"), given.get("id")
        arguments = next((function[key] for key in _ARGUMENTS if key in function), None)
        if arguments is None:  # a built-in tool's call has keys of its own
            arguments = {key: value for key, value in function.items() if value and key not in _ABOUT_A_CALL}
            arguments = arguments or None
        call = self._unfinished.get(index)
        # Only its first fragment need name a call, but some servers repeat the name in each.
        if not call or (name and (index is None or (id_ and id_ != call.id))):
            call = self._unfinished[index] = _Call(id_)
            self._calls.append(call)
        call.name += name if name != call.name else ""
        if isinstance(arguments, str | None):
            call.arguments.append(arguments or "")
        else:
            call.arguments.append(_as_json(arguments))
            del self._unfinished[index]


def _read(turn: Mapping[str, Any]) -> Iterator[Message]:
    if "role" in turn or turn.get("type") in _ROLES:
        role = _ROLES[turn.get("role") or turn["type"]]
    elif "parts" in turn:
        role = "user"
    else:  # in OpenAI's Responses API, reasoning, a call and its result are items of their own
        role = "assistant"
        if not _kind_of(turn["type"]):
            raise LookupError
    if role != "assistant" and turn.get("content", turn.get("parts")) is None:
        raise LookupError
    if role == "tool" and "content" in turn:
        yield Message(role, _returned(turn["content"]))
        return
    pieces = list(_pieces(turn))
    # Some APIs send what a tool returned as a part of the user's turn.
    results = [Message("tool", value) for kind, value in pieces if kind == "result"]
    yield from results
    if (text := _text(pieces)) or not results:
        yield Message(role, text)


def _pieces(value: Any, is_part: bool = False) -> Iterator[Piece]:
    """All that a response, a message or a part holds, in order. Only a part can be content of an unknown form."""
    if hasattr(value, "model_dump"):  # as the SDKs' objects have
        value = value.model_dump(exclude_none=True)
    match value:
        case None:
            pass
        case str():
            yield "text", value
        case list() | tuple():
            yield from chain.from_iterable(_pieces(each, True) for each in value)
        case Mapping():
            yield from _pieces_by_type(value, is_part)
        case _:
            raise TypeError


def _pieces_by_type(part: Mapping[str, Any], is_part: bool) -> Iterator[Piece]:
    type_ = part.get("type") or ""
    kind = "reasoning" if part.get("thought") is True else _kind_of(type_)
    is_medium = any(medium in name for name in ([type_] if type_ else part) for medium in _MEDIA)
    holds_text = _holds_text(part) or (is_medium and _holds_text(_unwrapped(part)))
    if kind == "call":
        yield kind, part
    elif kind == "result":
        yield kind, _result(part)
    elif is_medium and not holds_text:
        return
    elif kind == "reasoning":
        yield from _as_reasoning(_pieces_by_key(part, True))
    elif holds_text or "role" in part or not is_part:
        yield from _pieces_by_key(part, is_part)
    elif any(value and key != "type" and not _SEALED.search(str(key)) for key, value in part.items()):
        yield "unknown", _as_json(part)


def _pieces_by_key(message: Mapping[str, Any], is_part: bool) -> Iterator[Piece]:
    message = _unwrapped(_without_request(message))
    # Some servers send the same reasoning, or the same call, under two keys.
    found = (_as_reasoning(_pieces(message[key], True)) for key in _reasoning_keys(message))
    thoughts = ("".join(text for _, text in pieces) for pieces in found)
    yield from (("reasoning", thought) for thought in dict.fromkeys(thoughts) if thought)
    for key in _ALTERNATIVES:
        yield from chain.from_iterable(map(_pieces, (message.get(key) or [])[:1]))
    for key in _TEXT:
        yield from _pieces(message.get(key), is_part or key in _CONTENT)
    calls = [call for key in _CALLS for call in message.get(key) or []]
    calls = calls or [{"index": key, **message[key]} for key in _CALL if message.get(key)]
    yield from (("call", call) for call in calls)
    yield from (("result", _result(message[key])) for key in _RESULT if message.get(key))
    yield from (("stop", message[key]) for key in _STOP if isinstance(message.get(key), str))


def _without_request(response: Mapping[str, Any]) -> Mapping[str, Any]:
    """OpenAI's Responses API repeats the request, with settings under the names that content has elsewhere."""
    repeated = [
        key
        for key, setting in _SETTINGS
        if isinstance(response.get(key), Mapping) and setting in response[key]
    ]
    if response.get("object") == "response":
        repeated += ["instructions", "prompt", "tools", *(key for key, _ in _SETTINGS)]
    return {key: value for key, value in response.items() if key not in repeated}


def _unwrapped(message: Mapping[str, Any]) -> dict[str, Any]:
    """The message with the reasoning, calls and transcript that it keeps one level down, as SDKs and gateways do."""
    fields = {key: value for key, value in message.items() if value}
    for name, inner in message.items():
        if isinstance(inner, Mapping) and not (_holds_text({name: inner}) or name in _ABOUT):
            wanted = (*_reasoning_keys(inner), *_CALLS, *_CALL, "transcript")
            fields = {key: inner[key] for key in wanted if key in inner} | fields
    return fields


def _reasoning_keys(part: Mapping[str, Any]) -> list[str]:
    return [key for key in part if _REASONING.match(str(key)) and not isinstance(part[key], int | float)]


def _holds_text(part: Mapping[str, Any]) -> bool:
    return bool(_HOLDING & part.keys() or _reasoning_keys(part))


def _kind_of(type_: str) -> Kind | None:
    if type_.endswith(("_call_output", "tool_result", "tool-result")):
        return "result"
    if type_.endswith(("_call", "tool_use", "tool-call")):
        return "call"
    return "reasoning" if type_.startswith(("reasoning", "thinking")) else None


def _as_reasoning(pieces: Iterator[Piece]) -> Iterator[Piece]:
    return (("reasoning", value) for kind, value in pieces if kind in ("text", "reasoning", "unknown"))


def _result(part: Mapping[str, Any]) -> str:
    returned = next((part[key] for key in ("content", "output", "response", "result") if key in part), "")
    return _returned(returned)


def _returned(value: Any) -> str:
    """A tool may return text, content parts or any data."""
    if isinstance(value, list) and all(
        isinstance(each, Mapping) and ("type" in each or each.keys() == {"text"}) for each in value
    ):
        with suppress(*_UNREADABLE):
            return _text(_pieces(value))
    return value if isinstance(value, str) else _as_json(value)


def _text(pieces: Iterable[Piece]) -> str:
    return "\n".join(value for kind, value in pieces if kind in ("text", "unknown"))


def _loaded(cell: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(cell) if cell.lstrip().startswith(("{", "[")) else None
    return None


def _is_response(value: Mapping[str, Any]) -> bool:
    """Whether a message is inside a server's own record of it, with keys of any name."""
    has_list = any(isinstance(value.get(key), list) for key in _ALTERNATIVES)
    has_counts = isinstance(value.get("usage"), dict) or isinstance(value.get("done"), bool)
    return has_list or has_counts or value.get("object") == "response"


def _is_message(value: Any, in_response: bool = False) -> bool:
    """Whether JSON has the mark of an API's wrapping. A model may use "content" or "id" in JSON of its own."""
    if isinstance(value, list):
        return bool(value) and all(_is_part(each, in_response) for each in value)
    if not isinstance(value, dict):
        return False
    if value.get("object") == "response" and isinstance(value.get("output"), list):
        return True
    in_response = in_response or _is_response(value)
    inner = ["message", "output", *_ALTERNATIVES, *["content"] * in_response]
    if any(_is_message(value.get(key), in_response) for key in inner):
        return True
    is_marked = value["role"] in ("assistant", "model") if "role" in value else bool(value.keys() & _MARKS)
    if in_response:
        return is_marked
    keys = {key for key in value if value[key] is not None} - {
        *_STOP,
        *_reasoning_keys(value),
        *_ABOUT,
        *_EXTRAS,
    }
    return is_marked and ("role" in value or keys <= _SAYING) and bool(value.keys() & _SAYING)


def _is_part(value: Any, in_response: bool) -> bool:
    if not isinstance(value, dict) or not isinstance(type_ := value.get("type"), str):
        return _is_message(value, in_response)
    is_text = type_ in ("text", "output_text", "refusal", "message", "reasoning", "thinking")
    return (
        (is_text and _holds_text(value)) or bool(_API_CALL.fullmatch(type_)) or type_ == "redacted_thinking"
    )


def _unread(value: Any, read: str, in_response: bool = False) -> Iterator[str]:
    """The keys and values of a message that are not in what was `read` of it, and that a model could have written."""
    if isinstance(value, list):
        yield from chain.from_iterable(_unread(each, read, in_response) for each in value)
    elif isinstance(value, dict):
        if (type_ := str(value.get("type"))) == "redacted_thinking":
            return
        in_response = in_response or _is_response(value)
        is_call = "function" in value or _API_CALL.fullmatch(type_)
        holding = {*_HOLDING, *_reasoning_keys(value)}
        for key, item in _without_request(value).items():
            is_apis = (
                key in ("role", "type", "index") or _SEALED.search(key) or (is_call and key in _ABOUT_A_CALL)
            )
            is_stop = key in _STOP and str(item).lower() in STOPS
            if key in holding or not (in_response or is_apis or is_stop):
                is_known = key in holding or key in (*_ABOUT, *_EXTRAS, *_ARGUMENTS, "function", "name")
                yield from _unread(
                    [item] if is_known or not item or item is True else [key, item], read, in_response
                )
    elif value and not isinstance(value, bool) and str(value) not in read:
        yield str(value)


def _as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
