"""Opens the model that training starts from. No pickle is read, and none of a repository's code runs."""

import json
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors.torch import load_file
from transformers.utils.hub import cached_file


def encoder_of(base: str) -> Any:
    """Given the folder, transformers would follow its settings to other files, and to kernels to download."""
    saved = transformers.PreTrainedConfig.get_config_dict(base)[0]
    plain = {key: saved[key] for key in saved if not key.endswith(("_implementation", "quantization_config"))}
    config = transformers.CONFIG_MAPPING[saved["model_type"]].from_dict(plain)
    family: Any = transformers.MODEL_MAPPING[type(config)]
    weights = {name: tensor for shard in _shards(base) for name, tensor in load_file(shard).items()}
    return family.from_pretrained(None, config=config, state_dict=weights, dtype=torch.float32)


def tokenizer_of(base: str) -> Any:
    """Left to itself, transformers offers to run the repository's own."""
    return transformers.AutoTokenizer.from_pretrained(base, trust_remote_code=False)


def _shards(base: str) -> list[str]:
    try:
        return [str(cached_file(base, "model.safetensors"))]
    except OSError:
        index = json.loads(Path(str(cached_file(base, "model.safetensors.index.json"))).read_bytes())
        return [str(cached_file(base, name)) for name in sorted(set(index["weight_map"].values()))]
