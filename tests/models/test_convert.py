import json

import llama_cpp
import pytest
import torch
import transformers
from models import tiny
from safetensors.torch import load_file, save_file
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

from trustgap.errors import TrustgapError
from trustgap.models import is_quantized, load, quantize, weights
from trustgap.models.sources import find

ROUNDING = 0.005
LLAMA3_ROPE = {
    "rope_type": "llama3",
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}
LLAMA3_SPLIT = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
TEKKEN_SPLIT = (
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+"
    r"|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*"
    r"|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)


def split_by(pattern):
    to_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    return pre_tokenizers.Sequence([pre_tokenizers.Split(Regex(pattern), "isolated"), to_bytes])


def sentencepiece():
    trained = Tokenizer(models.BPE())
    trainer = trainers.BpeTrainer(vocab_size=110)
    trained.train_from_iterator([text.replace(" ", "▁") for text in tiny.TEXTS[:2]], trainer)
    learned = json.loads(trained.to_str())["model"]
    pieces = [*tiny.SPECIAL, *(f"<0x{byte:02X}>" for byte in range(256)), *learned["vocab"]]
    vocabulary = {piece: index for index, piece in enumerate(pieces)}
    tokenizer = Tokenizer(models.BPE(vocabulary, [tuple(m) for m in learned["merges"]], byte_fallback=True))
    tokenizer.add_special_tokens(tiny.SPECIAL)
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 1)])
    return tokenizer


def assert_same_tokens(folder, tokenizer, texts=tiny.TEXTS):
    ours = tiny.in_llama_cpp(load(str(folder), "reference"), vocab_only=True)
    for text in texts:
        assert ours.tokenize(text.encode(), add_bos=True, special=True) == tokenizer.encode(text).ids


def test_the_real_model_has_the_tokens_and_logits_of_transformers(model_id):
    build = load(model_id, "reference")
    assert (build.precision, build.context, is_quantized(build)) == ("F16 100%", 8192, False)

    folder = find(model_id)[0]
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    assert build.template == tokenizer.chat_template
    turns = [{"role": "user", "content": tiny.TEXTS[0]}]
    chat = tokenizer.apply_chat_template(turns, add_generation_prompt=True, tokenize=False)
    ours = tiny.in_llama_cpp(build, vocab_only=True)
    for text in (chat, *tiny.TEXTS):
        assert ours.tokenize(text.encode(), add_bos=True, special=True) == tokenizer.encode(text)
    assert tiny.error(build, tiny.in_transformers(folder), tokenizer.encode(chat)) < ROUNDING

    device = quantize(build, "q4_0")
    assert (device.name, device.precision, device.notes) == ("q4_0", "Q4_0 79%, Q8_0 21%", ())


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"tie_word_embeddings": True},
        {"attention_bias": True, "mlp_bias": True},
        {"head_dim": 32, "num_key_value_heads": 4},
        {"dtype": torch.bfloat16, "shard": "50KB"},
        {"family": "mistral", "rope_parameters": {"rope_type": "default", "rope_theta": 500.0}},
        {"rope_parameters": LLAMA3_ROPE | {"rope_theta": 500.0}},
        {"rope_parameters": LLAMA3_ROPE | {"factor": 32.0}, "tie_word_embeddings": True},  # Llama 3.2
        {"rope_parameters": {"rope_type": "linear", "factor": 4.0}},
        {"rope_parameters": {"rope_type": "dynamic", "factor": 4.0}},
        {"rope_parameters": {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 64}},
    ],
    ids=str,
)
def test_tiny_models_have_the_logits_of_transformers(tmp_path, monkeypatch, settings):
    monkeypatch.setattr(weights, "_WEIGHTS_AT_ONCE", 64 * 5)  # so that blocks end inside a head
    folder = tiny.save_model(tmp_path / "model", **settings)
    assert tiny.error(load(str(folder), "reference"), tiny.in_transformers(folder)) < ROUNDING


def test_the_older_form_of_rope_settings_gives_the_same_build(tmp_path):
    folder = tiny.save_model(tmp_path / "model", rope_parameters=LLAMA3_ROPE | {"rope_theta": 500.0})
    newer = load(str(folder), "reference")
    tiny.edit(folder / "config.json", rope_parameters=None, rope_scaling=LLAMA3_ROPE, rope_theta=500)
    assert load(str(folder), "reference").sha256 == newer.sha256


def test_a_sliding_window_limits_the_context(tmp_path):
    folder = tiny.save_model(tmp_path / "model", family="mistral", sliding_window=100)
    assert load(str(folder), "reference").context == 100


@pytest.mark.parametrize(
    ("pattern", "ignore_merges"),
    [
        (None, False),
        (LLAMA3_SPLIT, True),
        (LLAMA3_SPLIT, False),
        (LLAMA3_SPLIT.replace("{1,3}", ""), False),
        (TEKKEN_SPLIT, True),
    ],
    ids=["gpt-2", "llama-bpe", "dbrx", "qwen2", "tekken"],
)
def test_byte_level_tokenizers_give_the_same_tokens(folder, pattern, ignore_merges):
    tokenizer = tiny.byte_level(pattern and split_by(pattern), ignore_merges=ignore_merges)
    tokenizer.add_tokens(["say"])
    tokenizer.save(str(folder / "tokenizer.json"))
    assert_same_tokens(folder, tokenizer)


def test_sentencepiece_gives_the_same_tokens(folder):
    tokenizer = sentencepiece()
    tokenizer.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    tokenizer.save(str(folder / "tokenizer.json"))
    assert_same_tokens(folder, tokenizer)


def test_sentencepiece_with_a_first_space_only_gives_the_same_conversation(folder):
    tokenizer = sentencepiece()
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    tokenizer.save(str(folder / "tokenizer.json"))
    assert_same_tokens(folder, tokenizer, [f"<s>{text}" for text in tiny.TEXTS])


def test_every_end_of_turn_token_ends_a_reply(folder):
    tiny.edit(folder / "generation_config.json", eos_token_id=[300, 301])
    model = tiny.in_llama_cpp(load(str(folder), "reference"), vocab_only=True)
    vocabulary = llama_cpp.llama_model_get_vocab(model.model)
    assert [token for token in range(384) if llama_cpp.llama_vocab_is_eog(vocabulary, token)] == [2, 300, 301]


def test_templates_are_found_in_each_place(folder):
    named = [{"name": "tool_use", "template": "tools"}, {"name": "default", "template": "plain"}]
    tiny.edit(folder / "tokenizer_config.json", chat_template=named)
    assert load(str(folder), "reference").template == "plain"
    (folder / "chat_template.jinja").write_text("from its own file")
    assert load(str(folder), "reference").template == "from its own file"


@pytest.mark.parametrize(
    ("file", "settings", "sentence"),
    [
        ("config", {"architectures": ["MambaForCausalLM"]}, "MambaForCausalLM.*convert_hf_to_gguf"),
        ("config", {"quantization_config": {"quant_method": "awq"}}, "already quantized"),
        ("config", {"hidden_act": "gelu"}, "activation gelu"),
        ("config", {"rope_parameters": {"rope_type": "longrope"}}, "longrope"),
        ("config", {"num_hidden_layers": 3}, "blk.2.* is missing"),
        ("config", {"num_hidden_layers": 1}, "unknown tensor"),
        ("config", {"vocab_size": 100}, "has no embedding"),
        ("config", {"hidden_size": None}, "do not describe a whole model"),
        ("config", {"max_position_embeddings": -1}, "context_length cannot be -1"),
        ("generation_config", {"eos_token_id": [5, 6, 7]}, "more than three end-of-turn"),
        ("tokenizer", {"pre_tokenizer": {"type": "Whitespace"}}, "unknown pre-tokenizer.*convert_hf_to_gguf"),
        ("tokenizer", {"pre_tokenizer": None}, "unknown pre-tokenizer"),
        ("tokenizer", {"normalizer": {"type": "Lowercase"}}, "Lowercase normalizer"),
        ("tokenizer", {"model": {"type": "Unigram"}}, "Unigram"),
        ("tokenizer_config", {"chat_template": None}, "no chat template"),
    ],
)
def test_what_cannot_be_converted_is_named(folder, file, settings, sentence):
    tiny.edit(folder / f"{file}.json", **settings)
    with pytest.raises(TrustgapError, match=sentence):
        load(str(folder), "reference")


@pytest.mark.parametrize(
    ("head", "sentence"),
    [
        (None, "output.weight' is missing"),
        (torch.zeros(384, 64, dtype=torch.int8), "stores lm_head.weight as I8"),
        (torch.full((384, 64), 1e6), "not finite in F16"),
        (torch.full((384, 64), torch.nan), "not finite in F16"),
    ],
)
def test_unusable_tensors_are_named(folder, head, sentence):
    tensors = load_file(folder / "model.safetensors") | {"lm_head.weight": head}
    save_file({name: t.clone() for name, t in tensors.items() if t is not None}, folder / "model.safetensors")
    with pytest.raises(TrustgapError, match=sentence):
        load(str(folder), "reference")


@pytest.mark.parametrize("name", ["model.safetensors", "config.json", "tokenizer.json"])
def test_a_truncated_file_is_named(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-20])
    with pytest.raises(TrustgapError, match=f"{name} is damaged"):
        load(str(folder), "reference")
