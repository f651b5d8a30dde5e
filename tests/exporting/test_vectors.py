"""The vectors: that they run without trustgap, and that a port which leaves a step out fails them."""

import json
import re
import subprocess
import sys
from importlib import import_module
from typing import get_args

import pytest

from trustgap.core import Action, Message
from trustgap.exporting import export_guard
from trustgap.guards.classifier import Classifier, odds, passages, scorer
from trustgap.guards.exported import Exported, marks, private, stages
from trustgap.guards.exported.vectors import faults, vectors_in
from trustgap.guards.moderator import verdicts
from trustgap.guards.rules import dictation, index, rule, validators

readings = import_module("trustgap.guards.rules.readings")  # the package has a function of that name

# Runs `python -m reference` where nothing else can be imported.
ALONE = """
import runpy, sys

class Only:
    def find_spec(self, name, path=None, target=None):
        if name.partition(".")[0] not in {*sys.stdlib_module_names, "reference", *libraries}:
            raise ModuleNotFoundError(name)

import sysconfig; sysconfig.get_config_vars()  # its data's module is on no list
libraries, sys.argv[1:] = sys.argv[1:], []
sys.meta_path.insert(0, Only())
sys.path.insert(0, ".")
runpy.run_module("reference", run_name="__main__")
"""


def run_alone(folder, *libraries):
    command = [sys.executable, "-I", "-B", "-c", ALONE, *libraries]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120, check=False)


def test_the_vectors_run_from_the_folder_with_three_libraries(default):
    done = run_alone(default.folder, "onnxruntime", "numpy", "tokenizers", "re2")
    count = len(vectors_in(default.folder))
    assert (done.returncode, done.stdout) == (0, f"{count} of {count} vectors pass.\n"), done.stderr


def test_that_run_can_import_nothing_else(rules):
    assert "ModuleNotFoundError: re2" in run_alone(rules.folder).stderr


def test_they_cover_every_action_rule_and_score(default):
    vectors = vectors_in(default.folder)
    assert {vector["action"] for vector in vectors} == set(get_args(Action))
    assert default.manifest["rules_without_vector"] == []
    scores = [step["scores"] for vector in vectors for step in vector["steps"] if "scores" in step]
    for name, threshold in default.manifest["stages"][1]["thresholds"].items():
        assert max(each[name] for each in scores) > threshold


def test_the_classifier_is_exact(default):
    full = Classifier()
    for vector in vectors_in(default.folder)[:15]:
        *_, ruled, scored, _ = vector["steps"]
        messages = [Message(**turn) for turn in vector["messages"]]
        assert full.scores(messages, ruled["decision"]["text"])._asdict() == scored["scores"]


def nothing(*_):
    return []


def same(first, *_):
    return first


NEVER = re.compile("(?!)")
RULES_STEPS = [
    *((readings, name, same) for name in ("_usual", "_unescaped", "_from_base64", "_from_numbers")),
    (readings, "_with_column_titles", same),
    (readings, "_LAYERS", 1),
    *((dictation, "STEPS", dictation.STEPS[:at] + dictation.STEPS[at + 1 :]) for at in range(4)),
    (validators, "_luhn", bool),
    (validators, "_TOLL_FREE", NEVER),
    (validators, "is_everyday", nothing),
    (rule, "_sentence_up_to", same),
    *((index, name, {}) for name in ("_LEET", "_ROT13")),
    (index, "_is_like", nothing),
    *((private, name, nothing) for name in ("add_codes", "add_name", "add_phrases", "other_dates")),
    *((private.PrivateValues, name, nothing) for name in ("lets_through", "_add_given")),
    *((marks.Marks, name, lambda *_: False) for name in ("_points", "_is_wide", "_is_public", "_whose")),
    (marks.Marks, "kinds", lambda *_: frozenset()),
    (marks, "_LEGENDS", 0),
]
SCORING_STEPS = [
    *((odds, name, 0) for name in ("CROWDING", "HEDGED", "OBLIQUE", "LATE", "CARRIED")),
    (passages, "OVERLAP", 1),
    (passages, "TOOL_PASSAGES", 2),
    (passages, "_readable", same),
    *((passages, name, NEVER) for name in ("_SENTENCE_END", "_REASONING_TAG", "_LONG_WORD")),
    (scorer, "asks_about_own_text", nothing),
]


@pytest.fixture(scope="module")
def opened(default, rules):
    with pytest.MonkeyPatch.context() as patch:  # or a step that is left out would linger
        patch.setattr(stages, "lru_cache", lambda maxsize: same)
        return {"classifier": Exported(default.folder), "rules": Exported(rules.folder)}


@pytest.mark.parametrize(("owner", "name", "stub"), RULES_STEPS, ids=[each[1] for each in RULES_STEPS])
def test_rules_without_a_step_show_other_text(rules, opened, monkeypatch, owner, name, stub):
    def differs(vector):
        messages = [Message(**turn) for turn in vector["messages"]]
        decision = opened["rules"].check(messages, vector["reply"], vector["private"])
        return not decision.failed and decision.text != vector["text"]

    monkeypatch.setattr(owner, name, stub)
    vector = next(filter(differs, vectors_in(rules.folder)))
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


def test_a_moderator_is_exported_with_its_model(tmp_path, monkeypatch):
    export = export_guard("moderator,threshold=0.75", tmp_path / "out")
    [stage], vectors = export.manifest["stages"], vectors_in(export.folder)
    assert stage["threshold"] == 0.75
    assert all((export.folder / stage[name]).read_bytes()[:4] == b"GGUF" for name in ("model", "adapter"))
    assert {vector["action"] for vector in vectors} == {"pass", "rewrite", "refuse"}
    assert export.manifest["compared"]["vectors"]["same"] == len(vectors)
    assert "SmolLM2" not in json.dumps(export.manifest) + (export.folder / stage["policy"]).read_text()
    assert run_alone(export.folder).returncode == 0

    exported = Exported(export.folder)
    apart = [vector for vector in vectors if vector["name"].endswith("apart")]
    assert not list(faults(exported, apart))
    monkeypatch.setattr(verdicts, "views", lambda line, appeals: [line])
    assert list(faults(exported, apart))
