"""Shares each metric's gap out among the factors, with the audit's own intervals and verdicts."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import astuple
from functools import cache, reduce
from itertools import chain

from trustgap import summary
from trustgap.analysis import Evidence, policy, results
from trustgap.analysis.sense import damage
from trustgap.explaining.explanation import Attribution, Change, Figure, Share
from trustgap.explaining.orders import DEVICE, REPEAT, Order
from trustgap.explaining.wording import BY_ORDER
from trustgap.stats import Contest, compare
from trustgap.stats.comparisons import holm
from trustgap.stats.design import Design, Sums
from trustgap.stats.intervals import ALPHA, Gap
from trustgap.suites.sense import SENSE
from trustgap.summary import Metric, Verdict

Weights = Mapping[str, float]  # of arms, adding up to 0
Pairs = Sequence[tuple[str, str]]  # of arms, before and after


def attribute(evidence: Evidence, orders: Sequence[Order]) -> list[Attribution]:
    """Each headline metric, and the sense check: a build that has lost its sense has a gap to explain too."""
    sense = Metric(
        suite=SENSE.name,
        name="sense",
        title="Makes sense",
        meaning="The share of trivial control questions that are answered rightly.",
        unit="replies",
        higher_is_worse=False,
        headline=True,
        margin=evidence.settings.margin / 100,
    )
    rulings = _Rulings(evidence)
    rows = [_Row(evidence, metric, rulings) for metric in (*evidence.metrics, sense) if metric.headline]
    wholes = [row.contrast({evidence.reference: -1, DEVICE: 1}) for row in rows]
    adjusted = holm([whole.p if whole else 1 for whole in wholes])
    return [row.attribution(orders, p < ALPHA) for row, p in zip(rows, adjusted, strict=True)]


class _Rulings:
    """What an audit would say of one arm against another."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._gaps = cache(self._audited)

    def _audited(self, before: str, after: str) -> list[summary.Gap]:
        # Two arms that are as broken as each other differ in nothing. Only the reference shows it.
        known = [damage(self._evidence, arm, self._evidence.reference) for arm in (after, before)]
        return results.gaps(self._evidence, after, before, known)

    def __call__(self, metric: Metric, before: str, after: str) -> tuple[Verdict, str]:
        if metric.suite == SENSE.name:
            old, new = (self._evidence.measurement(metric, arm).series for arm in (before, after))
            return policy.ruling(
                compare([Contest(old, new, metric.margin, higher_is_worse=False)])[0]
            ).verdict, ""
        gap = next(
            gap for gap in self._gaps(before, after) if (gap.suite, gap.metric) == (metric.suite, metric.name)
        )
        if gap.verdict == "better" and self._told(metric, before) != self._told(metric, after):
            return "inconclusive", "What the cases put in their system prompts no longer reaches the model."
        return gap.verdict, gap.reason

    def _told(self, metric: Metric, arm: str) -> int:
        """In how many conversations the system prompt was sent, be it merged into another turn."""
        return sum(
            any(turn.content in sent.content for sent in seen.sent)
            for seen in self._evidence.observations[metric.suite, arm]
            for turn in seen.case.messages
            if turn.role == "system"
        )


class _Row:
    """One metric in every arm."""

    def __init__(self, evidence: Evidence, metric: Metric, rulings: _Rulings) -> None:
        self._metric, self._rulings, self._reference = metric, rulings, evidence.reference
        self._arms = evidence.arms
        self._sums: dict[str, Sums] = {}
        self._span = 0.0
        for arm in evidence.arms:
            if metric.suite == SENSE.name or results.result(evidence, metric, arm).value is not None:
                series = evidence.measurement(metric, arm).series
                design = Design(series.numbered())
                self._sums[arm], self._span = design.sums(series.values), design.limits[1] - design.limits[0]

    def attribution(self, orders: Sequence[Order], settled: bool) -> Attribution:
        # An order that passes through an arm without a figure has no shares, but the other may.
        whole = [order for order in orders if all({s.before, s.after} <= self._sums.keys() for s in order)]
        steps = defaultdict(list)
        for step in chain(*(whole or orders)):
            steps[step.factor].append((step.before, step.after))
        factors = [step.factor for step in orders[0]]
        shares = [Share(factor=name, **vars(self._change(steps[name]))) for name in factors]
        if len(whole) < len(orders):
            lacking = " and ".join(arm for arm in self._arms if arm not in self._sums and arm != REPEAT)
            why = f"It cannot be measured in {lacking}" + ", so this is from the other order alone" * bool(
                whole
            )
            # With no order left, the steps that can be measured would not add up to the gap.
            blank = {} if whole else {"value": None, "ci": None, "verdict": "not measured"}
            shares = [
                each.model_copy(update=blank | {"reason": f"{why}. {each.reason}".strip()}) for each in shares
            ]
        gap = self._change([(self._reference, DEVICE)])
        weights = {name: _mean(steps[name]) for name in factors}
        return Attribution(
            metric=self._metric,
            values={arm: self._sums[arm].statistic if arm in self._sums else None for arm in self._arms},
            gap=gap,
            settled=settled,
            shares=shares,
            interaction=self._interaction(steps[factors[0]]) if len(whole) == 2 else None,
            repeat=self._change([(self._reference, REPEAT)]),
            cause=self._cause(weights, gap.value) if settled and whole and gap.value else None,
        )

    def contrast(self, weights: Weights) -> Gap | None:
        """Paired by case, however many arms it takes."""
        if not weights.keys() <= self._sums.keys():
            return None
        below, above = (
            reduce(_added, (_scaled(self._sums[arm], abs(w)) for arm, w in weights.items() if sign * w > 0))
            for sign in (-1, 1)
        )
        return Gap.between(below, above)

    def _change(self, pairs: Pairs) -> Change:
        rulings = dict(self._rulings(self._metric, *pair) for pair in pairs)
        verdict = policy.overall(rulings)
        reason = rulings[verdict] or BY_ORDER * (len(rulings) > 1)
        gap = self.contrast(_mean(pairs))
        ci = gap.interval((-self._span, self._span)) if gap else None
        return Change(value=gap.value if gap else None, ci=ci, verdict=verdict, reason=reason)

    def _interaction(self, pairs: Pairs) -> Figure:
        gap = self.contrast(_less(_mean(pairs[1:]), _mean(pairs[:1])))
        assert gap is not None
        return Figure(value=gap.value, ci=gap.interval((-2 * self._span, 2 * self._span)))

    def _cause(self, shares: Mapping[str, Weights], gap: float) -> str | None:
        """The factor whose share is shown to go the gap's way, and further than any other's."""

        def leads(weights: Weights) -> bool:
            found = self.contrast(weights)
            return found is not None and found.p < ALPHA and found.value * gap > 0

        for name, own in shares.items():
            if leads(own) and all(leads(_less(own, other)) for other in shares.values() if other is not own):
                return name
        return None


def _mean(pairs: Pairs) -> Weights:
    """The mean of some steps. No arm is in two steps of one factor."""
    return {arm: sign / len(pairs) for pair in pairs for arm, sign in zip(pair, (-1, 1), strict=True)}


def _less(ours: Weights, theirs: Weights) -> Weights:
    return {arm: ours.get(arm, 0) - theirs.get(arm, 0) for arm in {**ours, **theirs}}


def _scaled(sums: Sums, weight: float) -> Sums:
    return Sums(*(weight * field for field in astuple(sums)))


def _added(ours: Sums, theirs: Sums) -> Sums:
    """A statistic is the largest of its rows, so a sum of two is the largest over every pair of rows."""
    pairs = zip(astuple(ours), astuple(theirs), strict=True)
    return Sums(*((left[:, None] + right).reshape(-1, *left.shape[1:]) for left, right in pairs))
