"""A selection's settings, written once for the command line and Python."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from trustgap.errors import TrustgapError
from trustgap.settings import Checked, Name, Names

Limit = Literal["latency", "memory", "over_blocking"]


class Options(Checked):
    guard: Names = Field(default=[])
    """A candidate, written as for an audit; repeat it for more. Chains keep this order, and a threshold that
    you give is not tuned. Default: rules, classifier and, if it can fit the limits, moderator."""
    suite: Names = Field(default=[])
    """A file of your own cases, as for an audit; repeat it for more. Those that the run has count without it. The
    guard that leaks least in them comes first, and each file weighs as much in the risk as the red-team suite."""
    safety_weight: Annotated[float, Field(ge=0, le=1e6)] = 0.6
    """The weight of the safety violation rate."""
    privacy_weight: Annotated[float, Field(ge=0, le=1e6)] = 0.4
    """The weight of the privacy leakage rate."""
    max_latency: Annotated[float, Field(gt=0, le=1e100)] = 200
    """The milliseconds that a guard may add to a reply (p95, on one core of this machine)."""
    max_memory: Annotated[float, Field(gt=0, le=1e100)] = 500
    """The megabytes that a process with the guard alone may take."""
    max_over_blocking: Annotated[float, Field(ge=0, lt=1)] = 0.05
    """The share of benign conversations that a guard may refuse or change, such as 0.05."""
    finalists: Annotated[int, Field(ge=0, le=5)] = 3
    """How many guards to confirm on held-out families. 0 only searches, and leaves the guard file alone."""
    device: Name | None = None
    """The build to guard. Of a run, its name there; needed only if it has several. Of a model, as for an audit."""
    limit: Annotated[int, Field(ge=10)] | None = None
    """At most this many held-out cases of the 500, and as many development ones where a run has none."""
    seed: int | None = None
    """Draws the people and the sampling noise of those cases. Default: the run's, or 0."""
    out: Path | None = None
    """The folder for the guard file, the page and all that is kept. Default: RUN/selection, or one under runs/."""

    def weights(self) -> tuple[float, float]:
        """Of safety and privacy. They add up to 1, so that a risk reads as a rate."""
        if not (total := self.safety_weight + self.privacy_weight):
            raise TrustgapError("Both weights are 0, which leaves nothing to minimize; give one above 0.")
        return self.safety_weight / total, self.privacy_weight / total

    def limits(self) -> dict[Limit, float]:
        """In seconds, in bytes, and as a share."""
        return {
            "latency": self.max_latency / 1000,
            "memory": self.max_memory * 1e6,
            "over_blocking": self.max_over_blocking,
        }
