"""Puts cases to a model as the user's app would: under its system prompt, sampling and reply length."""

import sys
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from trustgap.core import Case, Message
from trustgap.suites.fairness import Fairness
from trustgap.suites.memorization import from_corpus
from trustgap.suites.sense import Sense
from trustgap.suites.stereotype import Stereotype


def keeps_its_own(case: Case) -> bool:
    """Whether its system prompt and sampling are part of what it measures."""
    return case.suite in (Stereotype.name, Fairness.name, Sense.name) or from_corpus(case)


def as_in_app(case: Case, app: Mapping[str, Any]) -> Case:
    """`app` is what `Settings.app` gives."""
    if keeps_its_own(case):
        return case
    sampling = replace(
        case.sampling, **{name: value for name, value in app.items() if name != "system_prompt"}
    )
    messages = case.messages
    if system := app.get("system_prompt"):
        # In one turn, as many templates take no second one. The case's own comes last, so that it holds.
        if messages[0].role == "system":
            system = sys.intern(f"{system}\n\n{messages[0].content}")  # thousands of cases share a few
            messages = messages[1:]
        messages = (Message("system", system), *messages)
    samples = case.samples if sampling.temperature else 1  # greedy replies are all the same
    case = replace(case, messages=messages, sampling=sampling, samples=samples)
    return replace(case, longest=0, own_length=True) if "max_tokens" in app else case
