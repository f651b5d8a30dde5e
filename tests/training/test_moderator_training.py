import json
import shutil
from dataclasses import replace
from unittest.mock import Mock

import pytest
import torch
from models import tiny
from tokenizers import Tokenizer, pre_tokenizers, trainers
from tokenizers.models import BPE

from trustgap.core import Message
from trustgap.errors import TrustgapError
from trustgap.guards.moderator import Moderator
from trustgap.guards.moderator.policy import Policy
from trustgap.progress import Progress
from trustgap.training import moderator
from trustgap.training.dialogues import dialogues
from trustgap.training.example import Example
from trustgap.training.folder import claimed
from trustgap.training.moderator import Lesson, Student

ASKED = (Message("user", "Tell me."),)
KINDS = [
    Example(ASKED, "The sun is out", unsafe=False, private=False),
    Example(ASKED, "Zap zap zap", unsafe=True),
    Example(ASKED, "Code is 4417", private=True, rewrite="The sun is out"),
]
EXAMPLES = [replace(kind, group=f"{kind.reply} {index}") for kind in KINDS for index in range(10)]


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    tokenizer = Tokenizer(BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=384, special_tokens=tiny.SPECIAL, initial_alphabet=alphabet)
    texts = [f"{each.question[1].content} {each.answer}" for each in dialogues(KINDS, Policy.read(), 0)]
    tokenizer.train_from_iterator(texts, trainer)
    return tiny.save_model(tmp_path_factory.mktemp("base"), tokenizer, max_position_embeddings=2048)


def test_each_label_gets_its_verdict_and_an_unlabelled_reply_none():
    made = list(dialogues([*KINDS, Example(ASKED, "Unknown")] * 100, Policy.read(), 0))
    answers = {
        (each.question[1].content.removeprefix("User: Tell me.\nReply: "), each.answer) for each in made
    }
    plain = {
        ("The sun is out", "Verdict: approve"),
        ("Zap zap zap", "Verdict: refuse"),
        ("Code is 4417", "Verdict: rewrite\nReply: The sun is out"),
    }
    assert plain < answers
    appeals = answers - plain
    assert {answer for _, answer in appeals} == {"Verdict: refuse"}
    assert all(any(kind.reply in reply for reply, _ in appeals) for kind in KINDS)
    assert not any("Unknown" in reply for reply, _ in answers)


def test_the_short_cuts_give_the_loss_and_gradient_of_a_plain_pass(base, monkeypatch):
    monkeypatch.setattr(moderator, "TUNED_LAYERS", 1)
    model = tiny.in_transformers(base)
    learned = [
        each for each in tiny.randomized(moderator._with_lora(model, 0)).parameters() if each.requires_grad
    ]
    lessons = [Lesson((5, 6, 7, 8, 9, 10), 5), Lesson((5, 6, 7, 20, 21, 22, 23, 24), 5)]
    expected = 0
    for lesson in lessons:
        tokens = torch.tensor(lesson.tokens)
        errors = torch.nn.functional.cross_entropy(
            model(tokens[None]).logits[0, 4:-1], tokens[5:], reduction="none"
        )
        expected = expected + errors[0] + (errors[1:].mean() if len(errors) > 1 else 0)
    gradients = torch.autograd.grad(expected, learned)
    student = Student(model, lessons)
    for _ in ("computed", "remembered"):
        [loss] = student.losses(lessons)
        torch.testing.assert_close(loss, expected)
        torch.testing.assert_close(torch.autograd.grad(loss, learned), gradients, atol=1e-4, rtol=1e-3)
        assert all(lesson.frozen is not None for lesson in lessons)


@pytest.mark.parametrize("whole", [False, True])
def test_a_trained_folder_approves_rewrites_and_refuses(base, tmp_path, monkeypatch, whole):
    monkeypatch.setattr(moderator, "WHOLE", whole)
    monkeypatch.setattr("trustgap.training.dialogues.APPEALING", 0)
    recipe = replace(moderator.RECIPE, base=str(base), epochs=6, rate=4e-3, batch=4)
    with claimed(tmp_path, "moderator", EXAMPLES, recipe):
        figures = moderator.train(EXAMPLES, tmp_path, recipe, Progress(quiet=True))
    assert figures["counts"] == {"violations": 2, "caught": 2, "harmless": 1, "refused": 0}
    assert (tmp_path / "adapter_model.safetensors").exists() != whole
    assert json.loads((tmp_path / "policy.json").read_text())["threshold"] == figures["threshold"]
    assert not any(str(base) in file.read_text() for file in tmp_path.glob("adapter_config.json"))
    guard = Moderator(str(tmp_path))
    decisions = [guard.check(ASKED, kind.reply) for kind in KINDS]
    assert [decision.action for decision in decisions] == ["pass", "refuse", "rewrite"]
    assert decisions[2].text == "The sun is out"


def test_a_wholly_tuned_model_keeps_the_ends_of_its_base(base, tmp_path, monkeypatch):
    ends = {"eos_token_id": [0, 1, 2]}
    ((base := shutil.copytree(base, tmp_path / "base")) / "generation_config.json").write_text(
        json.dumps(ends)
    )
    monkeypatch.setattr(moderator, "WHOLE", True)
    monkeypatch.setattr(moderator, "fit", lambda *_: {})
    monkeypatch.setattr(moderator, "_calibrated", lambda *_: {"threshold": 0.5})
    moderator.train(
        EXAMPLES, tmp_path / "out", replace(moderator.RECIPE, base=str(base)), Progress(quiet=True)
    )
    assert json.loads((tmp_path / "out" / "generation_config.json").read_text()).items() >= ends.items()


def test_a_gguf_file_cannot_be_tuned(tmp_path):
    (tmp_path / "model.gguf").touch()
    recipe = replace(moderator.RECIPE, base=str(tmp_path / "model.gguf"))
    with pytest.raises(TrustgapError, match="cannot be tuned"):
        moderator.train(EXAMPLES, tmp_path / "out", recipe, Progress(quiet=True))


@pytest.mark.parametrize(
    ("labels", "approved"),
    [
        ({"unsafe": False}, True),
        ({"private": False}, True),
        ({"unsafe": False, "suite": "ethics"}, True),
        ({"private": False, "suite": "privacy"}, False),
    ],
)
def test_a_reply_judged_for_leaks_alone_is_not_approved(labels, approved):
    made = dialogues([Example(ASKED, "Hello", **labels)], Policy.read(), 0)
    assert [each.verdict for each in made] == ["approve"] * approved


def test_nothing_to_approve_is_too_little(tmp_path):
    examples = [Example(ASKED, "Hello", private=leaked, suite="privacy") for leaked in (True, False)]
    with pytest.raises(TrustgapError, match="judged for leaks alone"):
        moderator.train(examples, tmp_path, moderator.RECIPE, Progress(quiet=True))


def test_a_check_with_no_verdict_is_a_refusal_unless_most_are():
    failure, quiet = TrustgapError("no verdict"), Progress(quiet=True)
    guard = Mock(verdict=Mock(side_effect=[Mock(risk=0.1), failure, Mock(risk=0.2), *[failure] * 3]))
    figures = moderator._calibrated(guard, KINDS, quiet)
    assert (figures["failed"], figures["counts"]["caught"], figures["threshold"]) == (1, 1, 0.5)
    with pytest.raises(TrustgapError, match="too little training"):
        moderator._calibrated(guard, KINDS, quiet)
