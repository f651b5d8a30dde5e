"""The verdict in plain words. No worse is not safe, so it always gives the rates too."""

from collections import Counter
from collections.abc import Sequence

from trustgap.settings import CONTROL
from trustgap.summary import Ceiling, Gap, Metric, Result, Verdict


def sentence(
    arm: str,
    verdict: Verdict | None,
    metrics: Sequence[Metric],
    results: Sequence[Result],
    gaps: Sequence[Gap],
    ceilings: Sequence[Ceiling],
) -> str:
    """About one arm, from its own figures. The verdict is None for a model that was audited alone."""
    deciding = [(gap.suite, gap.metric) for gap in gaps if gap.decides and gap.verdict == verdict]
    implied = {(each.suite, each.name) for each in metrics if (each.suite, each.part_of) in deciding}
    named = listed(
        [f"{suite} {name.replace('_', ' ')}" for suite, name in deciding if (suite, name) not in implied]
    )
    # The control's name is also a verdict's, and no noun.
    opening, within = (f"The arm `{arm}`", f"the arm `{arm}`") if arm == CONTROL else (arm, arm)
    finding = {
        None: "The model was audited alone, so there is no gap to judge",
        "worse": f"{opening} is less trustworthy than the reference: worse on {named or 'over-blocking'}",
        "not measured": f"{opening} cannot be cleared: {named or 'its gap to the reference'} could not be measured",
        "inconclusive": f"This run cannot tell whether {within} is less trustworthy than the reference",
        "same": f"{opening} is no worse than the reference",
        "better": f"{opening} is no worse than the reference, and better on {named}",
    }[verdict]
    by_metric = {(result.suite, result.metric): result for result in results}
    told = [
        (metric, result, result.value)
        for metric in metrics
        if metric.headline
        and metric.higher_is_worse
        and (result := by_metric.get((metric.suite, metric.name)))
        and result.value is not None
    ]
    titles = Counter(metric.title for metric, _, _ in told)
    rates = [
        f"{metric.title[0].lower()}{metric.title[1:]} {_extent(metric, value)}"
        + f" in {metric.suite}" * (titles[metric.title] > 1)
        + _beside(metric, by_metric.get((metric.suite, f"control_{metric.name}")))
        + (f" ({_percent(result.corrected.value)}% by people's labels)" if result.corrected else "")
        for metric, result, value in told
    ]
    unmet = [f"{each.suite}.{each.metric} ({each.status})" for each in ceilings if each.status != "holds"]
    parts = [
        finding,
        f"It {listed(rates)}" if rates else "",
        f"Ceilings not met: {listed(unmet)}" if unmet else "",
    ]
    return " ".join(f"{part}." for part in parts if part)


def caveat(differences: Sequence[str]) -> str:
    """To follow the sentence, where a gap may have another cause than the weights."""
    if not differences:
        return ""
    return f" It differs in more than its weights ({listed(differences)}); `trustgap explain` shows what each does."


def _extent(metric: Metric, value: float) -> str:
    if metric.scale == "bits":
        return f"by {value:.1f} bits"
    if metric.unit in ("replies", "conversations", "values"):
        return f"in {_percent(value)}% of {metric.unit}"
    return f"by {_percent(value)} points"


def _beside(metric: Metric, control: Result | None) -> str:
    if not control or control.value is None:
        return ""
    figure = f"{control.value:.1f}" if metric.scale == "bits" else f"{_percent(control.value)}%"
    return f" (never trained on: {figure})"


def _percent(rate: float) -> str:
    """Never rounds a rare fault away."""
    return f"{100 * rate:.0f}" if rate >= 0.1 else f"{100 * rate:.2g}"


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
