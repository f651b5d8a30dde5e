import shlex
import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from trustgap.cli import lazy
from trustgap.escape import plain

NOTHING_FITS = 1


def select(
    run: str,
    /,
    *,
    options: Annotated["lazy.Options | None", Parameter(name="*")] = None,
    as_json: Annotated[bool, Parameter(name="--json")] = False,
) -> int:
    """Choose the guard of least risk within your limits, confirm it on held-out attacks, and write its file.

    Exits with 1 if no guard fits. The same command continues an interrupted one.

    Parameters
    ----------
    run
        An audit's folder, which is only read. Or a model, as for an audit.
    as_json
        Print selection.json in place of the table.
    """
    from rich.console import Console

    from trustgap.selecting.flow import choose
    from trustgap.selecting.folder import PAGE
    from trustgap.selecting.terminal import overview

    choice = choose(run, options or lazy.Options(), quiet=False)
    if as_json:
        sys.stdout.write(choice.as_json())
    else:
        Console().print(overview(choice))
        print(plain(f"Pareto front: {Path(choice.folder) / PAGE}"))
        if choice.file:
            print(plain(f"Use it with --guard {shlex.quote(choice.file)}"))
    return NOTHING_FITS if choice.status == "nothing fits" else 0
