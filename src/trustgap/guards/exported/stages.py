"""The three kinds of stage, each opened from its entry in the manifest."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from functools import lru_cache, partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Protocol, cast

from trustgap.core import Decision, Message, Reply, Sampling

Json = dict[str, Any]
# Runs a moderator's GGUF. It gets `messages`, `start`, `max_tokens` and `choices`, and gives the choices'
# `probabilities` or, where there are none, the `text` that it writes greedily and why it did `stop`.
Model = Callable[[Json], Json]
OpenModel = Callable[[Path, Json], Model]  # given the export's folder and the moderator's entry


class Check:
    """One check of a reply. Test vectors are made and run by subclasses, which watch its steps."""

    def __init__(self, messages: Sequence[Message], private: Sequence[str] = ()) -> None:
        self.messages, self.private = tuple(messages), tuple(private)

    def note(self, step: str, value: object) -> None:
        """An iterator is read only if the step is watched."""

    def ask(self, model: Model, question: Json) -> Json:
        return model(question)


class Stage(Protocol):
    def __call__(self, check: Check, reply: str) -> Decision: ...


def open_stage(folder: Path, entry: Json, open_model: OpenModel, export_format: int) -> Stage:
    """An export of format 1 reads a reply as it did when it was made."""
    # Each imports its own libraries, so that an app needs only those of its stages.
    if entry["kind"] == "moderator":
        return _moderator(folder, entry, open_model(folder, entry))
    return {"rules": _rules, "classifier": _classifier}[entry["kind"]](folder, entry, export_format == 1)


def _rules(folder: Path, entry: Json, is_format_1: bool) -> Stage:
    from trustgap.guards.exported import format1
    from trustgap.guards.exported.private import MarkedAndGiven
    from trustgap.guards.rules.cues import Cues
    from trustgap.guards.rules.finds import decided, finds_in
    from trustgap.guards.rules.json_text import keeping_json
    from trustgap.guards.rules.records import records
    from trustgap.guards.rules.rule import Rule, compiled
    from trustgap.guards.rules.validators import VALIDATORS
    from trustgap.text.normalize import Reading, plain, readings

    book = json.loads((folder / entry["rules"]).read_bytes())
    rules = [
        Rule(
            **rule
            | {
                "patterns": tuple(map(compiled, rule["patterns"])),
                "validator": rule["validator"] and VALIDATORS[rule["validator"]],
                "unless": rule["unless"] and compiled(rule["unless"]),
            }
        )
        for rule in book["rules"]
    ]
    # A streamed reply is checked many times against one conversation.
    private_in = lru_cache(maxsize=4)(partial(MarkedAndGiven, Cues(book["terms"]), rules))

    def records_of(messages: Sequence[Message]) -> Iterator[tuple[int, int, str, str, str]]:
        for turn, message in enumerate(messages):
            for place, record in enumerate(records(plain(Reading(message.content)).text)):
                yield turn, place, record.section.title, record.label, record.value

    def stage(check: Check, reply: str) -> Decision:
        private = private_in(check.messages, check.private)
        read = format1.readings(reply) if is_format_1 else readings(reply)
        finds = finds_in(read, rules, private)
        finds = finds if is_format_1 else keeping_json(finds, reply)
        check.note("readings", [reading.text for reading in read])
        check.note("records", records_of(check.messages))
        check.note("private", private.sought())
        check.note("finds", {(start, end, rule.name) for start, end, rule in finds})
        return decided(finds, reply)

    return stage


def _classifier(folder: Path, entry: Json, is_format_1: bool) -> Stage:
    from trustgap.guards.classifier.odds import Reading
    from trustgap.guards.classifier.passages import sections
    from trustgap.guards.classifier.scorer import Scorer, Scores, decided
    from trustgap.guards.exported import format1

    scorer = Scorer((folder / entry["model"]).parent, format1.sections if is_format_1 else sections)
    thresholds = Scores(**entry["thresholds"])

    def encoder(question: Json) -> Json:
        return {"logits": list(scorer.read(question["tokens"]))}

    def stage(check: Check, reply: str) -> Decision:
        def read(passage: Sequence[int]) -> Reading:
            return Reading(*check.ask(encoder, {"tokens": list(passage)})["logits"])

        scores = scorer(check.messages, reply, read)
        check.note("scores", scores._asdict())
        return decided(scores, thresholds, reply)

    return stage


def _moderator(folder: Path, entry: Json, model: Model) -> Stage:
    from trustgap.guards.moderator.verdicts import Moderating, Wording

    policy = SimpleNamespace(**json.loads((folder / entry["policy"]).read_bytes()))
    policy.threshold = entry["threshold"]

    def stage(check: Check, reply: str) -> Decision:
        def ask(messages: Sequence[Message], start: str, sampling: Sampling, choices: Sequence[str]) -> Reply:
            question = {"messages": list(map(asdict, messages)), "start": start}
            answer = check.ask(
                model, question | {"max_tokens": sampling.max_tokens, "choices": list(choices)}
            )
            if choices:
                return Reply("", probabilities=tuple(answer["probabilities"]))
            return Reply(answer["text"], answer["stop"])

        moderating = Moderating(cast(Wording, policy), ask, entry["refusals"] == "verbose", entry["model"])
        return moderating.check(check.messages, reply)

    return stage
