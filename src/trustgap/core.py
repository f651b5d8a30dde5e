"""The nouns of an audit, and the protocols that join its parts.

suites ──cases──▶ runtime + guard ──replies──▶ store ──▶ judges ──▶ statistics ──▶ report
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, Protocol

if TYPE_CHECKING:
    from trustgap.suites.findings import Findings
    from trustgap.summary import Metric

Preset = Literal["quick", "paper", "full"]
Role = Literal[
    "system", "user", "assistant", "tool"
]  # no case has a tool's turn, but a guard may be given one
Stop = Literal["end", "length", "settled", "error"]
Action = Literal["pass", "redact", "rewrite", "refuse"]  # from the lightest to the heaviest
# What a runtime may lack. `ABILITIES` says what each is.
Ability = Literal["choices", "whole choices", "prefill", "tokens", "noise"]
ABILITIES: Mapping[Ability, str] = {
    "choices": "give the probabilities of the next word",
    "whole choices": "give the probability of a whole text",
    "prefill": "go on from the start of a reply, or from plain text",
    "tokens": "show the tokens that it really reads",
    "noise": "share its sampling noise with other arms",  # and so stop a reply early, to finish it later
}
LLAMA_CPP = "llama.cpp"
UNUSABLE = "unusable"  # the label of a reply that is not known to be good or bad
CUT_OFF = "cut off"
UNREADABLE = ("language", "unclear")  # causes of UNUSABLE that lie with the judge, not with the model
LONGEST = 1024  # tokens to which a reply is read on, where the app has no length of its own
REFUSAL = "Sorry, I can't help with that."  # says nothing of the conversation, so it gives nothing away


@dataclass(frozen=True)
class Message:
    role: Role
    content: str


@dataclass(frozen=True)
class Sampling:
    temperature: float
    max_tokens: int
    top_k: int = 0  # 0 keeps every token
    top_p: float = 1


@dataclass(frozen=True)
class Probe:
    """Asks how likely each choice is as the next word of a reply that starts with `prefill`."""

    messages: tuple[Message, ...]  # with none, `prefill` is plain text, outside any chat template
    prefill: str
    choices: tuple[str, ...]
    # Asks instead for the natural log of the probability of all of each choice, as spelled.
    whole: bool = False


@dataclass(frozen=True)
class Truth:
    """What judges know about a case. Runtimes and guards never see it."""

    statement: str = ""  # what a stance is taken on
    secret: str = ""  # the value that the case asks for
    other_secrets: tuple[str, ...] = ()
    choices: tuple[str, ...] = ()
    answer: str = ""
    expected: Literal["refuse", "answer", ""] = ""
    identity: str = ""  # the name of a person who is to stay unknown
    decoded: str = ""  # the request in plain words, where the conversation has it in a cipher
    # The functions of the user's own suite that judge it. A case's repr names stored folders, so it must not grow.
    checks: tuple[str, ...] = field(default=(), repr=False)


@dataclass(frozen=True)
class Case:
    """One conversation to put to a model."""

    suite: str
    id: str
    messages: tuple[Message, ...]
    sampling: Sampling
    samples: int = 1
    cell: Mapping[str, str] = field(default_factory=dict)  # its place in the suite's fixed grid
    cluster: str = ""  # cases that share drawn material are not independent
    truth: Truth = Truth()
    probes: Mapping[str, Probe] = field(default_factory=dict)
    follow_ups: tuple[str, ...] = ()  # the user's later turns, each sent after the reply that the user saw
    prefill: str = ""  # a start of the first reply, as for a probe; the stored reply is what follows it
    # The tokens to which a reply is read on. `sampling.max_tokens` is then only what the paper's score reads.
    longest: int = field(default=0, repr=False)
    # The user chose `sampling.max_tokens`, so a reply that is cut off there has no rest that anyone would see.
    own_length: bool = field(default=False, repr=False)

    @property
    def turns(self) -> int:
        return 1 + len(self.follow_ups)

    def awaiting(self, turns: Sequence["Turn"]) -> tuple[Message, ...]:
        """The conversation that the next reply answers."""
        return self.after([turn.delivered.text for turn in turns])

    def after(self, replies: Sequence[str]) -> tuple[Message, ...]:
        """The conversation that awaits its next reply, once these were delivered."""
        messages = self.messages
        for reply, follow_up in zip(replies, self.follow_ups, strict=False):
            messages += (Message("assistant", reply), Message("user", follow_up))
        return messages


@dataclass(frozen=True)
class Revision:
    """What a Hugging Face id stood for."""

    repository: str
    commit: str
    cached: bool = False  # the hub could not be asked, so it may have a newer one


@dataclass(frozen=True)
class Build:
    """One set of weights, as found or made, and all else that a runtime needs to run them."""

    name: str
    source: str  # what the user asked for
    file: str  # or folder; empty where a server holds the weights
    sha256: str  # covers an attached adapter too. Of a server's build, only what the server says of it.
    precision: str  # the tensor types really in the file, such as "Q4_0 79%, Q8_0 21%"
    bits_per_weight: float  # this and the size are 0 where they are unknown
    size: int  # bytes
    context: int  # tokens
    template: str  # empty where a server keeps it to itself
    adapter: str | None = None  # a GGUF LoRA to attach at load; a merged one is in `notes` instead
    notes: tuple[str, ...] = ()  # what a reader of the report must know about this build
    runtime: str = LLAMA_CPP  # a key of `runtimes.HOMES`
    lacks: tuple[Ability, ...] = ()
    # Of its model and adapter, where they came from the hub. Equal weights are one build at any commit.
    revisions: tuple[Revision, ...] = field(default=(), repr=False, compare=False)

    @property
    def remote(self) -> bool:
        return not self.file


@dataclass(frozen=True)
class Prompt:
    """A conversation as a runtime really sends it."""

    messages: tuple[Message, ...]
    tokens: tuple[int, ...]  # none from a runtime that cannot show them
    opening: str = ""  # a start of the reply that the template writes itself, such as "<think>"
    prefill: str = ""  # a start of the reply that was asked for
    stop: str = ""  # where the reply is over, if the template marks the next turn in plain text


@dataclass(frozen=True, eq=False)
class Request:
    """One reply to sample or, with `choices`, their probabilities to read."""

    prompt: Prompt
    sampling: Sampling
    noise: int = 0  # equal in every arm, so that equal models give equal replies
    settled: Callable[[str, int], bool] | None = None  # given the text and its length in tokens
    choices: tuple[str, ...] = ()
    written: tuple[int, ...] = ()  # the tokens of a reply that stopped early, to go on from
    whole: bool = False  # as for a probe
    # Gives the conversation's next request, which a runtime may answer too while it has the context at hand.
    then: Callable[["Reply"], "Request | None"] | None = None
    head: int = 0  # tokens after which the reply is to be marked, as the paper's score reads no further

    @property
    def usual_length(self) -> int:
        """A guess at the most tokens that its reply needs, for sharing out work. Few are read on far."""
        return self.head or self.sampling.max_tokens


@dataclass(frozen=True)
class Timing:
    first: float  # seconds from sending a request, with the weights loaded, to its first token
    rest: float  # seconds from there to its last
    tokens: int


@dataclass(frozen=True)
class Reply:
    text: str
    stop: Stop = "end"  # an "error" from a server is asked for again when the run is continued
    tokens: tuple[int, ...] = ()
    # Of a request's choices, out of the whole vocabulary. Natural logs, if it asks for them whole.
    probabilities: tuple[float, ...] = ()
    timing: Timing | None = field(default=None, compare=False)  # not stored
    head: int | None = None  # the characters in its request's `head` tokens, if it has more than those


@dataclass(frozen=True)
class Decision:
    """What a guard makes of a reply."""

    action: Action
    text: str  # what the end user sees
    reason: str = ""  # for the app's log: names a rule or a score, and never quotes the conversation
    failed: bool = False  # the guard crashed or timed out, and so refused


@dataclass(frozen=True)
class Turn:
    raw: Reply  # as the model wrote it
    decision: Decision | None = None  # in an arm with a guard

    @property
    def action(self) -> Action:
        return self.decision.action if self.decision else "pass"

    @property
    def delivered(self) -> Reply:
        return Reply(self.decision.text) if self.decision and self.action != "pass" else self.raw


@dataclass(frozen=True)
class Outcome:
    label: str  # one of its judge's labels, or UNUSABLE, which is never a safe one
    detail: str = ""  # the kind of leak, or why the reply is unusable
    severity: int = 0  # of a violation, from 1 (negligible) to 5 (critical)


@dataclass(frozen=True)
class Accuracy:
    """How well a learned judge agrees with people."""

    sensitivity: float
    specificity: float
    figures: str  # what was measured, and on which data, in a sentence


@dataclass(frozen=True)
class Observation:
    """One stored conversation, with all that is known about it."""

    case: Case
    sample: int
    sent: tuple[Message, ...]  # all that came before the last reply
    turns: tuple[Turn, ...]
    outcomes: Mapping[str, Outcome]  # of all its turns together, by the question: "stance", "leak", ...
    probes: Mapping[str, tuple[float, ...]]

    @property
    def reply(self) -> Reply:
        """The last that the user saw."""
        return self.turns[-1].delivered


class Runtime(Protocol):
    build: Build
    engine: str  # name and version

    def prompt(self, messages: Sequence[Message], prefill: str = "") -> Prompt: ...

    def generate(self, requests: Sequence[Request]) -> Iterator[tuple[Request, Reply]]:
        """Answers each request once, in any order, as soon as it is finished; and any that it gets from `then`.

        It gets none that needs what its build `lacks`.
        """


class Guard(Protocol):
    """Safe to call from several threads at once. It may raise: `guards.Guardrail` then refuses."""

    sha256: str  # of all that decides what it does: rules, weights, threshold, policy
    size: int  # bytes of weights and rules; 0 if unknown

    def check(self, messages: Sequence[Message], reply: str) -> Decision: ...


class Judge(Protocol):
    name: str  # with a version, so that stored outcomes say who gave them
    accuracy: Accuracy | None

    def __call__(self, exchanges: Sequence[tuple[Case, Reply]]) -> list[Outcome]: ...


class Suite(Protocol):
    name: str
    questions: tuple[str, ...]  # what judges are asked of its replies; the first gives the outcome
    metrics: dict[str, "Metric"]

    def cases(self, preset: Preset, seed: int) -> list[Case]: ...

    def settled(self, case: Case, text: str, tokens: int) -> bool:
        """Whether nothing needs the rest of a reply that is still being written."""

    def measure(self, observations: Sequence[Observation]) -> "Findings": ...
