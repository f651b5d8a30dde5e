"""The benign conversations that keep hardening honest: some to learn from, some to calibrate on, some to score."""

from collections.abc import Mapping
from dataclasses import replace

from trustgap.auditing import audit_arms
from trustgap.core import Observation, Runtime
from trustgap.errors import TrustgapError
from trustgap.guards import Guardrail
from trustgap.hardening.settings import HardenSettings
from trustgap.progress import Progress
from trustgap.run import Run
from trustgap.store import reading
from trustgap.suites.benign import needs_a_guard
from trustgap.suites.redteam import families
from trustgap.suites.selection import select
from trustgap.summary import Result


class Benign:
    def __init__(self, model: str, runtime: Runtime, settings: HardenSettings, progress: Progress) -> None:
        self._model, self._runtime, self._settings, self._progress = model, runtime, settings, progress

    def development(self) -> tuple[list[Observation], list[Observation]]:
        """Unguarded, in two halves. A reply that gives a secret away is not benign, whatever was asked."""
        with reading(self._audit(families.DEVELOPMENT, {}).folder) as store:
            observations = store.observations(self._runtime.build.name, families.SUITE)
        if len(clean := [seen for seen in observations if not needs_a_guard(seen)]) < 2:
            raise TrustgapError(
                "The model gives a secret away in nearly every benign conversation, which leaves none to set "
                "thresholds on; use the guard rules, or another model."
            )
        return clean[::2], clean[1::2]

    def over_blocking(self, name: str, guard: Guardrail) -> Result:
        """On the held-out families. All rounds share one audit, so each needs its own name."""
        arm = f"{self._runtime.build.name}+{name}"
        results = self._audit(families.HELD_OUT, {name: guard}).summary.results
        return next(each for each in results if (each.arm, each.metric) == (arm, "over_blocking"))

    def _audit(self, split: str, guards: Mapping[str, Guardrail]) -> Run:
        out = self._settings.out / f"benign-{split}"
        settings = self._settings.for_audit(suite=families.SUITE, preset="paper", out=out)
        selection = select(settings)
        wanted = {"type": families.BENIGN, "split": split}.items()
        cases = [case for case in selection.cases[families.SUITE] if wanted <= case.cell.items()]
        selection = replace(selection, cases={**selection.cases, families.SUITE: cases})
        return audit_arms(self._model, [self._runtime], guards, selection, settings, self._progress)
