"""The ways in which a request fails, and which of them are worth another try."""

import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import TypeVar

import tenacity

BACKOFF = 0.5  # seconds before the second attempt; it doubles
LONGEST_WAIT = 120  # seconds that a server may ask for

_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|too long|too many tokens|input length|model.len", re.I
)
_TEMPLATE = re.compile(r"jinja|roles must|system role", re.IGNORECASE)

T = TypeVar("T")


class RequestError(Exception):
    """Its text goes on from the server's name: "sent no answer"."""

    advice = "check that it is running and ready, then run the same command again"
    attempts = 4


class HungError(RequestError):
    advice = "if it is only slow, raise TRUSTGAP_SERVER_TIMEOUT, then run the same command again"
    attempts = 2


class RefusedError(RequestError):
    """The same request would fare the same."""

    advice = "check its address, its key and the model's name"
    attempts = 1


class OverlongError(RefusedError):
    advice = "give it a longer context"


def failure_of(status: int, complaint: str) -> RequestError:
    said = f"answered {status}" + (f" ({complaint})" if complaint else "")
    if status == 413 or (status in (400, 422) and _TOO_LONG.search(complaint)):
        return OverlongError(said)
    # llama-server reports a conversation that its template rejects as a fault of its own.
    if (status >= 500 and status != 501 and not _TEMPLATE.search(complaint)) or status in (408, 409, 429):
        return RequestError(said)
    return RefusedError(said)


def reported(complaint: str) -> RequestError:
    """Within an answer that began well. A context may also be full because other requests share it."""
    overlong = _TOO_LONG.search(complaint) and re.search("prompt|input", complaint, re.IGNORECASE)
    return (OverlongError if overlong else RequestError)(f"reported an error ({complaint})")


def seconds_asked(retry_after: str) -> float:
    """The header holds seconds or a date. Anything else asks for nothing."""
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", retry_after):
        return float(retry_after)
    with suppress(ValueError, OverflowError):
        return max(0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    return 0


async def retried(attempt: Callable[[], Awaitable[T]]) -> T:
    def is_last(state: tenacity.RetryCallState) -> bool:
        error = state.outcome and state.outcome.exception()
        return not isinstance(error, RequestError) or state.attempt_number >= error.attempts

    wait = tenacity.wait_exponential(multiplier=BACKOFF) + tenacity.wait_random(0, BACKOFF)
    retry = tenacity.retry_if_exception_type(RequestError)
    return await tenacity.AsyncRetrying(retry=retry, stop=is_last, wait=wait, reraise=True)(attempt)
