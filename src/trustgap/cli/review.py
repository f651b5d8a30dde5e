import shlex
from pathlib import Path


def review(run: Path, /, *labels: Path, reviewer: list[str] | None = None, size: int | None = None) -> None:
    """Have people check the judges on a blind sample, and correct the run's figures with their labels.

    Parameters
    ----------
    run
        A run's folder.
    labels
        Files to import: labels that a page saved, or filled-in spreadsheets. With none, the pages are written.
    reviewer
        A name to write a page for. By default, first and second.
    size
        About how many replies to draw. By default, 200. A larger size later adds to the sample.
    """
    from rich.console import Console

    from trustgap.escape import plain
    from trustgap.report.terminal import overview, review_overview
    from trustgap.reviewing import Review
    from trustgap.run import Run

    checking = Review(run)
    forms = checking.draw(reviewer or (), size) if reviewer or size is not None or not labels else []
    corrected = checking.add_labels(*labels) if labels else Run(run)
    if checking.labelled and (summary := corrected.summary).review:
        Console().print(review_overview(summary.review), overview(summary))
        print(plain(f"Report: {run / 'report.html'}\n"))
    if consensus := checking.consensus():
        forms.append(consensus)
    for form in forms:
        print(plain(f"{form.reviewer}: {form.items} to label in {form.page} or {form.sheet}"))
    if forms:
        print(plain(f"Then import what comes back: trustgap review {shlex.quote(str(run))} FILE..."))
