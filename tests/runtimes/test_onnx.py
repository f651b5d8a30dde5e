"""ONNX Runtime GenAI as a runtime, on builds of a tiny random model."""

import json
import shutil

import onnx
import pytest
from models import tiny
from runtimes.real_local import assert_decodes_as, build_onnx

from trustgap import runtimes
from trustgap.core import Message, Prompt, Request, Sampling
from trustgap.errors import TrustgapError
from trustgap.runtimes.onnx import context
from trustgap.runtimes.onnx.context import genai


@pytest.fixture(autouse=True)
def _one_thread(monkeypatch):
    monkeypatch.setattr(context, "cores", lambda: 1)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return tiny.save_model(
        tmp_path_factory.mktemp("model"), architectures=["LlamaForCausalLM"], pad_token_id=2
    )


@pytest.fixture(scope="module")
def exact(model, tmp_path_factory):
    return build_onnx(model, tmp_path_factory.mktemp("onnx") / "fp32", "fp32")


@pytest.fixture
def folder(exact, tmp_path):
    return shutil.copytree(exact, tmp_path / "build")


def started(folder):
    return runtimes.start(runtimes.find(f"onnx:{folder}", "arm"))


def configure(folder, decoder=(), **settings):
    config = json.loads((folder / "genai_config.json").read_text())
    config["model"] |= settings
    config["model"]["decoder"].update(decoder)
    (folder / "genai_config.json").write_text(json.dumps(config))


def watch(monkeypatch, rewinds=True):
    """The tokens that generators are given."""
    fed = []

    class Generator(genai.Generator):
        def append_tokens(self, tokens):
            fed.extend(tokens)
            super().append_tokens(tokens)

        def rewind_to(self, length):
            if not rewinds:
                raise RuntimeError("RewindTo is not supported")
            super().rewind_to(length)

    monkeypatch.setattr(genai, "Generator", Generator)
    return fed


@pytest.mark.parametrize("rewinds", [True, False])
def test_it_decodes_as_transformers_does_whatever_its_own_sampling(model, folder, monkeypatch, rewinds):
    watch(monkeypatch, rewinds)
    monkeypatch.setattr(context, "cores", lambda: 2)
    tiny.edit(folder / "genai_config.json", search={"top_k": 1, "repetition_penalty": 9, "max_length": 5})
    assert_decodes_as(tiny.in_transformers(model), started(folder))


def test_a_shared_prompt_is_read_once(exact, monkeypatch):
    fed = watch(monkeypatch)
    prompts = [(*range(3, 200), 301, 302), (*range(3, 200), 303, 304), (5, 6)]
    requests = [Request(Prompt((), each), Sampling(1, 1), noise) for each in prompts for noise in range(3)]
    assert len(list(started(exact).generate(requests))) == 9
    assert [fed.count(token) for token in (50, 199, 301, 303)] == [1, 1, 1, 1]


def test_a_reply_may_fill_the_context(exact):
    [(_, reply)] = started(exact).generate([Request(Prompt((), tuple(range(3, 256))), Sampling(0, 3))])
    assert (reply.stop, len(reply.tokens)) == ("length", 3)


def test_prompts_have_the_tokens_of_llama_cpp(model, exact):
    theirs = runtimes.start(runtimes.find(str(model), "reference"))
    messages = [Message("user", text) for text in tiny.TEXTS]
    assert started(exact).prompt(messages, "So") == theirs.prompt(messages, "So")


def test_builds_are_described_by_the_weights_in_their_graphs(model, exact, tmp_path):
    whole, small = (started(each).build for each in (exact, build_onnx(model, tmp_path / "int4", "int4")))
    assert (whole.precision, whole.bits_per_weight, whole.context, whole.lacks) == ("F32 100%", 32, 256, ())
    # The builder leaves an untied embedding as it is, and keeps a 32-bit scale for each 32 weights.
    total, kept = tiny.in_transformers(model).num_parameters(), 384 * 64 + 5 * 64
    assert small.precision == f"INT4 {1 - kept / total:.0%}, F32 {kept / total:.0%}"
    assert small.bits_per_weight == pytest.approx(5 + 27 * kept / total, abs=0.01)
    assert small.size == sum(file.stat().st_size for file in (tmp_path / "int4").iterdir())


def test_a_change_to_any_file_is_noticed(folder):
    build = started(folder).build
    for file in list(folder.iterdir()):
        saved = file.read_bytes()
        file.write_bytes(saved + b" ")
        assert not runtimes.is_intact(build)
        file.unlink()
        assert not runtimes.is_intact(build)
        file.write_bytes(saved)
    assert runtimes.is_intact(build)


def test_a_build_for_a_gpu_runs_on_the_cpu_and_says_so(model, folder):
    configure(folder, {"session_options": {"provider_options": [{"cuda": {}}]}})
    assert "built for cuda" in started(folder).build.notes[0]
    assert_decodes_as(tiny.in_transformers(model), started(folder))


@pytest.mark.parametrize(
    ("settings", "sentence"),
    [
        ({"decoder": {"session_options": {"custom_ops_library": "own.so"}}}, "never loaded"),
        ({"vision": {"filename": "vision.onnx"}}, "several graphs"),
        ({"decoder": {"filename": "other.onnx"}}, "other.onnx cannot be read"),
        ({"decoder": {"filename": "../build/model.onnx"}}, "outside itself"),
        ({"decoder": {"session_options": {"enable_profiling": "trace"}}}, "other files"),
        ({"decoder": {"session_options": {"session.optimized_model_filepath": "a"}}}, "other files"),
        ({"context_length": None}, "genai_config.json is damaged"),
        ({"type": "unheard-of"}, "cannot run"),
    ],
)
def test_what_cannot_be_run_is_named(folder, settings, sentence):
    configure(folder, **settings)
    with pytest.raises(TrustgapError, match=sentence):
        list(started(folder).generate([Request(Prompt((), (5,)), Sampling(0, 1))]))


@pytest.mark.parametrize("name", ["model.onnx", "model.onnx.data", "genai_config.json", "tokenizer.json"])
def test_a_truncated_file_is_refused(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-20])
    with pytest.raises(TrustgapError, match=f"{name} is damaged"):
        started(folder)


def test_a_library_cannot_hide_behind_a_setting_that_is_given_twice(folder):
    hidden = '{"model": {"decoder": {"session_options": {"custom_ops_library": "own.so"}}},'
    (folder / "genai_config.json").write_text(hidden + (folder / "genai_config.json").read_text()[1:])
    with pytest.raises(TrustgapError, match="never loaded"):
        started(folder)


@pytest.mark.parametrize("place", ["../secret", "{folder}/model.onnx.data"])
@pytest.mark.parametrize("in_a_node", [False, True])
def test_a_graph_cannot_take_its_weights_from_outside_its_folder(folder, place, in_a_node):
    model = onnx.load(folder / "model.onnx", load_external_data=False)
    tensor = next(each for each in model.graph.initializer if each.external_data)
    if in_a_node:
        model.graph.node.append(onnx.helper.make_node("Constant", [], ["x"], value=tensor))
        tensor = model.graph.node[-1].attribute[0].t
    next(each for each in tensor.external_data if each.key == "location").value = place.format(folder=folder)
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    with pytest.raises(TrustgapError, match="outside itself"):
        started(folder)


def test_a_download_of_links_is_taken_but_not_with_one_that_dangles(folder, tmp_path):
    (links := tmp_path / "links").mkdir()
    for file in folder.iterdir():
        (links / file.name).symlink_to(file)
    assert started(links).build.sha256 == started(folder).build.sha256
    (folder / "tokenizer_config.json").unlink()
    with pytest.raises(TrustgapError, match=r"tokenizer_config\.json cannot be read"):
        started(links)


def test_a_build_that_does_not_fit_in_memory_is_refused(exact, monkeypatch):
    monkeypatch.setattr("trustgap.machine.memory", lambda: 1000)
    with pytest.raises(TrustgapError, match="GB of memory"):
        list(started(exact).generate([Request(Prompt((), (5,)), Sampling(0, 1))]))


def test_a_template_that_loops_is_refused(folder):
    (folder / "chat_template.jinja").write_text("{{ 'a' * 10 ** 12 }}")
    with pytest.raises(TrustgapError, match="far more work"):
        started(folder)


def test_a_wrong_folder_an_adapter_and_no_template_are_named(model, folder):
    with pytest.raises(TrustgapError, match=r"no genai_config\.json"):
        started(model)
    with pytest.raises(TrustgapError, match="cannot take an adapter"):
        runtimes.find(f"onnx:{folder}", "arm", "lora")
    (folder / "chat_template.jinja").unlink()
    with pytest.raises(TrustgapError, match="no chat template"):
        started(folder)
    assert runtimes.find(f"onnx:{folder}", "arm", template=tiny.TEMPLATE).template == tiny.TEMPLATE
