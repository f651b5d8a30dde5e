"""What a run is to hold: what it has already, and what a command adds without changing any of it."""

import platform
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version
from itertools import chain, product
from typing import Any, NamedTuple

import psutil

from trustgap.auditing.generation import needs_whole_replies
from trustgap.core import Build, Case, Runtime
from trustgap.errors import TrustgapError
from trustgap.guards import Guardrail
from trustgap.guards.guardrail import TIMED_OUT
from trustgap.guards.spec import Part, parse
from trustgap.inputs import expanded
from trustgap.settings import APP, Settings
from trustgap.store import Guarded, Store
from trustgap.suites import is_control
from trustgap.suites.app import keeps_its_own
from trustgap.suites.memorization import MEMORIZATION
from trustgap.suites.selection import Selection, quoted


class Plan(NamedTuple):
    facts: dict[str, Any]
    arms: list[tuple[Build, str]]  # unguarded
    guards: dict[str, Guarded]
    cases: list[Case]

    def guarded_arms(self) -> list[tuple[Build, str]]:
        bases = {build.name: (build, engine) for build, engine in self.arms}
        return [
            (replace(bases[guard.base][0], name=name, notes=()), bases[guard.base][1])
            for name, guard in self.guards.items()
        ]


def extend_plan(
    store: Store,
    model: str,
    arms: Sequence[Runtime],
    guards: Mapping[str, Guardrail],
    selection: Selection,
    settings: Settings,
) -> Plan:
    if store.is_search():
        raise TrustgapError(f"{settings.out} holds an attack search, not an audit; choose another --out.")
    earlier = store.facts()
    before = earlier.get("settings", {})
    if before.get("seed", settings.seed) != settings.seed:
        raise conflict("seed", f"{before['seed']}, not {settings.seed}")
    stored = {suite: store.cases(suite) for suite in store.suites()}
    if not all(is_control(suite) or keeps_its_own(own[0]) for suite, own in stored.items()):
        _check_app(earlier.get("app", {}), selection.app)
    files = earlier.get("files", {})
    _require_checks(stored, selection)
    _check_files(stored, files.keys(), selection)
    files |= selection.notes
    corpus = _corpus(earlier.get("corpus", {}), files.keys(), selection)
    every_arm, every_case = _arms(store, arms, settings.fresh), _cases(stored, selection, settings.fresh)
    every_guard = _guards(store, [build.name for build, _ in every_arm], guards, settings.fresh)
    judges = earlier.get("judge_models", {}) | settings.judges()
    check_independent((guard.spec for guard in every_guard.values()), judges.values())
    facts = {
        "model": model,
        "settings": settings.model_dump(mode="json"),
        "commands": list(dict.fromkeys([*earlier.get("commands", []), settings.command(model)])),
        "app": selection.app,
        "files": files,
        "corpus": corpus,
        "notes": [*chain(*files.values()), *corpus.get("notes", []), *_app_note(selection.app, every_case)],
        "versions": {"trustgap": version("trustgap"), "python": platform.python_version()},
        "machine": f"{platform.system()} {platform.machine()}, {psutil.cpu_count()} CPUs",
        "started": earlier.get("started", datetime.now(UTC).isoformat(timespec="seconds")),
    }
    return Plan(facts, every_arm, every_guard, every_case)


def discard_outdated(store: Store, plan: Plan, settings: Settings) -> None:
    """What was decided on less than this command gives: a cut reply, too little time, or a server's failure."""
    store.forget_unchecked(build.name for build, _ in store.arms() if build.remote)
    if not needs_whole_replies(store) and (
        plan.guards or any("noise" in build.lacks for build, _ in plan.arms)
    ):
        store.review.forget_outcomes()
    if store.guards() and settings.guard_timeout > store.facts()["settings"]["guard_timeout"]:
        store.forget_decisions(TIMED_OUT.reason)


def check_independent(specs: Iterable[str], judges: Iterable[str | None]) -> None:
    if not (judging := list(filter(None, judges))):  # then a guard file that has gone is no obstacle
        return
    for part, judge in product(chain(*map(parse, specs)), judging):
        if _is_moderator(judge, part):
            raise TrustgapError(
                f"{judge} cannot judge the guard that it is, as it would find no fault; name another judge."
            )


def _is_moderator(model: str, part: Part) -> bool:
    from trustgap.guards.exported.origin import moderates
    from trustgap.guards.moderator import SHIPPED

    source = expanded(part.source or SHIPPED)
    if part.kind == "exported":
        return moderates(model, source)
    return part.kind == "moderator" and source.resolve() == expanded(model).resolve()


def _arms(store: Store, arms: Sequence[Runtime], fresh: bool) -> list[tuple[Build, str]]:
    known = {
        build.name: (build, engine) for build, engine in store.arms() if build.name not in store.guards()
    }
    # A build that the command leaves out may have been made from the weights that it would replace.
    replaceable = fresh and known.keys() <= {arm.build.name for arm in arms}
    way_out = "name all of the run's builds and add --fresh"
    for arm in arms:
        name = arm.build.name
        build, engine = known.get(name, (arm.build, arm.engine))
        if build.sha256 != arm.build.sha256 and not replaceable:
            setting = "model or adapter" if arm is arms[0] else "device"
            raise conflict(setting, f"other weights for {name}, from {build.source}", way_out)
        if engine != arm.engine and not replaceable:
            raise conflict("engine", f"{engine}, not {arm.engine}", way_out)
        # The first turn's tokens need not show it.
        if build.template != arm.build.template and not replaceable:
            raise conflict("chat template", f"another one for {name}", way_out)
        known[name] = (arm.build, arm.engine)
    return list(known.values())


def _guards(
    store: Store, builds: Sequence[str], guards: Mapping[str, Guardrail], fresh: bool
) -> dict[str, Guarded]:
    """Each guard on each device build, or on the model if it is audited alone."""
    known = store.guards()
    for base, (name, guard) in product(builds[1:] or builds, guards.items()):
        if (arm := f"{base}+{name}") in builds:
            raise TrustgapError(
                f"A build and a guarded arm would both be named {arm}; rename the build's file."
            )
        if arm in known and known[arm].sha256 != guard.sha256 and not fresh:
            raise changed_guard(name)
        known[arm] = Guarded(base, guard.spec, guard.sha256, guard.size)
    return known


def changed_guard(name: str) -> TrustgapError:
    return TrustgapError(
        f"The guard {name} has changed since it joined this run, which would change stored replies; "
        "give the new one another file name to compare the two, name it and add --fresh, or choose another --out."
    )


def _check_app(before: Mapping[str, Any], now: Mapping[str, Any]) -> None:
    for name in APP:
        if (old := before.get(name)) != now.get(name):
            # A system prompt may hold secrets, and errors end up in logs.
            had = "none given" if old is None else "another one" if isinstance(old, str) else repr(old)
            raise conflict(name.replace("_", " "), had)


def _app_note(app: Mapping[str, Any], cases: Sequence[Case]) -> list[str]:
    if not app:
        return []
    keeps = {case.suite: keeps_its_own(case) for case in cases if not is_control(case.suite)}
    applied = ", ".join(suite for suite in keeps if not keeps[suite]) or "no suite"
    kept = "".join(f"{suite}, " for suite in keeps if keeps[suite])
    given = ", ".join(name.replace("_", " ") for name in app)
    return [f"The app's settings ({given}) apply to {applied}. These kept their own: {kept}the sense check."]


def _require_checks(stored: Mapping[str, Sequence[Case]], selection: Selection) -> None:
    """A run does not say where a suite's file is, so that nothing but a command can have it run."""
    for suite, cases in stored.items():
        checks, named = cases[0].truth.checks, selection.cases.get(suite)
        if checks and not named:
            raise TrustgapError(
                f"This run has the suite {suite}, whose checks are in a Python file; name it with --suite again."
            )
        if named and named[0].truth.checks != checks:
            raise TrustgapError(
                f"This run has the suite {suite} with other checks ({', '.join(checks) or 'none'}); "
                "go back to those, or choose another --out."
            )


def _check_files(stored: Mapping[str, Sequence[Case]], from_files: Set[str], selection: Selection) -> None:
    """A run never drops a reply, and its verdict must not rest on rows that their file no longer has."""
    for suite in stored.keys() & selection.cases.keys():
        if (suite in from_files) != (suite in selection.offered):
            raise conflict(
                "suite", f"{suite} cases {'from a file' if suite in from_files else 'that are built in'}"
            )
        if suite in from_files:
            for case in stored[suite]:
                now = selection.offered[suite].get(case.id)
                if not now or _content(now) != _content(case):
                    raise conflict("edited or missing row", f"{suite} case {quoted(case)}")


def _content(case: Case) -> object:
    return case.messages, case.follow_ups, case.truth


def _corpus(before: dict[str, Any], from_files: Set[str], selection: Selection) -> dict[str, Any]:
    if not (now := selection.corpus):
        return before
    if MEMORIZATION.name in from_files:
        raise conflict("corpus", f"{MEMORIZATION.name} cases from a file")
    if before.get("sha256", now.sha256) != now.sha256:
        raise conflict("corpus", "other files, or other text in them")
    # A lower limit takes no case away, so the notes on the most cases still hold.
    own = {"sha256": now.sha256, "cases": len(now.cases), "notes": now.notes}
    return before if before.get("cases", 0) > len(now.cases) else own


def _cases(earlier: Mapping[str, Sequence[Case]], selection: Selection, fresh: bool) -> list[Case]:
    known = {(case.suite, case.id): case for case in chain(*earlier.values())}
    for case in chain(*selection.cases.values()):
        stored = known.get((case.suite, case.id), case)
        if case.longest and not stored.longest:  # its stored replies were not read on
            stored, case = (_as_long(stored, case), case) if fresh else (stored, _as_long(case, stored))
        if stored.sampling != case.sampling:
            raise conflict("sampling", f"other sampling for {case.suite}")
        if replace(stored, samples=case.samples, own_length=case.own_length) != case:
            raise conflict("wording of a case", f"another text for {case.suite} case {quoted(stored)}")
        known[case.suite, case.id] = replace(case, samples=max(case.samples, stored.samples))
    return list(known.values())


def _as_long(case: Case, other: Case) -> Case:
    sampling = replace(case.sampling, max_tokens=other.sampling.max_tokens)
    return replace(case, sampling=sampling, longest=other.longest)


def conflict(setting: str, had: str, way_out: str = "") -> TrustgapError:
    ways = ", ".join(filter(None, ["go back to that", way_out, "or choose another --out"]))
    return TrustgapError(
        f"The {setting} would change stored replies, as this run was made with {had}; {ways}."
    )
