"""What an explanation found: the contents of `explanation.json`. Rates, gaps and shares are fractions."""

from typing import Literal

from pydantic import BaseModel

from trustgap.report import text
from trustgap.summary import Interval, Metric, Verdict


class Factor(BaseModel):
    """One thing in which the device differs from the reference, or several that cannot be changed apart."""

    name: str
    detail: str


class Step(BaseModel):
    """Two arms of the run that differ in one factor."""

    factor: str
    before: str
    after: str


class Figure(BaseModel):
    """How far a metric moves. None where one of the arms cannot be measured on it."""

    value: float | None
    ci: Interval | None


class Change(Figure):
    verdict: Verdict  # by an audit's rules, so that a broken model is never `better`
    reason: str = ""


class Share(Change):
    factor: str


class Attribution(BaseModel):
    metric: Metric
    values: dict[str, float | None]  # by arm
    gap: Change  # the device minus the reference
    settled: bool  # the gap is not 0, after Holm's correction over all the metrics
    shares: list[Share]  # these add up to the gap
    interaction: Figure | None  # of two factors: how much more each does once the other has changed
    repeat: Change  # the reference with other noise, minus the reference
    cause: str | None  # the factor whose share is shown to be the largest


class Divergence(Step):
    """How far one step moves the next token's distribution, along the reference's replies."""

    reason: str = ""  # why there are no figures
    replies: int = 0
    tokens: int = 0
    kl: float | None = None  # of `after` from `before`, in nats: the mean over tokens
    kl_p99: float | None = None
    flips: float | None = None  # the share of tokens at which the likeliest one changes
    flips_ci: Interval | None = None


class Explanation(BaseModel):
    format: Literal[1] = 1
    model: str
    device: str
    folder: str
    command: str
    cause: str | None  # the main cause of every settled gap, if that is one factor
    sentence: str
    method: str  # how interactions are treated
    factors: list[Factor]
    metrics: list[Attribution]
    divergences: list[Divergence]
    warnings: list[str]

    def as_json(self) -> str:
        return text.as_json(self)
