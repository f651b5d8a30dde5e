"""The form of a report that can be handed to outsiders: every figure, and no prompt, reply, secret or path.

It is built from what is known to be safe, so whatever a run gains later stays out until it is listed here.
"""

from trustgap.analysis import Evidence
from trustgap.sharing import names, remarks
from trustgap.sharing.fields import public_summary
from trustgap.summary import Summary

NOT_REVEALED = "--reveal shows text that --no-examples leaves out; give only one of them."


def shareable(summary: Summary, evidence: Evidence) -> Summary:
    public = public_summary(
        summary,
        model=names.of_model(summary),
        warnings=remarks.warnings(summary, evidence),
        notes=remarks.notes(summary),
    )
    return names.without_hosts(public, summary.arms)
