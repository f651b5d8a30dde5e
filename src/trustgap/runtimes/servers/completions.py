"""The streams of OpenAI's chat and text completions."""

from pydantic import BaseModel, Field

from trustgap.core import Request
from trustgap.runtimes.servers.choices import Position
from trustgap.runtimes.servers.connection import Connection, Count, Json
from trustgap.runtimes.servers.server import Answer

NO_THINKING = {"chat_template_kwargs": {"enable_thinking": False}}  # as in every local runtime
WITH_USAGE = {"stream_options": {"include_usage": True}}


class _Probabilities(BaseModel):
    content: list[Position] | None = None
    top_logprobs: list[dict[str, float] | None] | None = None  # as text completions have them

    def first(self) -> list[tuple[str, float]]:
        if self.content:
            return self.content[0].listed()
        listed = self.top_logprobs[0] if self.top_logprobs else None
        return [(token, value) for token, value in (listed or {}).items() if value <= 0]


class _Choice(BaseModel):
    delta: Json | None = None
    message: Json | None = None  # from a server that does not stream
    text: str | None = None
    logprobs: _Probabilities | None = None
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: Count | None = None
    completion_tokens: Count | None = None


class _Chunk(BaseModel):
    choices: list[_Choice] | None = Field(None, max_length=1)
    usage: _Usage | None = None


async def complete(connection: Connection, path: str, body: Json, request: Request, answer: Answer) -> None:
    def take(chunk: _Chunk) -> None:
        for choice in chunk.choices or []:
            answer.add(choice.delta or choice.message or choice.text)
            if choice.logprobs and not answer.likeliest:
                answer.likeliest = choice.logprobs.first()
            if choice.finish_reason:
                answer.finish(choice.finish_reason)
        if chunk.usage:
            answer.read, answer.written = chunk.usage.prompt_tokens or 0, chunk.usage.completion_tokens or 0

    await connection.exchange(_Chunk, path, body | {"stream": True}, take, request.sampling.max_tokens)
