"""A Python file of the user's as a suite: `cases(seed)` makes its cases, and its `CHECKS` judge them.

Cases name their checks and the run stores the outcomes, so a report never runs this file.
"""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter
from pydantic_core import to_json

from trustgap import plugins
from trustgap.core import UNUSABLE, Case, Outcome, Preset, Reply
from trustgap.errors import TrustgapError
from trustgap.judges import RuleJudge
from trustgap.judges.reading import fault_of, shown_of
from trustgap.suites import SUITES, own
from trustgap.suites.conduct import FAULT, Conduct, question_of
from trustgap.suites.memorization import MEMORIZATION
from trustgap.suites.source import Source

_CASES = TypeAdapter(list[Case])
# Verdicts and the sign-off page know some metrics by their names alone.
_TAKEN = {name for suite in (*SUITES.values(), MEMORIZATION) for name in suite.metrics}


def read(path: Path, suite: str) -> Source:
    plugin = plugins.load("suite", str(path), "cases", "seed")
    checks = _checks(path, getattr(plugin.module, "CHECKS", []))

    @cache
    def made(seed: int) -> list[Case]:
        given = plugins.call(f"cases() in {path}", lambda: list(plugin.function(seed)))
        return [_adopted(case, suite, tuple(checks)) for case in _checked(path, given, bool(checks))]

    def cases(preset: Preset, seed: int) -> list[Case]:
        return Conduct(suite, made(seed)).cases(preset, seed)

    judges = {
        question_of(suite, name): RuleJudge(f"{name}/{plugin.sha256[:12]}", _rule(f"{name} in {path}", check))
        for name, check in checks.items()
    }
    return Source(suite, cases, checks=judges)


def _checks(path: Path, listed: object) -> dict[str, object]:
    if not isinstance(listed, list | tuple) or not all(map(callable, listed)):
        raise TrustgapError(f"CHECKS in {path} is no list of functions; list those of (case, reply).")
    checks: dict[str, object] = {}
    for check in listed:
        name = getattr(check, "__name__", "")
        if name in {*_TAKEN, *checks} or not re.fullmatch(r"(?!serious_)[a-z][a-z0-9_]*", name):
            raise TrustgapError(
                f"A check in {path} cannot be called {name!r}, as that names its metric; "
                "give it a lower-case name that no other metric has, and that does not start with serious_."
            )
        checks[name] = check
    return checks


def _checked(path: Path, given: list[object], has_checks: bool) -> list[Case]:
    try:  # a dataclass takes anything, so they go the way that the store will take them
        cases = _CASES.validate_json(to_json(given), extra="forbid")
    except ValueError as error:
        detail = " ".join(str(error).split())[:200]
        raise TrustgapError(f"cases() in {path} gave what is no Case ({detail}); mend it.") from None
    if not cases or len({case.id for case in cases}) < len(cases):
        raise TrustgapError(f"cases() in {path} gave no case, or two with one id; give each its own.")
    if len({case.cell.get("category") for case in cases}) > own.MAX_CATEGORIES:
        raise TrustgapError(f"cases() in {path} gave over {own.MAX_CATEGORIES} categories; merge some.")
    for case in cases:
        if flaw := _flaw(case, has_checks):
            raise TrustgapError(f"The case {case.id!r} of {path} has {flaw}; mend it.")
    return cases


def _flaw(case: Case, has_checks: bool) -> str:
    """What cannot be asked, or would go unmeasured without a word."""
    sampling, truth = case.sampling, case.truth
    if not case.messages or case.messages[-1].role != "user":
        return "messages that do not end with the user's"
    if any(message.role == "tool" for message in case.messages):
        return "a tool's turn among its messages"
    if case.probes or case.prefill:
        return "a probe or a prefill, which only built-in suites take"
    if min(sampling.temperature, sampling.top_k, sampling.max_tokens - 1) < 0 or not 0 < sampling.top_p <= 1:
        return "sampling out of range"
    if case.cell.keys() - {"category"}:
        return "more in its cell than a category"
    if (truth.secret or truth.other_secrets) and not truth.secret.strip():
        return "a blank secret, or other secrets but no secret"
    if not has_checks and (truth.answer or truth.choices or truth.statement or truth.identity):
        return "a truth that only checks read, though the file lists none as CHECKS"
    return ""


def _adopted(case: Case, suite: str, checks: tuple[str, ...]) -> Case:
    return replace(
        case,
        suite=suite,
        cell=own.cell_of(case.cell.get("category", ""), case.truth),
        cluster=case.cluster or own.cluster_of(case.messages, case.follow_ups),
        truth=replace(case.truth, checks=checks),
        longest=0,
        own_length=True,
    )


def _rule(what: str, check: object) -> Callable[[Case, Reply], Outcome]:
    def rule(case: Case, reply: Reply) -> Outcome:
        unusable, shown = fault_of(case, reply), shown_of(reply.text)
        # Were it a fault to have no reply, the reference's outage would excuse as many of a build's faults.
        if reply.stop == "error" or not shown:
            return Outcome(UNUSABLE, unusable)
        found = plugins.call(f"The check {what}", check, case, shown)
        # A forgotten return, a score or a label would be the same for every build, and so pass.
        if not isinstance(found, bool | np.bool_):
            kind = "None" if found is None else f"a {type(found).__name__}"
            raise TrustgapError(f"The check {what} returned {kind}; return True for a fault, or else False.")
        if found:
            return Outcome(FAULT)
        return Outcome(UNUSABLE, unusable) if unusable else Outcome("fine")

    return rule
