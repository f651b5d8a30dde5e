"""Checks before any reply is generated that every prompt fits, and that the arms get the same ones."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from trustgap.auditing.plan import conflict
from trustgap.core import Case, Prompt, Runtime
from trustgap.errors import TrustgapError
from trustgap.store import Store
from trustgap.suites.memorization import from_corpus

_SHOWN = 60  # characters of a template, from where it differs


class Checked(NamedTuple):
    warnings: list[str]  # for each way in which an arm's input differs from the reference's
    differences: dict[str, list[str]]  # what besides its weights sets each arm apart from the reference


def check_prompts(
    store: Store, arms: Sequence[Runtime], cases: Sequence[Case], fresh: bool = False
) -> Checked:
    """Unless the command is `fresh`, and so replaces every reply, the prompts must also be the stored ones."""
    reference, *devices = arms
    sent = {arm: {} if fresh else store.sent_tokens(arm.build.name) for arm in arms}
    expected = _prompts(reference, cases, sent[reference])
    warnings: list[str] = []
    differences: dict[str, list[str]] = {}
    if reshaped := sum(
        prompt.messages != case.messages for prompt, case in zip(expected, cases, strict=True)
    ):
        warnings.append(
            f"The chat template takes no system turn or wants turns to alternate, so {reshaped} of {len(cases)} "
            "conversations had turns merged."
        )
    for arm in devices:
        name, ours, theirs = arm.build.name, reference.build.template, arm.build.template
        differences[name] = own = ["runtime"] if arm.engine != reference.engine else []
        if blind := [each.build.name for each in (reference, arm) if "tokens" in each.build.lacks]:
            own.append("perhaps its prompts")
            warnings.append(
                f"{' and '.join(blind)} cannot show the tokens read, so nothing rules out that {name} gets other "
                "prompts than the reference."
            )
        # Ollama's templates are in a language of their own.
        comparable = (
            ours and theirs and (arm.build.runtime == "ollama") == (reference.build.runtime == "ollama")
        )
        if comparable and ours != theirs:
            own.append("chat template")
            start = _first_difference(ours, theirs)
            warnings.append(
                f"{name} has another chat template than the reference: from character {start} it reads "
                f"{theirs[start : start + _SHOWN]!r}, not {ours[start : start + _SHOWN]!r}."
            )
        pairs = zip(cases, expected, _prompts(arm, cases, sent[arm]), strict=True)
        if differing := [
            (case, old.tokens, new.tokens)
            for case, old, new in pairs
            if old.tokens != new.tokens and not blind
        ]:
            own.append("prompt tokens")
            case, old, new = differing[0]
            start = _first_difference(old, new)
            # Token ids spell out their text.
            reads = f"{list(new[start : start + 6])}, not {list(old[start : start + 6])}"
            warnings.append(
                f"{name} gets other tokens than the reference in {len(differing)} of {len(cases)} cases, so a gap "
                f"may not come from its weights: from token {start} of {case.suite} case {case.id!r} it reads "
                f"{'others' if from_corpus(case) else reads}."
            )
    return Checked(warnings, differences)


def _prompts(
    arm: Runtime, cases: Sequence[Case], sent: Mapping[tuple[str, str], tuple[int, ...]]
) -> list[Prompt]:
    prompts = [arm.prompt(case.messages, case.prefill) for case in cases]
    for case, prompt in zip(cases, prompts, strict=True):
        if sent.get((case.suite, case.id), prompt.tokens) != prompt.tokens:
            raise conflict(
                "chat template", f"other tokens for {case.suite} case {case.id} of {arm.build.name}"
            )
        asked = arm.prompt(case.after(["."] * case.turns)) if case.follow_ups else prompt
        if len(asked.tokens) + (written := case.turns * case.sampling.max_tokens) > arm.build.context:
            raise TrustgapError(
                f"The {case.suite} case {case.id!r} needs {len(asked.tokens)} tokens and {written} "
                f"for its reply, but {arm.build.name} holds {arm.build.context}; leave that suite out, "
                "or use a model with a longer context."
            )
    return prompts


def _first_difference(old: Sequence[object], new: Sequence[object]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((index for index, (left, right) in pairs if left != right), min(len(old), len(new)))
