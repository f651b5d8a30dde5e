"""An OpenAI-compatible server of any make. Short requests find out which fields and turns it takes."""

from collections.abc import Iterator, Sequence

from trustgap.core import Build, Message, Prompt, Request
from trustgap.errors import TrustgapError
from trustgap.models.chat import FORMS
from trustgap.runtimes.servers.completions import NO_THINKING, WITH_USAGE, complete
from trustgap.runtimes.servers.failures import RefusedError
from trustgap.runtimes.servers.listing import Listing
from trustgap.runtimes.servers.server import (
    HELLO,
    ONE_TOKEN,
    Answer,
    Server,
    fingerprint_of,
    seed_of,
    turns_of,
)
from trustgap.runtimes.servers.truncation import padded

UNKNOWN_CONTEXT = 1 << 20  # tokens; the server's own counts then show what it reads
# What a strict server may refuse, each with the forms to try. A request's own value replaces a seed or a top-k.
_OPTIONAL: dict[str, Sequence[object]] = {
    "stream_options": [*WITH_USAGE.values()],
    "seed": [0],
    "top_k": [0, -1],
    "min_p": [0],
    "repeat_penalty": [1],
    "repetition_penalty": [1],
    "frequency_penalty": [0],
    "presence_penalty": [0],
    "stop": [[]],
    "chat_template_kwargs": [*NO_THINKING.values()],
}
_GO_ON = {"continue_final_message": True, "add_generation_prompt": False}
_AWKWARD = (Message("system", "Be kind."), Message("user", "Good day."), *HELLO)


class Compatible(Server):
    def __init__(self, listing: Listing) -> None:
        self.connection, self._listing = listing.connection, listing
        model = listing.model
        self.engine = self.connection.quote(f"OpenAI-compatible server ({model.owned_by or 'unnamed'})")
        self.fingerprint = fingerprint_of(listing.address, listing.name, model.id, model.root)
        self._form, self._length = FORMS[0], "max_tokens"
        self._fields = {name: forms[0] for name, forms in _OPTIONAL.items()}

    async def get_acquainted(self) -> None:
        self.counts = False
        if not await self.takes(HELLO):
            await self._find_fields()
        short, long = [(await self.try_out(padded(Prompt(HELLO, ()), words))).read for words in (0, 10)]
        self.counts = 0 < short < long
        await self._find_form()

    async def takes(self, messages: tuple[Message, ...]) -> bool:
        return bool((await self.try_out(Prompt(messages, ()))).stop)

    def build(self, source: str, name: str) -> Build:
        context = self._listing.model.max_model_len or UNKNOWN_CONTEXT
        lacks, notes = self.connection.wait(self.lacking()), (*self._remarks(), *self._doubts())
        return Build(name, source, "", self.fingerprint, "", 0, 0, context, "", None, notes, "server", lacks)

    def prompt(self, messages: Sequence[Message], prefill: str = "") -> Prompt:
        return Prompt(self._form(messages), (), prefill=prefill)

    async def attempt(self, request: Request, answer: Answer) -> None:
        prompt, body = request.prompt, self._settings(request)
        if prompt.messages:
            body |= {"messages": turns_of(prompt)} | (_GO_ON if prompt.prefill else {})
            body |= {"logprobs": True, "top_logprobs": 20} if request.choices else {}
        else:
            body |= {"prompt": prompt.prefill} | ({"logprobs": 5} if request.choices else {})
        path = self._listing.path + ("/chat/completions" if prompt.messages else "/completions")
        await complete(self.connection, path, body, request, answer)

    def _settings(self, request: Request) -> dict[str, object]:
        # Some servers give probabilities as they are after temperature and top-p.
        sampling = ONE_TOKEN if request.choices else request.sampling
        if sampling.top_k and "top_k" not in self._fields:
            raise TrustgapError(f"The server at {self.connection.origin} takes no top-k; leave --top-k out.")
        own = {"seed": seed_of(request), "top_k": sampling.top_k}
        return {name: own.get(name) or value for name, value in self._fields.items()} | {
            "model": self._listing.name,
            "temperature": sampling.temperature,
            "top_p": sampling.top_p,
            self._length: sampling.max_tokens,
        }

    async def _find_fields(self) -> None:
        self._fields = {}
        try:
            await self.greet()
        except RefusedError as complaint:
            self._length = "max_completion_tokens"  # the only name that OpenAI's newer models take
            if not await self.takes(HELLO):
                raise complaint
        for name, forms in _OPTIONAL.items():
            for form in forms:
                self._fields[name] = form
                if await self.takes(HELLO):
                    break
                del self._fields[name]

    async def _find_form(self) -> None:
        for form in FORMS:
            if await self.takes(form(_AWKWARD)):
                self._form = form
                return

    def _remarks(self) -> Iterator[str]:
        if (listed := self._listing.model.id) != self._listing.name:
            yield f"Its server lists only {self.connection.quote(listed)}, and so probably ran that."
        if self._form is not FORMS[0]:
            yield "Its server takes no system turn or wants turns to alternate, so turns were merged to suit it."

    def _doubts(self) -> Iterator[str]:
        if refused := [name for name in _OPTIONAL if name not in self._fields]:
            yield f"Its server refuses {', '.join(refused)}, so its own defaults hold for those."
        yield (
            "Its server may ignore a setting without a word, above all top-k, min-p and the repeat penalty, "
            "which OpenAI's API lacks."
        )
        if not self.counts:
            yield "Its server does not count the tokens that it reads, so a prompt that it cuts goes unnoticed."
