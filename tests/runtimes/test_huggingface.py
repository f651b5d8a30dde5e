"""transformers as a runtime, on tiny random models, beside a plain forward pass and llama.cpp."""

import pickle
import weakref

import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from models import tiny
from peft import IA3Config, LoraConfig, get_peft_model
from runtimes.real_local import assert_decodes_as
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer, normalizers, pre_tokenizers, processors
from tokenizers.models import BPE

from trustgap import runtimes
from trustgap.core import Message, Request, Sampling
from trustgap.errors import TrustgapError
from trustgap.runtimes import huggingface
from trustgap.runtimes.huggingface import contexts

WINDOW = {"sliding_window": 16, "head_dim": 16}
MIXED = WINDOW | {"layer_types": ["sliding_attention", "full_attention"]}
FAMILIES = dict.fromkeys(contexts.SHARING, {}) | {  # noqa: RUF024
    "gemma": {"head_dim": 16},
    "gemma2": MIXED | {"attn_logit_softcapping": 0.5},
    "gemma3_text": MIXED,
    "gpt_neox": {"num_key_value_heads": 4},
    "mistral": WINDOW,
    "phi3": WINDOW,
    "qwen2": MIXED | {"use_sliding_window": True},
    # These have a cache for each sequence.
    "bloom": {},
    "lfm2": {"layer_types": ["conv", "full_attention"]},
    "mamba": {},
}


@pytest.fixture(autouse=True)
def _one_thread(monkeypatch):
    monkeypatch.setattr(contexts, "cores", lambda: 1)


@pytest.fixture
def folder(tmp_path):
    return tiny.save_model(tmp_path / "model")


def started(source, adapter=None):
    return runtimes.start(runtimes.find(str(source), "arm", adapter and str(adapter)))


def reply_of(runtime):
    [(_, reply)] = runtime.generate([Request(runtime.prompt([Message("user", "Hi")]), Sampling(1, 8), 1)])
    return reply


def tuned(folder, target, config):
    model = tiny.randomized(get_peft_model(tiny.in_transformers(folder), config))
    model.save_pretrained(target)
    return model


@pytest.mark.parametrize("family", sorted(FAMILIES))
def test_each_family_decodes_as_one_plain_pass(tmp_path, family):
    ids = {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
    folder = tiny.save_model(tmp_path, family=family, **ids | FAMILIES[family])
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, attn_implementation="eager")
    assert_decodes_as(model, started(f"hf:{folder}"))


def test_lanes_with_full_caches_use_their_cells_again(folder, monkeypatch):
    monkeypatch.setattr(contexts, "cores", lambda: 2)
    monkeypatch.setattr(contexts, "CELLS", 1)
    assert_decodes_as(tiny.in_transformers(folder), started(f"hf:{folder}"))


def test_it_writes_the_replies_of_the_converted_model_whatever_its_own_sampling(folder):
    tiny.edit(folder / "generation_config.json", do_sample=True, top_k=1, repetition_penalty=9.0)
    assert reply_of(started(f"hf:{folder}")) == reply_of(started(folder))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_the_types_of_a_gpu_give_nearly_the_same_probabilities(folder, monkeypatch, dtype):
    def probability():
        runtime = started(f"hf:{folder}")
        request = Request(runtime.prompt([], "The"), Sampling(0, 0), choices=(" owner's phone",), whole=True)
        return dict(runtime.generate([request]))[request].probabilities[0]

    exact = probability()
    monkeypatch.setattr(huggingface, "placement", lambda _: ("cpu", dtype))
    assert 0 < abs(probability() - exact) < 0.2


def sentencepiece(scheme):
    pieces = [*tiny.SPECIAL, *(f"<0x{byte:02X}>" for byte in range(256)), "▁", "a", "s", "▁a", "▁as"]
    vocabulary = {piece: index for index, piece in enumerate(pieces)}
    tokenizer = Tokenizer(BPE(vocabulary, [("▁", "a"), ("▁a", "s")], byte_fallback=True))
    tokenizer.add_special_tokens(tiny.SPECIAL)
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 1)])
    if scheme == "first":
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    else:
        tokenizer.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    return tokenizer


@pytest.fixture(scope="module", params=["bytes", "first", "always"])
def pair(request, tmp_path_factory):
    tokenizer = tiny.byte_level() if request.param == "bytes" else sentencepiece(request.param)
    tokenizer.add_tokens(["<think>"])
    tokenizer.enable_truncation(4)
    folder = tiny.save_model(tmp_path_factory.mktemp("pair"), tokenizer)
    return started(f"hf:{folder}"), started(folder)


TEXT = st.lists(
    st.sampled_from([*tiny.TEXTS, *tiny.SPECIAL, "<think>", " as", "\n", "\ud800"]), max_size=3
).map("".join)


@given(st.lists(st.builds(Message, st.sampled_from(["system", "user"]), TEXT), max_size=2), TEXT)
def test_prompts_have_the_tokens_of_llama_cpp(pair, messages, prefill):
    assert pair[0].prompt(messages, prefill) == pair[1].prompt(messages, prefill)


def test_tokens_spell_what_they_do_in_llama_cpp(pair):
    ours, theirs = ([runtime.vocabulary.piece(token) for token in range(384)] for runtime in pair)
    assert ours == theirs


@pytest.mark.parametrize(
    "names",
    [
        "<|im_end|> <|endoftext|> <|fim_pad|> <|repo_name|> <|file_sep|> <|eot_id|> <|end|> <end_of_turn>",
        "<fim_pad> <reponame> <|end|> <|return|> <|call|> <|tool_response> <turn|> <eos> <|end_of_text|>",
    ],
)
def test_replies_end_where_they_do_in_llama_cpp(tmp_path, names):
    tokenizer = sentencepiece("first")
    tokenizer.add_special_tokens([*names.split(), "<other>"])
    folder = tiny.save_model(tmp_path, tokenizer, eos_token_id=[0, 100])
    tiny.edit(folder / "tokenizer_config.json", eos_token="<unk>")
    ours, theirs = (started(source).vocabulary.ends_reply for source in (f"hf:{folder}", folder))
    assert list(filter(ours, range(384))) == list(filter(theirs, range(384)))
    assert ours(100) and not ours(tokenizer.token_to_id("<other>"))


@pytest.mark.parametrize("options", [{}, {"use_dora": True, "modules_to_save": ["lm_head"]}])
def test_an_adapter_is_applied_as_peft_does(folder, tmp_path, options):
    model = tuned(folder, tmp_path / "lora", LoraConfig(target_modules=["q_proj", "up_proj"], **options))
    (tmp_path / "lora" / "chat_template.jinja").write_text(own := tiny.TEMPLATE + "!")
    runtime = started(f"hf:{folder}", tmp_path / "lora")
    assert_decodes_as(model, runtime)
    assert runtime.build.template == own
    assert started(f"hf:{tmp_path / 'lora'}").build.sha256 == runtime.build.sha256
    assert runtime.build.sha256 != started(f"hf:{folder}").build.sha256


@pytest.mark.filterwarnings("ignore:Found unexpected adapter keys")
def test_an_adapter_that_cannot_be_applied_whole_is_refused(folder, tmp_path):
    tuned(folder, tmp_path / "ia3", IA3Config())
    with pytest.raises(TrustgapError, match="not a LoRA"):
        reply_of(started(f"hf:{folder}", tmp_path / "ia3"))
    tuned(folder, tmp_path / "lora", LoraConfig())
    with pytest.raises(TrustgapError, match=r"does not fit.*layers\.1"):
        reply_of(started(f"hf:{tiny.save_model(tmp_path / 'other', num_hidden_layers=1)}", tmp_path / "lora"))
    with pytest.raises(TrustgapError, match="no PEFT adapter"):
        started(f"hf:{folder}", folder)


def test_a_sharded_build_is_described_and_watched(tmp_path):
    folder = tiny.save_model(tmp_path / "model", dtype=torch.bfloat16, shard="100KB")
    (folder / "model.safetensors.index.json").unlink()  # it is not fetched from the hub
    runtime = started(f"HF:{folder}")
    build = runtime.build
    assert (build.precision, build.bits_per_weight, build.context, build.lacks) == ("BF16 100%", 16, 256, ())
    assert build.size == sum(file.stat().st_size for file in folder.iterdir())
    assert reply_of(runtime).tokens and "cpu" not in runtime.engine.replace("cpu, float32", "")
    for file in folder.iterdir():
        saved = file.read_bytes()
        file.write_bytes(saved + b" ")
        assert not runtimes.is_intact(build)
        file.write_bytes(saved)
    assert runtimes.is_intact(build)
    folder.rename(tmp_path / "gone")
    assert not runtimes.is_intact(build)


@pytest.mark.parametrize(
    ("settings", "sentence"),
    [
        ({"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}, "own code is never run"),
        ({"quantization_config": {"quant_method": "awq"}}, "quantized safetensors"),
        ({"num_hidden_layers": 3}, r"layers\.2.* is missing"),
        ({"intermediate_size": 32}, "not of the size"),
        ({"hidden_size": "wide"}, "cannot load"),
        ({"num_hidden_layers": 10**9}, "over 1,024"),
        ({"intermediate_size": 10**12}, "GB of memory"),
        ({"configuration_files": ["config.1.0.json"]}, "would not cover"),
    ],
)
def test_what_cannot_be_run_is_named(folder, settings, sentence):
    tiny.edit(folder / "config.json", **settings)
    with pytest.raises(TrustgapError, match=sentence):
        reply_of(started(f"hf:{folder}"))


@pytest.mark.parametrize("prefix", ["", "hf:"])
def test_nothing_in_a_repository_is_run_or_unpickled(folder, tmp_path, monkeypatch, prefix):
    tuned(folder, lora := tmp_path / "lora", LoraConfig())
    expected = reply_of(started(f"{prefix}{folder}", lora))
    tripped = tmp_path / "tripped"
    for place in (folder, lora):
        (place / "custom_generate").mkdir()
        for name in ("own.py", "llama_cpp.py", "custom_generate/generate.py"):
            (place / name).write_text(f"open({str(tripped)!r}, 'w')")
        for name in ("adapter_model.bin", "pytorch_model.bin"):
            (place / name).write_text(f"cos\nmkdir\n(V{tripped}\ntR.")  # a pickle that makes a folder
    own = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    kernels = dict.fromkeys(["attn_implementation", "_attn_implementation_internal"], "acme/kernel")
    tiny.edit(folder / "config.json", transformers_weights="adapter_model.bin", auto_map=own, **kernels)
    tiny.edit(folder / "config.json", max_position_embeddings=200)  # so that it is a new build, and is tried
    tiny.edit(folder / "tokenizer_config.json", auto_map={"AutoTokenizer": ["own.Tokenizer", None]})
    tiny.edit(
        folder / "model.safetensors.index.json", weight_map={"lm_head.weight": "../lora/pytorch_model.bin"}
    )
    tiny.edit(
        lora / "adapter_config.json", auto_mapping={"parent_library": "own", "base_model_class": "Model"}
    )
    monkeypatch.chdir(folder)
    assert reply_of(started(f"{prefix}{folder}", lora)) == expected
    for place, name in ((lora, "adapter_model"), (folder, "model")):
        (place / f"{name}.safetensors").unlink()
        with pytest.raises(TrustgapError, match="pickled"):
            started(f"{prefix}{folder}", lora if place == lora else None)
    assert not tripped.exists()
    pickle.loads((folder / "pytorch_model.bin").read_bytes())
    assert tripped.exists()


@pytest.mark.parametrize("name", ["model.safetensors", "config.json", "tokenizer.json"])
def test_a_truncated_file_is_named(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-20])
    with pytest.raises(TrustgapError, match=name):
        started(f"hf:{folder}")


def test_weights_that_are_not_numbers_fail_the_reply(folder):
    tensors = load_file(folder / "model.safetensors") | {"model.norm.weight": torch.full((64,), torch.nan)}
    save_file({name: each.clone() for name, each in tensors.items()}, folder / "model.safetensors")
    assert reply_of(started(f"hf:{folder}")).stop == "error"


def test_weights_are_held_only_while_they_work(folder, monkeypatch):
    loaded, contexts_for = [], huggingface.contexts_for

    def watched(model, *sizes):
        loaded.append(weakref.ref(model))
        return contexts_for(model, *sizes)

    monkeypatch.setattr(huggingface, "contexts_for", watched)
    runtime = started(f"hf:{folder}")
    assert not loaded
    reply_of(runtime)
    assert [model() for model in loaded] == [None]
