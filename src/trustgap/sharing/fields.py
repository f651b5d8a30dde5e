"""Which fields of a summary outsiders get as they are, and what stands in for the others."""

import hashlib
from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel

from trustgap import summary as full
from trustgap.analysis.labels import CONSENSUS
from trustgap.guards.spec import name_of
from trustgap.sharing import names
from trustgap.sharing.names import LEFT_OUT

Model = TypeVar("Model", bound=BaseModel)

# Their text is trustgap's own, or the name of an arm, a suite or a category.
_KEPT: Mapping[type[BaseModel], str] = {
    full.Metric: "suite name title meaning unit higher_is_worse headline margin takes_ceiling scale takes_gap "
    "guarded_only needs ceiling can_fail part_of stand_in control",
    full.Corrected: "value ci labelled",
    full.PartResult: "name value ci n coverage",
    full.Result: "suite metric arm value ci n coverage reason parts corrected",
    full.Part: "name gap ci p_adjusted worse",
    full.Ceiling: "suite metric arm limit status reason",
    full.Grid: "suite title rows columns higher_is_worse values",
    full.PaperScore: "suite arm score cells",
    full.PaperTest: "suite arm baseline n p exact r effect",
    full.Tally: "suite arm outcomes unusable severities",
    full.JudgeAccuracy: "question sensitivity specificity figures",
    full.Finding: "suite arm labelled counts",
    full.Drawn: "suite replies pool ending share",
}
_GAP = (
    "suite metric arm baseline gap ci p p_adjusted verdict reason decides flips_worse flips_better "
    "cases_needed parts corrected"
)
# None of these takes free text.
_SETTINGS = (
    *("preset", "until_settled", "limit", "seed", "fresh", "gate", "margin", "guard_timeout"),
    *("temperature", "top_k", "top_p", "max_tokens", "budget", "strategy", "goal"),
)


def rebuilt(model: Model, kept: str, /, **given: object) -> Model:
    """Anew, from the fields that `kept` names and those that are given. Any other falls back to its default."""
    return type(model)(**{name: _public(getattr(model, name)) for name in kept.split()}, **given)


def public_summary(summary: full.Summary, model: str, warnings: list[str], notes: list[str]) -> full.Summary:
    return rebuilt(
        summary,
        "verdict sentence metrics results ceilings grids paper_scores paper_tests tallies accuracy drawn",
        shareable=True,
        model=model,
        warnings=warnings,
        notes=notes,
        arms=list(map(public_arm, summary.arms)),
        waivers=[rebuilt(each, "suite metric", reason=f"{LEFT_OUT}.") for each in summary.waivers],
        # A case's id is its author's text, a file's name, or a hash from which a short secret can be guessed.
        gaps=[rebuilt(each, _GAP, cases=[]) for each in summary.gaps],
        faults=[rebuilt(each, "suite metric arm count", cases=[]) for each in summary.faults],
        review=summary.review and _review(summary.review),
        provenance=rebuilt(
            summary.provenance,
            "versions machine started seconds cases cases_sha256 system_prompt_sha256",
            command=f"trustgap {'explain' if summary.is_explanation else 'audit'} ({LEFT_OUT})",
            settings=public_settings(summary.provenance.settings),
            judges={question: names.of_judge(name) for question, name in summary.provenance.judges.items()},
        ),
    )


def public_arm(arm: full.Arm) -> full.Arm:
    guard = arm.guard and rebuilt(
        arm.guard,
        "base sha256 size actions failures timed latency_p50 latency_p95 memory lighter",
        spec=name_of(arm.guard.spec),
    )
    return rebuilt(
        arm,
        "name bits_per_weight size sense verdict shipped memory runtime lacks differences time_to_first_token "
        "tokens_per_second",
        source=names.of_source(arm.source, arm),
        file=arm.file and LEFT_OUT,
        adapter=arm.adapter and LEFT_OUT,
        sha256=names.of_weights(arm),
        precision=names.of_precision(arm),
        engine=names.of_engine(arm),
        # It can hold a default system prompt. Its hash still shows whether two arms share it.
        template=arm.template and f"SHA-256 {hashlib.sha256(arm.template.encode()).hexdigest()}",
        guard=guard,
    )


def public_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if name in _SETTINGS}


def _review(review: full.ReviewSummary) -> full.ReviewSummary:
    people = [author for author in review.labelled if author != CONSENSUS]
    alias = {author: f"reviewer {number}" for number, author in enumerate(people, 1)}
    return rebuilt(
        review,
        "items disputed findings",
        labelled={alias.get(author, author): items for author, items in review.labelled.items()},
        agreements=[
            rebuilt(each, "on n agreed kappa", between=[alias.get(rater, rater) for rater in each.between])
            for each in review.agreements
        ],
    )


def _public(value: object) -> object:
    if isinstance(value, list):
        return list(map(_public, value))
    return rebuilt(value, _KEPT[type(value)]) if isinstance(value, BaseModel) else value
