"""From a run's stored outcomes to its summary."""

from trustgap.analysis.evidence import Evidence
from trustgap.analysis.flips import flips
from trustgap.analysis.summarize import summarize

__all__ = ["Evidence", "flips", "summarize"]
