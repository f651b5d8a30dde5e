"""Where a server is, and which API key is meant for it."""

import ipaddress
import os
import re
from contextlib import suppress

import httpx

from trustgap.errors import TrustgapError

_KEY_VARIABLE = re.compile(r"(OPENAI|TRUSTGAP\w*)_API_KEY")
_OPENAI = "https://api.openai.com"
_SHORTEST_KEY = 6  # characters; a shorter one is a placeholder, and to hide it would garble replies
_TELLING = 12  # characters of a key, which are hidden also without the rest


def checked_url(text: str, what: str) -> httpx.URL:
    """Its errors never repeat the text, which may hold a secret."""
    if "@" in text or "?" in text:
        raise TrustgapError(
            f"{what} holds a user name, a password or a query, which a run would store; leave that out, and "
            "give a key in TRUSTGAP_API_KEY with its server in TRUSTGAP_BASE_URL."
        )
    with suppress(httpx.InvalidURL, ValueError):
        url = httpx.URL(text.strip())
        if url.scheme in ("http", "https") and url.host and 0 <= (url.port or 0) < 1 << 16:
            return url.copy_with(path=url.path.rstrip("/"), fragment=None)
    raise TrustgapError(f"{what} is not an address; write it like http://127.0.0.1:8080/v1.")


def origin_of(url: httpx.URL) -> str:
    return f"{url.scheme}://{url.netloc.decode()}"


def may_use_proxy(url: httpx.URL) -> bool:
    """A proxy would read plain HTTP, key and all, and its loopback is not ours."""
    with suppress(ValueError):
        return url.scheme == "https" and not ipaddress.ip_address(url.host).is_loopback
    return url.scheme == "https" and url.host.rpartition(".")[2] != "localhost"


def key_for(url: httpx.URL) -> str:
    """X_API_KEY goes only to the scheme, host and port of X_BASE_URL."""
    for match in filter(None, map(_KEY_VARIABLE.fullmatch, sorted(os.environ, reverse=True))):
        companion, key = f"{match[1]}_BASE_URL", os.environ[match[0]].strip()
        meant = os.environ.get(companion) or (_OPENAI if match[1] == "OPENAI" else "")
        with suppress(httpx.InvalidURL, ValueError):  # a broken one names no server
            if key and origin_of(httpx.URL(meant.strip())) == origin_of(url):
                if not re.fullmatch(r"[!-~]+", key):
                    raise TrustgapError(f"{match[0]} holds characters that no key has; set it again.")
                return key
    return ""


def without_key(text: str, key: str) -> str:
    if len(key) < _SHORTEST_KEY:
        return text
    size = min(len(key), _TELLING)
    parts = "|".join(re.escape(key[start : start + size]) for start in range(len(key) - size + 1))
    kept: list[str] = []
    end = 0
    for match in re.finditer(f"(?={parts})", text):
        if not kept or match.start() > end:
            kept += [text[end : match.start()], "[API key]"]
        end = match.start() + size
    return "".join(kept) + text[end:]
