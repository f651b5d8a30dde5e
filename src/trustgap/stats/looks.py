"""Lets a suite be read several times as it grows, with error rates that hold wherever it stops.

The looks are fixed beforehand, and each gets a share of the error rate. The shares add up to 1, so by the union bound
all of a metric's intervals hold at once, whatever rule then picks among them.
"""

from dataclasses import dataclass, replace

# The replies at which to look early, with each look's share. The whole pool gets what its looks leave. The first few
# are there to catch a gross fault, which takes little. Most goes to the sizes that can show a 5-point margin.
EARLY = {
    140: 0.03,
    360: 0.08,
    650: 0.09,
    1300: 0.26,
    2000: 0.22,
    2900: 0.15,
    4500: 0.09,
    9000: 0.03,
    25000: 0.01,
}


@dataclass(frozen=True)
class Look:
    """How much of a suite has been drawn. The default is a plain audit's one look at all of it."""

    replies: int = 1
    pool: int = 1  # replies
    share: float = 1  # of the error rate
    last_share: float = 1  # what is kept for the whole pool
    budget: float = 1  # of all this pool's looks: under 1 where the run has looked at another pool before
    order: str = ""  # names the pool and the order of its draws

    @property
    def early(self) -> bool:
        return self.replies < self.pool

    @property
    def growth(self) -> float:
        return self.pool / self.replies

    def beside(self, other: "Look") -> "Look":
        """For the cases that two runs share: the smaller look of one order, or else any pair of looks."""
        smaller = max(self, other, key=lambda look: look.growth)
        return smaller if self.order == other.order else replace(smaller, share=self.share * other.share)
