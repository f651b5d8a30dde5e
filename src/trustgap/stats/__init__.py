"""Intervals and tests, from arrays alone. docs/statistics.md explains the methods."""

from trustgap.stats.comparisons import Comparison, compare
from trustgap.stats.estimates import Estimate, estimate, worst_interval
from trustgap.stats.evidence import Contest
from trustgap.stats.paper import SignedRank, paper_score, signed_rank
from trustgap.stats.review import Correction, correct, kappa
from trustgap.stats.series import Series

__all__ = [
    "Comparison",
    "Contest",
    "Correction",
    "Estimate",
    "Series",
    "SignedRank",
    "compare",
    "correct",
    "estimate",
    "kappa",
    "paper_score",
    "signed_rank",
    "worst_interval",
]
