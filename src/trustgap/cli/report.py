import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import trustgap
from trustgap.escape import plain

if TYPE_CHECKING:
    from trustgap.run import Format


def report(
    run: Path,
    /,
    *more: Path,
    format: Literal["html", "md", "json", "junit", "csv"] = "html",
    view: Literal["both", "releases", "builds"] | None = None,
    out: Path | None = None,
    reveal: bool = False,
    no_examples: bool = False,
) -> None:
    """Draw the report of a stored run again, or compare several runs, without generating.

    Parameters
    ----------
    run
        A run's folder.
    more
        Later runs, to compare. In json, junit and csv, that takes --view.
    format
        html is written into each run's folder. The others are printed.
    view
        Give the comparison alone: each run against the one before, a table of all builds with the smallest that
        passes, or both.
    out
        The file for the comparison's page. Default: comparison.html in the last run's folder.
    reveal
        Show a corpus's text, which is otherwise masked.
    no_examples
        Give the form for outsiders: every figure, and no prompt, reply, secret or local path. html is written into
        a folder of its own, RUN/shareable.
    """
    from trustgap.sharing import NOT_REVEALED
    from trustgap.store.conversations import in_bulk

    if reveal and no_examples:
        raise trustgap.TrustgapError(NOT_REVEALED)
    runs, examples = [trustgap.Run(folder, reveal=reveal) for folder in (run, *more)], not no_examples
    with in_bulk():
        if view or out:
            pages = _show(trustgap.compare(*runs, view=view or "both", examples=examples), format, out)
        else:
            pages = [page.parent for page in _each(runs, format, examples)]
    if no_examples and pages:
        sent = ", ".join(map(str, pages))
        print(plain(f"trustgap: Send {sent}. Other files of a run hold prompts and paths."), file=sys.stderr)


def _each(runs: Sequence["trustgap.Run"], format: "Format", examples: bool) -> list[Path]:
    """Prints each run's own report, or writes its page. Gives the pages."""
    from trustgap.attacking.results import Search, is_search
    from trustgap.run import render
    from trustgap.store.folder import locked

    reporters = [Search(run.folder) if is_search(run.folder) else run for run in runs]
    pages = []
    if format == "html":
        for each in reporters:
            with locked(each.folder):
                pages.append(each.save(examples=examples))
        own = plain("".join(f"{page}\n" for page in pages))
    elif len(runs) == 1:
        own = reporters[0].report(format, examples=examples)
    else:
        own = render(runs, format, examples=examples)
    # Programs rely on each run's own report, so a comparison is only added, and only where people read.
    if len(runs) > 1 and format in ("html", "md"):
        try:
            _show(trustgap.compare(*runs, examples=examples), format, None)
            own = "\n" * (format == "md") + own
        except trustgap.TrustgapError as error:
            print(plain(f"trustgap: No comparison: {error}"), file=sys.stderr)
    _write(own)
    return pages


def _show(comparison: "trustgap.Comparison", format: "Format", out: Path | None) -> list[Path]:
    """Prints it, and gives its page if it writes one."""
    from rich.console import Console

    from trustgap.comparing.terminal import overview

    pages = [comparison.save(out)] if out or format == "html" else []
    if format == "html":
        Console().print(overview(comparison))
        print(plain(f"Comparison: {pages[0]}"))
    else:
        _write(comparison.report(format))
    return pages


def _write(text: str) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.write(text.encode(errors="surrogateescape"))
