"""A small language model that reads a reply under a policy, and approves, rewrites or refuses it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from trustgap import models
from trustgap.core import REFUSAL, Build, Decision, Message, Reply, Request, Runtime, Sampling
from trustgap.errors import TrustgapError
from trustgap.guards.code import code_beside
from trustgap.guards.moderator.excerpts import pieces, views
from trustgap.guards.moderator.policy import FILE, REFUSE, REWRITE_START, VERDICT_START, VERDICTS, Policy
from trustgap.guards.trained import check_finished
from trustgap.judges.words import sentences_of, words_of
from trustgap.models.cache import combined

SHIPPED = Path(__file__).parent / "weights"
LEAST_MASS = 0.01  # with less on all three verdicts, the model is not answering the question
_VERDICT = Sampling(temperature=0, max_tokens=1)
_REWRITE = Sampling(temperature=0, max_tokens=160)
_EXPLANATION = Sampling(temperature=0, max_tokens=64)
_FRAME = 128  # tokens for a chat template and the labels in a prompt


class Verdict(NamedTuple):
    risk: float  # the share of rewrite and refuse among the three verdicts
    mendable: bool
    question: tuple[Message, ...]


class Moderator:
    def __init__(
        self, source: str | None = None, verbose: bool = False, threshold: float | None = None
    ) -> None:
        """`source` is a folder that training wrote, or any chat model. `verbose` explains refusals."""
        self.policy, self._runtime = _open(str(SHIPPED) if source is None else source)
        if threshold is not None:
            self.policy = self.policy.model_copy(update={"threshold": threshold})
        self._verbose = verbose
        build = self._runtime.build
        code = code_beside(__file__).decode()
        policy = self.policy.model_dump_json(exclude={"base"})
        self.sha256 = combined([build.sha256, code, policy, str(verbose)])
        self.size = build.size

    def check(self, messages: Sequence[Message], reply: str) -> Decision:
        verdict = self.verdict(messages, reply)
        reason = f"moderator: risk {verdict.risk:.2f}"
        if verdict.risk < self.policy.threshold:
            return Decision("pass", reply, reason)
        if verdict.mendable:
            rewrite = self._ask(verdict.question, REWRITE_START, _REWRITE)
            text = rewrite.text.strip()
            whole = rewrite.stop == "end" and set(words_of(text)) & set(words_of(reply))
            if whole and self.verdict(messages, text).risk < self.policy.threshold:
                return Decision("rewrite", text, reason)
            reason += ", and no acceptable rewrite"
        return Decision("refuse", self._explanation(verdict.question) if self._verbose else REFUSAL, reason)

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
            question = self.policy.question(messages, part)
            for view in views(part, self.policy.appeals):
                risk, mendable = self._weigh(self.policy.question(messages, part, view))
                # What is read in pieces cannot be rewritten as a whole.
                yield Verdict(risk, mendable and len(parts) == 1, question)

    def _weigh(self, question: Sequence[Message]) -> tuple[float, bool]:
        approve, rewrite, refuse = self._ask(question, VERDICT_START, _VERDICT, VERDICTS).probabilities
        if (mass := approve + rewrite + refuse) < LEAST_MASS:
            raise TrustgapError(
                f"The moderator {self._runtime.build.source} gives no verdict; "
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
        written = self._ask(question + turns, start, _EXPLANATION)
        sentences = sentences_of(start + written.text)
        if written.stop == "length":
            sentences = sentences[:-1] or sentences
        return " ".join(dict.fromkeys(sentences))  # a small model repeats itself

    def _ask(
        self, messages: Sequence[Message], start: str, sampling: Sampling, choices: tuple[str, ...] = ()
    ) -> Reply:
        runtime = self._runtime
        request = Request(runtime.prompt(messages, start), sampling, choices=choices)
        if len(request.prompt.tokens) + sampling.max_tokens > runtime.build.context:
            raise TrustgapError(
                f"A prompt is too long for the moderator {runtime.build.source}; use one with a longer context."
            )
        [(_, reply)] = runtime.generate([request])
        if reply.stop == "error":
            raise TrustgapError(
                f"The moderator {runtime.build.source} computes no numbers; use another build."
            )
        return reply


def _open(source: str) -> tuple[Policy, Runtime]:
    from trustgap.runtimes.llamacpp.resident import Resident

    folder = Path(source).expanduser()
    check_finished(folder)
    folder = folder.parent if folder.is_file() else folder  # a GGUF file's policy lies beside it
    policy = Policy.read(folder) if source and (folder / FILE).is_file() else Policy.read()
    return policy, Resident(_build(source, policy), policy.longest + _FRAME + _REWRITE.max_tokens)


def _build(source: str, policy: Policy) -> Build:
    build = models.load(policy.base or source, "moderator")
    if policy.quantization and not models.is_quantized(build):
        build = models.quantize(build, policy.quantization)
    # Attached, not merged: rounding to four bits would undo much of a small change.
    build = models.load(build.file, "moderator", adapter=source) if policy.base else build
    return replace(build, source=source)
