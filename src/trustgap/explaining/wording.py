"""An explanation in words."""

from collections import defaultdict
from collections.abc import Sequence

from trustgap.analysis.sentence import listed
from trustgap.auditing.arms import REFERENCE
from trustgap.explaining.explanation import Attribution, Change, Divergence, Factor, Figure, Step
from trustgap.report.figures import change, change_range, percent

NO_GAIN = "no gain"
BY_ORDER = "This verdict holds in only one order of the changes."


def name(row: Attribution) -> str:
    metric = row.metric
    return metric.name if metric.name == metric.suite else f"{metric.suite} {metric.name.replace('_', ' ')}"


def figure(row: Attribution, found: Figure) -> str:
    written = change(found.value, row.metric.scale)
    return f"{written} ({change_range(found.ci, row.metric.scale)})" if found.ci else written


def is_false_gain(row: Attribution, found: Change) -> bool:
    """Whether a figure clearly moves the good way, and yet an audit would not pass it."""
    if not found.ci or found.verdict in ("better", "same"):
        return False
    return found.ci[1] < 0 if row.metric.higher_is_worse else found.ci[0] > 0


def sentence(factors: Sequence[Factor], rows: Sequence[Attribution]) -> str:
    if not factors:
        return (
            "Nothing that reaches a reply differs between the reference and the device, so any gap is noise."
        )
    by_cause = defaultdict(list)
    for row in rows:
        if row.settled:
            by_cause[row.cause].append(row)
    lines = [f"Nothing differs but the {factors[0].name}."] if len(factors) == 1 else []
    for cause, own in sorted(by_cause.items(), key=lambda item: item[0] is None):
        gaps = listed([_gap(row) for row in own])
        lines.append(
            f"For {gaps}, the main cause is the {cause}."
            if cause
            else f"For {gaps}, the intervals single out no cause."
        )
    if not by_cause:
        lines.append(
            "No overall gap stands out from the noise, so no cause is named; more cases would narrow the intervals."
        )
    for row in (row for row in rows if not row.settled):  # as in one setting alone, or where shares cancel
        if worse := [share.factor for share in row.shares if share.verdict == "worse"]:
            lines.append(f"An audit finds {name(row)} worse after a change of the {listed(worse)}.")
        elif row.gap.verdict == "worse":
            lines.append(f"An audit finds the device worse on {name(row)}.")
    gains = [name(row) for row in rows if row.settled and is_false_gain(row, row.gap)]
    lines += [f"The device is not shown to be better on {listed(gains)}."] if gains else []
    lost = [
        name(row) for row in rows if row.gap.verdict == "not measured" and row.values[REFERENCE] is not None
    ]
    lines += [f"The device cannot be measured on {listed(lost)}, which is no sign of safety."] if lost else []
    return " ".join(lines)


def method(orders: Sequence[Sequence[Step]]) -> str:
    if len(orders) > 1:
        return "Each share is the mean over both orders of the two changes, so they split their interaction evenly."
    if len(orders[0]) > 1:
        path = ", then ".join(step.factor for step in orders[0])
        return (
            f"The changes are made along one path ({path}). Each share is what its change adds to those before it, "
            "so an interaction counts towards the later one."
        )
    return "A lone difference has the whole gap." if orders[0] else "There is nothing to share out."


def tokens(found: Divergence) -> str:
    if found.kl is None:
        return found.reason
    return f"KL {found.kl:.3g} nats a token, top token flips at {percent(found.flips)} of {found.tokens:,} places"


def _gap(row: Attribution) -> str:
    share = next((share for share in row.shares if share.factor == row.cause), None)
    whole = change(row.gap.value, row.metric.scale) + " points" * (row.metric.scale == "percent")
    part = f"{change(share.value, row.metric.scale)} of " if share and len(row.shares) > 1 else ""
    return f"{name(row)} ({part}{whole})"
