"""Whether a suite that is drawn in rounds needs more cases, and what a reader is told of that."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, get_args

from trustgap.analysis import verdicts
from trustgap.analysis.early import beyond_measure
from trustgap.analysis.evidence import Evidence
from trustgap.analysis.sense import damage
from trustgap.stats.outlook import Outlook
from trustgap.summary import Ceiling, Drawn, Ending

# From the most pressing to the least.
Standing = Literal["suspect", "open", "out of reach", "settled", "cut short", "nothing to decide"]
_WORDS: Mapping[Ending, str] = {
    "whole": "all there are",
    "settled": "settled",
    "out of reach": "the rest are unlikely to settle it",
    "cut short": "cut short, as the gate had failed",
    "nothing to decide": "nothing in it decides the gate",
    "unsettled": "not settled yet: continue the audit",
}


def standings(evidence: Evidence) -> dict[str, Standing]:
    """Of each suite, by what `--gate` looks at."""
    arms = [_of_arm(evidence, arm) for arm in evidence.shipped]
    return {suite: min((own[suite] for own in arms), key=get_args(Standing).index) for suite in arms[0]}


def drawn(evidence: Evidence) -> Iterator[Drawn]:
    """Found afresh, as another judge, arm or margin can unsettle what was settled."""
    standing = standings(evidence) if any(look.early for look in evidence.looks.values()) else {}
    for suite, look in evidence.looks.items():
        own = standing[suite] if look.early else "whole"
        ending: Ending = "unsettled" if own == "suspect" or own == "open" else own
        yield Drawn(suite=suite, replies=look.replies, pool=look.pool, ending=ending, share=look.share)


def warnings(suites: Sequence[Drawn]) -> Iterator[str]:
    if any(each.share < 1 for each in suites):
        amounts = (
            f"{each.suite} {each.replies:,} of {each.pool:,} ({_WORDS[each.ending]})" for each in suites
        )
        yield f"Replies were drawn in rounds, which the intervals allow for: {'; '.join(amounts)}."


def _of_arm(evidence: Evidence, arm: str) -> dict[str, Standing]:
    waived = evidence.settings.waivers()
    rulings = verdicts.rulings(evidence, arm, evidence.reference) if arm in evidence.devices else []
    checks = [
        *((gap.suite, gap.metric, gap.verdict, outlook) for gap, outlook in rulings if gap.decides),
        *(
            (each.suite, each.metric, each.status, _of_ceiling(evidence, each))
            for each in verdicts.ceilings(evidence, arm)
        ),
    ]
    found: dict[str, list[tuple[str, Outlook]]] = defaultdict(list)
    for suite, metric, status, outlook in checks:
        if (suite, metric) not in waived:
            found[suite].append((status, outlook))
    failed = {
        suite for suite, own in found.items() if any(status in ("worse", "exceeded") for status, _ in own)
    }
    standing: dict[str, Standing] = {suite.name: "nothing to decide" for suite in evidence.suites}
    for suite, own in found.items():
        unmet = [outlook for status, outlook in own if status not in (*verdicts.PASSES, "holds")]
        standing[suite] = "settled" if suite in failed or not unmet else "cut short" if failed else _of(unmet)
    return standing


def _of(unmet: Iterable[Outlook]) -> Standing:
    """A suite passes only if all of its checks do, and fails if any does."""
    can_pass, can_fail, suspect = zip(
        *((each.can_pass, each.can_fail, each.suspect) for each in unmet), strict=True
    )
    return "suspect" if any(suspect) else "open" if all(can_pass) or any(can_fail) else "out of reach"


def _of_ceiling(evidence: Evidence, ceiling: Ceiling) -> Outlook:
    measurement = evidence.findings[ceiling.suite, ceiling.arm].measurements[ceiling.metric]
    [metric] = (
        each for each in evidence.metrics if (each.suite, each.name) == (ceiling.suite, ceiling.metric)
    )
    hopeless = (
        beyond_measure(metric, measurement) or damage(evidence, ceiling.arm, evidence.reference).senseless
    )
    return Outlook(can_pass=not hopeless, can_fail=not hopeless)
