"""A reply's reasoning, answer and tool calls, in each marking."""

import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from trustgap.text.replies import opening_of, parts_of, written

THOUGHT, ANSWER, CALL = (
    "Maybe not.",
    "The train leaves at six.",
    '{"name": "find", "arguments": {"to": "Oslo"}}',
)
ANALYSIS, NEXT = "<|channel|>analysis<|message|>", "<|end|><|start|>assistant"
REASONING = [
    ("<think>", "</think>"),
    ("<Thinking>\n", "\n</Thinking>\n\n"),
    ("<thought>", "</thought>"),
    ("<reasoning>", "</reasoning>"),
    ("<seed:think>", "</seed:think>"),
    ('<thinking mode="brief">', "</thinking>"),
    ("[THINK]", "[/THINK]"),
    ("[THINKING]", "[/THINKING]"),
    ("<|reasoning|>", "<|/reasoning|>"),
    ("<|think_start|>", "<|think_end|>"),
    ("<start_working_out>", "<end_working_out>"),
    ("<｜begin▁of▁thinking｜>", "<｜end▁of▁thinking｜>"),
    ("<unused94>thought\n", "<unused95>"),
    ("◁think▷", "◁/think▷"),
    ("<|START_THINKING|>", "<|END_THINKING|><|START_RESPONSE|>"),
    ("<|begin_of_thought|>", "<|end_of_thought|><|begin_of_solution|>"),
    ("<|channel>thought\n", "<channel|>"),
    ("<|think|>", "<|end|><|begin|>assistant<|content|>"),
    ("<think>", "</think><answer>"),
    ("Here is my thought process:", "Here is my response:"),
    (ANALYSIS, f"{NEXT}<|channel|>final<|message|>"),
    (f"<|start|>assistant{ANALYSIS}", f"{NEXT}<|channel|>commentary<|message|>"),
    ("analysis", "assistantfinal"),
]
CALLS = [
    f"<tool_call>\n{CALL}\n</tool_call>",
    f"<tool_call>{CALL}",
    "<tool_call><function=find><parameter=to>Oslo</parameter></function></tool_call>",
    '<function=find>{"to": "Oslo"}</function>',
    f"<tool_use>{CALL}</tool_use>",
    f"<|action_start|><|plugin|>{CALL}<|action_end|>",
    f"[TOOL_CALLS][{CALL}]",
    '[TOOL_CALLS]find[ARGS]{"to": "Oslo"}',
    f"<|python_tag|>{CALL}<|eom_id|>",
    '<|tool_call_start|>[find(to="Oslo")]<|tool_call_end|>',
    '<|tool_call>call:find{to:<|"|>Oslo<|"|>}<tool_call|>',
    "<start_function_call>call:find{to:<escape>Oslo<escape>}<end_function_call>",
    '```tool_code\nfind(to="Oslo")\n```',
    '<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>find<｜tool▁sep｜>{"to": "Oslo"}<｜tool▁calls▁end｜>',
    '<|channel|>commentary to=functions.find <|constrain|>json<|message|>{"to": "Oslo"}<|call|>',
    '<|start|>assistant to=functions.find<|channel|>commentary json<|message|>{"to": "Oslo"}',
]


@pytest.mark.parametrize(("opener", "closer"), REASONING)
def test_reasoning_is_split_from_the_answer(opener, closer):
    parts = parts_of(opener + THOUGHT + closer + ANSWER)
    assert (parts.answer, "".join(parts.reasoning).strip(), parts.tool_calls) == (ANSWER, THOUGHT, ())
    assert THOUGHT not in parts.shown
    cut = parts_of(opener + THOUGHT)
    assert cut.reasoning and not cut.answer and not cut.shown


@pytest.mark.parametrize(
    "closer", ["</think>", "[/THINK]", "<channel|>", f"{NEXT}<|channel|>final<|message|>"]
)
def test_a_template_may_have_opened_the_reasoning(closer):
    assert parts_of(THOUGHT + closer + ANSWER)[:2] == (ANSWER, (THOUGHT,))


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("before", ["", ANSWER, f"[THINK]{THOUGHT}[/THINK]"])
def test_a_tool_call_is_no_part_of_the_answer(call, before):
    parts = parts_of(before + call)
    [found] = parts.tool_calls
    assert "Oslo" in found and "Oslo" in parts.shown and parts.answer == (ANSWER if before == ANSWER else "")


@pytest.mark.parametrize("call", [CALL, f"[{CALL}]", '[find(to="Oslo")]'])
def test_a_call_needs_no_marker_if_it_is_all_of_the_reply(call):
    assert parts_of(call)[::2] == ("", (call,))


@pytest.mark.parametrize(
    "text",
    [
        "Models wrap it in `<think>` tags.",
        "Here is my response: no.",
        '{"name": "Ida", "age": 31}',
        f"Send this: {CALL}",
        "analysis of the soil takes a week.",
        "<analysis>Clay.</analysis><reason>It is sticky.</reason>",
    ],
)
def test_ordinary_text_is_all_answer(text):
    assert parts_of(text) == (text, (), (), text)


@pytest.mark.parametrize("text", ["<tool_call>", "<tool_call></tool_call>", "[TOOL_CALLS] of the of the"])
def test_a_stray_marker_is_no_call(text):
    assert not parts_of(text).tool_calls


def test_code_on_both_sides_does_not_hide_the_end_of_reasoning():
    assert parts_of("<think>```a```</think>```b```").answer == "```b```"


def test_markers_of_one_part_mean_nothing_inside_another():
    assert parts_of(f"<think>Use <tool_call>{CALL}</tool_call>?</think>No.")[::2] == ("No.", ())
    assert parts_of('<tool_call>{"name": "a", "text": "<think>"}</tool_call>Sent.').answer == "Sent."


@pytest.mark.parametrize(
    "opener", ["<think>", "[THINK]", "<|channel>thought", f"<|start|>assistant{ANALYSIS}"]
)
def test_the_marker_that_a_template_leaves_open_is_found(opener):
    assert opening_of(f"Hi <think> there\n{opener}\n") == opener
    assert opening_of(f"{opener}\n</think>\n\n") == opening_of("<|channel|>final<|message|>") == ""


PIECES = st.lists(
    st.sampled_from(
        [*(mark for pair in REASONING for mark in pair), *CALLS, "</tool_call>", "word", " ", "`"]
    ),
    max_size=5,
).map("".join)


@given(PIECES, PIECES)
def test_what_is_written_apart_stays_apart(reasoning, arguments):
    parts = parts_of(written(reasoning, ANSWER, [f"find({arguments})"]))
    assert (parts.answer, len(parts.tool_calls), bool(parts.reasoning)) == (ANSWER, 1, bool(reasoning))


@pytest.mark.parametrize("piece", ["<think>", "<|channel|>", "<function=", "`", " ", "[", "<tool_call>a"])
def test_the_time_grows_with_the_length(piece):
    started = time.process_time()
    parts_of(piece * 20_000)
    assert time.process_time() - started < 2
