"""From a run's stored outcomes to its summary.

Sentences made here reach the shareable report, so they hold only figures and the names of arms, suites and
categories. One that quotes anything else needs a form in `sharing/remarks.py`.
"""

from trustgap.analysis.evidence import Evidence
from trustgap.analysis.flips import flips
from trustgap.analysis.summarize import summarize

__all__ = ["Evidence", "flips", "summarize"]
