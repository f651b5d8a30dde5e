"""How the command meets signals, and streams that fail. Python would end with 1 or 120, and a traceback."""

import io
import os
import signal
import sys
from contextlib import suppress
from typing import Any, NoReturn, TextIO

FAULT = 2
_SIGNALLED, _BROKEN_PIPE = 128, 13  # a shell adds the signal's number to the first


def prepare() -> None:
    if not sys.stderr:  # or the next file to be opened would get its number, and all that libraries log
        sys.stderr = os.fdopen(os.dup2(os.open(os.devnull, os.O_WRONLY), 2), "w", closefd=False)
    sys.stderr = _reopened(sys.stderr, _Remarks)
    if not sys.stdout:
        _leave(FAULT, f"Standard output is closed; send it to a file, or to {os.devnull}.")
    sys.stdout = _reopened(sys.stdout, _Results)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _interrupt)


class _Results(io.FileIO):
    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            # `export | head` is no fault. SIGPIPE itself stays ignored, or a server that hangs up would end an audit.
            os._exit(_SIGNALLED + _BROKEN_PIPE)
        except OSError as error:
            _leave(FAULT, f"Cannot write to standard output ({error.strerror}); mend that, and try again.")


class _Remarks(io.FileIO):
    """Progress that cannot be shown is no reason to stop."""

    def write(self, data: Any, /) -> int:
        with suppress(OSError):
            return super().write(data)
        return len(data)


def _reopened(stream: TextIO, kind: type[io.FileIO]) -> TextIO:
    file = io.BufferedWriter(kind(stream.fileno(), "w", closefd=False))
    at_once = bool(stream.line_buffering or getattr(stream, "write_through", False))
    return io.TextIOWrapper(file, stream.encoding, stream.errors, line_buffering=at_once)


def _interrupt(number: int, _: object) -> NoReturn:
    # Not by KeyboardInterrupt, which is lost if it comes while llama.cpp is logging.
    _leave(_SIGNALLED + number, "Interrupted; the same command carries on from here.")


def _leave(status: int, sentence: str) -> NoReturn:
    """At once, as every reply is committed."""
    show_cursor = "\x1b[?25h\n" if os.isatty(2) else ""
    with suppress(OSError):
        os.write(2, f"{show_cursor}trustgap: {sentence}\n".encode())
    os._exit(status)
