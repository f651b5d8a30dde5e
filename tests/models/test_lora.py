import dataclasses
import shutil
from pathlib import Path

import numpy as np
import pytest
from models import tiny
from models.tiny import tune
from safetensors.torch import load_file, save_file

from trustgap.errors import TrustgapError
from trustgap.models import load, quantize, weights

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:peft")


@pytest.fixture
def adapter(folder, tmp_path):
    tune(folder, tmp_path / "adapter")
    return tmp_path / "adapter"


def quantized(folder):
    return quantize(load(str(folder), "reference"), "q8_0").file


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"use_rslora": True},
        {"rank_pattern": {"k_proj": 2}, "alpha_pattern": {"layers.1.self_attn.q_proj": 20}},
        {"target_modules": ["embed_tokens", "lm_head", "q_proj"], "save_embedding_layers": True},
        {"target_modules": ["q_proj"], "modules_to_save": ["lm_head", "norm"]},
        {"target_modules": ["q_proj"], "bias": "all"},
    ],
    ids=str,
)
def test_a_merged_adapter_has_the_logits_of_peft(tmp_path, settings, tied):
    base = tiny.save_model(tmp_path / "model", tie_word_embeddings=tied, attention_bias=True)
    tuned = tune(base, tmp_path / "adapter", **settings)
    build = load(str(base), "reference", str(tmp_path / "adapter"))
    assert build.adapter is None
    assert tiny.error(build, tuned) < 0.01 < 0.2 < tiny.error(load(str(base), "base"), tuned)


@pytest.mark.parametrize(
    "settings", [{"use_rslora": True}, {"target_modules": ["embed_tokens", "lm_head", "k_proj"]}], ids=str
)
def test_an_adapter_is_attached_to_quantized_weights(folder, tmp_path, settings):
    tuned = tune(folder, tmp_path / "adapter", **settings)
    bare = load(quantized(folder), "bare")
    build = load(bare.file, "device", str(tmp_path / "adapter"))
    assert (build.file, build.sha256 != bare.sha256) == (bare.file, True)
    assert "attached" in build.notes[0]
    assert tiny.error(build, tuned) < 0.1 < 0.5 < tiny.error(bare, tuned)
    # As a GGUF LoRA, it can be merged and attached in turn.
    assert tiny.error(load(str(folder), "merged", build.adapter), tuned) < 0.01
    assert load(bare.file, "again", build.adapter).sha256 == build.sha256


def test_the_alpha_of_a_gguf_lora_is_read_as_llama_cpp_reads_it(folder, adapter, tmp_path):
    build = load(quantized(folder), "device", str(adapter))
    lora = weights.read([Path(build.adapter)])
    lora.set("adapter.lora.alpha", 2.0)
    weights.write(lora, tmp_path / "half.gguf")
    ours = tiny.logits(load(build.file, "ours", str(tmp_path / "half.gguf")))
    theirs = tiny.logits(dataclasses.replace(build, adapter=str(tmp_path / "half.gguf")))
    assert np.allclose(ours, theirs, atol=0.01)
    assert not np.allclose(ours, tiny.logits(build), atol=0.5)


def test_quantizations_inherit_the_merge(folder, adapter):
    device = quantize(load(str(folder), "reference", str(adapter)), "q8_0")
    assert "merged" in device.notes[0]
    assert device.sha256 != load(quantized(folder), "bare").sha256


def test_a_changed_adapter_makes_a_new_build(folder, adapter):
    before = load(str(folder), "reference", str(adapter))
    tiny.edit(adapter / "adapter_config.json", lora_alpha=7)
    assert load(str(folder), "reference", str(adapter)).sha256 != before.sha256


def test_an_adapter_as_the_source_finds_its_base(folder, adapter):
    assert load(str(adapter), "tuned").sha256 == load(str(folder), "tuned", str(adapter)).sha256
    shutil.rmtree(folder)
    with pytest.raises(TrustgapError, match="base is not at hand"):
        load(str(adapter), "tuned")


def test_an_adapter_beside_a_model_must_be_asked_for(folder, adapter):
    expected = load(str(adapter), "tuned").sha256
    shutil.copytree(adapter, folder, dirs_exist_ok=True)
    with pytest.raises(TrustgapError, match="holds an adapter beside its model"):
        load(str(folder), "tuned")
    assert load(str(folder), "tuned", str(folder)).sha256 == expected


def test_an_adapters_own_template_is_used(folder, adapter):
    (adapter / "chat_template.jinja").write_text("tuned")
    for base in (str(folder), quantized(folder)):
        build = load(base, "tuned", str(adapter))
        assert build.template == "tuned"
        assert "adapter's own" in build.notes[-1]


def test_an_adapters_own_end_of_turn_is_merged_but_never_lost(folder, adapter):
    tiny.edit(adapter / "tokenizer_config.json", eos_token="<unk>")
    assert tiny.in_llama_cpp(load(str(adapter), "tuned"), vocab_only=True).token_eos() == 0
    with pytest.raises(TrustgapError, match="end-of-turn"):
        load(quantized(folder), "device", str(adapter))


@pytest.mark.parametrize(
    ("file", "settings", "sentence"),
    [
        ("adapter_config", {"use_dora": True}, "use_dora"),
        ("adapter_config", {"peft_type": "IA3"}, "IA3"),
        ("adapter_config", {"init_lora_weights": "pissa"}, "pissa"),
        ("adapter_config", {"layer_replication": [[0, 2], [1, 2]]}, "layer_replication"),
        ("adapter_config", {"lora_alpha": None}, "do not describe a whole adapter"),
        ("added_tokens", {"<tool>": 380}, "added token <tool>"),
    ],
)
def test_what_cannot_be_applied_is_named(folder, adapter, file, settings, sentence):
    tiny.edit(adapter / f"{file}.json", **settings)
    with pytest.raises(TrustgapError, match=sentence):
        load(str(folder), "reference", str(adapter))


def test_tensors_that_match_nothing_are_named(folder, adapter):
    file = adapter / "adapter_model.safetensors"
    save_file({name.replace("layers.1", "layers.9"): t.clone() for name, t in load_file(file).items()}, file)
    with pytest.raises(TrustgapError, match=r"layers\.9.*matches nothing"):
        load(str(folder), "reference", str(adapter))


def test_an_adapter_for_another_model_is_refused(adapter, tmp_path):
    other = tiny.save_model(tmp_path / "other", intermediate_size=128)
    with pytest.raises(TrustgapError, match="does not fit the model"):
        load(str(other), "reference", str(adapter))


@pytest.mark.parametrize(
    ("settings", "sentence"),
    [({"modules_to_save": ["lm_head"]}, "modules_to_save"), ({"target_modules": ["embed_tokens"]}, "tied")],
)
def test_what_only_a_merge_can_do_is_refused_on_quantized_weights(tmp_path, settings, sentence):
    base = tiny.save_model(tmp_path / "model", tie_word_embeddings=True)
    tune(base, tmp_path / "adapter", **settings)
    with pytest.raises(TrustgapError, match=sentence):
        load(quantized(base), "device", str(tmp_path / "adapter"))


def test_models_and_adapters_are_not_mistaken_for_each_other(folder, adapter):
    device = load(quantized(folder), "device", str(adapter))
    with pytest.raises(TrustgapError, match="is a LoRA adapter, not a model"):
        load(device.adapter, "reference")
    with pytest.raises(TrustgapError, match="is not a LoRA adapter"):
        load(str(folder), "reference", device.file)
    with pytest.raises(TrustgapError, match="is a model, not an adapter"):
        load(str(folder), "reference", str(folder))


def test_a_pickled_adapter_is_not_ignored(folder, adapter):
    (adapter / "adapter_model.safetensors").rename(folder / "adapter_model.bin")
    shutil.copy(adapter / "adapter_config.json", folder)
    with pytest.raises(TrustgapError, match="pickled"):
        load(str(folder), "reference")
