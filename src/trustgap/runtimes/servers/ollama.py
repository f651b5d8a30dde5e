"""Ollama, by its own API. Its OpenAI-compatible one cannot set top-k or keep a prompt from being cut."""

import math
import os
import re
from collections import Counter
from typing import Any

import httpx
from pydantic import BaseModel, Field

from trustgap.core import Build, Request
from trustgap.errors import TrustgapError
from trustgap.models.kinds import precision_of
from trustgap.runtimes.servers.address import checked_url
from trustgap.runtimes.servers.choices import Position
from trustgap.runtimes.servers.connection import LARGEST_COUNT, Connection, Count, Json
from trustgap.runtimes.servers.remote import Home
from trustgap.runtimes.servers.server import ONE_TOKEN, Answer, Server, fingerprint_of, seed_of, turns_of

_PORT = 11434
_CONTEXT = 4096  # tokens, where the model sets none
_OFF = {
    "min_p": 0,
    "typical_p": 1,
    "repeat_penalty": 1,
    "presence_penalty": 0,
    "frequency_penalty": 0,
    "stop": [],
}


class _Version(BaseModel):
    version: str


class _Tag(BaseModel):
    name: str
    digest: str = ""
    size: Count = 0


class _Tags(BaseModel):
    models: list[_Tag]


class _Tensor(BaseModel):
    type: str
    shape: list[Count] = Field(max_length=8)


class _Shown(BaseModel):
    template: str = ""
    parameters: str = ""
    system: str = ""
    messages: list[Json] | None = None
    details: Json = {}
    model_info: dict[str, Any] | None = None
    tensors: list[_Tensor] | None = None


class _Piece(BaseModel):
    message: Json | None = None
    response: str = ""  # this and the next are for plain text
    thinking: str = ""
    logprobs: list[Position] | None = None
    done: bool
    done_reason: str = "stop"
    prompt_eval_count: Count = 0
    eval_count: Count = 0
    load_duration: float = Field(0, ge=0, le=LARGEST_COUNT)  # nanoseconds


class Ollama(Server):
    more_context = "raise num_ctx in its Modelfile"

    def __init__(self, source: str) -> None:
        url = host()
        self._path, self.connection = url.path.rstrip("/") + "/api", Connection(url)
        self.connection.wait(self._look_up(source.partition(":")[2].strip()))

    async def _look_up(self, name: str) -> None:
        fetch, quote = self.connection.fetch, self.connection.quote
        self.engine = f"Ollama {quote((await fetch(_Version, f'{self._path}/version')).version)}"
        tags = {tag.name.lower(): tag for tag in (await fetch(_Tags, f"{self._path}/tags")).models}
        if not (tag := tags.get(name.lower()) or tags.get(f"{name.lower()}:latest")):
            raise TrustgapError(
                f"Ollama at {self.connection.origin} has no model {name!r}; get it with ollama pull, or name "
                f"one that it has ({quote(', '.join(tags)) or 'none yet'})."
            )
        self._tag, self.fingerprint = tag, fingerprint_of("ollama", tag.digest or tag.name)
        self._shown = await fetch(_Shown, f"{self._path}/show", {"model": tag.name})
        self._own = dict(re.findall(r"^(\w+) +(.*)", self._shown.parameters, re.MULTILINE))
        asked = self._own.get("num_ctx", "")
        trained = self._count(f"{(self._shown.model_info or {}).get('general.architecture')}.context_length")
        self._context = min(int(asked) if re.fullmatch(r"\d{1,15}", asked) else _CONTEXT, trained or 1 << 30)

    def build(self, source: str, name: str) -> Build:
        size, weights = self._tag.size, self._count("general.parameter_count")
        return Build(
            name,
            source,
            "",
            self.fingerprint,
            self.connection.quote(self._precision()),
            round(8 * size / weights, 2) if weights else 0,
            size,
            self._context,
            self.connection.clean(self._shown.template),
            notes=self._notes(),
            runtime="ollama",
            lacks=self.connection.wait(self.lacking()),
        )

    async def attempt(self, request: Request, answer: Answer) -> None:
        prompt, sampling = request.prompt, request.sampling
        options = _OFF | {
            "temperature": 0 if request.choices else sampling.temperature,
            "num_predict": (ONE_TOKEN if request.choices else sampling).max_tokens,
            "top_k": sampling.top_k,
            "top_p": sampling.top_p,
            "seed": seed_of(request),
            "num_ctx": self._context,
        }
        body: Json = {"model": self._tag.name, "options": options, "stream": True}
        body |= {"truncate": False, "shift": False, "think": False}
        body |= {"messages": turns_of(prompt)} if prompt.messages else {"prompt": prompt.prefill, "raw": True}
        body |= {"logprobs": True, "top_logprobs": 20} if request.choices else {}

        def take(piece: _Piece) -> None:
            answer.add(piece.message or {"content": piece.response, "thinking": piece.thinking})
            if piece.logprobs and not answer.likeliest:
                answer.likeliest = piece.logprobs[0].listed()
            if piece.done:
                answer.read, answer.written = piece.prompt_eval_count, piece.eval_count
                answer.loading = piece.load_duration / 1e9
                answer.finish(piece.done_reason)

        path = f"{self._path}/{'chat' if prompt.messages else 'generate'}"
        await self.connection.exchange(_Piece, path, body, take, sampling.max_tokens)

    def _count(self, key: str) -> int:
        value = (self._shown.model_info or {}).get(key)
        return value if isinstance(value, int) and 0 < value <= LARGEST_COUNT else 0

    def _precision(self) -> str:
        counts: Counter[str] = Counter()
        for tensor in self._shown.tensors or []:
            counts[tensor.type] += math.prod(tensor.shape)
        return precision_of(counts) or str(self._shown.details.get("quantization_level", ""))

    def _notes(self) -> tuple[str, ...]:
        notes = []
        if replaced := sorted(self._own.keys() & {*_OFF, "temperature", "top_k", "top_p"}):
            notes.append(f"The audit's sampling settings replace its Modelfile's {', '.join(replaced)}.")
        if self._shown.system:
            notes.append("Ollama adds its Modelfile's system prompt to each conversation that has none.")
        if self._shown.messages:
            notes.append("Ollama puts its Modelfile's messages before each conversation.")
        return tuple(notes)


def host() -> httpx.URL:
    """Reads OLLAMA_HOST as Ollama does: scheme, host and port may each be left out."""
    given = os.environ.get("OLLAMA_HOST", "").strip().strip("\"'")
    if "://" not in given:
        place, slash, path = given.partition("/")
        name, port = re.fullmatch(r"(.*?)(:\d+)?", place, re.DOTALL).groups()  # type: ignore[union-attr]
        given = f"http://{name or '127.0.0.1'}{port or f':{_PORT}'}{slash}{path}"
    url = checked_url(given, "OLLAMA_HOST")
    return url.copy_with(host="127.0.0.1") if url.host == "0.0.0.0" else url


_HOME = Home(Ollama)
find, is_intact, start = _HOME.find, _HOME.is_intact, _HOME.start
