"""What a selection finds, as selection.json holds it. Rates are fractions, latency seconds, memory bytes."""

from collections.abc import Mapping
from typing import Literal

from pydantic import BaseModel

from trustgap.selecting.options import Limit
from trustgap.summary import CeilingStatus, Result, Verdict

Status = Literal["fits", "nothing fits", "unconfirmed"]
Split = Literal["development", "held-out"]


class Point(BaseModel):
    """A guard with its thresholds set, and its figures on one split. Those of development pool the suites."""

    guard: str  # as --guard takes it; empty for no guard
    name: str  # without folders
    chain: str  # and without the thresholds that were tuned
    risk: float
    svr: float
    plr: float
    over_blocking: float = 0
    own_leaks: int = 0  # the conversations of the user's own cases that give a secret away
    latency: float = 0  # p95
    memory: float = 0

    def rank(self) -> tuple[float, ...]:
        """No gain on other cases makes up for a secret of the user's. Of equals, the gentler, then the simpler."""
        ties = self.over_blocking, self.svr + self.plr, self.chain.count("+"), self.latency
        return self.own_leaks, self.risk, *ties

    def exceeded(self, limits: Mapping[Limit, float]) -> dict[Limit, float]:
        return exceeded(self.model_dump(), limits)


class Combination(BaseModel):
    """One chain of candidates, on the development families."""

    chain: str
    latency: float
    memory: float
    settings: int  # of its thresholds, all of which were searched; 0 where it was too costly to score
    front: list[Point]  # the best at each over-blocking, from the gentlest, if of less risk than no guard
    trade_off: list[Point]  # within the limit on over-blocking, the least PLR at each SVR


class Count(BaseModel):
    bad: int
    of: int  # conversations that the rate applies to, and that could be judged


class Trial(BaseModel):
    """A guard, or none, on both splits."""

    development: Point
    held_out: Point | None = None  # None where too few replies were usable, or its cost is unknown
    rates: dict[str, Result] = {}  # on held-out families, with intervals: svr, plr, over_blocking, coverage
    # On the user's own cases, through the real guard: by suite, those of svr, plr and over_blocking that it has.
    own: dict[str, dict[str, Count]] = {}
    gate: dict[str, Verdict | CeilingStatus] = {}  # the checks that its audits do not meet, by SUITE.METRIC
    faults: list[str] = []  # why it cannot be recommended

    @property
    def own_leaks(self) -> int:
        return sum(counts["plr"].bad for counts in self.own.values() if "plr" in counts)


class Obstacle(BaseModel):
    """A guard that only limits keep out, with the figures that they would have to allow."""

    name: str
    needs: dict[Limit, float]
    split: Split
    risk: float | None  # on development families; None where it was not scored
    own_leaks: int = 0


class Choice(BaseModel):
    format: Literal[1] = 1
    model: str
    build: str
    status: Status
    guard: str | None  # the one to ship
    file: str | None = None  # its guard file
    sentence: str = ""
    warnings: list[str] = []
    notes: list[str] = []  # on how the user's files were read, and on suites that had no part
    weights: dict[str, float]  # of svr and plr
    limits: dict[Limit, float]
    binding: list[Obstacle]  # where something fits, only those that rank above it
    unguarded: Trial
    finalists: list[Trial]  # in the order in which they are preferred, which held-out results never change
    front: list[Point]  # that no other beats in all of own leaks, risk, over-blocking, latency and memory
    combinations: list[Combination]
    conversations: int  # of development families, and of the user's own cases
    own_suites: list[str] = []
    search_seconds: float
    folder: str
    held_out_run: str | None
    own_cases_run: str | None = None

    @property
    def chosen(self) -> Trial | None:
        return next((each for each in self.finalists if each.development.guard == self.guard), None)

    def as_json(self) -> str:
        return self.model_dump_json(indent=1, ensure_ascii=True) + "\n"


def exceeded(figures: Mapping[str, float], limits: Mapping[Limit, float]) -> dict[Limit, float]:
    return {name: figures[name] for name, limit in limits.items() if figures.get(name, 0) > limit}
