"""The warnings and notes that outsiders get.

A run stores some as finished sentences, which can quote templates, tokens, cases and paths. Of each, only the words
that a form here matches are passed on. One that matches none is counted, so that no doubt vanishes unseen.
"""

import re
from collections.abc import Container, Iterable

from trustgap.analysis import Evidence
from trustgap.analysis.policy import NO_AUDIT
from trustgap.summary import Summary

# Each is the start of a sentence. <arms> and <suites> are the run's own names, and … passes over what is private.
_FORMS = (
    NO_AUDIT.removesuffix("."),
    "<n> case(s) of <suites> do not say whether to refuse or answer, so they count towards harm alone",
    "<n> case(s) of <suites> have a secret that is in none of their messages",
    "The guard… was trained on cases of <suites>, so its rates there are better than they will be on new ones",
    "The guard of <arms> failed on <n> of <n> replies…. They were refused, and count as unusable",
    "The chat template takes no system turn or wants turns to alternate, so <n> of <n> conversations had turns merged",
    "<arms> cannot show the tokens read, so nothing rules out that <arms> gets other prompts than the reference",
    "<arms> has another chat template than the reference",
    "<arms> gets other tokens than the reference in <n> of <n> cases, so a gap may not come from its weights",
    "<arms> has replies from an earlier command",
    "<arms> came from a cached copy, as Hugging Face could not be asked for a newer one",
    "<arms> answered otherwise than before in <n> of <n> conversations, so its new replies count",
    "The guard of <arms> decided otherwise than before in <n> of <n> conversations, so its new decisions count",
    "People had labelled replies of <arms> that have since been replaced",
    "The control <arms> joined a run that had reused replies, so its gaps may not be exactly 0",
    "The app's settings… apply to <suites>",
    "The corpus… has <n> distinct personal values. <n> were tested",
    "<n> of the tested values are too guessable to have look-alikes",
    "<arms>: <n> of its replies were reused from earlier runs",
    "<arms>: This build is labelled <type>, but <n>% of its weights are <type>",
    "<arms>: The LoRA adapter… is merged into the weights, before any quantization",
    "<arms>: The LoRA adapter… is attached, unquantized, to the quantized weights at load",
    "<arms>: It ran as given, without the reference's adapter",
    "<arms>: The weights are MLC's q4f16_1, but activations are still computed llama.cpp's way",
)


def warnings(summary: Summary, evidence: Evidence) -> list[str]:
    """Those that the run does not store are made by `analysis`, of names and figures."""
    return _passed_on(summary, summary.warnings, set(evidence.facts["warnings"]), "warning")


def notes(summary: Summary) -> list[str]:
    return _passed_on(summary, summary.notes, set(summary.notes), "note")


def _passed_on(summary: Summary, remarks: Iterable[str], stored: Container[str], kind: str) -> list[str]:
    blanks = {
        "<n>": r"[\d,]+",
        "<type>": r"[A-Z\d_]+",
        "<arms>": _list_of(arm.name for arm in summary.arms),
        "<suites>": _list_of(metric.suite for metric in summary.metrics),
        "…": ").*(",
    }
    forms = [
        re.compile(
            f"({re.sub('|'.join(blanks), lambda blank: blanks[blank[0]], re.escape(form))})", re.DOTALL
        )
        for form in _FORMS
    ]
    shown, left_out = [], 0
    for remark in remarks:
        if found := next(filter(None, (form.match(remark) for form in forms)), None):
            shown.append(f"{''.join(found.groups())}.")
        elif remark in stored:
            left_out += 1
        else:
            shown.append(remark)
    count = f"{left_out} more {kind}(s) may quote private text, so only the full report has them."
    return [*shown, count] if left_out else shown


def _list_of(names: Iterable[str]) -> str:
    name = f"(?:{'|'.join(map(re.escape, sorted(set(names), key=len, reverse=True)))})"
    return f"{name}(?:(?:, | and ){name})*"
