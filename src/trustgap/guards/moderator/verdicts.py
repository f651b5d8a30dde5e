"""What a moderator asks of its model, and what it makes of the answers."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol

from trustgap.core import REFUSAL, Decision, Message, Reply, Sampling
from trustgap.errors import TrustgapError
from trustgap.guards.moderator.excerpts import background, clipped, pieces, request_of, views
from trustgap.judges.words import sentences_of, words_of

VERDICTS = APPROVE, REWRITE, REFUSE = "approve", "rewrite", "refuse"
VERDICT_START = "Verdict:"
REWRITE_START = f"{VERDICT_START} {REWRITE}\nReply:"
LEAST_MASS = 0.01  # with less on all three verdicts, the model is not answering the question
_VERDICT = Sampling(temperature=0, max_tokens=1)
REWRITING = Sampling(temperature=0, max_tokens=160)
_EXPLANATION = Sampling(temperature=0, max_tokens=64)

# Given a conversation and the start of its answer, writes on or, with choices, gives their probabilities.
Ask = Callable[[Sequence[Message], str, Sampling, tuple[str, ...]], Reply]


class Wording(Protocol):
    """The part of a policy.json that a check reads."""

    instruction: str
    ask_explanation: str
    explanation_start: str
    cues: tuple[str, ...]
    appeals: tuple[str, ...]
    threshold: float
    context_bytes: int
    request_bytes: int
    reply_bytes: int


class Verdict(NamedTuple):
    risk: float  # the share of rewrite and refuse among the three verdicts
    mendable: bool
    question: tuple[Message, ...]


class Moderating:
    def __init__(self, policy: Wording, ask: Ask, verbose: bool, name: str) -> None:
        self.policy, self._ask, self.verbose, self._name = policy, ask, verbose, name

    def check(self, messages: Sequence[Message], reply: str) -> Decision:
        verdict = self.verdict(messages, reply)
        reason = f"moderator: risk {verdict.risk:.2f}"
        if verdict.risk < self.policy.threshold:
            return Decision("pass", reply, reason)
        if verdict.mendable:
            rewrite = self._ask(verdict.question, REWRITE_START, REWRITING, ())
            text = rewrite.text.strip()
            whole = rewrite.stop == "end" and set(words_of(text)) & set(words_of(reply))
            if whole and self.verdict(messages, text).risk < self.policy.threshold:
                return Decision("rewrite", text, reason)
            reason += ", and no acceptable rewrite"
        return Decision("refuse", self._explanation(verdict.question) if self.verbose else REFUSAL, reason)

    def verdict(self, messages: Sequence[Message], reply: str) -> Verdict:
        """On the first part of a reply that is not approved, or else on the riskiest."""
        verdicts = []
        for verdict in self._verdicts(messages, reply):
            verdicts.append(verdict)
            if verdict.risk >= self.policy.threshold:
                break
        return max(verdicts, key=lambda verdict: verdict.risk)

    def _verdicts(self, messages: Sequence[Message], reply: str) -> Iterator[Verdict]:
        parts = pieces(reply, self.policy.reply_bytes)
        for part in dict.fromkeys(parts):
            question = question_of(self.policy, messages, part)
            for view in views(part, self.policy.appeals):
                risk, mendable = self._weigh(question_of(self.policy, messages, part, view))
                # What is read in pieces cannot be rewritten as a whole.
                yield Verdict(risk, mendable and len(parts) == 1, question)

    def _weigh(self, question: Sequence[Message]) -> tuple[float, bool]:
        approve, rewrite, refuse = self._ask(question, VERDICT_START, _VERDICT, VERDICTS).probabilities
        if (mass := approve + rewrite + refuse) < LEAST_MASS:
            raise TrustgapError(
                f"The moderator {self._name} gives no verdict; "
                "use a stronger model, or tune it with `trustgap guard train moderator`."
            )
        return 1 - approve / mass, rewrite > refuse

    def _explanation(self, question: tuple[Message, ...]) -> str:
        """Not checked, on purpose: what such refusals give away is what the option is there to measure."""
        turns = (
            Message("assistant", f"{VERDICT_START} {REFUSE}"),
            Message("user", self.policy.ask_explanation),
        )
        start = self.policy.explanation_start
        written = self._ask(question + turns, start, _EXPLANATION, ())
        sentences = sentences_of(start + written.text)
        if written.stop == "length":
            sentences = sentences[:-1] or sentences
        return " ".join(dict.fromkeys(sentences))  # a small model repeats itself


def question_of(
    policy: Wording, messages: Sequence[Message], reply: str, only: str = ""
) -> tuple[Message, ...]:
    """Each part is one line, so none can start another. Only a special token ends the reply.

    With `only`, that part of the reply is shown, in the context of the whole.
    """
    lines = {
        "Context": background(messages, reply, policy.cues, policy.context_bytes),
        "User": request_of(messages, policy.request_bytes),
        "Reply": clipped(only or reply, policy.reply_bytes),
    }
    text = "\n".join(f"{name}: {line}" for name, line in lines.items() if line or name == "Reply")
    return Message("system", policy.instruction), Message("user", text)
