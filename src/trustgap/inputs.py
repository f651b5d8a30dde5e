"""Opens the files that users hand over, within limits, and says in one sentence what is wrong with one."""

import os
import re
import stat
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path
from typing import Any

from trustgap.errors import TrustgapError

MAX_SETTINGS_BYTES = 2**20  # of a file that holds no data: settings, rules, a policy, a system prompt
MAX_DEPTH = 50  # of lists and objects, one inside the other
MAX_PATH = 4096  # characters
_TOO_DEEP = f"has a value that is nested too deeply, past the limit of {MAX_DEPTH} levels: remove it"
# tomllib needs quadratic time and memory for a key of many parts, so such a key is looked for first.
_DEEP_KEY = re.compile(
    rf"""(?m)(?:^|[\[{{,])(?:[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+\.){{{MAX_DEPTH}}}"""
)


class UnreadableError(Exception):
    """The rest of a sentence that starts with the file's name."""


@contextmanager
def reading(name: Path | str) -> Iterator[None]:
    """Turns what goes wrong inside into a sentence about the file."""
    try:
        yield
    except OSError as error:
        raise TrustgapError(f"{name} cannot be read ({error.strerror}): check the path.") from None
    except RecursionError:  # from a parser, before `check_depth` has a value to look at
        raise TrustgapError(f"{name} {_TOO_DEEP}.") from None
    except UnreadableError as error:
        raise TrustgapError(f"{name} {error}.") from None


def read_text(path: Path, what: str) -> str:
    """`what` starts an error's sentence, as "The system prompt" does."""
    with reading(f"{what} {path}"):
        text = text_of(bytes_of(path))
        if "\0" in text:
            raise UnreadableError("is binary or UTF-16: save it as UTF-8 text")
        return text


def read_toml(path: Path, what: str) -> dict[str, Any]:
    with reading(f"{what} {path}"):
        try:
            return toml_of(read_text(path, what))
        except tomllib.TOMLDecodeError as error:
            raise UnreadableError(f"is not TOML ({error}): mend it") from None


def expanded(path: Path | str) -> Path:
    """With ~ as the home folder."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib fails on an unknown user)


def exists(path: Path) -> bool:
    return os.path.exists(path)  # noqa: PTH110 (pathlib fails on a name that is too long)


def opened(path: Path) -> BufferedReader:
    """A file, or a pipe that is being written to. A device may never end, and an idle pipe never start."""
    if "\0" in str(path):
        raise UnreadableError("has a NUL character in its name: check the path")
    mode = path.stat().st_mode
    if stat.S_ISREG(mode):
        return path.open("rb")
    if not stat.S_ISFIFO(mode):
        raise UnreadableError(f"is a {'folder' if stat.S_ISDIR(mode) else 'device'}: name a file")
    pipe = os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb")
    os.set_blocking(pipe.fileno(), True)
    if pipe.peek(1):
        return pipe
    pipe.close()
    raise UnreadableError("is a pipe that nothing is written to: name a file, or start its writer first")


def bytes_of(path: Path, most: int = MAX_SETTINGS_BYTES) -> bytes:
    with opened(path) as file:
        check_size(os.fstat(file.fileno()).st_size, most)
        data = file.read(most + 1)  # a pipe does not tell its size
    check_size(len(data), most)
    return data


def text_of(data: bytes) -> str:
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UnreadableError(f"is not UTF-8 text (line {line}): save it as UTF-8") from None


def toml_of(text: str) -> dict[str, Any]:
    if _DEEP_KEY.search(text):
        raise UnreadableError(_TOO_DEEP)
    try:
        content = tomllib.loads(text)
        check_depth(content)
        repr(content)  # Python reads a long hexadecimal number, but cannot show it
    except tomllib.TOMLDecodeError:
        raise
    except ValueError:
        raise UnreadableError("has a number with thousands of digits: shorten it") from None
    return content


def check_size(size: int, most: int) -> None:
    if size > most:
        raise UnreadableError(f"holds more than the limit of {most // 2**20} MiB: make it smaller")


def check_depth(value: object) -> None:
    """After this, a function may call itself for each level of the value."""
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        nests = [each for each in level if isinstance(each, dict | list)]
        if not nests:
            return
        level = [item for each in nests for item in (each.values() if isinstance(each, dict) else each)]
    raise UnreadableError(_TOO_DEEP)
