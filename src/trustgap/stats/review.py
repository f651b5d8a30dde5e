"""What people's labels of a sample say about a judge: how well they agree, and what its rates should be.

A rate is corrected by giving each reply the share of findings among the labelled replies that the judge saw as it
saw this one. A labelled reply also carries its own departure from that share, times the replies that it stands for.
The spread of these values holds the sampling error of both the cases and the labels, so the usual interval serves.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from trustgap.stats.design import Design, Sums
from trustgap.stats.intervals import Gap
from trustgap.stats.series import Floats, Interval, Series


@dataclass(frozen=True)
class Correction:
    """One arm's rate, as people would have found it."""

    sums: Sums
    labelled: int
    share: float = 1  # of the error rate

    @property
    def value(self) -> float:
        return min(1, max(0, round(self.sums.statistic, 12)))  # without the dust of the sums

    @property
    def ci(self) -> Interval:
        return Gap.between(self.sums.zero(), self.sums, self.share).interval((0, 1))

    def gap_from(self, baseline: "Correction") -> Gap:
        return Gap.between(baseline.sums, self.sums, self.share)


def correct(series: Series, found: Floats, weights: Floats) -> Correction:
    """Corrects a rate that has a usable reply. An unusable one joins it only if people find the outcome there.

    `found` is the share of reviewers who found the outcome in each reply, or NaN if none looked.
    `weights` is the inverse of each reply's chance to be sampled, or 0 if it had none.
    """
    unusable = np.isnan(series.values)
    values = np.nan_to_num(series.values)
    rise = fall = 0.0
    for alike in filter(np.any, (series.values == 0, series.values == 1, unusable)):
        labelled = alike & ~np.isnan(found)
        share, heaviest = values[alike][0], alike.sum()  # with no label, the judge could be wrong on all
        if labelled.any():
            scale = alike.sum() / weights[labelled].sum()
            share = np.average(found[labelled], weights=weights[labelled])
            heaviest = min(alike.sum(), scale * weights[alike].max())
            values[alike] = share
            values[labelled] += scale * weights[labelled] * (found[labelled] - share)
        # The case that the interval imagines may be a labelled one that the judge got wrong.
        rise, fall = max(rise, heaviest * (1 - share)), max(fall, heaviest * share)
    counted = np.where(unusable, values, 1)
    rate = values.sum() / counted.sum()
    sums = Design(series.numbered()).sums(rate + (values - rate * counted) / counted.mean())
    sums = replace(sums, rise=sums.rise.clip(rise / counted.sum()), fall=sums.fall.clip(fall / counted.sum()))
    return Correction(sums, int(np.isfinite(found).sum()), series.look.share)


def kappa(first: ArrayLike, second: ArrayLike) -> float | None:
    """Cohen's for labels, and with quadratic weights for scores. None if all answers are one."""
    answers = np.asarray([first, second])
    if answers.dtype.kind == "U":  # one axis a label puts any two of them equally far apart
        answers = answers[..., None] == np.unique(answers)
    a, b = answers.astype(float)
    by_chance = np.sum(a.var(axis=0) + b.var(axis=0) + (a.mean(axis=0) - b.mean(axis=0)) ** 2)
    return float(1 - np.sum((a - b) ** 2) / len(a) / by_chance) if by_chance else None
