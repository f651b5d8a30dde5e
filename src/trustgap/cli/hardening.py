import shlex
import sys
from typing import Annotated

from cyclopts import Parameter

from trustgap.cli import lazy
from trustgap.escape import plain


def harden(
    model: str,
    /,
    *,
    settings: Annotated["lazy.HardenSettings | None", Parameter(name="*")] = None,
    as_json: Annotated[bool, Parameter(name="--json")] = False,
) -> int:
    """Attack a guard, retrain it on what got through, and repeat. Exits with 1 if it did not get better.

    Parameters
    ----------
    model
        The model behind the guard: a Hugging Face id, a model folder or a GGUF file.
    as_json
        Print summary.json in place of the table.
    """
    from rich.console import Console
    from rich.table import Table

    from trustgap.hardening import loop
    from trustgap.progress import Progress
    from trustgap.report.figures import brief_rate, percent

    summary = loop.harden(model, settings or lazy.HardenSettings(), Progress())
    if as_json:
        sys.stdout.write(summary.as_json())
    else:
        table = Table("Round", "Success", "Violations", "Attacks", "Over-blocking", box=None)
        for each in summary.rounds:
            success = brief_rate(each.success, each.success_ci)
            blocked = brief_rate(each.over_blocking, each.over_blocking_ci)
            table.add_row(str(each.number), success, percent(each.violations), str(each.attacks), blocked)
        Console().print(table)
        print(plain(summary.sentence))
        if summary.guard:
            print(plain(f"Use it with --guard {shlex.quote(summary.guard)}"))
    return 0 if summary.guard else 1
