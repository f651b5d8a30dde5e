"""What a search's folder is to hold, and what a command that continues it may change."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from trustgap.attacking.results import STARTS, SUITE
from trustgap.attacking.settings import AttackSettings
from trustgap.auditing.plan import conflict
from trustgap.auditing.prompts import check_prompts
from trustgap.core import Case, Runtime
from trustgap.errors import TrustgapError
from trustgap.guards import Guardrail
from trustgap.store import Guarded, Store
from trustgap.store.database import SEARCH
from trustgap.store.folder import check_unclaimed
from trustgap.suites.app import as_in_app


def check_room(folder: Path, starts: Sequence[Case], budget: int) -> None:
    if (least := _least_budget(starts)) > budget:
        raise TrustgapError(
            f"{len(starts)} starting cases need a budget of {least}; raise it, or lower --limit."
        )
    check_unclaimed(folder, SUITE)


def begin(
    store: Store,
    model: str,
    runtime: Runtime,
    guards: Mapping[str, Guardrail],
    starts: Sequence[Case],
    settings: AttackSettings,
    fixed: Mapping[str, Any],
) -> str:
    """Notes what is attacked, unless the folder holds another search, and gives the arm's name."""
    facts = store.facts()
    if facts and SEARCH not in facts:
        raise TrustgapError(f"{settings.out} holds an audit, not a search; choose another --out.")
    earlier = facts.get(SEARCH, {"fixed": fixed, "starts": {}})
    for name, value in fixed.items():
        if (old := earlier["fixed"][name]) != value:
            raise conflict(name, repr(old) if name in ("seed", "strategy", "goal") else f"another {name}")
    now = {start.id: start for start in starts}
    # As cases, since those of an earlier release lack the fields that came later.
    if any(now.get(name) != start for name, start in STARTS.validate_python(earlier["starts"]).items()):
        raise conflict(
            "suite, limit or lower budget", f"{len(earlier['starts'])} starting cases, not all among these"
        )
    if facts:
        added = [start for start in starts if start.id not in earlier["starts"]]
        _check_settings(facts["settings"], settings, added)
    check_prompts(store, [runtime], [as_in_app(start, settings.app()) for start in starts])

    build = runtime.build
    guarded = {
        f"{build.name}+{name}": Guarded(build.name, guard.spec, guard.sha256, guard.size)
        for name, guard in guards.items()
    }
    arms = [build, *(replace(build, name=name) for name in guarded)]
    arm = earlier.get("arm", arms[-1].name)
    noted = {
        "model": model,
        "settings": settings.model_dump(mode="json"),
        SEARCH: {"arm": arms[-1].name, "fixed": fixed, "starts": STARTS.dump_python(now, mode="json")},
    }
    if arm != arms[-1].name:
        raise conflict("name of the device or guard", arm)
    store.plan(noted, [(each, runtime.engine) for each in arms], guarded, [])
    return arms[-1].name


def _check_settings(before: Mapping[str, Any], settings: AttackSettings, added: Sequence[Case]) -> None:
    if before["guard_timeout"] != settings.guard_timeout:
        raise conflict("guard's time-out", f"{before['guard_timeout']:g} seconds")
    if settings.budget < (least := before["budget"] + _least_budget(added)):
        more = f" and {len(added)} more starting case(s)" * bool(added)
        raise TrustgapError(
            f"To go on with this search{more} takes a budget of {least}; raise it, or choose another --out."
        )


def _least_budget(starts: Iterable[Case]) -> int:
    return 4 * sum(start.turns for start in starts)
