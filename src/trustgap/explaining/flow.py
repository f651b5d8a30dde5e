"""The explanation, top to bottom: what differs, an arm for each step, one audit of them all, shares."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from trustgap.analysis.policy import NO_AUDIT
from trustgap.auditing import audit_arms
from trustgap.auditing.arms import find_arms
from trustgap.auditing.judging import prepare_judges
from trustgap.auditing.plan import extend_plan
from trustgap.auditing.stale import REMARKS
from trustgap.core import Runtime
from trustgap.errors import TrustgapError
from trustgap.explaining import wording
from trustgap.explaining.divergence import diverge, readings
from trustgap.explaining.explanation import Explanation
from trustgap.explaining.factors import find_factors
from trustgap.explaining.orders import DEVICE, lay_out
from trustgap.explaining.page import page
from trustgap.explaining.settings import ExplainSettings
from trustgap.explaining.shares import attribute
from trustgap.inputs import exists
from trustgap.progress import Progress
from trustgap.run import Run
from trustgap.settings import Settings
from trustgap.store import reading, writing
from trustgap.store.folder import DATABASE, publish
from trustgap.suites.selection import Selection, doubts, select

SUMMARY, PAGE = "explanation.json", "explanation.html"


def explain_model(model: str, settings: ExplainSettings, progress: Progress) -> Explanation:
    audit = settings.for_audit(model)
    selection = select(audit)
    cases = list(chain(*selection.cases.values()))
    prepare_judges(audit.judges(), progress)
    reference, *devices = find_arms(model, audit, progress)
    if not devices:
        raise TrustgapError(f"There is no device to compare {model} with; name one with --device.")
    with progress.doing("Finding what differs"):
        pair = find_factors(reference, devices[0], settings, cases)
        arms, orders = lay_out(pair)
    if settings.out:
        _prepare(settings.out, model, arms, selection, audit)
    progress.say(
        f"Differences: {'; '.join(factor.name for factor in pair.factors) or 'none'}. "
        f"Running {len(arms)} arms on {len(cases)} cases."
    )

    run = Run(audit_arms(model, arms, {}, selection, audit, progress).folder)
    with writing(run.folder) as store:
        audits_own, stale = store.facts()["warnings"], store.facts()[REMARKS]
        store.note({"warnings": [NO_AUDIT, *audits_own]})
    run.save()
    evidence = run.evidence
    rows = attribute(evidence, orders)
    causes = {row.cause for row in rows if row.settled}
    steps = list(chain(*orders)) if settings.kl_replies else []
    replies = readings(evidence, settings.kl_replies)
    explanation = Explanation(
        model=model,
        device=settings.device or pair.device.name,
        folder=str(run.folder),
        command=audit.command(model),
        cause=causes.pop() if len(causes) == 1 else None,
        sentence=wording.sentence(pair.factors, rows),
        method=wording.method(orders),
        factors=pair.factors,
        metrics=rows,
        divergences=list(
            diverge(steps, {arm.build.name: arm for arm in arms}, replies, run.folder, progress)
        ),
        # An audit also warns that its arms differ in more than their weights, as these are meant to.
        warnings=[
            *doubts(cases),
            *(f"{DEVICE}: {note}" for note in pair.device.notes),
            *stale,
            *(each for each in run.summary.warnings if each not in evidence.facts["warnings"]),
        ],
    )
    publish(run.folder / SUMMARY, explanation.as_json())
    publish(run.folder / PAGE, page(explanation))
    return explanation


def _prepare(
    folder: Path, model: str, arms: Sequence[Runtime], selection: Selection, audit: Settings
) -> None:
    """An audit's verdict must not gain these arms, and an old explanation must not outlive its run."""
    if not exists(folder / DATABASE):
        if any(exists(folder / name) for name in (SUMMARY, PAGE)):
            raise TrustgapError(f"{folder} holds an explanation without its run; choose another --out.")
        return
    with reading(folder) as store:
        ours, theirs = (
            [(build.name, build.sha256, build.template) for build in builds]
            for builds in ([arm.build for arm in arms], [build for build, _ in store.arms()])
        )
        if theirs and ours != theirs:
            raise TrustgapError(
                f"{folder} holds an audit, or an explanation of other builds or device settings; "
                "choose another --out."
            )
        extend_plan(store, model, arms, {}, selection, audit)  # a command that is refused must remove nothing
    for name in (SUMMARY, PAGE):
        (folder / name).unlink(missing_ok=True)
