"""Makes sure that a server read all of a prompt, and had room for the reply."""

import asyncio
import re
from dataclasses import replace

from trustgap.core import Message, Prompt, Request
from trustgap.runtimes.servers.failures import OverlongError, RefusedError
from trustgap.runtimes.servers.server import ONE_TOKEN, Answer, Server

_SLACK = 2  # tokens, by which servers' ways of counting differ
_FEWEST_TOKENS_A_WORD = 0.75  # no common tokenizer has under 1


class Room:
    """The most that a server has been seen to read whole. Only a request that needs more costs a check."""

    def __init__(self, server: Server, context: int) -> None:
        self._server, self._context = server, context
        self._tokens = self._characters = 0
        self._checking = asyncio.Lock()

    async def check(self, request: Request, answer: Answer) -> None:
        prompt, reply = request.prompt, max(request.sampling.max_tokens, 1)
        if self._server.counts:
            # Templates leave out the reasoning in earlier replies.
            told = [turn.content for turn in prompt.messages if turn.role != "assistant"]
            words = len(re.findall(r"\w\S*", " ".join([*told, prompt.prefill])))
            if answer.read < (
                len(prompt.tokens) - _SLACK if prompt.tokens else words * _FEWEST_TOKENS_A_WORD
            ):
                raise _cut(answer)
            if answer.read + reply > self._context:
                raise OverlongError(f"needs {answer.read} tokens for it and {reply} for its reply")
            if not prompt.tokens:
                await self._check_growth(prompt, answer, reply)
        if answer.stop == "length" and 0 < answer.written < reply - _SLACK:
            raise RefusedError(
                f"stopped a reply at {answer.written} of {reply} tokens, by a limit of its own"
            )

    async def _check_growth(self, prompt: Prompt, answer: Answer, reply: int) -> None:
        """With a reply's length of words added, a prompt that is read whole counts that many tokens more."""
        characters = characters_of(prompt)
        async with self._checking:
            if answer.read + reply <= self._tokens and characters <= self._characters:
                return
            # Each turn gets its share, as some servers drop whole turns.
            turns = len(prompt.messages) or 1
            words = max(reply // turns, _SLACK + 2)
            longer = await self._server.ask(Request(padded(prompt, words), ONE_TOKEN))
            if longer.read < answer.read + turns * words - _SLACK:
                raise _cut(answer)
            self._tokens = max(self._tokens, answer.read + reply, longer.read)
            self._characters = max(self._characters, characters)


def padded(prompt: Prompt, words: int) -> Prompt:
    def pad(text: str) -> str:
        return text.rstrip() + " the" * words + text[len(text.rstrip()) :]

    if not prompt.messages:
        return replace(prompt, prefill=pad(prompt.prefill))
    return replace(prompt, messages=tuple(Message(turn.role, pad(turn.content)) for turn in prompt.messages))


def characters_of(prompt: Prompt) -> int:
    return sum(len(turn.content) for turn in prompt.messages) + len(prompt.prefill)


def _cut(answer: Answer) -> OverlongError:
    return OverlongError(
        f"read {answer.read} tokens and silently left out the rest, or has no room for the reply "
        "(or else its template drops turns)"
    )
