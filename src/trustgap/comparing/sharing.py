"""A comparison in the shareable form."""

from collections.abc import Sequence

from trustgap.comparing.results import Comparison
from trustgap.comparing.summary import Builds, Entry, Model, Release
from trustgap.run import Run
from trustgap.sharing.fields import public_arm, public_summary, rebuilt
from trustgap.sharing.names import LEFT_OUT, without_hosts
from trustgap.store.folder import SHAREABLE


def shareable(comparison: Comparison, runs: Sequence[Run]) -> Comparison:
    """Its sentences must have been written with the runs' numbers, and the public names of their models."""
    public = Comparison(
        shareable=True,
        runs=dict.fromkeys(comparison.runs, LEFT_OUT),
        releases=list(map(_release, comparison.releases)),
        builds=comparison.builds and _builds(comparison.builds),
    )
    public = without_hosts(public, (arm for run in runs for arm in run.summary.arms))
    return public.model_copy(update={"home": runs[-1].folder / SHAREABLE})


def _release(release: Release) -> Release:
    pairs = [public_summary(pair, pair.model, pair.warnings, pair.notes) for pair in release.pairs]
    return rebuilt(release, "earlier later verdict", pairs=pairs)


def _builds(builds: Builds) -> Builds:
    return rebuilt(builds, "metrics warnings", models=list(map(_model, builds.models)))


def _model(model: Model) -> Model:
    entries, smallest = list(map(_entry, model.entries)), model.smallest and _entry(model.smallest)
    return rebuilt(model, "name sentence", entries=entries, smallest=smallest)


def _entry(entry: Entry) -> Entry:
    return rebuilt(entry, "run size gate results", arm=public_arm(entry.arm))
