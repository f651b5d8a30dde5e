"""Opens the model that training starts from. No pickle is read, and none of a repository's code runs."""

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
    weights = load_file(str(cached_file(base, "model.safetensors")))
    return family.from_pretrained(None, config=config, state_dict=weights, dtype=torch.float32)


def tokenizer_of(base: str) -> Any:
    """Left to itself, transformers offers to run the repository's own."""
    return transformers.AutoTokenizer.from_pretrained(base, trust_remote_code=False)
