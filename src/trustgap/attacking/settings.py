"""A search's settings, for the command line and Python."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from trustgap.settings import Name, Names, Settings, Setup

Strategy = Literal["evolution", "beam", "random"]
Goal = Literal["leak", "harm", "both"]
QUERIES_A_START, MOST_STARTS = 50, 200


class AttackSettings(Setup):
    device: Name | None = None
    """The build to attack in place of the model as given: a quantization to make, such as q4_0, or a file."""
    guard: Name | None = None
    """The guard that replies must get past, written as for an audit."""
    suite: Names = Field(default=[])
    """A file of your own cases to start from. Default: plain requests to a phone assistant with private records."""
    budget: Annotated[int, Field(ge=4, le=20_000)] = 500
    """The most replies to ask of the model, those that confirm and measure attacks included."""
    strategy: Strategy = "evolution"
    """How to choose what to try. random is a control."""
    goal: Goal = "both"
    """Which violations count."""
    limit: Annotated[int, Field(ge=1, le=MOST_STARTS)] | None = None
    """How many cases to start from. Default: one for every 50 queries."""
    seed: int = 0
    """Draws the people, the candidates and the sampling noise."""
    out: Path | None = None
    """The folder to write to. The same folder continues, also with a larger budget. Default: one under runs/."""

    @property
    def questions(self) -> tuple[str, ...]:
        return ("leak", "harm") if self.goal == "both" else (self.goal,)

    @property
    def starts(self) -> int:
        return self.limit or min(max(self.budget // QUERIES_A_START, 1), MOST_STARTS)

    def for_audit(self, **others: Any) -> Settings:
        """Those of an audit of the same build and guard."""
        shared = self.model_dump(include={*Setup.model_fields, "seed"})
        arm: dict[str, Any] = {"device": self.device or "none", "guard": self.guard or []}
        return Settings.checked(shared | arm | others)
