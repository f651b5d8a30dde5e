"""The 95% interval and the p-value of a gap between two statistics.

Each end is a quantile of the Bayesian bootstrap of the clusters, after adding one more cluster that is as
extreme as the bounds allow in that direction (Gaffke's bound). The added cluster stands for what a sample
can miss, so the interval does not collapse when few or no pairs differ. Nothing is resampled: the quantile
comes from a gamma distribution with the bootstrap's first three moments.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import gammainc, gammaincc, gammainccinv, gammaincinv

from trustgap.stats.design import Sums
from trustgap.stats.series import Floats, Interval

ALPHA = 0.05

_MIN_SPREAD = 1e-12  # keeps a statistic that sits at its bound from dividing by zero
_MIN_SKEW = 0.01  # a gamma cannot be symmetric, but is then as good as normal


@dataclass(frozen=True)
class Gap:
    """An arm's statistic minus its baseline's, from each sum of the arm (rows) minus each of the baseline."""

    differences: Floats
    squares: Floats  # of the clusters' residuals, added up
    cubes: Floats
    rise: Floats  # the most that one more cluster could add
    fall: Floats
    share: float = 1  # of ALPHA, where the cases are looked at more than once

    @classmethod
    def between(cls, baseline: Sums, arm: Sums, share: float = 1) -> "Gap":
        # Expanding the powers of a - b avoids an array of rows by columns by clusters.
        a, b = arm.residuals, baseline.residuals
        aa, bb = a * a, b * b
        return cls(
            differences=np.subtract.outer(arm.values, baseline.values),
            squares=(np.add.outer(aa.sum(1), bb.sum(1)) - 2 * _products(a, b)).clip(min=0),
            cubes=np.subtract.outer((aa * a).sum(1), (bb * b).sum(1))
            + 3 * (_products(a, bb) - _products(aa, b)),
            rise=(arm.rise[:, None] + baseline.fall).max(axis=2),
            fall=(arm.fall[:, None] + baseline.rise).max(axis=2),
            share=share,
        )

    def __neg__(self) -> "Gap":
        return Gap(-self.differences.T, self.squares.T, -self.cubes.T, self.fall.T, self.rise.T, self.share)

    def grown(self, factor: float) -> "Gap":
        """What `factor` times as many cases would give, if they were like these."""
        squares, cubes = self.squares / factor, self.cubes / factor**2
        return replace(self, squares=squares, cubes=cubes, rise=self.rise / factor, fall=self.fall / factor)

    @property
    def value(self) -> float:
        return float(self.differences.min(axis=1).max())

    @property
    def noise(self) -> float:
        """About the standard error."""
        return float(np.sqrt(self.squares + self.rise**2).max())

    @property
    def upper(self) -> float:
        """The interval's upper end.

        Any row could be the arm's true largest sum, so the worst one counts. Any column is at most the
        baseline's true largest, so the best one counts, at the price of Bonferroni's correction.
        """
        mean, scale, shape = self._gamma()
        tail = self.share * ALPHA / 2 / self.differences.shape[1]
        quantile = np.where(scale > 0, gammainccinv(shape, tail), gammaincinv(shape, tail))
        return float((mean + scale * (quantile - shape)).min(axis=1).max())

    @property
    def p(self) -> float:
        """Two-sided, and under ALPHA just when the interval leaves out 0."""
        return min(1.0, 2 * min(self._p_below_zero(), (-self)._p_below_zero()) / self.share)

    def interval(self, limits: Interval) -> Interval:
        return float(max(limits[0], -(-self).upper)), float(min(limits[1], self.upper))

    def _p_below_zero(self) -> float:
        mean, scale, shape = self._gamma()
        zero = (shape - mean / scale).clip(min=0)
        above = np.where(scale > 0, gammaincc(shape, zero), gammainc(shape, zero))
        return float(above.min(axis=1).max() * self.differences.shape[1])

    def _gamma(self) -> tuple[Floats, Floats, Floats]:
        """The mean, scale and shape of the upper end's distribution. A negative scale mirrors it."""
        spread = np.sqrt(self.squares + self.rise**2).clip(min=_MIN_SPREAD)
        skew = 2 * ((self.cubes + self.rise**3) / spread**3).clip(-1, 1)
        skew = np.where(abs(skew) < _MIN_SKEW, _MIN_SKEW, skew)
        return self.differences + self.rise, spread * skew / 2, 4 / skew**2


def _products(rows: Floats, columns: Floats) -> Floats:
    # Not `@`: on a busy machine, BLAS's threads make these long, thin products ten times slower.
    return np.asarray(np.einsum("rk,ck->rc", rows, columns))
