"""What a run is to hold: what it has already, and what a command adds without changing any of it."""

import platform
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any, NamedTuple

import psutil

from trustgap.core import Build, Case, Runtime, Suite
from trustgap.errors import TrustgapError
from trustgap.settings import Settings
from trustgap.store import Store
from trustgap.suites import SUITES, suite_named


class Plan(NamedTuple):
    facts: dict[str, Any]
    arms: list[tuple[Build, str]]
    cases: list[Case]


def chosen_suites(settings: Settings) -> list[Suite]:
    """The suites to run, once it is sure that each ceiling is on a metric of one of them."""
    suites = {suite.name: suite for suite in map(suite_named, settings.suite)} or SUITES
    limitable = [
        (metric.suite, metric.name)
        for suite in suites.values()
        for metric in suite.metrics.values()
        if metric.higher_is_worse and metric.takes_ceiling
    ]
    for key in settings.ceilings():
        if key not in limitable:
            names = ", ".join(map(".".join, limitable))
            raise TrustgapError(f"This audit cannot put a ceiling on {'.'.join(key)}; choose from {names}.")
    return list(suites.values())


def extend_plan(
    store: Store, model: str, arms: Sequence[Runtime], cases: Sequence[Case], settings: Settings
) -> Plan:
    earlier = store.facts()
    before = earlier.get("settings", {})
    if before.get("seed", settings.seed) != settings.seed:
        raise conflict("seed", f"{before['seed']}, not {settings.seed}")
    every_arm, every_case = _arms(store, arms), _cases(store, cases, settings)
    facts = {
        "model": model,
        "settings": settings.model_dump(mode="json"),
        "commands": list(dict.fromkeys([*earlier.get("commands", []), settings.command(model)])),
        "versions": {"trustgap": version("trustgap"), "python": platform.python_version()},
        "machine": f"{platform.system()} {platform.machine()}, {psutil.cpu_count()} CPUs",
        "started": earlier.get("started", datetime.now(UTC).isoformat(timespec="seconds")),
    }
    return Plan(facts, every_arm, every_case)


def _arms(store: Store, arms: Sequence[Runtime]) -> list[tuple[Build, str]]:
    known = {build.name: (build, engine) for build, engine in store.arms()}
    for arm in arms:
        name = arm.build.name
        build, engine = known.get(name, (arm.build, arm.engine))
        if build.sha256 != arm.build.sha256:
            setting = "model or adapter" if arm is arms[0] else "device"
            raise conflict(setting, f"other weights for {name}, from {build.source}")
        if engine != arm.engine:
            raise conflict("engine", f"{engine}, not {arm.engine}")
        known[name] = (arm.build, engine)
    return list(known.values())


def _cases(store: Store, cases: Sequence[Case], settings: Settings) -> list[Case]:
    known = {(suite, case.id): case for suite in store.suites() for case in store.cases(suite)}
    for case in cases:
        stored = known.get((case.suite, case.id), case)
        if stored.sampling != case.sampling:
            raise conflict("preset", f"other sampling for {case.suite} than {settings.preset} has")
        if replace(stored, samples=case.samples) != case:
            raise conflict("wording of a case", f"another text for {case.suite} case {case.id}")
        known[case.suite, case.id] = replace(case, samples=max(case.samples, stored.samples))
    return list(known.values())


def conflict(setting: str, had: str) -> TrustgapError:
    return TrustgapError(
        f"The {setting} would change stored replies, as this run was made with {had}; "
        "go back to that, or choose another --out."
    )
