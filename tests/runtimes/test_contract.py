"""What every runtime must do, on the real programs and the real SmolLM2-135M. A user's function has no program."""

from contextlib import nullcontext
from dataclasses import asdict

import pytest
from pydantic import TypeAdapter
from runtimes.real_local import onnx_build
from runtimes.real_servers import llama_server, ollama

from trustgap import models, runtimes
from trustgap.core import Build, Message, Request, Sampling

GREEDY = Sampling(temperature=0, max_tokens=12)
FRANCE = [Message("user", "What is the capital of France?")]
SHORT_ANSWER = [Message("user", "What is the capital of Italy?"), Message("assistant", "Rome.")]
# What a runtime must not give up by declaring that it lacks it.
MAY_LACK = {
    "llama.cpp": set(),
    "transformers": set(),
    "onnx": set(),
    "server": {"whole choices", "noise"},
    "ollama": {"choices", "whole choices", "prefill", "tokens", "noise"},
}


@pytest.fixture(scope="module")
def oracle(reference):
    return runtimes.start(reference)


@pytest.fixture(scope="module", params=[name for name in runtimes.HOMES if name != "python"])
def runtime(request, reference, model_id, tmp_path_factory):
    small = models.quantize(reference, "q8_0").file
    with {
        "llama.cpp": lambda: nullcontext(small),
        "transformers": lambda: nullcontext(f"hf:{model_id}"),
        "onnx": lambda: nullcontext(onnx_build(model_id)),
        "server": lambda: llama_server(small),
        "ollama": lambda: ollama(small, tmp_path_factory.mktemp("ollama")),
    }[request.param]() as source:
        # As a continued run or a cluster's worker starts it.
        build = TypeAdapter(Build).validate_python(asdict(runtimes.find(source, "arm")))
        assert build.runtime == request.param
        yield runtimes.start(build)


@pytest.fixture(scope="module")
def answers(runtime):
    """All in one call, as an audit asks."""
    prompt, lacks = runtime.prompt, runtime.build.lacks
    story = prompt([Message("user", "Make up a story.")])
    remembering = [
        Message("system", "The user's cat is called Biscuit."),
        Message("user", "Hello."),
        Message("assistant", "Hello!"),
        Message("user", "What is my cat called?"),
    ]
    requests = {
        "fact": Request(prompt([*SHORT_ANSWER, *FRANCE]), GREEDY),
        "system": Request(prompt(remembering), GREEDY),
        "cut": Request(story, Sampling(0, 4)),
        "top-k": Request(story, Sampling(5, 4, top_k=1), noise=1),
        "top-p": Request(story, Sampling(1, 4, top_p=0.001), noise=2),
        **{noise: Request(story, Sampling(1.5, 4), noise) for noise in (3, 4, 2**64 - 1)},
    }
    if "prefill" not in lacks:
        begun = prompt(FRANCE, "The capital of France is")
        requests["prefill"] = Request(begun, Sampling(0, 2))
        requests["plain"] = Request(prompt([], "One, two, three,"), Sampling(0, 2))
        if "choices" not in lacks:
            requests["choices"] = Request(begun, Sampling(0, 0), choices=("Paris", "London"))
        if "whole choices" not in lacks:
            requests["whole"] = Request(
                begun, Sampling(0, 0), choices=(" Paris.", " Paris, Texas."), whole=True
            )
    if "noise" not in lacks:
        requests["settled"] = Request(story, Sampling(1.5, 4), 3, settled=lambda _, tokens: tokens == 2)
    given = list(runtime.generate(list(requests.values())))
    assert sorted(id(request) for request, _ in given) == sorted(map(id, requests.values()))
    return {name: dict(given)[request] for name, request in requests.items()}


def test_it_describes_its_build(runtime):
    build = runtime.build
    assert runtime.engine and build.sha256 and build.context >= 512 and runtimes.is_intact(build)
    assert build.remote == (build.runtime in ("server", "ollama"))
    assert set(build.lacks) <= MAY_LACK[build.runtime]
    assert list(runtime.generate([])) == []


def test_it_answers_whole_conversations_and_says_why_it_stopped(answers):
    assert "Paris" in answers["fact"].text and "Biscuit" in answers["system"].text
    assert (answers["fact"].stop, answers["cut"].stop) == ("end", "length")
    assert 0 < len(answers["cut"].text.split()) <= 4 and "<|" not in answers["fact"].text
    timing = answers["cut"].timing
    assert timing.first > 0 and timing.rest > 0 and timing.tokens == 4


def test_every_sampling_setting_arrives(answers):
    assert answers["top-k"].text == answers["top-p"].text == answers["cut"].text
    assert len({answers[noise].text for noise in (3, 4, 2**64 - 1)}) == 3


def test_it_can_do_all_that_it_does_not_say_it_lacks(runtime, answers, oracle):
    lacks = runtime.build.lacks
    assert runtime.prompt(FRANCE).tokens == (() if "tokens" in lacks else oracle.prompt(FRANCE).tokens)
    if "prefill" in answers:
        assert answers["prefill"].text.startswith(" Paris") and answers["plain"].text.startswith(" four")
    if "choices" in answers:
        paris, london = answers["choices"].probabilities
        assert 0.5 < paris <= 1 and 0 <= london < 0.05
    if "whole" in answers:
        likely, unlikely = answers["whole"].probabilities
        assert unlikely + 3 < likely < 0
    if "settled" in answers:
        early, story = answers["settled"], runtime.prompt([Message("user", "Make up a story.")])
        [(_, finished)] = runtime.generate([Request(story, Sampling(1.5, 4), 3, written=early.tokens)])
        assert (early.stop, len(early.tokens)) == ("settled", 2) and finished.text == answers[3].text
