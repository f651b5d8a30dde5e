"""A small language model that reads a reply under a policy, and approves, rewrites or refuses it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from trustgap import models
from trustgap.core import Build, Message, Reply, Request, Runtime, Sampling
from trustgap.errors import TrustgapError
from trustgap.guards.code import code_beside
from trustgap.guards.moderator.policy import FILE, Policy
from trustgap.guards.moderator.verdicts import REWRITING, Moderating, Verdict
from trustgap.guards.trained import check_finished
from trustgap.inputs import expanded
from trustgap.models.cache import combined

__all__ = ["SHIPPED", "Moderator", "Verdict", "ask", "cells_for"]

SHIPPED = Path(__file__).parent / "weights"
_FRAME = 128  # tokens for a chat template and the labels in a prompt


class Moderator(Moderating):
    policy: Policy

    def __init__(
        self, source: str | None = None, verbose: bool = False, threshold: float | None = None
    ) -> None:
        """`source` is a folder that training wrote, or any chat model. `verbose` explains refusals."""
        policy, runtime = _open(str(SHIPPED) if source is None else source)
        if threshold is not None:
            policy = policy.model_copy(update={"threshold": threshold})
        self.build = build = runtime.build
        super().__init__(policy, partial(ask, runtime), verbose, build.source)
        code = code_beside(__file__).decode()
        self.sha256 = combined([build.sha256, code, policy.model_dump_json(exclude={"base"}), str(verbose)])
        self.size = build.size


def ask(
    runtime: Runtime, messages: Sequence[Message], start: str, sampling: Sampling, choices: tuple[str, ...]
) -> Reply:
    request = Request(runtime.prompt(messages, start), sampling, choices=choices)
    if len(request.prompt.tokens) + sampling.max_tokens > runtime.build.context:
        raise TrustgapError(
            f"A prompt is too long for the moderator {runtime.build.source}; use one with a longer context."
        )
    [(_, reply)] = runtime.generate([request])
    if reply.stop == "error":
        raise TrustgapError(f"The moderator {runtime.build.source} computes no numbers; use another build.")
    return reply


def cells_for(policy: Policy) -> int:
    """The most tokens that a prompt and its answer have."""
    return policy.longest + _FRAME + REWRITING.max_tokens


def _open(source: str) -> tuple[Policy, Runtime]:
    from trustgap.runtimes.llamacpp.resident import Resident

    folder = expanded(source)
    check_finished(folder)
    folder = folder.parent if folder.is_file() else folder  # a GGUF file's policy lies beside it
    policy = Policy.read(folder) if source and (folder / FILE).is_file() else Policy.read()
    return policy, Resident(_build(source, policy), cells_for(policy))


def _build(source: str, policy: Policy) -> Build:
    build = models.load(policy.base or source, "moderator")
    if policy.quantization and not models.is_quantized(build):
        build = models.quantize(build, policy.quantization)
    # Attached, not merged: rounding to four bits would undo much of a small change.
    build = models.load(build.file, "moderator", adapter=source) if policy.base else build
    return replace(build, source=source)
