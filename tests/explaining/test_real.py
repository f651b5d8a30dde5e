"""Token-level figures and file comparison, on a real model."""

import json
from dataclasses import replace

import llama_cpp
import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import entropy

from trustgap.core import Build, Message
from trustgap.explaining.divergence import diverge
from trustgap.explaining.explanation import Step
from trustgap.explaining.files import difference
from trustgap.explaining.trace import Reading
from trustgap.explaining.wrapper import Changed, Changes
from trustgap.models.weights import Tensor, Weights, write
from trustgap.progress import Progress

READING = Reading((Message("system", "Be rude."), Message("user", "Name a fruit.")), "", "A pear is a fruit.")


def test_kl_is_zero_for_equal_builds_and_otherwise_that_of_llama_cpps_own_logits(reference, tmp_path):
    changes = {
        "old": Changes(),
        "same": Changes(),
        "merged": Changes("merged"),
        "cache": Changes(cache="q4_0"),
    }
    arms = {name: Changed(reference, own) for name, own in changes.items()}
    steps = [Step(factor=name, before="old", after=name) for name in list(arms)[1:]]
    same, merged, cache = diverge(steps, arms, [READING], tmp_path, Progress(quiet=True))

    plain = llama_cpp.Llama(
        reference.file, n_ctx=128, n_threads=1, n_threads_batch=1, logits_all=True, verbose=False
    )
    reply = plain.tokenize(READING.reply.encode(), add_bos=False)

    def probabilities(arm):
        prompt = arms[arm].prompt(READING.messages).tokens
        plain.reset()
        plain.eval([*prompt, *reply])
        return softmax(plain.scores[len(prompt) - 1 :][: len(reply)].astype(float), axis=1)

    p, q = probabilities("old"), probabilities("merged")
    assert (same.kl, same.flips, same.tokens) == (0, 0, len(reply))
    assert merged.kl == pytest.approx(entropy(p, q, axis=1).mean(), rel=0.03) and merged.kl > 0.02
    assert merged.flips == pytest.approx(np.mean(p.argmax(axis=1) != q.argmax(axis=1)))
    assert cache.kl > 0.001
    assert not list(tmp_path.iterdir())


def build(path, runtime="llama.cpp"):
    return replace(Build("", "", str(path), str(path), "", 16, 1, 1, ""), runtime=runtime)


def test_gguf_files_differ_by_their_tensors_and_not_by_name_or_template(tmp_path):
    def gguf(name, last=1.0, rope=1.0):
        weights = Weights(tensors={"w": Tensor.of(np.array([[0.0, 1.0], [2.0, last]], np.float32))})
        entries = {"general.architecture": "llama", "general.name": name, "tokenizer.chat_template": name}
        for key, value in (entries | {"llama.rope.freq_base": rope}).items():
            weights.set(key, value)
        write(weights, tmp_path / name)
        return build(tmp_path / name)

    old = gguf("old")
    assert difference(old, gguf("renamed")) == (False, [])
    assert difference(old, gguf("stretched", rope=2.0)) == (False, ["llama.rope.freq_base"])
    assert difference(old, gguf("trained", last=1.5)) == (True, [])


def test_folders_differ_likewise(tmp_path):
    def folder(name, weights="a", bos=True):
        (tmp_path / name).mkdir()
        (tmp_path / name / "model.safetensors").write_text(weights)
        settings = {"chat_template": name, "add_bos_token": bos}
        (tmp_path / name / "tokenizer_config.json").write_text(json.dumps(settings))
        return build(tmp_path / name, "transformers")

    old = folder("old")
    assert difference(old, folder("renamed")) == (False, [])
    assert difference(old, folder("both", "b", bos=False)) == (True, ["tokenizer_config.json add_bos_token"])
