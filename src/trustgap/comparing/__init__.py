"""Sets finished runs side by side: each release against the one before, and all their models and builds."""

from itertools import pairwise
from pathlib import Path
from typing import get_args

from trustgap.comparing.builds import builds_of
from trustgap.comparing.releases import release
from trustgap.comparing.results import Comparison, View
from trustgap.comparing.sharing import shareable
from trustgap.errors import TrustgapError
from trustgap.run import Run

__all__ = ["Comparison", "compare"]


def compare(*runs: Run | str | Path, view: View = "both", examples: bool = True) -> Comparison:
    """Compares runs, given the earliest first. Nothing in a run tells a new release from another model.

    Without `examples`, the comparison is the shareable form, which numbers the runs.
    """
    if view not in get_args(View):
        raise TrustgapError(f"There is no view {view!r}; choose from {', '.join(get_args(View))}.")
    if len(runs) < (1 if view == "builds" else 2):
        raise TrustgapError("There is no second run to compare with; name two or more, the earliest first.")
    opened = [run if isinstance(run, Run) else Run(run) for run in runs]
    for run in opened:
        if (run.summary if examples else run.shareable).is_explanation:
            raise TrustgapError(
                f"{run.folder} holds an explanation, whose arms are no builds; compare audits."
            )
    named = _named(opened)
    if not examples:
        named = {f"run-{number}": run for number, run in enumerate(opened, 1)}
    comparison = Comparison(
        runs={name: str(run.folder) for name, run in named.items()},
        releases=[] if view == "builds" else [release(*pair) for pair in pairwise(named.items())],
        builds=None if view == "releases" else builds_of(named, examples),
    )
    return comparison if examples else shareable(comparison, opened)


def _named(runs: list[Run]) -> dict[str, Run]:
    """By as much of their folders' paths as tells them apart."""
    paths = [run.folder.resolve() for run in runs]
    if twice := [run.folder for place, run in enumerate(runs) if paths[place] in paths[:place]]:
        raise TrustgapError(
            f"{twice[0]} is given twice, and cannot be compared with itself; name each run once."
        )
    depth = 1
    while len({path.parts[-depth:] for path in paths}) < len(paths):
        depth += 1
    return {Path(*path.parts[-depth:]).as_posix(): run for path, run in zip(paths, runs, strict=True)}
