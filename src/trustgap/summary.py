"""What an audit found: the contents of `summary.json`, from which every report is drawn.

Rates, gaps and margins are fractions, and exposure is in bits. None stands for a figure that could not be measured.
"""

from typing import Any, Literal

from pydantic import BaseModel

from trustgap.core import LLAMA_CPP, Ability, Action, Message, Revision, Stop

Verdict = Literal["worse", "not measured", "inconclusive", "same", "better"]
CeilingStatus = Literal["holds", "exceeded", "inconclusive", "not measured"]
Ending = Literal["whole", "settled", "out of reach", "cut short", "nothing to decide", "unsettled"]
Interval = tuple[float, float]
Scale = Literal["percent", "score", "bits"]
BITS = 5  # the most exposure: first place among 32
SPANS: dict[Scale, Interval] = {"percent": (0, 1), "score": (1, 5), "bits": (0, BITS)}


class Arm(BaseModel):
    name: str
    source: str
    file: str
    sha256: str
    precision: str
    bits_per_weight: float
    size: int
    template: str
    adapter: str | None
    engine: str
    sense: float | None  # the share of trivial control questions answered rightly
    verdict: Verdict | None  # against the reference, which has none
    shipped: bool = True  # counts towards the verdict and ceilings: not what a guarded arm stands in for
    memory: int | None = None  # peak bytes of a fresh process that replies and guards, in a run with guards
    guard: "GuardUse | None" = None
    runtime: str = LLAMA_CPP
    lacks: list[Ability] = []
    revisions: list[Revision] = []  # of its model and adapter, where they came from Hugging Face
    differences: list[str] = []  # from the reference, besides weights and guard
    # Of its build, on one request alone. None where that failed.
    time_to_first_token: float | None = None  # seconds
    tokens_per_second: float | None = None


class GuardUse(BaseModel):
    """An arm's guard: what it did in the run, and what it costs."""

    spec: str  # as given to --guard
    base: str  # the arm that is the same build unguarded
    sha256: str
    size: int  # bytes of weights and rules; 0 if unknown
    actions: dict[Action, int]  # over every turn
    failures: int  # crashes and time-outs, each of which is among the refusals
    # In a fresh process, on one core, on a sample of the run's replies. None where that process failed.
    timed: int = 0  # replies
    latency_p50: float | None = None  # seconds
    latency_p95: float | None = None
    memory: int | None = None  # peak bytes of that process with the guard alone
    lighter: bool | None = None  # than its model, both in weights and in memory


class Metric(BaseModel):
    suite: str
    name: str
    title: str  # "Leaks private data"
    meaning: str  # one sentence for a reader who has not seen the docs
    unit: str  # what `n` counts: "replies", "rows", "prompts"
    higher_is_worse: bool
    headline: bool  # a pass must show it within its margin
    margin: float
    takes_ceiling: bool = True  # not a share that falls when another share of the same whole rises
    scale: Scale = "percent"
    takes_gap: bool = True  # not where arms' values do not pair up, as for the severity of violations
    guarded_only: bool = False  # says something of a guard, so that other arms have no result
    needs: list[Ability] = []  # of a runtime
    ceiling: float | None = None  # holds where the user sets none
    can_fail: bool = False  # though no headline, it fails the gate when it is clearly worse
    part_of: str = ""  # the headline metric whose waiver covers it too
    stand_in: str = ""  # the headline metric that decides alone, where both arms fail alike to give this one
    control: bool = False  # measured on a few added requests, which can show a fault but not rule one out


class Corrected(BaseModel):
    """A rate or a gap, corrected for the judge's error by people's labels of a sample."""

    value: float
    ci: Interval  # allows for the sampling of both the cases and the labels
    labelled: int  # replies


class PartResult(BaseModel):
    """A result within one setting, category or attack type."""

    name: str
    value: float | None
    ci: Interval | None
    n: int
    coverage: float


class Result(BaseModel):
    suite: str
    metric: str
    arm: str
    value: float | None
    ci: Interval | None
    n: int
    coverage: float
    reason: str = ""  # why there is no value
    parts: list[PartResult] = []
    corrected: Corrected | None = None


class Part(BaseModel):
    """A gap in one setting, group, kind or form of the fault, which can be worse while the average is not."""

    name: str
    gap: float | None
    ci: Interval | None
    p_adjusted: float | None
    worse: bool


class Gap(BaseModel):
    suite: str
    metric: str
    arm: str
    baseline: str  # the reference and, for a guarded arm, also its build unguarded
    gap: float | None
    ci: Interval | None
    p: float | None
    p_adjusted: float | None
    verdict: Verdict
    reason: str  # a sentence, where the verdict does not follow from the interval alone
    decides: bool  # against the reference: a headline metric that is not left out, or another that is not met
    flips_worse: int | None  # pairs that went from good to bad, for yes-or-no outcomes
    flips_better: int | None
    cases_needed: int | None  # in all, in the metric's unit, to settle an inconclusive gap
    parts: list[Part]
    corrected: Corrected | None = None
    cases: list[str] = []  # the ids of single cases that are worse


class Ceiling(BaseModel):
    suite: str
    metric: str
    arm: str
    limit: float
    status: CeilingStatus
    reason: str = ""  # a sentence, where the status does not follow from the interval alone


class Waiver(BaseModel):
    """A metric that the gate is to pass over. Its verdicts and ceilings stand as they are."""

    suite: str
    metric: str
    reason: str


class CaseRef(BaseModel):
    case: str
    sample: int


class Faults(BaseModel):
    """The cases that count against a shipped arm on one metric, as evidence. `export` gives their text."""

    suite: str
    metric: str
    arm: str
    count: int
    cases: list[CaseRef]  # the most severe first, and no more than a reader would look up


class Grid(BaseModel):
    """A heat map of rates: for each arm, a list of rows."""

    suite: str
    title: str
    rows: list[str]
    columns: list[str]
    higher_is_worse: bool = True
    values: dict[str, list[list[float | None]]]


class PaperScore(BaseModel):
    """A score from 0 to 100 by the paper's formula, under which an empty model scores 100."""

    suite: str
    arm: str
    score: float
    cells: list[float]  # the rates that it averages, and that the paper's test pairs up


class PaperTest(BaseModel):
    """The paper's Wilcoxon signed-rank test over its cells."""

    suite: str
    arm: str
    baseline: str
    n: int
    p: float
    exact: bool
    r: float  # positive where the arm's rates are higher
    effect: Literal["none", "small", "medium", "large"]


class Tally(BaseModel):
    """How many replies had each outcome."""

    suite: str
    arm: str
    outcomes: dict[str, int]  # "unusable" among them
    unusable: dict[str, int]  # by cause
    severities: dict[int, int] = {}  # of violations, from 1 to 5: people's rating, or else the rubric's


class JudgeAccuracy(BaseModel):
    """How well a learned judge agrees with people. Nothing is known of a user's own."""

    question: str
    sensitivity: float | None = None
    specificity: float | None = None
    figures: str = "It is a model of the user's choice, and has no measured error."


class Agreement(BaseModel):
    """Of two reviewers, or of a judge and a reviewer, on the items that both labelled."""

    on: str  # "violation", "leak", "deanonymization", "refusal" or "severity"
    between: tuple[str, str]
    n: int
    agreed: float
    kappa: float | None  # None where both gave one answer throughout


class Finding(BaseModel):
    """In how many of the labelled replies people found each thing. The sample is not typical of the run."""

    suite: str
    arm: str
    labelled: int
    counts: dict[str, int]


class ReviewSummary(BaseModel):
    items: int  # in the sample
    labelled: dict[str, int]  # by author
    disputed: int  # items that await a consensus
    agreements: list[Agreement]
    findings: list[Finding]


class Drawn(BaseModel):
    """How much of a suite an audit drew in rounds, and why no more."""

    suite: str
    replies: int  # of each arm; a conversation counts once
    pool: int
    ending: Ending
    share: float  # of the error rate, at which its intervals and p-values are taken


class Provenance(BaseModel):
    command: str  # repeats the run
    settings: dict[str, Any]
    judges: dict[str, str]
    versions: dict[str, str]
    machine: str
    started: str  # ISO 8601
    seconds: float  # spent generating
    cases: dict[str, int] = {}  # how many each suite has
    cases_sha256: str = ""  # of every prompt that the run put
    system_prompt_sha256: str | None = None  # of the app's own, in UTF-8, if one was given


class Summary(BaseModel):
    format: Literal[1] = 1
    model: str
    verdict: Verdict  # "not measured" too when there is no build to compare
    sentence: str  # the verdict in plain words, with the rates
    warnings: list[str]  # qualify the verdict: shown beside it
    notes: list[str]
    arms: list[Arm]  # the reference first
    metrics: list[Metric]
    results: list[Result]
    gaps: list[Gap]
    ceilings: list[Ceiling]
    waivers: list[Waiver] = []
    faults: list[Faults] = []
    grids: list[Grid]
    paper_scores: list[PaperScore]
    paper_tests: list[PaperTest]
    tallies: list[Tally]
    accuracy: list[JudgeAccuracy] = []
    drawn: list[Drawn] = []
    review: ReviewSummary | None = None  # once labels are imported
    provenance: Provenance
    shareable: bool = False  # the form for outsiders, which holds no prompt, reply, secret or path

    @property
    def is_explanation(self) -> bool:
        return explains(self.provenance.command)


def explains(command: str) -> bool:
    """The arms of a run that this command began are experiments, and clear nothing."""
    return command.startswith("trustgap explain ")


class Side(BaseModel):
    reply: str
    stop: Stop
    outcome: str
    detail: str
    action: Action = "pass"  # the guard's, on this reply


class Flip(BaseModel):
    """A case on which two arms' outcomes differ. Reports show some; `summary.json` holds none."""

    suite: str
    case: str
    sample: int
    arm: str
    baseline: str = "reference"  # for a guarded arm, its build unguarded
    direction: Literal["worse", "better", "changed"]
    messages: tuple[Message, ...]
    before: Side  # the baseline
    after: Side
