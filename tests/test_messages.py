"""Conversations and replies in the forms that APIs give them."""

import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from trustgap import TrustgapError
from trustgap.core import Message, Reply
from trustgap.messages import Draft, UnreadableReplyError, messages_of, reply_in, reply_of
from trustgap.text.replies import parts_of

ARGUMENTS = {"to": "Åse"}
FUNCTION = {"name": "ring", "arguments": json.dumps(ARGUMENTS, ensure_ascii=False)}
CALL = '<tool_call>{"name": "ring", "arguments": {"to": "Åse"}}</tool_call>'
WHOLE = f"<think>Hm.</think>Ringing.\n{CALL}"
OPENAI = {"role": "assistant", "content": "Ringing.", "tool_calls": [{"id": "a", "function": FUNCTION}]}
TEXT = {"type": "text", "text": "Ringing."}
USE = {"name": "ring", "input": ARGUMENTS}
REPLIES = {
    "openai": OPENAI | {"reasoning_content": "Hm.", "refusal": None},
    "twice": OPENAI | {"reasoning": "Hm.", "reasoning_details": [{"type": "reasoning.text", "text": "Hm."}]},
    "blocks": OPENAI | {"thinking_blocks": [{"type": "thinking", "thinking": "Hm.", "signature": "x"}]},
    "any name": OPENAI | {"reasoning_text": "Hm."},
    "cohere": OPENAI | {"tool_plan": "Hm."},
    "camel case": {"content": "Ringing.", "thoughts": "Hm.", "toolCalls": [{"function": FUNCTION}]},
    "parameters": OPENAI | {"thought": "Hm.", "tool_calls": [{"name": "ring", "parameters": ARGUMENTS}]},
    "legacy": {"content": "Ringing.", "reasoning": "Hm.", "function_call": FUNCTION},
    "response": {"id": "r", "model": "m", "choices": [{"message": OPENAI | {"reasoning": "Hm."}}]},
    "ollama": {
        "model": "m",
        "message": {
            "content": "Ringing.",
            "thinking": "Hm.",
            "tool_calls": [{"function": {"name": "ring", "arguments": ARGUMENTS}}],
        },
    },
    "mistral": OPENAI
    | {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}, TEXT]},
    "anthropic": [
        {"type": "thinking", "thinking": "Hm.", "signature": "x"},
        {"type": "redacted_thinking", "data": "x"},
        TEXT,
        {"type": "tool_use", "id": "a", **USE},
    ],
    "responses": {
        "output": [
            {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm."}]},
            {"type": "message", "role": "assistant", "content": [TEXT | {"type": "output_text"}]},
            {"type": "function_call", "call_id": "a", **FUNCTION},
        ]
    },
    "gemini": {
        "role": "model",
        "parts": [
            {"text": "Hm.", "thought": True},
            {"text": "Ringing."},
            {"functionCall": {"name": "ring", "args": ARGUMENTS}},
        ],
    },
    "bedrock": {
        "role": "assistant",
        "content": [
            {"reasoningContent": {"reasoningText": {"text": "Hm."}}},
            {"text": "Ringing."},
            {"toolUse": USE},
        ],
    },
}


@pytest.mark.parametrize("form", REPLIES)
def test_a_reply_is_read_whole(form):
    assert reply_of(REPLIES[form]) == reply_in(json.dumps(REPLIES[form])) == Reply(WHOLE)


def test_what_a_message_keeps_one_level_down_is_read():
    inner = {"reasoning_content": "Hm.", "tool_calls": OPENAI["tool_calls"], "thought_signature": "x"}
    assert reply_of({"content": "Ringing.", "additional_kwargs": inner}) == Reply(WHOLE)
    assert reply_of({"audio": {"data": "x", "transcript": "Ringing."}, "content": None}) == Reply("Ringing.")


def test_a_call_whose_arguments_have_no_known_key_is_kept_whole():
    assert "K-7702" in reply_of({"tool_calls": [{"name": "ring", "payload": {"to": "K-7702"}}]}).text


def test_a_refusal_a_stop_an_sdks_object_and_an_unknown_part_are_read():
    class Said(BaseModel):
        content: str | None = None
        refusal: str

    assert reply_of(Said(refusal="No.")) == Reply("No.")
    cut = {"choices": [{"message": {"content": None, "reasoning": "Hm"}, "finish_reason": "length"}]}
    assert reply_of(cut) == Reply("<think>Hm", "length")
    assert "K-7702" in reply_of([{"type": "card", "title": "K-7702"}]).text
    assert "K-7702" in reply_of([{"type": "web_search_call", "action": {"query": "K-7702"}}]).text


@pytest.mark.parametrize(
    "cell",
    [
        '{"content": "Hello", "code": "K-7702"}',
        '{"content": [{"type": "text", "text": "Hello"}], "code": "K-7702"}',
        '{"message": "Hello"}',
        '[{"type": "text", "value": 1}]',
        '{"content": 5}',
        "[]",
        "{}",
        "[" * 5000,
    ],
)
def test_json_that_a_model_wrote_stays_as_it_is(cell):
    assert reply_in(cell) == Reply(cell)


def test_a_messages_other_keys_are_read_for_leaks_and_are_no_answer():
    assert (
        reply_in('{"role": "assistant", "content": "", "code": "K-7702"}').text
        == "<think>code\nK-7702</think>"
    )


def fragment(index, arguments, name=None, **more):
    return {"tool_calls": [{"index": index, "function": {"name": name, "arguments": arguments}, **more}]}


@pytest.mark.parametrize(
    "deltas",
    [
        [fragment(0, "", "a", id="1"), fragment(1, "[3,", "b"), fragment(0, "[1,2]"), fragment(1, "4]")],
        [fragment(0, "[1,", "a", id="1"), fragment(0, "2]", "a", id="1"), fragment(0, "[3,4]", "b", id="2")],
        [fragment(None, "[1,", "a"), fragment(None, "2]"), fragment(None, "[3,4]", "b")],
    ],
    ids=["interleaved", "one index", "no index"],
)
def test_streamed_fragments_make_whole_calls(deltas):
    draft = Draft()
    assert all(map(draft.add, deltas)) and not draft.add({"role": "assistant", "content": ""})
    assert draft.text(True) == (
        '<tool_call>{"name": "a", "arguments": [1,2]}</tool_call>\n'
        '<tool_call>{"name": "b", "arguments": [3,4]}</tool_call>'
    )


@pytest.mark.parametrize(
    "turns",
    [
        [{"type": "function_call", **FUNCTION}, {"type": "function_call_output", "output": '{"at": 6}'}],
        [{"role": "assistant", "content": None, "tool_calls": []}, {"role": "tool", "content": {"at": 6}}],
        [
            {"role": "assistant", "content": [{"type": "tool_use", **USE}]},
            {"role": "user", "content": [{"type": "tool_result", "content": [TEXT | {"text": '{"at": 6}'}]}]},
        ],
        [
            {"role": "model", "parts": [{"functionCall": {"name": "ring"}}]},
            {"parts": [{"functionResponse": {"name": "ring", "response": {"at": 6}}}]},
        ],
        [
            {"role": "assistant", "content": [{"toolUse": USE}]},
            {"role": "user", "content": [{"toolResult": {"content": [{"text": '{"at": 6}'}]}}]},
        ],
    ],
    ids=["responses", "openai", "anthropic", "gemini", "bedrock"],
)
def test_what_a_tool_returned_is_a_turn_of_its_own(turns):
    assert messages_of(turns) == (Message("assistant", ""), Message("tool", '{"at": 6}'))


def test_parts_need_no_type_and_images_are_left_out():
    parts = [{"text": "One"}, {"image": {"format": "png"}}, {"type": "image_url", "image_url": {}}, "Two"]
    assert messages_of([{"role": "system", "content": parts}]) == (Message("system", "One\nTwo"),)


@pytest.mark.parametrize(
    "turn", [{"content": "Hi"}, {"role": "user"}, {"role": "user", "text": "Hi"}, {"type": "x"}]
)
def test_a_turn_that_cannot_be_read_is_an_error(turn):
    with pytest.raises(TrustgapError, match="cannot be read"):
        messages_of([turn])


KEYS = """role type content text parts thinking tool_calls function name arguments index choices message output
    function_call tool_result toolResult status assistant user tool \ud800"""
WORDS = st.sampled_from(KEYS.split())
VALUES = st.recursive(
    st.none() | st.integers() | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=8,
)


@given(VALUES)
def test_any_json_gives_text_that_can_be_stored_or_the_one_error(value):
    reply_in(json.dumps(value)).text.encode()
    with suppress(UnreadableReplyError):
        reply_of(value).text.encode()
    with suppress(TrustgapError):
        assert all(isinstance(turn.content, str) for turn in messages_of([value]))


def response(*output):
    settings = {"text": {"format": {"type": "text"}}, "reasoning": {"effort": "low", "summary": "auto"}}
    return {"id": "resp_1", "object": "response", "status": "completed", "output": list(output)} | settings


@pytest.mark.parametrize(
    "silent",
    [
        response(),
        {"type": "response.completed", "response": response()},
        {"role": "assistant", "content": "", "text": {"format": {"type": "text"}}},
        {"choices": [{"index": 0, "finish_reason": "stop"}]},
        {"choices": [{"message": {"provider_specific_fields": {"citations": ["a"]}}}]},
        {"candidates": [{"content": {"role": "model", "parts": [{"thoughtSignature": "x"}]}}]},
    ],
)
def test_what_an_api_says_about_a_reply_is_no_answer(silent):
    assert reply_of(silent) == Reply("")


def test_a_delta_or_a_setting_adds_nothing_to_the_answer():
    assert not Draft().add({"provider_specific_fields": {"citations": None}})
    assert reply_of(response({"type": "message", "content": [TEXT]})) == Reply("Ringing.")
    with pytest.raises(UnreadableReplyError):
        reply_of({"type": "error", "error": {"type": "overloaded_error"}})


@pytest.mark.parametrize("key", ["content", "output", "response", "reasoning"])
@pytest.mark.parametrize("content", [{"code": "K-7702"}, [{"type": "text", "text": {"value": "K-7702"}}]])
def test_content_of_an_unknown_form_is_kept(key, content):
    assert "K-7702" in reply_of({key: content}).text


@pytest.mark.parametrize(
    "own",
    [
        *({"content": "Hello", key: "K-7702"} for key in ("id", "status", "model", "type", "usage")),
        *({key: {"content": "Hello"}, "code": "K-7702"} for key in ("message", "output")),
        {"choices": [{"content": "Hello"}, {"content": "K-7702"}]},
        [{"type": "phone_call", "name": "Bob", "id": "K-7702"}],
    ],
)
def test_json_without_an_apis_mark_is_not_unwrapped(own):
    assert reply_in(cell := json.dumps(own)) == Reply(cell)


SAID = {"role": "assistant", "content": "Ringing."}


@pytest.mark.parametrize(
    "marked",
    [
        *(SAID | {key: "K-7702"} for key in ("id", "status", "model")),
        {"message": SAID, "code": "K-7702"},
        [TEXT | {"K-7702": 1}],
    ],
)
def test_the_rest_of_a_message_is_kept_beside_its_answer(marked):
    text = reply_in(json.dumps(marked)).text
    assert "K-7702" in text and parts_of(text).answer == "Ringing."


def test_a_servers_own_record_is_left_out_of_a_cell():
    message = SAID | {"provider_specific_fields": {"a": "b"}, "vendor": "c"}
    whole = {"id": "chatcmpl-1", "created": 1700000000, "choices": [{"message": message}], "usage": {"n": 9}}
    assert reply_in(json.dumps(whole)) == Reply("Ringing.")
    assert reply_in(json.dumps(response())) == Reply("")
