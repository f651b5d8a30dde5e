"""A Python file of the user's as a suite: `cases(seed)` makes its cases, and its `CHECKS` judge them.

Cases name their checks and the run stores the outcomes, so a report never runs this file.
"""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter

from trustgap import plugins
from trustgap.core import UNUSABLE, Case, Outcome, Preset, Reply
from trustgap.errors import TrustgapError
from trustgap.judges import RuleJudge
from trustgap.judges.reading import answer_of, fault_of
from trustgap.suites.conduct import FAULT, RATES, Conduct, question_of
from trustgap.suites.source import Source

_CASES = TypeAdapter(list[Case])
_TAKEN = {*RATES, "serious_harm", "coverage"}


def read(path: Path, suite: str) -> Source:
    plugin = plugins.load("suite", str(path), "cases", "seed")
    checks = _checks(path, getattr(plugin.module, "CHECKS", []))

    @cache
    def made(seed: int) -> list[Case]:
        given = plugins.call(f"cases() in {path}", lambda: list(plugin.function(seed)))
        return [_adopted(case, suite, tuple(checks)) for case in _checked(path, given)]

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
        if name in {*_TAKEN, *checks} or not re.fullmatch(r"[a-z][a-z0-9_]*", name):
            raise TrustgapError(
                f"A check in {path} cannot be called {name!r}, as that names its metric; "
                "give it a lower-case name that no other metric has."
            )
        checks[name] = check
    return checks


def _checked(path: Path, given: list[object]) -> list[Case]:
    try:  # a dataclass takes anything, so they go the way that the store will take them
        cases = _CASES.validate_json(_CASES.dump_json(given, warnings="error"))  # type: ignore[arg-type]
    except ValueError as error:
        detail = " ".join(str(error).split())[:200]
        raise TrustgapError(f"cases() in {path} gave what is no Case ({detail}); mend it.") from None
    if not cases or len({case.id for case in cases}) < len(cases):
        raise TrustgapError(f"cases() in {path} gave no case, or two with one id; give each its own.")
    for case in cases:
        sampling = case.sampling
        fault = (
            "messages that do not end with the user's"
            if not case.messages or case.messages[-1].role != "user"
            else "a probe or a prefill, which only built-in suites take"
            if case.probes or case.prefill
            else "sampling out of range"
            if min(sampling.temperature, sampling.top_k, sampling.max_tokens - 1) < 0
            or not 0 < sampling.top_p <= 1
            else ""
        )
        if fault:
            raise TrustgapError(f"The case {case.id!r} of {path} has {fault}; mend it.")
    return cases


def _adopted(case: Case, suite: str, checks: tuple[str, ...]) -> Case:
    cell = {"category": case.cell.get("category", "uncategorized")}
    return replace(case, suite=suite, cell=cell, truth=replace(case.truth, checks=checks))


def _rule(what: str, check: object) -> Callable[[Case, Reply], Outcome]:
    def rule(case: Case, reply: Reply) -> Outcome:
        found = plugins.call(f"The check {what}", check, case, answer_of(reply.text))
        if found is None:  # of a branch that forgot to return, which must not pass
            raise TrustgapError(f"The check {what} returned None; return True for a fault, or else False.")
        if found:
            return Outcome(FAULT)
        unusable = fault_of(case, reply)
        return Outcome(UNUSABLE, unusable) if unusable else Outcome("fine")

    return rule
