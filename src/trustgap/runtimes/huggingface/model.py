"""Loads weights from the very files that a build's hash covers, and refuses any that do not fit."""

from copy import deepcopy
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors.torch import load_file

from trustgap.errors import TrustgapError
from trustgap.extras import needing
from trustgap.machine import check_memory
from trustgap.models.checkpoint import read_json, tensors_in
from trustgap.models.files import brief
from trustgap.runtimes.huggingface.builds import Folders, unloadable
from trustgap.runtimes.huggingface.contexts import SHARING

_HALVES = {"BF16": torch.bfloat16, "F16": torch.float16}


def placement(precision: str) -> tuple[str, torch.dtype]:
    """A GPU computes in the type of the weights. Most CPUs only emulate 16 bits, so they use 32."""
    device = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    return device, torch.float32 if device == "cpu" else _HALVES.get(precision.split()[0], torch.float32)


def load_model(folders: Folders, device: str, dtype: torch.dtype) -> Any:
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    config = folders.config()
    family: Any = transformers.MODEL_FOR_CAUSAL_LM_MAPPING[type(config)]
    if family.config_class is not type(config):  # the text half of a model that also sees
        config = config.get_text_config()
    # Only plain attention caps its scores, as Gemma 2 does.
    fused = config.model_type in SHARING and not getattr(config, "attn_logit_softcapping", None)
    if device == "cpu":  # on the way to a GPU the weights stay mapped from their files
        _check_room(folders.model, family, config, dtype)
    try:
        # Given the folder, transformers would follow its settings to other files, pickles among them.
        model, report = family.from_pretrained(
            None,
            config=config,
            state_dict={
                name: tensor for shard in folders.shards() for name, tensor in load_file(shard).items()
            },
            dtype=dtype,
            attn_implementation="sdpa" if fused else "eager",
            output_loading_info=True,
            ignore_mismatched_sizes=True,  # or it would not say which
        )
    except Exception as error:  # each family fails in its own way
        raise unloadable(folders.model, error) from error
    # transformers fills these with random numbers.
    if unfit := [*report["missing_keys"], *(name for name, *_ in report["mismatched_keys"])]:
        raise unloadable(folders.model, f"{min(unfit)} is missing, or not of the size in config.json")
    if folders.adapter:
        _adapt(model, folders.adapter)
    try:
        return model.to(device).eval()
    except RuntimeError as error:
        raise TrustgapError(
            f"{folders.model} does not go onto the {device} device ({brief(error)}); free some of its memory."
        ) from error


def _check_room(folder: Path, family: Any, config: Any, dtype: torch.dtype) -> None:
    """By the settings and not the files, since transformers makes whatever the files lack."""
    try:
        with torch.device("meta"):
            count = family(deepcopy(config)).num_parameters()
    except Exception as error:  # each family fails in its own way
        raise unloadable(folder, error) from error
    check_memory(count * dtype.itemsize, f"{folder}, in {str(dtype).removeprefix('torch.')},")


def _adapt(model: Any, folder: Path) -> None:
    """In place."""
    with needing("hf"):
        import peft

    saved = read_json(folder / "adapter_config.json")
    tensors_in(folder / "adapter_model.safetensors")  # were it gone, PEFT would look for a pickle
    # The others add tokens to a prompt, switch on in its middle, or import a module that they name.
    if (
        saved.get("peft_type") != "LORA"
        or saved.get("alora_invocation_tokens")
        or saved.get("megatron_config")
    ):
        raise TrustgapError(
            f"The adapter {folder} is not a LoRA that applies to every token; serve the model, and name the server."
        )
    try:
        tuned = peft.PeftModel(model, peft.LoraConfig.from_pretrained(str(folder)))
        report = tuned.load_adapter(str(folder), "default", torch_device="cpu")
        if unfit := [*report.missing_keys, *report.unexpected_keys]:
            raise ValueError(f"only one of them has {min(unfit)}")
    except Exception as error:  # PEFT's own, and PyTorch's
        raise TrustgapError(
            f"The adapter {folder} does not fit the model ({brief(error)}); "
            "name the base model that it was trained on."
        ) from error
