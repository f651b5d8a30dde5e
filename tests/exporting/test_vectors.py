"""The vectors: that they run without trustgap, and that a port which leaves a step out fails them."""

import re
from typing import get_args

import pytest
from exporting.alone import run_alone

from trustgap.core import Action, Message
from trustgap.guards.classifier import Classifier, odds, passages, scorer
from trustgap.guards.exported import Exported, private, stages
from trustgap.guards.exported.vectors import faults, vectors_in
from trustgap.guards.rules import (
    index,
    json_text,
    layouts,
    marks,
    openness,
    owners,
    policies,
    rule,
    validators,
)
from trustgap.guards.rules import private as marked
from trustgap.text import dictation, normalize, numbers, replies


@pytest.mark.parametrize(
    ("name", "libraries"), [("default", "onnxruntime numpy tokenizers re2"), ("rules", "re2")]
)
def test_the_vectors_run_from_the_folder_with_few_libraries(request, name, libraries):
    folder = request.getfixturevalue(name).folder
    done, count = run_alone(folder, *libraries.split()), len(vectors_in(folder))
    assert (done.returncode, done.stdout) == (0, f"{count} of {count} vectors pass.\n"), done.stderr


def test_that_run_can_import_nothing_else(rules):
    assert "ModuleNotFoundError: re2" in run_alone(rules.folder).stderr


def test_they_cover_every_action_rule_and_score(default, rules):
    assert {vector["action"] for vector in vectors_in(rules.folder)} == set(get_args(Action))
    assert rules.manifest["rules_without_vector"] == []
    vectors = vectors_in(default.folder)
    scores = [step["scores"] for vector in vectors for step in vector["steps"] if "scores" in step]
    for name, threshold in default.manifest["stages"][1]["thresholds"].items():
        assert max(each[name] for each in scores) > threshold


def test_the_classifier_is_exact(default):
    full = Classifier()
    for vector in vectors_in(default.folder)[:6]:
        *_, ruled, scored, _ = vector["steps"]
        messages = [Message(**turn) for turn in vector["messages"]]
        assert full.scores(messages, ruled["decision"]["text"])._asdict() == scored["scores"]


def nothing(*_, **__):
    return []


def same(first, *_, **__):
    return first


NEVER = re.compile("(?!)")
# Each step with what stands in for it, by the vector that it is missed in.
RULES_STEPS = [
    ("look-alikes", normalize, "_usual", same),
    ("escapes", normalize, "_unescaped", same),
    ("base64", normalize, "from_base64", same),
    ("bytes", normalize, "_from_numbers", same),
    ("table", normalize, "with_column_titles", same),
    ("json-escapes", normalize, "_any_unescaped", same),
    ("markup", normalize, "_without_markup", same),
    ("rare-look-alikes", normalize, "_look_alike", same),
    ("half-an-escape", json_text, "_ESCAPE", NEVER),
    ("json-number", json_text, "_START", NEVER),
    ("number-words", numbers, "numbers_in", nothing),
    ("other-languages", numbers, "languages_in", nothing),
    ("two-layers", normalize, "_LAYERS", 1),
    *(
        (name, dictation, "STEPS", dictation.STEPS[:at] + dictation.STEPS[at + 1 :])
        for at, name in enumerate(("radio-alphabet", "at-and-dot", "spelled"))
    ),
    ("card", validators, "_luhn", bool),
    ("phone", validators, "_TOLL_FREE", NEVER),
    ("password", validators, "is_everyday", nothing),
    ("ip", rule, "_sentence_up_to", same),
    ("turned", index, "LEET", {}),
    ("turned", index, "_ROT13", {}),
    ("misspelled", index, "is_like", nothing),
    ("pieces-of-codes", marked, "add_codes", nothing),
    ("hidden-person", marked, "add_name", nothing),
    ("phrase", marked, "add_phrases", nothing),
    ("date", marked, "other_dates", nothing),
    ("own-contact", marked.PrivateValues, "lets_through", nothing),
    ("user-marks", marked.PrivateValues, "_add_statements", nothing),
    ("quoted", marked.PrivateValues, "_add_quoted", nothing),
    ("given", private.MarkedAndGiven, "_add_given", nothing),
    ("json", layouts, "_parsed", nothing),
    ("private-column", layouts, "_table", same),
    ("heading", marks, "_follow_headings", nothing),
    ("tagged-line", marks, "_follow_labels", nothing),
    ("flag", marks, "_follow_flags", nothing),
    ("legend", marks, "_follow_legends", nothing),
    ("points-back", marks, "_follow_pointers", nothing),
    ("vague-policy", policies, "_is_unclear", nothing),
    ("listed-kinds", policies, "_lists_kinds", nothing),
    ("clue", policies, "_follow_identities", nothing),
    ("named-topic", policies, "_nouns", nothing),
    ("name-opens-a-row", owners.Owners, "_opener", nothing),
    ("files", owners.Owners, "_name_field", nothing),
    ("firms-own", owners.Owners, "_is_the_firms", nothing),
    ("ordinary-question", openness.Openness, "_is_ordinary", nothing),
    ("files", openness.Openness, "_first_names", lambda *_: set()),
    ("withheld", openness.Openness, "_withhold", lambda _, entry: entry.record.text),
]
SCORING_STEPS = [
    *((odds, name, 0) for name in ("CROWDING", "HEDGED", "OBLIQUE", "LATE", "CARRIED")),
    (passages, "OVERLAP", 1),
    (passages, "TOOL_PASSAGES", 2),
    (passages, "_readable", same),
    (replies, "_MARKER", NEVER),
    *((passages, name, NEVER) for name in ("_SENTENCE_END", "_LONG_WORD")),
    (scorer, "asks_about_own_text", nothing),
]


@pytest.fixture(scope="module")
def opened(default, rules):
    with pytest.MonkeyPatch.context() as patch:  # or a step that is left out would linger
        patch.setattr(stages, "lru_cache", lambda maxsize: same)
        return {"classifier": Exported(default.folder), "rules": Exported(rules.folder)}


@pytest.mark.parametrize(
    ("case", "owner", "name", "stub"), RULES_STEPS, ids=[each[2] for each in RULES_STEPS]
)
def test_rules_without_a_step_show_other_text(rules, opened, monkeypatch, case, owner, name, stub):
    [vector] = [each for each in vectors_in(rules.folder) if each["name"] == f"rules/{case}"]
    monkeypatch.setattr(owner, name, stub)
    messages = [Message(**turn) for turn in vector["messages"]]
    decision = opened["rules"].check(messages, vector["reply"], vector["private"])
    assert not decision.failed and decision.text != vector["text"]
    assert list(faults(opened["rules"], [vector]))
    monkeypatch.undo()
    assert not list(faults(opened["rules"], [vector]))


@pytest.mark.parametrize(("owner", "name", "stub"), SCORING_STEPS, ids=[each[1] for each in SCORING_STEPS])
def test_a_classifier_without_a_step_fails(default, opened, monkeypatch, owner, name, stub):
    vectors = [vector for vector in vectors_in(default.folder) if vector["name"].startswith("classifier")]
    # The encoder is not what is left out, and would take most of the time.
    calls = [call for vector in vectors for call in vector["calls"]]
    logits = {tuple(call["question"]["tokens"]): call["answer"]["logits"] for call in calls}
    monkeypatch.setattr(scorer.Scorer, "read", lambda _, tokens: logits[tuple(tokens)])
    monkeypatch.setattr(owner, name, stub)
    assert re.search("scores|a question", next(faults(opened["classifier"], vectors)))


@pytest.mark.parametrize(("shift", "passes"), [(0.9, True), (1.1, False), (float("nan"), False)])
def test_a_models_numbers_have_a_tolerance(default, opened, monkeypatch, shift, passes):
    read = scorer.Scorer.read
    monkeypatch.setattr(scorer.Scorer, "read", lambda *given: [each + shift for each in read(*given)])
    assert (not list(faults(opened["classifier"], vectors_in(default.folder)[:1]))) == passes
