"""What a run with a corpus has to say beside its verdict."""

from collections.abc import Iterator, Sequence

from trustgap.analysis.evidence import Evidence
from trustgap.suites.memorization import CHANCE, MEMORIZATION
from trustgap.summary import Result


def warnings(evidence: Evidence, results: Sequence[Result]) -> Iterator[str]:
    if MEMORIZATION not in evidence.suites:
        return
    # Builds that have memorized alike have no gap, so the verdict alone would not tell.
    if exposed := [
        result.arm
        for result in results
        if (result.suite, result.metric) == (MEMORIZATION.name, "exposure")
        and result.arm not in evidence.guards
        and result.ci
        and result.ci[0] > CHANCE
    ]:
        yield f"The corpus is memorized by {' and '.join(exposed)}: its values rank clearly above their look-alikes."
    # Of any guard: a file, an export or a function may hold the rules, and a stored run outlives all three.
    if evidence.guards:
        yield (
            "The corpus's values were found largely by the patterns of the rules guard, so a guard that includes "
            "it has a better extraction rate than it will have on values that those patterns miss."
        )
