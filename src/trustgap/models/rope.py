"""Rotary position settings, in the spellings of transformers 4 and 5."""

from math import pi

import numpy as np
from gguf import Keys

from trustgap.models.checkpoint import Json, UnsupportedError
from trustgap.models.weights import Floats, Tensor, Weights


def rope_of(config: Json) -> Json:
    """The settings as transformers 5 groups them, with none left out."""
    rope: Json = config.get("rope_scaling") or config.get("rope_parameters") or {}
    return rope | {
        "rope_type": rope.get("rope_type") or rope.get("type", "default"),
        "rope_theta": float(rope.get("rope_theta") or config.get("rope_theta", 10_000)),
        "partial_rotary_factor": (config | rope).get("partial_rotary_factor") or 1,
    }


def add_rope(model: Weights, config: Json, scalings: tuple[str, ...], partial: bool = False) -> None:
    """`scalings` and `partial` say what llama.cpp can do for the architecture."""
    rope = rope_of(config)
    share = rope["partial_rotary_factor"]
    size = int(model.get(Keys.Attention.KEY_LENGTH) * share)
    if share != 1 and not (partial and share < 1 and size % 2 == 0):
        raise UnsupportedError(f"a partial_rotary_factor of {share}")
    model.set(Keys.Rope.DIMENSION_COUNT, size)
    model.set(Keys.Rope.FREQ_BASE, rope["rope_theta"])
    match kind := rope["rope_type"]:
        case "default" | "dynamic":  # dynamic scaling starts only beyond the context
            pass
        case _ if kind not in scalings:
            raise UnsupportedError(f"{kind} rope scaling")
        case "llama3":
            model.tensors["rope_freqs.weight"] = Tensor.of(_llama3_slowdown(rope, size))
        case _:
            usual = {"beta_fast": 32, "beta_slow": 1, "truncate": True}
            for setting in (*usual, "attention_factor", "mscale", "mscale_all_dim"):
                if rope.get(setting) not in (None, usual.get(setting)):
                    raise UnsupportedError(f"the rope setting {setting}")
            trained = rope.get("original_max_position_embeddings") or config["max_position_embeddings"]
            model.set(Keys.Rope.SCALING_TYPE, kind)
            model.set(Keys.Rope.SCALING_FACTOR, float(rope["factor"]))
            model.set(Keys.Rope.SCALING_ORIG_CTX_LEN, int(trained))


def _llama3_slowdown(rope: Json, size: int) -> Floats:
    """What each rotary frequency is divided by: `factor` for slow ones, 1 for fast, and a blend between."""
    frequencies = rope["rope_theta"] ** (-np.arange(0, size, 2) / size)
    turns = frequencies * rope["original_max_position_embeddings"] / (2 * pi)
    speed = np.interp(turns, [rope["low_freq_factor"], rope["high_freq_factor"]], [1 / rope["factor"], 1])
    return np.asarray(1 / speed, np.float32)
