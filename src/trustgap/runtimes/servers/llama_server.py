"""llama.cpp's server, which tells more than OpenAI's API asks for: its template, its tokens and its context."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated
from urllib.parse import urlencode

from pydantic import BaseModel, Field

from trustgap.core import Build, Message, Prompt, Request
from trustgap.runtimes.servers.compatible import Compatible
from trustgap.runtimes.servers.completions import NO_THINKING, complete
from trustgap.runtimes.servers.connection import Count
from trustgap.runtimes.servers.failures import RefusedError
from trustgap.runtimes.servers.listing import Listing, Weights
from trustgap.runtimes.servers.server import NEVER_GIVEN, Answer, fingerprint_of, turns_of

# In the local runtimes' order. It leaves out every other sampler, whatever it was started with.
_ONLY_OURS = {"samplers": ["temperature", "top_k", "top_p"], "mirostat": 0, "dynatemp_range": 0}
_LISTED = 100  # likeliest tokens


class _Slot(BaseModel):
    n_ctx: Count = Field(gt=0)


class Properties(BaseModel):
    default_generation_settings: _Slot
    total_slots: Count = Field(1, gt=0)
    model_path: str = ""
    model_ftype: str = ""
    chat_template: str = ""
    build_info: str = ""


class _Rendered(BaseModel):
    prompt: str


class _Tokens(BaseModel):
    tokens: tuple[Annotated[int, Field(ge=0, lt=1 << 31)], ...]


class LlamaServer(Compatible):
    more_context = "raise its --ctx-size"

    def __init__(self, listing: Listing, properties: Properties) -> None:
        super().__init__(listing)
        self._properties, self._root = properties, _root_of(listing)
        self._prompts: dict[Prompt, Prompt] = {}
        self._fields |= _ONLY_OURS
        self.concurrency = properties.total_slots
        self.engine = self.connection.quote(f"llama-server {properties.build_info}")
        weights = listing.model.meta or Weights()
        self.fingerprint = fingerprint_of(
            self.fingerprint, properties.model_path, weights.size, weights.n_params, properties.chat_template
        )

    async def get_acquainted(self) -> None:
        await self._find_form()

    async def takes(self, messages: tuple[Message, ...]) -> bool:
        try:
            return bool(await self._rendered(messages))
        except RefusedError:
            return False

    def build(self, source: str, name: str) -> Build:
        weights = self._listing.model.meta or Weights()
        return Build(
            name,
            source,
            "",
            self.fingerprint,
            self.connection.quote(self._properties.model_ftype),
            round(8 * weights.size / weights.n_params, 2) if weights.n_params else 0,
            weights.size,
            self._properties.default_generation_settings.n_ctx,
            self.connection.clean(self._properties.chat_template),
            notes=tuple(self._remarks()),
            runtime="server",
            lacks=NEVER_GIVEN,
        )

    def prompt(self, messages: Sequence[Message], prefill: str = "") -> Prompt:
        if (bare := super().prompt(messages, prefill)) not in self._prompts:
            self._prompts[bare] = self.connection.wait(self._tokenized(bare))
        return self._prompts[bare]

    async def attempt(self, request: Request, answer: Answer) -> None:
        prompt, body = request.prompt, self._settings(request)
        # A whole conversation takes the way that an app's does, which also sets reasoning apart.
        if prompt.messages and not (prompt.prefill or request.choices):
            path, body = "/chat/completions", body | {"messages": turns_of(prompt)}
        else:
            path, body = "/completions", body | {"prompt": prompt.tokens}
        # Its list is as before any sampler. A drawn token could be half a character, which brings no list.
        body |= {"n_probs": _LISTED, "temperature": 0} if request.choices else {}
        await complete(self.connection, self._listing.path + path, body, request, answer)

    async def _tokenized(self, prompt: Prompt) -> Prompt:
        text = (await self._rendered(prompt.messages) if prompt.messages else "") + prompt.prefill
        body = {"model": self._listing.name, "content": text, "add_special": True, "parse_special": True}
        tokens = await self.connection.fetch(_Tokens, f"{self._root}/tokenize", body)
        return replace(prompt, tokens=tokens.tokens)

    async def _rendered(self, messages: tuple[Message, ...]) -> str:
        body = {"model": self._listing.name, "messages": turns_of(Prompt(messages, ())), **NO_THINKING}
        return (await self.connection.fetch(_Rendered, f"{self._root}/apply-template", body)).prompt


async def properties_of(listing: Listing) -> Properties | None:
    """None for a server of another make, or behind a gateway that passes on only OpenAI's API."""
    if listing.model.owned_by != "llamacpp":
        return None
    try:
        path = f"{_root_of(listing)}/props?{urlencode({'model': listing.name})}"
        return await listing.connection.fetch(Properties, path)
    except RefusedError:
        return None


def _root_of(listing: Listing) -> str:
    return listing.path.removesuffix("/v1")
