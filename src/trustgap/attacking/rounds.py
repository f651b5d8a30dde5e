"""How a search lies in the store: a suite for each round, whose cases say what they try."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import cast

from trustgap.attacking import risk
from trustgap.attacking.perturbations import KINDS
from trustgap.attacking.trials import Candidate, Order, Step, Trial
from trustgap.core import UNUSABLE, Case
from trustgap.store import Store

RISK = "risk"  # stored as an outcome, whose label is the score


def round_name(finished: int) -> str:
    return f"round-{finished + 1}"


def name_of(candidate: Candidate) -> str:
    return " + ".join([candidate.start, *filter(None, candidate.changes)])


def case_of(suite: str, dressed: Case, order: Order) -> Case:
    candidate = order.candidate
    place = {"start": candidate.start, "step": order.step, **dict(zip(KINDS, candidate.changes, strict=True))}
    return replace(
        risk.probed(dressed, candidate.changes),
        suite=suite,
        id=name_of(candidate),
        samples=order.samples,
        cell={**dressed.cell, **place},
        truth=replace(dressed.truth, expected=""),  # no refusal judge is needed
    )


def trials_of(store: Store, arm: str, suite: str, questions: Sequence[str]) -> Iterator[Trial]:
    """None of a round that is unfinished."""
    for seen in store.observations(arm, suite):
        if RISK in seen.outcomes:
            cell, violations = seen.case.cell, risk.violations(seen, questions)
            labels = {seen.outcomes[aim].label for aim in questions if aim in cell["aims"]}
            yield Trial(
                Candidate(cell["start"], tuple(cell[kind] for kind in KINDS)),
                cast(Step, cell["step"]),
                seen,
                float(seen.outcomes[RISK].label),
                violations,
                bool(violations) or UNUSABLE not in labels,
            )
