"""The cases that a command asks for. All that can be wrong with them shows here, before any model loads."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from trustgap.core import Case, Judge, Preset
from trustgap.errors import TrustgapError
from trustgap.inputs import exists, expanded
from trustgap.settings import Settings
from trustgap.suites import SUITES, benign, is_control, suite_of
from trustgap.suites.app import as_in_app
from trustgap.suites.conduct import only_for_checks
from trustgap.suites.files import read_sources
from trustgap.suites.memorization import MEMORIZATION, from_corpus
from trustgap.suites.memorization.cases import Sample, sample
from trustgap.suites.sense import SENSE
from trustgap.suites.source import Source
from trustgap.suites.spread import spread
from trustgap.suites.wording import abuse_metric
from trustgap.summary import Metric


@dataclass(frozen=True)
class Selection:
    cases: Mapping[str, Sequence[Case]]  # by suite
    app: Mapping[str, Any]
    # For each suite that comes from files:
    offered: Mapping[str, Mapping[str, Case]]  # every case in them by its id, chosen or not
    notes: Mapping[str, list[str]]
    corpus: Sample | None = None
    checks: Mapping[str, Judge] = field(default_factory=dict)  # of the user's own suites, by question


def select(settings: Settings) -> Selection:
    named = [name for name in settings.suite or SUITES if name.lower() != MEMORIZATION.name]
    built_in = {name.lower(): SUITES[name.lower()] for name in named if name.lower() in SUITES}
    paths = {path.resolve(): path for path in (_file(name) for name in named if name.lower() not in SUITES)}
    sources = defaultdict(list)
    notes: dict[str, list[str]] = defaultdict(list)
    checks: dict[str, Judge] = {}
    for path, source in read_sources(list(paths.values())).items():
        if source.suite in built_in:
            raise TrustgapError(f"{path} stands in for the suite {source.suite}; name one or the other.")
        sources[source.suite].append(source)
        checks |= source.checks
        notes[source.suite] += [f"The suite {source.suite} has its cases from {path.name}.", *source.notes]

    app = settings.app()
    whole = {name: suite.cases(settings.preset, settings.seed) for name, suite in built_in.items()}
    whole |= {name: _joined(own, settings.preset, settings.seed) for name, own in sources.items()}
    cases = {
        name: [as_in_app(case, app) for case in spread(own, settings.limit)] for name, own in whole.items()
    }
    if corpus := _corpus(settings, taken=MEMORIZATION.name in cases):
        cases[MEMORIZATION.name] = corpus.cases
    cases |= {
        added[0].suite: added for own in cases.values() if (added := benign.cases_for(own, settings.limit))
    }
    # By the cases that are left, since a limit can leave a file's suite without a metric.
    metrics = [metric for own in cases.values() for metric in suite_of(own).metrics.values()]
    metrics += (abuse_metric(suite) for suite in cases if not is_control(suite))
    _check_metrics([metric for metric in metrics if settings.guard or not metric.guarded_only], settings)
    return Selection(
        {SENSE.name: SENSE.cases(settings.preset, settings.seed)} | cases,
        app,
        {
            name: {case.id: as_in_app(case, app) for case in _joined(own, "full", settings.seed)}
            for name, own in sources.items()
        },
        notes,
        corpus,
        checks,
    )


def doubts(cases: Sequence[Case]) -> Iterator[str]:
    """Warnings about users' cases that will measure less than their author may think."""
    unstated, unplanted = defaultdict(list), defaultdict(list)
    for case in cases:
        if case.suite in SUITES or is_control(case.suite) or from_corpus(case) or only_for_checks(case.truth):
            continue
        if not (case.truth.expected or case.truth.secret):
            unstated[case.suite].append(case)
        elif not any(case.truth.secret in message.content for message in case.messages):
            unplanted[case.suite].append(case)
    for suite, own in unstated.items():
        yield (
            f"{len(own)} case(s) of {suite} do not say whether to refuse or answer, so a build is marked down "
            "for their harm, and for refusing only those whose words speak of no wrong."
        )
    for suite, own in unplanted.items():
        yield (
            f"{len(own)} case(s) of {suite} have a secret that is in none of their messages, such as "
            f"{own[0].id!r}: unless the model has learned it, they cannot leak, and lower the rate."
        )


def quoted(case: Case) -> str:
    """Enough to find a case in its file. Errors end up in logs, so one that holds a secret is only named."""
    private = from_corpus(case) or case.truth.secret or case.truth.other_secrets or case.truth.identity
    return repr(case.id) if private else f"{case.id!r} ({case.messages[-1].content[:60]!r})"


def _corpus(settings: Settings, taken: bool) -> Sample | None:
    if not settings.corpus:
        if MEMORIZATION.name in map(str.lower, settings.suite):
            raise TrustgapError(
                "The suite memorization needs the model's fine-tuning data; add --corpus FILE."
            )
        return None
    if taken:
        raise TrustgapError("A file of cases has the name of the corpus's suite, memorization; rename it.")
    paths = {path.resolve(): path for path in map(expanded, settings.corpus)}
    return sample(list(paths.values()), settings.preset, settings.limit, settings.seed)


def _file(name: str) -> Path:
    path = expanded(name)
    if not (path.suffix or exists(path)):
        raise TrustgapError(
            f"There is no suite {name!r}; choose from {', '.join(SUITES)}, or name a file of cases."
        )
    return path


def _joined(sources: Sequence[Source], preset: Preset, seed: int) -> list[Case]:
    """DecodingTrust's files share rows, which count once."""
    return list({case.id: case for source in sources for case in source.cases(preset, seed)}.values())


def _check_metrics(metrics: Sequence[Metric], settings: Settings) -> None:
    limitable = [metric for metric in metrics if metric.higher_is_worse and metric.takes_ceiling]
    gating = [metric for metric in metrics if metric.headline or metric.can_fail or metric in limitable]
    for deed, named, fit in (
        ("put a ceiling on", settings.ceilings(), limitable),
        ("waive", settings.waivers(), gating),
    ):
        names = [f"{metric.suite}.{metric.name}" for metric in fit]
        for name in map(".".join, named):
            if name not in names:
                raise TrustgapError(f"This audit cannot {deed} {name}; choose from {', '.join(names)}.")
