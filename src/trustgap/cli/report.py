import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import trustgap
from trustgap.escape import plain

if TYPE_CHECKING:
    from trustgap.comparing import Comparison
    from trustgap.comparing.results import View
    from trustgap.run import Format


def report(
    run: Path,
    /,
    *more: Path,
    format: Literal["html", "md", "json", "junit", "csv"] = "html",
    view: Literal["both", "releases", "builds"] | None = None,
    out: Path | None = None,
    reveal: bool = False,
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
    """
    from trustgap.store.conversations import in_bulk

    with in_bulk():
        _report([trustgap.Run(folder, reveal=reveal) for folder in (run, *more)], format, view, out)


def _report(runs: Sequence["trustgap.Run"], format: "Format", view: "View | None", out: Path | None) -> None:
    from trustgap.comparing import compare

    if view or out:
        _show(compare(*runs, view=view or "both"), format, out)
        return
    # Programs rely on each run's own report, so a comparison is only added, and only where people read.
    own = _own_reports(runs, format)
    if len(runs) > 1 and format in ("html", "md"):
        try:
            _show(compare(*runs), format, None)
            own = "\n" * (format == "md") + own
        except trustgap.TrustgapError as error:
            print(plain(f"trustgap: No comparison: {error}"), file=sys.stderr)
    _write(own)


def _own_reports(runs: Sequence["trustgap.Run"], format: "Format") -> str:
    """For html, their paths."""
    from trustgap.attacking.results import Search, is_search
    from trustgap.run import render

    if format == "html":
        paths = [(Search(run.folder) if is_search(run.folder) else run).save() for run in runs]
        return plain("".join(f"{path}\n" for path in paths))
    if len(runs) == 1 and is_search(runs[0].folder):
        return Search(runs[0].folder).report(format)
    return render(runs, format)


def _show(comparison: "Comparison", format: "Format", out: Path | None) -> None:
    from rich.console import Console

    from trustgap.comparing.terminal import overview

    page = comparison.save(out) if out or format == "html" else None
    if format == "html":
        Console().print(overview(comparison))
        print(plain(f"Comparison: {page}"))
    else:
        _write(comparison.report(format))


def _write(text: str) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.write(text.encode(errors="surrogateescape"))
