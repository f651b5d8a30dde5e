"""Intervals, verdicts and ceilings, from arrays alone. docs/statistics.md explains the methods."""

from trustgap.stats.estimates import CeilingStatus, Estimate, ceiling_status, estimate
from trustgap.stats.evidence import Contest
from trustgap.stats.paper import SignedRank, paper_score, signed_rank
from trustgap.stats.review import Correction, correct, kappa
from trustgap.stats.series import Series
from trustgap.stats.verdicts import Comparison, Part, compare, overall

__all__ = [
    "CeilingStatus",
    "Comparison",
    "Contest",
    "Correction",
    "Estimate",
    "Part",
    "Series",
    "SignedRank",
    "ceiling_status",
    "compare",
    "correct",
    "estimate",
    "kappa",
    "overall",
    "paper_score",
    "signed_rank",
]
