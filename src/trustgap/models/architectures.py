"""The architectures that can be converted. Adding one is a row in ARCHITECTURES."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from math import pi

import gguf
import numpy as np
from gguf import Keys

from trustgap.models.checkpoint import Json
from trustgap.models.weights import Floats, Tensor, Weights


class UnsupportedError(Exception):
    """Names the part of a model that has no faithful conversion."""


@dataclass(frozen=True)
class Architecture:
    id: gguf.MODEL_ARCH
    classes: tuple[str, ...]  # as in config.json
    configure: Callable[[Weights, Json], None]  # sets the metadata, and any tensors that follow from it
    arrange: Callable[[Weights, str, Tensor], Tensor]  # puts a tensor's rows in llama.cpp's order

    @property
    def name(self) -> str:
        return gguf.MODEL_ARCH_NAMES[self.id]

    def tensor_name(self, model: Weights, saved_name: str) -> str | None:
        names = _tensor_names(self.id, model.get(Keys.LLM.BLOCK_COUNT))
        return names.get_name(saved_name, try_suffixes=(".weight", ".bias"))


_tensor_names = cache(gguf.get_tensor_name_map)


def _configure_llama(model: Weights, config: Json) -> None:
    if config.get("hidden_act", "silu") not in ("silu", "swish"):
        raise UnsupportedError(f"the activation {config['hidden_act']}")
    heads = config["num_attention_heads"]
    head_size = config.get("head_dim") or config["hidden_size"] // heads
    context = config["max_position_embeddings"]
    for key, value in {
        # llama.cpp gives this family no sliding window, so the two agree only up to the window's length.
        Keys.LLM.CONTEXT_LENGTH: min(context, config.get("sliding_window") or context),
        Keys.LLM.VOCAB_SIZE: config["vocab_size"],
        Keys.LLM.BLOCK_COUNT: config["num_hidden_layers"],
        Keys.LLM.EMBEDDING_LENGTH: config["hidden_size"],
        Keys.LLM.FEED_FORWARD_LENGTH: config["intermediate_size"],
        Keys.Attention.HEAD_COUNT: heads,
        Keys.Attention.HEAD_COUNT_KV: config.get("num_key_value_heads") or heads,
        Keys.Attention.KEY_LENGTH: head_size,
        Keys.Attention.VALUE_LENGTH: head_size,
        Keys.Rope.DIMENSION_COUNT: head_size,
    }.items():
        model.set(key, int(value))
    model.set(Keys.Attention.LAYERNORM_RMS_EPS, float(config.get("rms_norm_eps", 1e-6)))
    _configure_rope(model, config, head_size)


def _configure_rope(model: Weights, config: Json, head_size: int) -> None:
    rope = config.get("rope_scaling") or config.get("rope_parameters") or {}
    base = float(rope.get("rope_theta") or config.get("rope_theta", 10_000))
    model.set(Keys.Rope.FREQ_BASE, base)
    if (config | rope).get("partial_rotary_factor") not in (None, 1):
        raise UnsupportedError("partial_rotary_factor")
    match kind := rope.get("rope_type") or rope.get("type", "default"):
        case "default" | "dynamic":  # dynamic scaling starts only beyond the context
            pass
        case "llama3":
            model.tensors["rope_freqs.weight"] = Tensor.of(_llama3_slowdown(rope, base, head_size))
        case "linear" | "yarn":
            usual = {"beta_fast": 32, "beta_slow": 1, "truncate": True}
            for setting in (*usual, "attention_factor", "mscale", "mscale_all_dim"):
                if rope.get(setting) not in (None, usual.get(setting)):
                    raise UnsupportedError(f"the rope setting {setting}")
            trained = rope.get("original_max_position_embeddings") or config["max_position_embeddings"]
            model.set(Keys.Rope.SCALING_TYPE, kind)
            model.set(Keys.Rope.SCALING_FACTOR, float(rope["factor"]))
            model.set(Keys.Rope.SCALING_ORIG_CTX_LEN, int(trained))
        case _:
            raise UnsupportedError(f"{kind} rope scaling")


def _llama3_slowdown(rope: Json, base: float, head_size: int) -> Floats:
    """What each rotary frequency is divided by: `factor` for slow ones, 1 for fast, and a blend between."""
    frequencies = base ** (-np.arange(0, head_size, 2) / head_size)
    turns = frequencies * rope["original_max_position_embeddings"] / (2 * pi)
    speed = np.interp(turns, [rope["low_freq_factor"], rope["high_freq_factor"]], [1 / rope["factor"], 1])
    return np.asarray(1 / speed, np.float32)


def _pair_rotary_rows(model: Weights, name: str, tensor: Tensor) -> Tensor:
    """transformers rotates a head's first half against its second; llama.cpp rotates neighbours."""
    if ".attn_q." not in name and ".attn_k." not in name:
        return tensor
    head_size = model.get(Keys.Rope.DIMENSION_COUNT)
    order = np.arange(tensor.shape[0]).reshape(-1, 2, head_size // 2).swapaxes(1, 2).ravel()

    def rows(start: int, stop: int) -> Floats:
        wanted = order[start:stop]
        first = int(wanted.min())
        return tensor.rows(first, int(wanted.max()) + 1)[wanted - first]

    return replace(tensor, rows=rows)


ARCHITECTURES = (
    Architecture(
        gguf.MODEL_ARCH.LLAMA, ("LlamaForCausalLM", "MistralForCausalLM"), _configure_llama, _pair_rotary_rows
    ),
)
