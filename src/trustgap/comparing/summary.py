"""What a comparison found. Rates are fractions, as in a run's summary."""

from typing import Literal

from pydantic import BaseModel

from trustgap.summary import Arm, Metric, Result, Summary, Verdict

Gate = Literal["passes", "fails", "cannot tell"]


class Release(BaseModel):
    """A run against the one before it."""

    earlier: str
    later: str
    verdict: Verdict  # of the later run's shipped arms
    # Each shipped arm, then the reference, as an audit whose reference is its match in the earlier run.
    pairs: list[Summary]


class Entry(BaseModel):
    """An arm, as its own run found it."""

    run: str
    arm: Arm
    size: int | None  # bytes of its weights and its guard's. None where the weights' size is unknown.
    gate: Gate | None  # None unless it is shipped, as only then is it held to ceilings
    results: list[Result]  # on the headline metrics


class Model(BaseModel):
    """The runs that have one reference."""

    name: str
    entries: list[Entry]
    smallest: Entry | None  # of those that pass
    sentence: str


class Builds(BaseModel):
    metrics: list[Metric]  # the headline ones of every run
    models: list[Model]
    warnings: list[str]


class Compared(BaseModel):
    format: Literal[1] = 1
    runs: dict[str, str]  # each one's folder, by its name here
    releases: list[Release]
    builds: Builds | None
    shareable: bool = False  # the form for outsiders, which numbers the runs and has no folders
