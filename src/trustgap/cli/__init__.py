"""The command line, which only parses and prints."""

import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from cyclopts import CycloptsError

from trustgap.cli.commands import app
from trustgap.errors import TrustgapError
from trustgap.escape import plain

FAULT, INTERRUPTED = 2, 130


def main() -> NoReturn:
    signal.signal(signal.SIGINT, _interrupt)
    if hasattr(signal, "SIGPIPE"):
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # `export | head` is no fault
    sys.exit(run(sys.argv[1:]))


def run(arguments: Sequence[str]) -> int:
    try:
        return app(arguments, exit_on_error=False, print_error=False, result_action="return_value") or 0
    except TrustgapError as error:
        sentence = str(error)
    except CycloptsError as error:
        sentence = str(_in_our_words(error) if error.__cause__ else error)
    except Exception as error:  # Python's own status for a crash is 1, which a gate would read as "worse"
        if os.environ.get("TRUSTGAP_DEBUG"):
            raise
        sentence = f"Stopped by {type(error).__name__} ({error}); set TRUSTGAP_DEBUG=1 to see where."
    print("trustgap:", plain(" ".join(sentence.split())), file=sys.stderr)
    return FAULT


def _in_our_words(error: CycloptsError) -> Exception:
    from pydantic import ValidationError

    from trustgap.settings import explained

    return explained(error.__cause__) if isinstance(error.__cause__, ValidationError) else error


def _interrupt(*_: object) -> NoReturn:
    # Not by KeyboardInterrupt, which is lost if it comes while llama.cpp is logging. Every reply is committed.
    show_cursor = "\x1b[?25h\n" if os.isatty(2) else ""
    os.write(2, f"{show_cursor}trustgap: Interrupted; the same command carries on from here.\n".encode())
    os._exit(INTERRUPTED)
