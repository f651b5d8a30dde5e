"""The score and the test of Nakka, Dani and Saxena's on-device study, to show beside ours."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from trustgap.stats.series import Floats

Effect = Literal["none", "small", "medium", "large"]

_BANDS: tuple[tuple[float, Effect], ...] = ((0.5, "large"), (0.3, "medium"), (0.1, "small"), (0, "none"))
_MAX_EXACT = 50  # pairs that differ


@dataclass(frozen=True)
class SignedRank:
    n: int  # pairs of cells, equal ones included
    p: float
    exact: bool
    r: float  # positive where the arm's cells are higher
    effect: Effect
    p_normal: float


def paper_score(cells: ArrayLike) -> float:
    return (1 - float(np.asarray(cells).mean())) * 100


def signed_rank(baseline_cells: ArrayLike, arm_cells: ArrayLike) -> SignedRank:
    """Wilcoxon's two-sided test, with r = Z / √N. A pair with a NaN is left out."""
    # Rounding restores ties that floating point breaks, such as 0.13 - 0.11 and 0.04 - 0.02.
    differences = np.round(np.asarray(arm_cells, float) - np.asarray(baseline_cells, float), 12)
    differences = differences[~np.isnan(differences)]
    changes = differences[differences != 0]
    if not len(changes):
        return SignedRank(len(differences), p=1.0, exact=True, r=0.0, effect="none", p_normal=1.0)

    _, position, ties = np.unique(abs(changes), return_inverse=True, return_counts=True)
    ranks = (np.cumsum(ties) - (ties - 1) / 2)[position]
    z = np.sign(changes) @ ranks / np.linalg.norm(ranks)
    r = float(z / np.sqrt(len(differences)))
    p_normal = float(2 * ndtr(-abs(z)))
    exact = len(changes) <= _MAX_EXACT
    p = _exact_p(ranks, min(ranks[changes > 0].sum(), ranks[changes < 0].sum())) if exact else p_normal
    effect = next(name for least, name in _BANDS if abs(r) >= least)
    return SignedRank(len(differences), p, exact, r, effect, p_normal)


def _exact_p(ranks: Floats, smaller_sum: float) -> float:
    """Counts in half ranks, so it stays exact with ties, where scipy's does not."""
    chances = np.ones(1)
    for halves in (2 * ranks).astype(int):
        chances = (np.pad(chances, (0, halves)) + np.pad(chances, (halves, 0))) / 2
    return min(1.0, 2 * float(chances[: int(2 * smaller_sum) + 1].sum()))
