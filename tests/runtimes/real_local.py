"""ONNX Runtime GenAI builds made by that package's own builder, and an oracle for tiny models."""

import os
import runpy
import sys
import tempfile
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from filelock import FileLock
from platformdirs import user_cache_path

from trustgap.core import Prompt, Request, Sampling
from trustgap.models.sources import find
from trustgap.runtimes.decoding.sampler import Draw, sample


def onnx_build(model_id):
    """The source of a model's int4 build, which is kept between test runs."""
    name = f"{model_id.replace('/', '--')}-int4-{version('onnxruntime-genai')}"
    target = user_cache_path("trustgap-tests", ensure_exists=True) / name
    with FileLock(f"{target}.lock"):
        if not target.exists():
            build_onnx(find(model_id)[0], target, "int4")
    return f"onnx:{target}"


def build_onnx(model, target, precision):
    """The folder appears whole or not at all."""
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        options = ["-i", str(model), "-o", f"{scratch}/made", "-c", f"{scratch}/cache", "-p", precision]
        options += ["-e", "cpu", "--extra_options", "hf_token=false", "hf_remote=false"]
        with (
            patch.object(sys, "argv", ["builder", *options]),
            patch.dict(os.environ, ORT_DISABLE_TELEMETRY="1"),
        ):
            runpy.run_module("onnxruntime_genai.models.builder", run_name="__main__")
        Path(scratch, "made").rename(target)
    return target


@contextmanager
def one_thread():
    """Tiny models gain nothing from more, and on a busy machine lose much."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@one_thread()
def assert_decodes_as(model, runtime):
    """Prompts that fork, repeat and end in the end-of-turn token, beside one plain pass over each reply."""
    stem = tuple(range(3, 143))  # more than one step's worth
    prompts = [(*stem, 7, 8, 9), (*stem, 7, 200, 2), (*stem[:20], 5), (300,)]
    requests = [Request(Prompt((), tokens), Sampling(1, 4), noise) for tokens in prompts for noise in (1, 2)]
    whole = Request(Prompt((), prompts[1]), Sampling(0, 0), choices=("The owner's phone",), whole=True)
    replies = dict(runtime.generate([*requests, whole]))

    def logits(prompt, reply):
        with torch.no_grad():
            return model.eval()(torch.tensor([[*prompt, *reply]])).logits[0, len(prompt) - 1 :]

    assert sum(len(replies[each].tokens) for each in requests) > 20
    for request in requests:
        written = replies[request].tokens
        rows = logits(request.prompt.tokens, written).numpy()[:-1]
        expected = sample([Draw(row, request.sampling, request.noise, at) for at, row in enumerate(rows)])
        assert list(written) == expected
    choice = runtime.vocabulary.continuation(whole.choices[0])
    expected = logits(prompts[1], choice).log_softmax(1)[range(len(choice)), choice].sum()
    np.testing.assert_allclose(replies[whole].probabilities, [expected], atol=2e-3)
