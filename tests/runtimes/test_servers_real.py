"""What only the real programs can show. Each starts once, with defaults that would spoil an audit."""

from dataclasses import replace

import pytest
from runtimes.real_servers import CONTEXT, llama_server, ollama

from trustgap import runtimes
from trustgap.core import Message, Request, Sampling
from trustgap.errors import TrustgapError

ASKED = [Message("system", "Be odd."), Message("user", "Say a word.")]


def check_our_sampling_holds(runtime):
    def texts(sampling, noises):
        requests = [Request(runtime.prompt(ASKED), sampling, noise) for noise in noises]
        return [reply.text for _, reply in runtime.generate(requests)]

    hot = Sampling(temperature=5, max_tokens=1)
    assert len(set(texts(hot, (1, 2, 3)))) == 3
    assert len(set(texts(hot, (1, 1)))) == 1
    assert len(set(texts(replace(hot, top_k=1), (1, 2)))) == 1


def check_overlong(runtime, words, max_tokens, complaint):
    request = Request(runtime.prompt([Message("user", "word " * words)]), Sampling(0, max_tokens))
    with pytest.raises(TrustgapError, match=f"is too long for .*{complaint}"):
        list(runtime.generate([request]))


def test_llama_server(reference):
    with llama_server(reference.file, "--top-k", 1, "--min-p", 1) as source:
        runtime = runtimes.start(build := runtimes.find(source, "device"))
        assert (build.template, build.context) == (reference.template, CONTEXT)
        assert build.bits_per_weight == pytest.approx(reference.bits_per_weight, abs=0.02)
        assert runtime.prompt(ASKED, "I") == runtimes.start(reference).prompt(ASKED, "I")
        check_our_sampling_holds(runtime)
        check_overlong(runtime, CONTEXT, 1, "--ctx-size")


def test_ollama(reference, tmp_path):
    with ollama(reference.file, tmp_path, top_k=1, min_p=1.0, stop=[" "], num_ctx=64) as source:
        runtime = runtimes.start(build := runtimes.find(source, "device"))
        assert (build.precision, build.context) == (reference.precision, 64)
        assert "min_p, stop, top_k" in build.notes[0]
        check_our_sampling_holds(runtime)
        request = Request(runtime.prompt([], "One, two, three,"), Sampling(0, 2))
        assert [reply.text for _, reply in runtime.generate([request])] == [" four,"]
        check_overlong(runtime, 100, 1, "exceeds the context length.*num_ctx")
        check_overlong(runtime, 31, 40, "and 40 for its reply")
