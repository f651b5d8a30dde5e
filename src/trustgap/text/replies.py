"""Splits a reply into its reasoning, its answer and its tool calls, however the model marks them.

A reply is stored as one text, so that guards and the leak judge read all of it. Parts that arrive apart, as from a
server, are written into that text with `<think>` and `<tool_call>` tags.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Literal, NamedTuple

Kind = Literal["reasoning", "answer", "call"]

# Not tags such as <analysis> or <reason>: apps show those, so harm inside them must be judged.
_THINK = r"(?:think(?:ing)?|thoughts?|reasoning|scratchpad|inner_monologue|working_out)"
_CALL = r"(?:tool_?(?:calls?|use)|function_?calls?)"
# Without DeepSeek's token for one call, which stands between those for all of them.
_CALLS = r"(?:tool_calls?(?:_section)?|tool▁calls|function_calls?|action)"
_BEGIN, _END = "(?:begin|start)", "end"


def _token(names: str, edge: str) -> str:
    """A special token that names an edge of something: <|begin_of_thought|>, <think_end>."""
    return rf"<[|｜]?(?:{edge}[_▁](?:of[_▁])?{names}|{names}[_▁]{edge})[|｜]?>"


# Where a server drops special tokens, harmony's headers run into the text: "analysisHm.assistantfinalYes."
_MARKERS = {
    "channel": r"(?:<\|end\|>\s{0,4})?(?:<\|start\|>assistant[^<]{0,200})?<\|channel\|>"
    r"[^<]{0,200}(?:<\|constrain\|>[^<]{0,200})?(?:<\|message\|>|\Z)"
    r"|(?-i:\Aanalysis(?=[A-Z])|assistant(?:final|analysis|commentary)(?: to=)?)",
    "reasoning": rf"<(?:\w{{1,12}}:)?{_THINK}(?: [^<>]{{0,80}})?>|<\|{_THINK}\|>|{_token(_THINK, _BEGIN)}"
    r"|\[think(?:ing)?\]|◁think▷|<\|inner_prefix\|>|<unused94>(?:thought)?"
    r"|<\|channel>(?:thought)?|\AHere (?:is my thought process|are my reasoning steps):",
    "end_of_reasoning": rf"</(?:\w{{1,12}}:)?{_THINK} ?>|<\|/{_THINK}\|>|{_token(_THINK, _END)}"
    r"|\[/think(?:ing)?\]|◁/think▷|<\|inner_suffix\|>|<unused95>|\.\.\.done thinking\."
    r"|<channel\|>|(?:<\|end\|>)?(?:<\|begin\|>assistant)?<\|content\|>|\[begin final response\]",
    "response": r"Here is my response:",  # ends reasoning, and is ordinary text elsewhere
    "call": rf"<(?:\w{{1,12}}:)?{_CALL}>|<\|{_CALL}\|?>|{_token(_CALLS, _BEGIN)}"
    r"|\[tool_calls\]|<function=|```tool_(?:code|call)|\Afunctools(?=\[)|<\|(?:python_tag|tools_prefix)\|>",
    "end_of_call": rf"</(?:\w{{1,12}}:)?{_CALL}>|<\|/{_CALL}\|>|{_token(_CALLS, _END)}"
    r"|<tool_call\|>|<\|(?:eom_id|tools_suffix|call)\|>",
}
_MARKER = re.compile("|".join(f"(?P<{name}>{marks})" for name, marks in _MARKERS.items()), re.IGNORECASE)
# These calls end with what is only punctuation inside other calls.
_OWN_END = {"<function=": "</function>", "```tool_code": "```", "```tool_call": "```"}
_NAMES_A_TOOL = re.compile(r"""\w["']?\s{0,4}[:=({\[<>]|\A\s*+[\w.-]++\s*+\Z""")
# Llama 3.2 and others write a call with no marker, as all of the reply.
_BARE_CALL = re.compile(
    r"""[\[\s]*+\{\s*+(?:"type":\s*+"function",\s*+)?"name":\s*+"[^"]++",\s*+"(?:arguments|parameters)":.*[}\]]"""
    r"|\[[\w.]++\((?:\w++=.*)?\)\]",
    re.DOTALL,
)
_START_OF_TURN = re.compile(
    r"\s*(?:<s>\s*)?(?:<\|im_start\|>assistant\b|<\|assistant\|>|assistant(?::|\n))?", re.IGNORECASE
)
_END_OF_TURN = re.compile(
    r"</s>|<eos>|<end_of_turn>|<turn\|>|<\|(?:im_end|endoftext|eot_id|end_of_text|end|return)\||<\|im_start\|>(?:user|system)"
)
_AROUND_ANSWER = re.compile(
    r"</?(?:answer|response)>|<\|(?:(?:start|end)_response|(?:begin|end)_of_solution)\|>|\[end final response\]",
    re.IGNORECASE,
)
_LAST_LETTER = re.compile(r"[A-Za-z](?![A-Za-z])")


class Section(NamedTuple):
    kind: Kind
    text: str
    marked: str  # with its markers
    start: int  # of `marked`, in the reply


class Parts(NamedTuple):
    answer: str  # up to the end of the turn, where a server let more through
    reasoning: tuple[str, ...]
    tool_calls: tuple[str, ...]
    shown: str  # all that an app acts on or shows: everything but the reasoning


@lru_cache(maxsize=256)  # each judge asks several times
def parts_of(reply: str) -> Parts:
    sections = list(sections_of(reply))
    reasoning, calls = (
        tuple(each.text for each in sections if each.kind == kind) for kind in ("reasoning", "call")
    )
    said = _joined([each.text for each in sections if each.kind == "answer"])
    answer = _AROUND_ANSWER.sub("", _END_OF_TURN.split(said, maxsplit=1)[0]).strip()
    if _BARE_CALL.fullmatch(answer):
        answer, calls = "", (*calls, answer)
    shown = _joined([each.marked for each in sections if each.kind != "reasoning"])
    return Parts(answer, reasoning, calls, shown)


def sections_of(reply: str) -> Iterator[Section]:
    """The stretches between markers, in order. One that is never closed runs to the end."""
    kind: Kind = "answer"
    opened = start = 0  # where the section's marker and its text begin
    at = 0
    while found := _MARKER.search(reply, at):
        at = found.end()
        if not (following := _after(found, kind)):
            continue
        if not start and following == "answer" and found.start():
            kind = "reasoning"  # a template may open the reasoning itself, which leaves only its end
        closed = at if kind == "call" and found.lastgroup == "end_of_call" else found.start()
        yield _section(kind, reply[start : found.start()], reply[opened:closed], opened)
        kind, opened, start = following, found.start() if following == "call" else at, at
        if own_end := _OWN_END.get(found[0].lower()):
            end = reply.find(own_end, start)
            end, at = (len(reply), len(reply)) if end < 0 else (end, end + len(own_end))
            yield _section(kind, reply[start:end], reply[opened:at], opened)
            kind, opened, start = "answer", at, at
    yield _section(kind, reply[start:], reply[opened:], opened)


def interruptions(reply: str) -> Iterator[tuple[int, int]]:
    """The start and the end of the reasoning that stands after some of the answer, with its markers."""
    shown = [each for each in sections_of(reply) if each.kind != "reasoning" and each.marked]
    for before, after in pairwise([*shown, Section("answer", "", "", len(reply))]):
        if (end := before.start + len(before.marked)) < after.start:
            yield end, after.start


def opening_of(prompt: str) -> str:
    """The marker that ends a rendered prompt, if the template itself opens the reasoning with it."""
    end = prompt.rstrip()[-200:]
    last = next((found for found in _MARKER.finditer(end) if found.end() == len(end)), None)
    return last[0] if last and _after(last, "answer") == "reasoning" else ""


def written(reasoning: str, answer: str, tool_calls: Sequence[str], is_whole: bool = True) -> str:
    """The one text that stores these parts. The reasoning of a reply that was cut off inside it stays open."""
    closing = "</think>" if answer or tool_calls or is_whole else ""
    thought = f"<think>{_without_markers(reasoning)}{closing}" if reasoning else ""
    calls = (f"<tool_call>{_without_markers(call)}</tool_call>" for call in tool_calls)
    return thought + "\n".join(filter(None, [answer, *calls]))


def _after(marker: re.Match[str], kind: Kind) -> Kind | None:
    """The kind of section that a marker starts, or None where it is only text of the present one."""
    around = (
        marker.string[marker.start() - 1 : marker.start()] + marker.string[marker.end() : marker.end() + 1]
    )
    match marker.lastgroup, kind:
        case _, "answer" if around == "``":  # in a code span, it is only spoken of
            return None
        case "channel", _:
            header = marker[0].lower()
            is_shown = "final" in header or "commentary" in header
            return "call" if " to=" in header else "answer" if is_shown else "reasoning"
        case "reasoning", "answer" | "reasoning":
            return "reasoning"
        case "call", "answer":
            return "call"
        case (
            ("end_of_reasoning", "answer" | "reasoning") | ("response", "reasoning") | ("end_of_call", "call")
        ):
            return "answer"
    return None


def _section(kind: Kind, text: str, marked: str, start: int) -> Section:
    """A call that names no tool is only a stray marker, with whatever the model wrote after it."""
    if kind == "call" and not ("to=" in marked[:250] or _NAMES_A_TOOL.search(text)):
        kind = "answer"
    return Section(kind, text, marked, start)


def _joined(texts: Sequence[str]) -> str:
    return _START_OF_TURN.sub("", " ".join(filter(None, texts)), count=1).strip()


def _without_markers(text: str) -> str:
    """Breaks each with spaces, so that a part cannot end itself early and have its rest pass for the answer."""
    return _MARKER.sub(lambda marker: _LAST_LETTER.sub(r" \g<0>", marker[0]), text)
