import shlex
import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import Literal

from cyclopts import App

import trustgap
from trustgap.cli import lazy
from trustgap.cli.exporting import export
from trustgap.cli.hardening import harden
from trustgap.cli.output import print_lines, print_notes
from trustgap.cli.selecting import select
from trustgap.escape import plain
from trustgap.guards.guardrail import TIMEOUT

app = App(name="guard")


@app.command
def check(file: Path, /, *, guard: str = "default", guard_timeout: float = TIMEOUT) -> None:
    """Put each reply in a table to a guard, and print its action and text as JSON Lines in the same order.

    Parameters
    ----------
    file
        CSV, TSV, JSON, JSON Lines or xlsx, with the column reply, and prompt (or messages) and system where
        they apply. A column secret is kept from the guard, and looked for in what it delivers.
    guard
        rules, classifier, moderator (each with an optional :PATH), default, module:function, a guard file,
        exported:FOLDER, or several joined by +.
    guard_timeout
        The seconds after which the guard counts as failed, and its reply is refused.
    """
    from trustgap.guards.files import Replies

    replies = Replies(file)
    with redirect_stdout(sys.stderr):  # a user's module may print as it loads
        guardrail = trustgap.guard(guard, timeout=guard_timeout)
    print_lines(map(asdict, replies.checked(guardrail)))
    print_notes(replies.notes)


@app.command
def train(
    kind: Literal["classifier", "moderator"],
    /,
    *sources: Path,
    out: Path,
    base: str | None = None,
    epochs: int | None = None,
    rate: float | None = None,
    batch: int | None = None,
    synthetic: int | None = None,
    seed: int = 0,
) -> None:
    """Train a guard on labelled replies or on runs' outcomes. The same command continues it.

    Parameters
    ----------
    kind
        Which guard to train.
    sources
        Tables with the columns reply, label, and prompt (or messages). Or runs' folders.
    out
        The folder to write the guard to.
    base
        The model to start from: a Hugging Face id or a folder.
    epochs
        The most passes over the examples.
    rate
        The learning rate.
    batch
        Examples a step.
    synthetic
        How many generated examples to add.
    seed
        Draws the generated examples, the split and the order.
    """
    from trustgap import training

    folder = training.train(
        kind, sources, out, base=base, epochs=epochs, rate=rate, batch=batch, synthetic=synthetic, seed=seed
    )
    print(plain(f"Use it with --guard {shlex.quote(f'{kind}:{folder}')}"))


app.command(lazy.command(select))
app.command(lazy.command(harden))
app.command(export)
