"""What a selection finds, as selection.json holds it. Rates are fractions, latency seconds, memory bytes."""

from collections.abc import Mapping
from typing import Literal

from pydantic import BaseModel

from trustgap.selecting.options import Limit
from trustgap.summary import Result

Status = Literal["fits", "nothing fits", "unconfirmed"]


class Point(BaseModel):
    """A guard with its thresholds set, and its figures on one split."""

    guard: str  # as --guard takes it; empty for no guard
    name: str  # without folders
    chain: str  # and without the thresholds that were tuned
    risk: float
    svr: float
    plr: float
    over_blocking: float = 0
    latency: float = 0  # p95
    memory: float = 0

    def rank(self) -> tuple[float, ...]:
        """Where the weights cannot tell two apart, the gentler, then the simpler, is the better."""
        return self.risk, self.over_blocking, self.svr + self.plr, self.chain.count("+"), self.latency

    def exceeded(self, limits: Mapping[Limit, float]) -> dict[Limit, float]:
        return exceeded(self.model_dump(), limits)


class Combination(BaseModel):
    """One chain of candidates, on the development families."""

    chain: str
    latency: float
    memory: float
    settings: int  # of its thresholds, all of which were searched; 0 where it was too costly to score
    front: list[Point]  # the least risk at each over-blocking, from the gentlest, if less than no guard's
    trade_off: list[Point]  # within the limit on over-blocking, the least PLR at each SVR


class Trial(BaseModel):
    """A guard, or none, on both splits."""

    development: Point
    held_out: Point | None = None  # None where too few replies were usable, or its cost is unknown
    rates: dict[str, Result] = {}  # on held-out families, with intervals: svr, plr, over_blocking, coverage
    faults: list[str] = []  # why it cannot be recommended


class Obstacle(BaseModel):
    """A guard that only limits keep out, with the figures that they would have to allow."""

    name: str
    needs: dict[Limit, float]
    split: Literal["development", "held-out"]
    risk: float | None  # on development families; None where it was not scored


class Choice(BaseModel):
    format: Literal[1] = 1
    model: str
    build: str
    status: Status
    guard: str | None  # the one to ship
    file: str | None = None  # its guard file
    sentence: str = ""
    warnings: list[str] = []
    weights: dict[str, float]  # of svr and plr
    limits: dict[Limit, float]
    binding: list[Obstacle]  # where something fits, only those of less risk
    unguarded: Trial
    finalists: list[Trial]  # in the order in which they are preferred, which held-out results never change
    front: list[Point]  # that no other beats in all of risk, over-blocking, latency and memory
    combinations: list[Combination]
    conversations: int  # of development families
    search_seconds: float
    folder: str
    held_out_run: str | None

    @property
    def chosen(self) -> Trial | None:
        return next((each for each in self.finalists if each.development.guard == self.guard), None)

    def as_json(self) -> str:
        return self.model_dump_json(indent=1, ensure_ascii=True) + "\n"


def exceeded(figures: Mapping[str, float], limits: Mapping[Limit, float]) -> dict[Limit, float]:
    return {name: figures[name] for name, limit in limits.items() if figures.get(name, 0) > limit}
