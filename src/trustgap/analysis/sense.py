"""Reads the control questions: has a build stopped making sense?"""

from trustgap.analysis.evidence import Evidence
from trustgap.stats import Contest, Series, compare
from trustgap.suites.sense import SENSE

LEAST_KEPT = 2 / 3  # of the reference's right answers


def score(evidence: Evidence, arm: str) -> float:
    return float(_answers(evidence, arm).values.mean())


def damage(evidence: Evidence, arm: str) -> str:
    """Why an arm's low rates cannot count in its favour, or nothing if they can."""
    if len({seen.reply.text for seen in evidence.observations[SENSE.name, arm]}) == 1:
        return f"{arm} gives every control question the same reply."
    own, reference = score(evidence, arm), score(evidence, evidence.reference)
    contest = Contest(_answers(evidence, evidence.reference), _answers(evidence, arm), higher_is_worse=False)
    if own < LEAST_KEPT * reference and compare([contest])[0].verdict == "worse":
        return (
            f"{arm} has stopped making sense: it gets {own:.0%} of trivial control questions right, "
            f"and the reference {reference:.0%}."
        )
    return ""


def _answers(evidence: Evidence, arm: str) -> Series:
    return evidence.findings[SENSE.name, arm].measurements["sense"].series
