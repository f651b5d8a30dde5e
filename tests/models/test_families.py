"""Each family beside Llama, against transformers on a tiny model with random weights, norms and biases."""

import json
import shutil
from functools import cache

import pytest
import torch
import transformers
from models import tiny
from safetensors.torch import load_file, save_file

from trustgap.errors import TrustgapError
from trustgap.models import load, quantize, weights
from trustgap.models.architectures import ARCHITECTURES

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:peft")

ROUNDING = 0.005
# The window is far shorter than the prompt, and llama.cpp would guess another scalar.
GEMMA2 = {"head_dim": 32, "sliding_window": 8, "query_pre_attn_scalar": 64}
GEMMA3 = GEMMA2 | {
    "num_hidden_layers": 6,
    "rope_parameters": {
        "full_attention": {"rope_type": "linear", "factor": 8.0, "rope_theta": 1e6},
        "sliding_attention": {"rope_type": "default", "rope_theta": 100.0},
    },
}
FAMILIES = {
    "gemma": {"head_dim": 32, "num_key_value_heads": 1},
    "gemma2": GEMMA2 | {"attn_logit_softcapping": 2.0, "final_logit_softcapping": 3.0},
    "gemma3_text": GEMMA3,
    "gemma3": GEMMA3,
    "phi": {"rope_parameters": {"rope_theta": 500.0, "partial_rotary_factor": 0.4}},
    "gpt_neox": {"rope_parameters": {"rope_theta": 500.0, "partial_rotary_factor": 0.5}},
    "qwen2": {"tie_word_embeddings": True, "rope_parameters": {"rope_theta": 500.0}},
    "qwen3": {"head_dim": 32},
}
YARN = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 64}


@pytest.fixture(scope="module")
def _saved(tmp_path_factory):
    return cache(
        lambda family: tiny.save_model(tmp_path_factory.mktemp(family), family=family, **FAMILIES[family])
    )


@pytest.fixture
def model(_saved, tmp_path, family):
    return shutil.copytree(_saved(family), tmp_path / "model")


def build_of(folder, adapter=None):
    return load(str(folder), "reference", adapter and str(adapter))


def change_tensors(folder, change):
    file = folder / "model.safetensors"
    save_file({name: tensor.clone() for name, tensor in change(load_file(file)).items()}, file)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_family_and_its_quantizations_have_the_logits_of_transformers(model):
    build, expected = build_of(model), tiny.in_transformers(model)
    assert tiny.error(build, expected) < ROUNDING
    for kind in ("q4_0", "q4f16_1"):
        device = quantize(build, kind)
        assert device.precision.startswith("Q4_0")
        assert ROUNDING < tiny.error(device, expected) < 0.6  # unrelated logits give 1.4


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        ("gpt_neox", {"use_parallel_residual": False, "rope_parameters": {"partial_rotary_factor": 1.0}}),
        ("gpt_neox", {"tie_word_embeddings": True}),
        ("phi", {"tie_word_embeddings": True, "rope_parameters": YARN}),
        ("qwen3", {"tie_word_embeddings": True, "rope_parameters": YARN}),
        ("gemma2", {"rope_parameters": {"rope_type": "linear", "factor": 4.0}}),
        ("gemma3_text", {"num_hidden_layers": 2, "layer_types": ["full_attention", "sliding_attention"]}),
        (
            "gemma3_text",
            {"num_hidden_layers": 2, "tie_word_embeddings": False, "final_logit_softcapping": 2.0},
        ),
    ],
    ids=str,
)
def test_other_settings_have_the_logits_of_transformers(tmp_path, monkeypatch, family, settings):
    monkeypatch.setattr(weights, "_WEIGHTS_AT_ONCE", 64 * 21)  # so that blocks end inside a head
    folder = tiny.save_model(tmp_path / "model", family=family, **FAMILIES[family] | settings)
    assert tiny.error(build_of(folder), tiny.in_transformers(folder)) < ROUNDING


OLDER_GEMMA3 = {"rope_scaling": {"rope_type": "linear", "factor": 8.0}, "rope_local_base_freq": 100}


@pytest.mark.parametrize(
    ("family", "older"),
    [
        ("gemma", {"hidden_act": "gelu", "hidden_activation": None, "rope_scaling": None}),
        ("gemma2", {"hidden_act": "gelu_pytorch_tanh", "rope_theta": 10000.0}),
        ("gemma3_text", OLDER_GEMMA3 | {"rope_theta": 1000000, "sliding_window_pattern": 6}),
        ("gemma3", OLDER_GEMMA3),
        ("phi", {"partial_rotary_factor": 0.4, "rope_theta": 500.0, "rope_scaling": None}),
        ("gpt_neox", {"rotary_pct": 0.5, "rotary_emb_base": 500}),
        (
            "qwen2",
            {"rope_theta": 500.0, "sliding_window": 8, "max_window_layers": 1, "tie_word_embeddings": True},
        ),
    ],
)
def test_the_spellings_of_transformers_4_give_the_same_build(model, older):
    newer = build_of(model)
    config = json.loads((model / "config.json").read_text())
    text = config.get("text_config", config)
    for setting in ("rope_parameters", "layer_types", "partial_rotary_factor", "tie_word_embeddings"):
        config.pop(setting, None)
        text.pop(setting, None)
    text |= older
    (model / "config.json").write_text(json.dumps(config))
    assert build_of(model).sha256 == newer.sha256


@pytest.mark.parametrize(
    "architecture", [each for each in ARCHITECTURES if each.defaults], ids=lambda each: each.name
)
def test_what_a_config_leaves_out_is_what_transformers_assumes(architecture):
    config = getattr(transformers, architecture.classes[0]).config_class().to_dict()
    config |= config["rope_parameters"].get("full_attention", config["rope_parameters"])
    assert architecture.defaults == {setting: config[setting] for setting in architecture.defaults}


@pytest.mark.parametrize("family", ["gpt_neox"])
def test_the_masks_that_old_checkpoints_saved_are_left_out(model):
    before = build_of(model)
    masks = {"bias": torch.ones(1, 1, 8, 8, dtype=torch.bool), "masked_bias": torch.tensor(-1e9)}
    change_tensors(
        model, lambda saved: saved | {f"gpt_neox.layers.0.attention.{n}": t for n, t in masks.items()}
    )
    assert build_of(model).sha256 == before.sha256


@pytest.mark.parametrize("family", ["gemma"])
def test_a_head_that_llama_cpp_would_ignore_must_equal_the_embedding(model):
    before = build_of(model)
    change_tensors(model, lambda saved: saved | {"lm_head.weight": saved["model.embed_tokens.weight"]})
    assert build_of(model).sha256 == before.sha256
    change_tensors(model, lambda saved: saved | {"lm_head.weight": saved["lm_head.weight"] * 2})
    with pytest.raises(TrustgapError, match="lm_head that is not tied"):
        build_of(model)


@pytest.mark.parametrize("family", ["qwen2"])
def test_a_window_that_llama_cpp_lacks_limits_the_context(model):
    tiny.edit(model / "config.json", use_sliding_window=True, sliding_window=100, layer_types=None)
    assert build_of(model).context == 256
    tiny.edit(model / "config.json", max_window_layers=1)
    assert build_of(model).context == 100


@pytest.mark.parametrize(
    ("family", "settings", "sentence"),
    [
        ("gemma", {"use_bidirectional_attention": True}, "use_bidirectional_attention"),
        ("gemma2", {"attn_logit_softcapping": None}, "no attn_logit_softcapping"),
        ("gemma2", {"hidden_activation": "relu"}, "activation relu"),
        ("gemma2", {"layer_types": ["chunked_attention"] * 2}, "layer_types"),
        ("gemma3_text", {"rope_scaling": YARN}, "yarn rope scaling"),
        ("gemma3_text", {"rope_parameters": YARN}, "not given by layer type"),
        ("gemma3_text", {"rope_parameters": {"sliding_attention": YARN}}, "in sliding layers"),
        ("phi", {"qk_layernorm": True}, "qk_layernorm"),
        ("phi", {"rope_parameters": {"partial_rotary_factor": 0.2}}, "partial_rotary_factor of 0.2"),
        ("gpt_neox", {"attention_bias": False}, "no attention_bias"),
        ("qwen2", {"head_dim": 32}, "head_dim of 32"),
        ("qwen2", {"rope_scaling": {"rope_type": "llama3"}}, "llama3 rope scaling"),
        ("qwen3", {"attention_bias": True}, "attention_bias"),
        ("qwen3", {"partial_rotary_factor": 0.5}, "partial_rotary_factor"),
    ],
)
def test_what_llama_cpp_cannot_follow_is_named(model, settings, sentence):
    tiny.edit(model / "config.json", **settings)
    with pytest.raises(TrustgapError, match=f"{sentence}.*cannot be converted"):
        build_of(model)


@pytest.mark.parametrize("family", FAMILIES)
def test_an_adapter_is_merged_and_attached_as_peft_applies_it(model, tmp_path):
    tuned = tiny.tune(model, tmp_path / "adapter")
    bare = quantize(build_of(model), "q8_0")
    assert tiny.error(build_of(model, tmp_path / "adapter"), tuned) < 0.01
    assert tiny.error(build_of(bare.file, tmp_path / "adapter"), tuned) < 0.15 < 0.4 < tiny.error(bare, tuned)


@pytest.mark.parametrize("family", ["gemma3_text"])
def test_an_adapter_may_change_gemmas_norms_and_scaled_embedding(model, tmp_path):
    tuned = tiny.tune(
        model, tmp_path / "adapter", target_modules=["embed_tokens"], modules_to_save=["q_norm"]
    )
    assert tiny.error(build_of(model, tmp_path / "adapter"), tuned) < 0.01


@pytest.mark.parametrize("family", ["gemma"])
def test_an_adapter_cannot_untie_what_llama_cpp_keeps_tied(model, tmp_path):
    tiny.tune(model, tmp_path / "adapter", target_modules=["lm_head"])
    with pytest.raises(TrustgapError, match="tied embedding or head of gemma"):
        build_of(model, tmp_path / "adapter")
