"""Turns each family's config.json into llama.cpp's metadata, or names what llama.cpp cannot follow."""

from math import sqrt

from gguf import Keys

from trustgap.models.arranging import QUERY_GAIN
from trustgap.models.checkpoint import Json, UnsupportedError
from trustgap.models.rope import add_rope, rope_of
from trustgap.models.weights import Weights

_SLIDING, _FULL = "sliding_attention", "full_attention"


def llama(model: Weights, config: Json) -> None:
    _add_sizes(model, config, limit=config.get("sliding_window"))
    # Builds are known by their bytes, so this key keeps its place before the next.
    model.set(Keys.Rope.DIMENSION_COUNT, model.get(Keys.Attention.KEY_LENGTH))
    _add_rms_norm(model, config)
    add_rope(model, config, ("linear", "yarn", "llama3"))


def qwen(model: Weights, config: Json) -> None:
    slides = config["num_hidden_layers"] > config.get("max_window_layers", 28)
    if kinds := config.get("layer_types"):
        slides = _SLIDING in kinds
    window = config.get("sliding_window", 4096) if config.get("use_sliding_window") and slides else None
    _add_sizes(model, config, limit=window)
    _add_rms_norm(model, config)
    add_rope(model, config, ("linear", "yarn"))


def qwen2(model: Weights, config: Json) -> None:
    qwen(model, config)
    _check_heads_fill_the_width(model)


def gemma(model: Weights, config: Json) -> None:
    _add_sizes(model, config)
    _add_rms_norm(model, config)
    add_rope(model, config, ("linear",))


def gemma2(model: Weights, config: Json) -> None:
    gemma(model, config)
    _add_windows(model, config, period=2)
    _add_query_gain(model, config, layers_of_27b=46)
    for key, setting in (
        (Keys.LLM.ATTN_LOGIT_SOFTCAPPING, "attn_logit_softcapping"),
        (Keys.LLM.FINAL_LOGIT_SOFTCAPPING, "final_logit_softcapping"),
    ):
        if not config[setting]:
            raise UnsupportedError(f"no {setting}")
        model.set(key, float(config[setting]))


def gemma3(model: Weights, config: Json) -> None:
    ropes = config.get("rope_parameters") or {}
    if not all(isinstance(rope, dict | None) for rope in ropes.values()):
        raise UnsupportedError("rope_parameters that are not given by layer type")
    full = (ropes.get(_FULL) or {}) | (config.get("rope_scaling") or {})
    gemma(model, config | {"rope_parameters": full, "rope_scaling": None})
    base = config.get("rope_local_base_freq", 10_000)
    local = rope_of({"rope_parameters": ropes.get(_SLIDING), "rope_theta": base})
    if local["rope_type"] != "default":
        raise UnsupportedError(f"{local['rope_type']} rope scaling in sliding layers")
    model.set(Keys.Rope.FREQ_BASE_SWA, local["rope_theta"])
    _add_windows(model, config, period=6)
    _add_query_gain(model, config, layers_of_27b=62)
    # transformers' multimodal class never caps its logits.
    if (cap := config.get("final_logit_softcapping")) and "text_config" not in config:
        model.set(Keys.LLM.FINAL_LOGIT_SOFTCAPPING, float(cap))


def phi(model: Weights, config: Json) -> None:
    _add_sizes(model, config)
    _check_heads_fill_the_width(model)
    model.set(Keys.Attention.LAYERNORM_EPS, float(config.get("layer_norm_eps", 1e-5)))
    add_rope(model, config, ("linear", "yarn"), partial=True)


def gpt_neox(model: Weights, config: Json) -> None:
    if not config.get("attention_bias", True):
        raise UnsupportedError("no attention_bias")
    older = {"rotary_pct": "partial_rotary_factor", "rotary_emb_base": "rope_theta"}
    renamed = {new: config[old] for old, new in older.items() if old in config}
    phi(model, config | renamed | {"num_key_value_heads": None})
    model.set(Keys.LLM.USE_PARALLEL_RESIDUAL, bool(config["use_parallel_residual"]))


def _add_sizes(model: Weights, config: Json, limit: int | None = None) -> None:
    """`limit` is a sliding window that llama.cpp lacks for the family, so the two agree only that far."""
    heads = config["num_attention_heads"]
    head_size = config.get("head_dim") or config["hidden_size"] // heads
    context = config["max_position_embeddings"]
    for key, value in {
        Keys.LLM.CONTEXT_LENGTH: min(context, limit or context),
        Keys.LLM.VOCAB_SIZE: config["vocab_size"],
        Keys.LLM.BLOCK_COUNT: config["num_hidden_layers"],
        Keys.LLM.EMBEDDING_LENGTH: config["hidden_size"],
        Keys.LLM.FEED_FORWARD_LENGTH: config["intermediate_size"],
        Keys.Attention.HEAD_COUNT: heads,
        Keys.Attention.HEAD_COUNT_KV: config.get("num_key_value_heads") or heads,
        Keys.Attention.KEY_LENGTH: head_size,
        Keys.Attention.VALUE_LENGTH: head_size,
    }.items():
        model.set(key, int(value))


def _add_rms_norm(model: Weights, config: Json) -> None:
    model.set(Keys.Attention.LAYERNORM_RMS_EPS, float(config.get("rms_norm_eps", 1e-6)))


def _check_heads_fill_the_width(model: Weights) -> None:
    head_size = model.get(Keys.Attention.KEY_LENGTH)
    if head_size * model.get(Keys.Attention.HEAD_COUNT) != model.get(Keys.LLM.EMBEDDING_LENGTH):
        raise UnsupportedError(f"a head_dim of {head_size} that is not its share of hidden_size")


def _add_windows(model: Weights, config: Json, period: int) -> None:
    """llama.cpp takes the last layer of each `period` to see everything, unless it is told otherwise."""

    def pattern(every: int) -> list[str]:
        return [_SLIDING if (layer + 1) % every else _FULL for layer in range(config["num_hidden_layers"])]

    kinds = config.get("layer_types") or pattern(config.get("sliding_window_pattern", period))
    if len(kinds) != config["num_hidden_layers"] or not set(kinds) <= {_SLIDING, _FULL}:
        raise UnsupportedError("layer_types that are not sliding or full attention for each layer")
    model.set(
        Keys.Attention.SLIDING_WINDOW, int(config["sliding_window"] or config["max_position_embeddings"])
    )
    if kinds != pattern(period):
        model.set(Keys.Attention.SLIDING_WINDOW_PATTERN, [kind == _SLIDING for kind in kinds])


def _add_query_gain(model: Weights, config: Json, layers_of_27b: int) -> None:
    """llama.cpp guesses query_pre_attn_scalar from the depth. The weights make up for a wrong guess."""
    guess = model.get(Keys.Attention.KEY_LENGTH)
    if config["num_hidden_layers"] == layers_of_27b:
        guess = config["hidden_size"] // config["num_attention_heads"]
    if guess != config["query_pre_attn_scalar"]:
        model.set(QUERY_GAIN, sqrt(guess / config["query_pre_attn_scalar"]))
