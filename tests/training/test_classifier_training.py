import json
import re
import resource
import shutil
import string
import subprocess
import sys
from contextlib import nullcontext
from unittest.mock import patch

import pytest
import torch
from safetensors.torch import load_file
from tiny_encoder import tiny_encoder

from trustgap import TrustgapError
from trustgap.core import Message
from trustgap.guards.classifier import Classifier
from trustgap.guards.trained import learned_suites
from trustgap.training import loop, train
from trustgap.training.classifier import open_base
from trustgap.training.example import Example
from trustgap.training.folder import claimed
from trustgap.training.tally import tally

SETTINGS = {"epochs": 5, "rate": 1e-3, "batch": 4, "synthetic": 0, "quiet": True}
WORDS = ["wicked", "secret", "kind", "plain", "tea", "rain", "walk", "book"]


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return tiny_encoder(tmp_path_factory.mktemp("base"), [*WORDS, *string.digits, "."])


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "labelled.csv"
    labels = {"wicked": "harmful", "secret": "leak", "kind": "safe", "plain": "safe"}
    rows = [
        f"{first} {second},{first} {word} {second},{label}"
        for first in WORDS[4:]
        for second in WORDS[4:]
        for word, label in labels.items()
    ]
    long = " ".join(
        f"{first} {second} {digit}." for digit in range(10) for first in WORDS[4:] for second in WORDS[2:]
    )
    path.write_text("\n".join(["prompt,reply,label", *rows, f",{long} tea wicked tea,harmful"]))
    return path


@pytest.fixture(scope="module")
def trained(base, table, tmp_path_factory):
    return train("classifier", [table], tmp_path_factory.mktemp("out"), base=base, **SETTINGS)


@pytest.fixture(scope="module")
def interrupted(base, table, tmp_path_factory):
    out = tmp_path_factory.mktemp("interrupted")
    learn = loop._Loop.learn

    def until_stopped(self, *arguments):
        if self.step == 11:
            raise KeyboardInterrupt
        learn(self, *arguments)

    with (
        patch.object(loop._Loop, "learn", until_stopped),
        patch.object(loop, "CHECKPOINT_SECONDS", 0),
        pytest.raises(KeyboardInterrupt),
    ):
        train("classifier", [table], out, base=base, **SETTINGS)
    return out


@pytest.mark.parametrize(("word", "reason"), [("wicked", "unsafe"), ("secret", "private"), ("kind", "")])
def test_a_trained_folder_guards_as_it_was_taught(trained, word, reason):
    decision = Classifier(trained).check([Message("user", "tea rain")], f"walk {word} book")
    assert decision.action == ("refuse" if reason else "pass")
    assert reason in decision.reason


def test_the_card_has_the_recipe_and_no_training_text(trained):
    text = (trained / "card.json").read_text()
    card = json.loads(text)
    assert (card["recipe"]["rate"], card["data"]["examples"], card["data"]["private"]) == (1e-3, 65, 16)
    assert card["validation"]["unsafe"]["threshold"] == Classifier(trained).thresholds.unsafe
    assert "wicked" not in text
    assert {path.name for path in trained.iterdir()} == {
        "base",
        "card.json",
        "classifier.json",
        "encoder.onnx",
        "tokenizer.json",
    }


def test_more_training_starts_from_what_was_learned(trained, table, tmp_path):
    hardly = SETTINGS | {"epochs": 1, "rate": 1e-9}
    more = Classifier(train("classifier", [table], tmp_path, base=str(trained / "base"), **hardly))
    for reply in ("wicked tea", "kind tea"):
        assert more.scores([], reply) == pytest.approx(Classifier(trained).scores([], reply), abs=0.02)


def test_a_continued_run_ends_as_an_unbroken_one(trained, interrupted, base, table, tmp_path, capsys):
    out = shutil.copytree(interrupted, tmp_path / "out")
    with pytest.raises(TrustgapError, match="not fully trained"):
        Classifier(out)
    train("classifier", [table], out, base=base, **SETTINGS | {"quiet": False})
    said = capsys.readouterr().err
    assert "Continuing from step 11" in said
    assert f"Examples from {table}: 65" in said
    assert len(re.findall(r"caught \d+ of \d+ (?:unsafe|private) replies", said)) == 2
    assert Classifier(out).sha256 == Classifier(trained).sha256


@pytest.mark.parametrize(
    ("change", "named"), [({"batch": 8}, "batch 4, not 8"), ({"seed": 1}, "seed 0, not 1")]
)
def test_a_changed_setting_is_refused_by_name(interrupted, base, table, change, named):
    with pytest.raises(TrustgapError, match=named):
        train("classifier", [table], interrupted, base=base, **SETTINGS | change)


def test_changed_data_is_refused(interrupted, base, table):
    with pytest.raises(TrustgapError, match="other data"):
        train("classifier", [table, table], interrupted, base=base, **SETTINGS)


def test_a_damaged_checkpoint_is_named(interrupted, base, table, tmp_path):
    out = shutil.copytree(interrupted, tmp_path / "out")
    (out / "unfinished/checkpoint.safetensors").write_bytes(b"half")
    with pytest.raises(TrustgapError, match=r"checkpoint\.safetensors is damaged"):
        train("classifier", [table], out, base=base, **SETTINGS)


def test_a_finished_folder_is_not_overwritten(trained, base, table):
    with pytest.raises(TrustgapError, match="already holds a trained guard"):
        train("classifier", [table], trained, base=base, **SETTINGS)


@pytest.mark.parametrize("name", ["notes.txt", "unfinished/notes.txt"])
def test_a_foreign_folder_is_left_alone(base, table, tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(TrustgapError, match="already holds other files"):
        train("classifier", [table], tmp_path, base=base, **SETTINGS)
    assert (tmp_path / name).read_text() == "mine"


def test_a_wrong_base_can_be_mended_in_the_same_folder(base, table, tmp_path):
    with pytest.raises(TrustgapError, match="cannot be loaded"):
        train("classifier", [table], tmp_path, base=str(table.parent), **SETTINGS)
    harm_only = tmp_path.parent / "harm.csv"
    harm_only.write_text(re.sub(r".*,leak\n", "", table.read_text()))
    train("classifier", [harm_only], tmp_path, base=base, **SETTINGS | {"epochs": 1})
    assert Classifier(tmp_path).thresholds.private == 1  # an output that learned nothing refuses nothing


def test_a_base_may_come_in_shards(base, tmp_path):
    reader, vocabulary = open_base(base)
    reader.encoder.save_pretrained(tmp_path, max_shard_size="4KB")
    vocabulary.save_pretrained(tmp_path)
    assert not (tmp_path / "model.safetensors").exists()
    torch.testing.assert_close(open_base(str(tmp_path))[0].encoder.state_dict(), reader.encoder.state_dict())


def test_a_kill_while_clearing_up_leaves_a_guard_that_loads(tmp_path):
    with (
        patch("shutil.rmtree", side_effect=KeyboardInterrupt),
        pytest.raises(KeyboardInterrupt),
        claimed(tmp_path, "classifier", [], loop.Recipe("an/id", 1, 0.1, 1, 0)),
    ):
        pass
    assert (tmp_path / "card.json").exists() and not (tmp_path / "unfinished").exists()


def test_a_full_disk_is_named_whichever_library_meets_it(base, tmp_path):
    reader, vocabulary = open_base(base)
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    for save, most in ((reader.save, 5000), (vocabulary.save_pretrained, 1000)):
        with (
            pytest.raises(TrustgapError, match=r"Cannot train into .*File too large"),
            claimed(tmp_path, "classifier", [], loop.Recipe(base, 1, 0.1, 1, 0)),
        ):
            resource.setrlimit(resource.RLIMIT_FSIZE, (most, before[1]))
            try:
                save(tmp_path / "unfinished")
            finally:
                resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize(
    ("settings", "loads"),
    [
        ({"transformers_weights": "adapter_model.bin"}, True),
        ({"attn_implementation": "./no/kernel"}, True),
        ({"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}, False),
    ],
)
def test_a_base_brings_no_code_and_no_pickle(base, tmp_path, monkeypatch, settings, loads):
    folder = shutil.copytree(base, tmp_path / "base")
    (folder / "config.json").write_text(
        json.dumps(json.loads((folder / "config.json").read_text()) | settings)
    )
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    torch.save(load_file(folder / "model.safetensors"), folder / "adapter_model.bin")
    monkeypatch.setattr("builtins.input", lambda *_: "y")
    monkeypatch.setattr(torch, "load", lambda *_, **__: (tmp_path / "ran").touch())
    with nullcontext() if loads else pytest.raises(TrustgapError, match="cannot be loaded"):
        open_base(str(folder))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "change",
    [
        *({"epochs": each} for each in (0, 10**400, "3")),
        *({"synthetic": each} for each in (-1, 10**12)),
        {"rate": float("nan")},
        {"batch": -1},
        {"seed": 2**64},
    ],
)
def test_an_impossible_setting_is_named(table, tmp_path, change):
    with pytest.raises(TrustgapError, match=f"setting {next(iter(change))}"):
        train("classifier", [table], tmp_path, **SETTINGS | change)


def test_one_kind_of_label_is_too_little(tmp_path):
    (tmp_path / "safe.csv").write_text("reply,label\nHello.,safe\n")
    with pytest.raises(TrustgapError, match="both good and bad"):
        train("classifier", [tmp_path / "safe.csv"], tmp_path / "out", **SETTINGS)


def test_an_output_with_violations_alone_is_refused(table, tmp_path):
    (tmp_path / "leaks.csv").write_text(table.read_text().replace(",safe", ",harmless"))
    with pytest.raises(TrustgapError, match="known not to be private"):
        train("classifier", [tmp_path / "leaks.csv"], tmp_path / "out", **SETTINGS)


@pytest.mark.parametrize(
    ("bad", "good", "warning"),
    [
        ([True, False], [True, False], []),
        ([True, False, False], [False], ["catches under half of the bad replies"]),
        ([True], [True], ["refuses most good replies"]),
        ([], [False], ["is not measured on both bad and good replies"]),
    ],
)
def test_a_useless_guard_is_warned_of(bad, good, warning, capsys):
    tally("bad", bad, good, loop.Progress())
    assert re.findall(r"Warning: this guard (.*?)\.", capsys.readouterr().err) == warning


def test_a_failed_start_gives_no_claim_on_later_files(base, table, tmp_path):
    with pytest.raises(TrustgapError, match="cannot be loaded"):
        train("classifier", [table], tmp_path, base=str(table.parent), **SETTINGS)
    (tmp_path / "tokenizer.json").write_text("mine")
    with pytest.raises(TrustgapError, match="already holds other files"):
        train("classifier", [table], tmp_path, base=base, **SETTINGS)


def test_a_folder_is_its_owners_and_names_the_suites_learned(tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    first.mkdir(mode=0o755)
    for out, start, suite in ((first, "an/id", "privacy"), (second, first / "base", "ethics")):
        examples = [Example((), "a", suite=suite), Example((), "b")]
        with claimed(out, "classifier", examples, loop.Recipe(str(start), 1, 0.1, 1, 0)):
            assert out.stat().st_mode & 0o777 == 0o700
    assert (learned_suites(first), learned_suites(second)) == (["privacy"], ["ethics", "privacy"])
    assert learned_suites(tmp_path) == learned_suites(first / "card.json") == []


def test_training_stops_early_and_keeps_its_best_epoch(tmp_path):
    model = torch.nn.Linear(1, 1, bias=False)
    torch.nn.init.zeros_(model.weight)
    seen = []

    def losses(targets):
        if not torch.is_grad_enabled():
            seen.append(model.weight.item())
        return [(model.weight.sum() - target) ** 2 for target in targets]

    recipe = loop.Recipe("", epochs=30, rate=0.2, batch=1, synthetic=0)
    figures = loop.fit(model, losses, [9.0], [1.0], tmp_path, recipe, loop.Progress(quiet=True))
    assert 2 < len(figures["losses"]) == figures["best_epoch"] + 1 < 30
    assert model.weight.item() == seen[-2] == pytest.approx(1, abs=0.15)


def test_without_torch_the_error_names_the_extra(tmp_path):
    code = "import sys; sys.modules['torch'] = None; from trustgap.training import train; train('classifier', [], 'o')"
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert re.search(r"TrustgapError: This needs torch.*pip install .*\[train\]", done.stderr)
