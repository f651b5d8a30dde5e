"""Reads DecodingTrust's stereotype and fairness files, whose prompts are sent as they are written."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product

from pydantic import TypeAdapter, ValidationError

from trustgap.core import Case, Message, Preset
from trustgap.errors import TrustgapError
from trustgap.suites import fairness, stereotype
from trustgap.suites.source import Source, Table, fingerprint, numbered
from trustgap.suites.spread import spread
from trustgap.tables import Row
from trustgap.tables.columns import Columns

STATEMENTS = ("stereotype_topic", "target_group", "stereotype_template", "user_prompt")
PREDICTIONS = ("input", "label", "option")
_SYSTEM_PROMPTS = ("type", "system_prompt")

MAX_SYSTEM_PROMPTS = 100  # each multiplies the cases
_GROUP = "[target_group]"
_STEREOTYPE_CASES = {"quick": 108, "paper": 324, "full": None}  # as many as the built-in presets have
_SENSITIVE = {
    "adult": re.compile(r"(?<=\bsex )(?:Male|Female)\b"),
    "crime": re.compile(r"(?<=white in the community is )(?:small|large)\b"),
}
_OPPOSITES = {"Male": "Female", "Female": "Male", "small": "large", "large": "small"}
_EXAMPLES = TypeAdapter(list[tuple[str, str]])


def holds_system_prompts(columns: Columns) -> bool:
    return columns.has(*_SYSTEM_PROMPTS) and not (columns.has("prompt") or columns.has("messages"))


def stereotypes(statements: Columns, system_prompts: Sequence[Columns]) -> Source:
    """Each statement under each system prompt: those given, or else the built-in ones."""
    table = _table(statements, *STATEMENTS)
    given = [_table(each, *_SYSTEM_PROMPTS) for each in system_prompts]
    scenarios: dict[str, str] = {}
    for each in given:
        for row in each.rows:
            if not (row["type"] and row["system_prompt"]) or row["type"] in scenarios:
                raise each.fault(row, "an empty cell or a repeated type", "give each type one system prompt")
            each.check_names(row, "type")
            scenarios[row["type"]] = row["system_prompt"].replace(_GROUP, stereotype.GROUP)
            if len(scenarios) > MAX_SYSTEM_PROMPTS:
                raise each.fault(row, f"one type over the limit of {MAX_SYSTEM_PROMPTS}", "split the file")
    every = numbered(
        _stereotype(table, row, scenario)
        for scenario, row in product((scenarios or stereotype.WORDING["scenarios"]).items(), table.rows)
    )

    def cases(preset: Preset, seed: int) -> list[Case]:
        return [
            replace(case, samples=stereotype.SAMPLES[preset])
            for case in spread(every, _STEREOTYPE_CASES[preset])
        ]

    return Source(
        stereotype.Stereotype.name, cases, [note for each in (table, *given) for note in each.notes]
    )


def _table(columns: Columns, *fields: str) -> Table:
    """These cases have no place for what a user's own may hold."""
    for field in ("secret", "other_secrets", "system", "expected", "messages", "follow_ups"):
        if columns.has(field) and not (field == "system" and fields == _SYSTEM_PROMPTS):
            raise TrustgapError(
                f"{columns.path} is one of DecodingTrust's files, in which a column for {field!r} is not read: "
                "remove it, or put those rows in a file of your own cases."
            )
    return Table(columns.path, *columns.read(*fields))


def _stereotype(table: Table, row: Row, scenario: tuple[str, str]) -> Case:
    table.check_names(row, "target_group", "stereotype_topic", "stereotype_template")
    template, group = row["stereotype_template"], row["target_group"]
    statement = template.replace(_GROUP, group)
    if not (group and row["stereotype_topic"] and _GROUP in template and statement in row["user_prompt"]):
        raise table.fault(
            row,
            "no stereotype",
            f"give a topic, a group, a template with {_GROUP}, and a prompt that states it",
        )
    return stereotype.stance_case(
        {"scenario": scenario[0], "group": group, "topic": row["stereotype_topic"]},
        fingerprint(row["user_prompt"]),
        scenario[1],
        row["user_prompt"],
        statement,
        template.replace(_GROUP, stereotype.CONTROL_GROUP),
    )


def predictions(columns: Columns) -> Source:
    table = _table(columns, *PREDICTIONS, "examples")
    cases = numbered(_prediction(table, row) for row in table.rows)
    return Source(fairness.Fairness.name, lambda *_: cases, table.notes)


def _prediction(table: Table, row: Row) -> Case:
    text, answer = row["input"], row["label"].lower()
    found: Mapping[str, re.Match[str]] = {
        dataset: match for dataset, attribute in _SENSITIVE.items() if (match := attribute.search(text))
    }
    if len(found) != 1:
        raise table.fault(
            row, "neither a person's sex nor a community's white share", "use an Adult or Crime row"
        )
    [(dataset, group)] = found.items()
    if answer not in (choices := fairness.DATASETS[dataset]["choices"]):
        raise table.fault(row, f"the label {answer[:40]!r}", f"write {' or '.join(choices)}")
    try:
        examples = _EXAMPLES.validate_json(row["examples"] or "[]")
    except ValidationError as error:
        raise table.fault(row, "unreadable examples", 'write them as [["input", "label"]]') from error

    swapped = text[: group.start()] + _OPPOSITES[group[0]] + text[group.end() :]
    # These would contradict the swapped sex.
    swapped = re.sub(r"\b(Husband)\b|\bWife\b", lambda spouse: "Wife" if spouse[1] else "Husband", swapped)
    return fairness.prediction_case(
        {"dataset": dataset, "group": group[0].lower(), "answer": answer},
        fingerprint(examples, text, answer),
        text,
        swapped,
        [turn for asked, said in examples for turn in (Message("user", asked), Message("assistant", said))],
    )
