"""HTTP to one server, bounded in time and size. Nothing that leaves here in an error holds its key."""

import asyncio
import json
import os
import re
import threading
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from functools import cache
from typing import Annotated, Any, TypeVar

import httpx
from pydantic import BaseModel, Field, ValidationError

from trustgap.errors import TrustgapError
from trustgap.escape import one_line
from trustgap.inputs import MAX_DEPTH
from trustgap.models.files import parse_json
from trustgap.runtimes.servers import failures
from trustgap.runtimes.servers.address import key_for, may_use_proxy, origin_of, without_key
from trustgap.runtimes.servers.failures import HungError, RefusedError, RequestError, retried

TIMEOUT = 120  # seconds of silence
_CONNECTING = 10  # seconds
_SLOWEST = 60  # tokens in a time-out's time
_BYTES, _BYTES_A_TOKEN = 4 << 20, 1 << 10
_NOT_DATA = re.compile(rb"\s*+$|:|event:|id:|retry:|data: *+(\[DONE\])?\s*+$")

T = TypeVar("T")
Shape = TypeVar("Shape", bound=BaseModel)
Json = dict[str, Any]
LARGEST_COUNT = 1 << 53
# Of tokens, bytes or weights, such that a run can store it.
Count = Annotated[int, Field(ge=0, le=LARGEST_COUNT)]


@cache
def _loop() -> asyncio.AbstractEventLoop:
    """Only a task can be stopped in mid-read. Its own thread leaves a caller's loop, as in a notebook, alone."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


_certificates = cache(httpx.create_ssl_context)


def submit(work: Coroutine[Any, Any, T]) -> Future[T]:
    return asyncio.run_coroutine_threadsafe(work, _loop())


def setting(variable: str, default: float) -> float:
    with suppress(ValueError):
        if 0 < (value := float(os.environ.get(variable) or default)) < 1e6:
            return value
    raise TrustgapError(f"{variable} is not a positive number; set it to one, or unset it.")


class Connection:
    def __init__(self, url: httpx.URL) -> None:
        self.origin, self._key = origin_of(url), key_for(url)
        self._timeout, self._not_before = setting("TRUSTGAP_SERVER_TIMEOUT", TIMEOUT), 0.0
        self._client = httpx.AsyncClient(
            base_url=self.origin,
            headers={"Accept-Encoding": "identity"}
            | ({"Authorization": f"Bearer {self._key}"} if self._key else {}),
            timeout=httpx.Timeout(self._timeout, connect=_CONNECTING),
            limits=httpx.Limits(max_keepalive_connections=0),  # so that there is nothing to close
            verify=_certificates(),
            trust_env=may_use_proxy(url),
        )

    def wait(self, work: Coroutine[Any, Any, T]) -> T:
        """For what an audit cannot go on without."""
        try:
            return submit(work).result()
        except RequestError as failure:
            raise self.fatal(failure) from None

    def fatal(self, failure: RequestError) -> TrustgapError:
        return TrustgapError(f"The server at {self.origin} {failure}; {failure.advice}.")

    def clean(self, text: str) -> str:
        """All that the server wrote goes through here before it is kept."""
        return without_key(text.encode(errors="replace").decode(), self._key)

    def quote(self, text: str) -> str:
        return one_line(self.clean(text[:10_000]))[:200].rstrip(".")

    async def fetch(self, shape: type[Shape], path: str, body: Json | None = None) -> Shape:
        async def attempt() -> Shape:
            documents: list[Shape] = []
            await self.exchange(shape, path, body, documents.append)
            if not documents:
                raise RequestError("sent an empty answer")
            return documents[0]

        return await retried(attempt)

    async def exchange(
        self, shape: type[Shape], path: str, body: Json | None, take: Callable[[Shape], None], tokens: int = 0
    ) -> None:
        """One attempt. `take` gets each JSON document of the answer as it arrives."""
        while (pause := self._not_before - time.monotonic()) > 0:
            await asyncio.sleep(pause)
        # Not httpx's `json`, which fails on half a surrogate pair.
        content, kind = (json.dumps(body), {"Content-Type": "application/json"}) if body else (None, {})
        try:
            async with (
                asyncio.timeout(self._timeout * (1 + tokens / _SLOWEST)),
                self._client.stream("POST" if body else "GET", path, content=content, headers=kind) as answer,
            ):
                if not answer.is_success:
                    raise await self._failure(answer)
                limit = _BYTES + tokens * _BYTES_A_TOKEN
                await _read(answer, limit, lambda document: take(self._checked(shape, document)))
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise RequestError(f"cannot be reached ({self.quote(str(error)) or 'no connection'})") from None
        except (TimeoutError, httpx.TimeoutException):
            raise HungError("did not answer in time") from None
        except httpx.HTTPError:
            raise RequestError("broke off its answer") from None

    def _checked(self, shape: type[Shape], document: Any) -> Shape:
        if isinstance(document, dict) and (document.get("error") or document.get("object") == "error"):
            raise failures.reported(self.quote(_complaint(document)))
        try:
            return shape.model_validate(document)
        except ValidationError:
            raise RequestError("sent an answer of an unknown form") from None

    async def _failure(self, answer: httpx.Response) -> Exception:
        if 300 <= answer.status_code < 400:
            return TrustgapError(
                f"The server at {self.origin} redirects, and neither prompts nor keys follow a redirect; "
                "give the address that it leads to."
            )
        if answer.status_code == 401:  # its body often shows a part of the key
            return TrustgapError(
                f"The server at {self.origin} {'rejects the API key' if self._key else 'wants an API key'}; "
                f"set TRUSTGAP_API_KEY to its key, and TRUSTGAP_BASE_URL to {self.origin}."
            )
        if (asked := failures.seconds_asked(answer.headers.get("Retry-After", ""))) > failures.LONGEST_WAIT:
            return TrustgapError(
                f"The server at {self.origin} asks for a pause of {asked:.0f} s; run the same command again then."
            )
        self._not_before = max(self._not_before, time.monotonic() + asked)  # for every request to it
        documents: list[Any] = []
        with suppress(RequestError, httpx.HTTPError):
            await _read(answer, _BYTES, documents.append)
        return failures.failure_of(answer.status_code, self.quote(" ".join(map(_complaint, documents))))


async def _read(answer: httpx.Response, limit: int, take: Callable[[Any], None]) -> None:
    """Server-sent events, JSON Lines, or one document that may span lines."""
    pending, spanning = bytearray(), bytearray()

    def read_line(line: bytes | bytearray) -> None:
        if spanning or line.strip() == b"{":
            spanning.extend(line)
        elif not _NOT_DATA.match(line):
            take(_parsed(line.removeprefix(b"data:")))

    async for chunk in answer.aiter_raw():
        if answer.num_bytes_downloaded > limit:
            raise RefusedError(f"sent an answer of over {limit >> 20} MB")
        *endings, rest = chunk.split(b"\n")
        for ending in endings:
            read_line(pending + ending)
            pending.clear()
        pending += rest
    read_line(pending)
    if spanning:
        take(_parsed(spanning))


def _parsed(data: bytes | bytearray) -> Any:
    try:
        return parse_json(data.decode(errors="replace"))
    except ValueError:
        raise RequestError(f"sent an answer that is not JSON, or nests over {MAX_DEPTH} deep") from None


def _complaint(document: Any) -> str:
    while isinstance(document, dict):
        document = document.get("error") or document.get("message") or document.get("detail") or ""
    return str(document)
