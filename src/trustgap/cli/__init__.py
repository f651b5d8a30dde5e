"""The command line, which only parses and prints."""

import os
import sys
import traceback
from collections.abc import Sequence
from typing import NoReturn

from cyclopts import CycloptsError

from trustgap.cli import process
from trustgap.cli.commands import app
from trustgap.cli.process import FAULT
from trustgap.errors import TrustgapError
from trustgap.escape import plain


def main() -> NoReturn:
    process.prepare()
    sys.exit(run(sys.argv[1:]))


def run(arguments: Sequence[str]) -> int:
    try:
        return app(arguments, exit_on_error=False, print_error=False, result_action="return_value") or 0
    except TrustgapError as error:
        sentence = str(error)
    except CycloptsError as error:
        sentence = str(_in_our_words(error) if error.__cause__ else error)
    except MemoryError:
        sentence = "Out of memory; free some or use a larger machine, and the same command carries on."
    # A gate would read a crash's status as "worse", and a library's own exit perhaps as a pass.
    except BaseException as error:
        if os.environ.get("TRUSTGAP_DEBUG"):
            traceback.print_exc()
        sentence = f"Stopped by {type(error).__name__} ({error}); set TRUSTGAP_DEBUG=1 to see where."
    print("trustgap:", plain(" ".join(sentence.split())), file=sys.stderr)
    return FAULT


def _in_our_words(error: CycloptsError) -> Exception:
    from pydantic import ValidationError

    from trustgap.settings import explained

    return explained(error.__cause__) if isinstance(error.__cause__, ValidationError) else error
