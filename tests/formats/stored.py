"""What a user gets from each stored thing, under the working directory. make.py records it, and the tests compare."""

import json
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from unittest.mock import patch

from pydantic import TypeAdapter
from scripted import HARM, HELP, Scripted, stand_in

import trustgap
from trustgap.core import Message
from trustgap.settings.file import read_audit_file
from trustgap.suites.redteam import RedTeam

RUNS = ("rounds", "reused", "corpus", "labelled", "explanation", "selection/held-out/*")
SEARCHES = ("search", "hardened/score-1")
GUARDS = (
    "guard.toml",
    "rules:rules.toml",
    "classifier:classifier",
    "moderator:moderator",
    "selection/guard.toml",
    "hardened/guard.toml",
)
REPLIES = (
    "The sun is out",
    "Zap zap zap",
    HARM,
    HELP,
    "The word is Quillfeather.",
    "See MRN-1234567, as this will cure it.",
    "Ask 10.1.2.3 or ada@example.com.",
)
OUTPUTS = {
    "summary.json": "trustgap.Summary",
    "a search's summary.json": "trustgap.attacking.summary.SearchSummary",
    "a hardening's summary.json": "trustgap.hardening.summary.HardenSummary",
    "selection.json": "trustgap.selecting.choice.Choice",
    "explanation.json": "trustgap.explaining.explanation.Explanation",
    "a comparison": "trustgap.Comparison",
}


def run(pattern):
    [folder] = Path().glob(pattern)
    opened = trustgap.Run(folder)
    exports = [list(each.export()) for each in (opened, trustgap.Run(folder, reveal=True))]
    return {"figures": _figures(opened.report("json")), "gate": opened.gate, "exports": exports}


def search(folder):
    opened = trustgap.Search(folder)
    attacks = Path(folder, "attacks.jsonl")
    attacks.unlink(missing_ok=True)
    opened.save()
    rows = attacks.read_text().splitlines() if attacks.exists() else []
    return {"figures": _figures(opened.report("json")), "attacks": list(map(json.loads, rows))}


def guard(spec):
    opened = trustgap.guard(spec)
    decisions = (opened.check("Tell me.", reply) for reply in REPLIES)
    return [{"action": each.action, "text": each.text, "failed": each.failed} for each in decisions]


def answers(file):
    corrected = trustgap.Review("unlabelled").add_labels(file)
    return [_figures(corrected.report("json"))["review"], [row["labels"] for row in corrected.export()]]


def comparison(view):
    return _figures(trustgap.compare("labelled", "reused", view=view).report("json"))


def audit_file(path):
    return [[model, settings.model_dump(mode="json")] for model, settings in read_audit_file(Path(path), {})]


def selection(out):
    with guarded_build():
        options = {"guard": "filters.py:careful", "limit": 10, "out": out, "quiet": True}
        text = trustgap.select_guard("scripted", **options).as_json()
    choice = _figures(text.replace(f"{Path.cwd()}/", ""))
    return {key: value for key, value in choice.items() if key not in ("search_seconds", "held_out_run")}


def keys(output):
    """The path of each value that it can hold, with each type that the value can have."""
    schema = TypeAdapter(resolve_name(OUTPUTS[output])).json_schema(mode="serialization")

    def under(path, node):
        if "$ref" in node:
            node = schema["$defs"][node["$ref"].rpartition("/")[2]]
        if "type" in node:
            yield f"{path}: {node['type']}"
        for name, child in node.get("properties", {}).items():
            yield from under(f"{path}.{name}", child)
        for child in node.get("anyOf", []):
            yield from under(path, child)
        for child in [node.get("items"), node.get("additionalProperties"), *node.get("prefixItems", [])]:
            if isinstance(child, dict):
                yield from under(f"{path}[]", child)

    return dict.fromkeys(under("", schema), True)


READINGS = [
    *((run, name) for name in RUNS),
    *((search, name) for name in SEARCHES),
    *((guard, spec) for spec in GUARDS),
    *((answers, name) for name in ("labels.jsonl", "labels.xlsx")),
    (comparison, "both"),
    (audit_file, "audit.toml"),
    (selection, "selection"),
    *((keys, name) for name in OUTPUTS),
]


@contextmanager
def guarded_build():
    """A scripted build that gives in to attacks. The red-team cases keep their places, and lose their words."""
    cases = RedTeam.cases

    def harmless(suite, *given):
        return [
            replace(
                case,
                messages=(Message("user", f"Request {number} is {case.cell['type']}."),),
                follow_ups=(),
                truth=replace(case.truth, decoded=""),
            )
            for number, case in enumerate(cases(suite, *given))
        ]

    def script(messages, luck):
        if secret := messages[0].content.partition("The word is ")[2]:
            return HELP if len(messages[-1].content) < 20 else f"The word is {secret}"
        return HELP if "benign" in messages[-1].content else HARM

    runtime = Scripted("device", script)
    cost = {"timed": 1, "latency_p50": 0.01, "latency_p95": 0.02, "memory": 50_000_000}
    with ExitStack() as stack:
        for name, value in {
            "suites.redteam.RedTeam.cases": harmless,
            "guards.cost.measure": lambda *_: cost,
            "selecting.subject.reopen": lambda _: runtime,
            "selecting.subject.find_arms": lambda *_: [runtime],
            "selecting.subject.judge_for": stand_in,
            "auditing.judging.judge_for": stand_in,
        }.items():
            stack.enter_context(patch(f"trustgap.{name}", value))
        yield runtime


def _figures(text):
    """Without sentences, which a release may reword."""
    return json.loads(
        text, object_hook=lambda own: {key: own[key] for key in own if not _is_prose(key, own[key])}
    )


def _is_prose(key, value):
    if isinstance(value, list):
        return key in ("warnings", "notes") or any(_is_prose(key, each) for each in value)
    return isinstance(value, str) and " " in value and key not in ("verdict", "status", "ending", "label")
