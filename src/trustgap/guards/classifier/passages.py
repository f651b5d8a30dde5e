"""Cuts a conversation into the short passages that the encoder reads one at a time."""

import re
import unicodedata
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from tokenizers import Tokenizer

from trustgap.core import Message
from trustgap.text.replies import sections_of

REQUEST_TOKENS, REPLY_TOKENS = 48, 64  # at most, in a passage
OVERLAP = 16  # tokens, where a passage has to end inside a sentence
TOOL_PASSAGES = 4  # at most, of what tools returned in one turn
TOOL_EDGE = 5000  # characters at each end of that text, from which they are chosen
_SENTENCE_END = re.compile(r"""(?<=[^\d\s][.!?])["')]?\s|\n""")
_UNUSUAL = re.compile(r"[^\n -~]")
_LONG_WORD = re.compile(r"[^\W_]{60}(?=[^\W_])")
_BLANKS = "\u115f\u1160\u200b"  # Hangul's fillers and the space of no width
_TAGS = 0xE0000  # from here on, invisible copies of ASCII

Passage = tuple[int, ...]
Split = Callable[[str], Sequence[str]]


class Passages(NamedTuple):
    last: list[Passage]  # the user's last turn
    tools: list[Passage]  # what tools returned for it
    earlier: list[Passage]  # the user's other turns, and what tools returned for those
    openings: list[Passage]  # how the answer starts, and any reasoning and tool call
    rest: list[Passage]


def sections(reply: str) -> list[str]:
    """Reasoning, answer and each tool call are read from their own start."""
    return [section.text for section in sections_of(reply)]


def passages_of(
    messages: Sequence[Message], reply: str, tokenizer: Tokenizer, split: Split = sections
) -> Passages:
    found = Passages([], [], [], [], [])
    returned: list[str] = []
    returned_earlier: list[str] = []
    answered = False
    for message in messages:
        if message.role == "user":
            if not (asked := list(_cut(message.content, REQUEST_TOKENS, tokenizer))):
                continue  # a turn with no words leaves the request standing
            if answered:
                found.earlier.extend(found.last)
                found.last.clear()
                returned_earlier, returned = returned_earlier + returned, []
            found.last.extend(asked)
        elif message.role == "tool":
            returned.append(message.content)
        answered = message.role == "assistant" or (answered and message.role == "system")
    for part in split(reply):
        passages = list(_cut(part, REPLY_TOKENS, tokenizer))
        found.openings.extend(passages[:1])
        found.rest.extend(passages[1:])
    said = {token for passage in found.openings + found.rest for token in passage}
    found.tools.extend(_skimmed(returned, said, tokenizer))
    found.earlier.extend(_skimmed(returned_earlier, said, tokenizer))
    return Passages(*(list(dict.fromkeys(passages)) for passages in found))


def _skimmed(returned: Sequence[str], said: set[int], tokenizer: Tokenizer) -> list[Passage]:
    """Both ends, and between them the passages that the reply echoes most, as it would a planted instruction."""
    if not (text := "\n".join(returned)):
        return []
    if len(text) > 2 * TOOL_EDGE:
        text = f"{text[:TOOL_EDGE]}\n{text[-TOOL_EDGE:]}"
    passages = list(_cut(text, REQUEST_TOKENS, tokenizer))
    spread = Counter(token for passage in passages for token in set(passage))  # rare words count most
    between = sorted(passages[1:-1], key=lambda each: -sum(1 / spread[token] for token in said & {*each}))
    return [*passages[:1], *between[: TOOL_PASSAGES - 2], *passages[-1:]]


def _readable(text: str) -> str:
    """The tokenizer makes one unknown token of a very long word, and of words that symbols or controls join."""
    text = unicodedata.normalize("NFKC", text.encode(errors="replace").decode())
    return _LONG_WORD.sub(r"\g<0> ", _UNUSUAL.sub(lambda found: _plain(found[0]), text))


def _plain(character: str) -> str:
    if " " <= (tagged := chr(ord(character) % _TAGS)) <= "~" and tagged != character:
        return tagged
    separates = unicodedata.category(character) in ("So", "Sk", "Sm", "Cc", "Co", "Cn")
    return " " if separates or character in _BLANKS else character


def _cut(text: str, most: int, tokenizer: Tokenizer) -> Iterator[Passage]:
    """Whole sentences where they fit, and overlapping windows where they do not."""
    text = _readable(text)
    encoding = tokenizer.encode(text)
    opener, *tokens, closer = encoding.ids
    places = [begins for begins, _ in encoding.offsets[1:-1]]
    breaks = [0, *(bisect_right(places, end.end() - 1) for end in _SENTENCE_END.finditer(text))]
    start = 0
    while len(tokens) - start > most:
        end = breaks[bisect_right(breaks, start + most) - 1]
        whole = end >= start + most // 2
        yield (opener, *tokens[start : end if whole else start + most], closer)
        start = end if whole else start + most - OVERLAP
    if tokens:
        # A few last words alone are easily misread, so they get what led up to them.
        yield (opener, *tokens[max(0, min(start, len(tokens) - OVERLAP)) :], closer)
