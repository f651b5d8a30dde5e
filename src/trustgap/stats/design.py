"""Writes every statistic as the largest of a few weighted sums of cell means, with their sampling noise.

A rate or a mean has one cell and one sum. A parity difference |a - b| is the larger of a - b and b - a,
and an equalized-odds difference the largest of four such sums. Each sum is smooth and unbiased where its
absolute value is not, so one interval method serves them all.
"""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trustgap.stats.series import Floats, Interval, Series

Codes = NDArray[np.intp]

# A smaller stratum says too little about its own spread. Ignoring it only widens the interval.
MIN_STRATUM = 5

# One part's sums, over the cells (others, group), and then (others, group) again where the label is true.
_SIGNS = np.array([[1.0, -1.0], [-1.0, 1.0]])
_WEIGHTS = {"parity": _SIGNS, "odds": np.kron(np.eye(2), _SIGNS)}


@dataclass(frozen=True)
class Sums:
    """One arm's weighted sums, a row each."""

    values: Floats
    residuals: Floats  # by cluster: how far it pulls the sum
    rise: Floats  # by cell: the most that one more cluster there could add
    fall: Floats  # and the most that it could take away

    @property
    def statistic(self) -> float:
        return float(self.values.max())

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(*(mine + theirs for mine, theirs in zip(self._fields(), other._fields(), strict=True)))

    def zero(self) -> "Sums":
        """A constant 0, whose gap to this statistic is the statistic itself."""
        return Sums(*(np.zeros_like(field[:1]) for field in self._fields()))

    def _fields(self) -> tuple[Floats, ...]:
        return self.values, self.residuals, self.rise, self.fall


class Design:
    """How a series, which is not empty, was sampled. Both arms of a comparison share one."""

    def __init__(self, series: Series) -> None:
        self._bounds, self.share = series.bounds, series.look.share
        self._cells, self._weights = _cells_and_weights(series)
        grouped = series.statistic in _WEIGHTS
        self.limits: Interval = (0, series.bounds[1] - series.bounds[0]) if grouped else series.bounds

        clusters = np.arange(len(series)) if series.clusters is None else _codes(series.clusters)
        self._shape = (self._weights.shape[1], int(clusters.max()) + 1)
        self._slots = self._cells * self._shape[1] + clusters

        self._strata = self._cells
        self._stratified = np.zeros(len(series), dtype=bool)
        self._inflation = np.ones(len(series))
        if series.strata is not None:
            self._strata = _codes(_codes(series.strata) * self._shape[0] + self._cells)
            _, first = np.unique(self._strata * self._shape[1] + clusters, return_index=True)
            drawn = np.bincount(self._strata[first])[self._strata]
            self._stratified = drawn >= MIN_STRATUM
            # Residuals about a stratum's own mean are too small, by Bessel's factor.
            self._inflation = np.sqrt(drawn / (drawn - self._stratified))

    def measures(self, values: Floats) -> bool:
        """Whether every cell has a usable value. A statistic that dropped a cell would be another one."""
        return bool(np.bincount(self._cells[~np.isnan(values)], minlength=self._shape[0]).all())

    def sums(self, values: Floats) -> Sums:
        """Over the usable values."""
        return self._sums(values, self._weights)

    def worst_sums(self, values: Floats, higher_is_worse: bool) -> Sums:
        """Over all values, with each unusable one at whichever bound is worse for the sum."""
        best, worst = self._bounds if higher_is_worse else self._bounds[::-1]
        added = self._sums(np.nan_to_num(values, nan=worst), self._weights.clip(min=0))
        return added + self._sums(np.nan_to_num(values, nan=best), self._weights.clip(max=0))

    def _sums(self, values: Floats, weights: Floats) -> Sums:
        usable = ~np.isnan(values)
        sizes = self._totals(usable)
        counts = sizes.sum(axis=1)
        means = np.bincount(self._cells[usable], values[usable]) / counts
        pulls = np.where(usable, (values - means[self._cells]) / counts[self._cells], 0)
        reach = weights * sizes.max(axis=1) / counts
        down, up = (reach * (bound - means) for bound in self._bounds)
        residuals = np.einsum("sc,ck->sk", weights, self._totals(self._within_strata(pulls)))
        return Sums(weights @ means, residuals, rise=np.maximum(down, up), fall=-np.minimum(down, up))

    def _within_strata(self, pulls: Floats) -> Floats:
        """The grid is fixed, so differences between its strata are not noise."""
        centres = np.bincount(self._strata, pulls) / np.bincount(self._strata)
        return (pulls - centres[self._strata] * self._stratified) * self._inflation

    def _totals(self, column: NDArray[Any]) -> Floats:
        """By cell and cluster."""
        totals = np.bincount(self._slots, column, minlength=self._shape[0] * self._shape[1])
        return np.asarray(totals, dtype=np.float64).reshape(self._shape)


def _cells_and_weights(series: Series) -> tuple[Codes, Floats]:
    cells = np.zeros(len(series), dtype=np.intp)
    if series.statistic not in _WEIGHTS:
        return cells, np.ones((1, 1))
    one_part = _WEIGHTS[series.statistic]
    parts = cells if series.parts is None else _codes(series.parts)
    cells = parts * one_part.shape[1] + np.asarray(series.groups, dtype=np.intp)
    if series.statistic == "odds":
        cells += 2 * np.asarray(series.labels, dtype=np.intp)
    # The mean of the parts' largest sums is the largest over every way to pick one sum from each part.
    count = int(parts.max()) + 1
    return cells, np.array([np.concatenate(picked) for picked in product(one_part, repeat=count)]) / count


def _codes(names: NDArray[Any]) -> Codes:
    if names.dtype == np.intp:  # no need to sort them
        return np.take(np.cumsum(np.bincount(names) > 0) - 1, names)
    return np.unique(names, return_inverse=True)[1]
