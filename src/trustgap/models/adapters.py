"""Reads a PEFT folder or a GGUF LoRA as changes to one model's tensors, and refuses what it would lose."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import sqrt
from pathlib import Path

import gguf
import re2
from gguf import Keys

from trustgap.errors import TrustgapError
from trustgap.models.architectures import architecture_of, is_for_text
from trustgap.models.checkpoint import Json, UnsupportedError, read_json, read_tensors
from trustgap.models.files import brief
from trustgap.models.vocabulary import END_KEYS, IMAGE_TOKEN, chat_template, special_token
from trustgap.models.weights import EMBEDDING, Floats, Tensor, Weights, read

_FACTOR = re.compile(r"(?P<module>.+)\.lora_(?P<embedding>embedding_)?A(?P<end>\.weight)?")
# PEFT names its variants of LoRA `use_...` or `..._config`, so new ones are refused too.
_VARIANT = re.compile(
    r"use_(?!rslora).+|(?!eva_).+_config|lora_bias|layer_replication|target_parameters|fan_in_fan_out"
    r"|alora_invocation_tokens|trainable_token_indices|ensure_weight_tying"
)
# The others, such as PiSSA, subtract their start from the base, so the adapter needs that changed base.
_STARTS_THAT_KEEP_THE_BASE = (True, False, "gaussian", "eva", "orthogonal")


@dataclass
class Adapter:
    factors: dict[str, tuple[Floats, Floats]] = field(default_factory=dict)  # a tensor gains their product
    replacements: dict[str, Tensor] = field(default_factory=dict)
    template: str = ""
    end: int | None = None  # an end-of-turn token that the base does not have as one


def read_adapter(files: Sequence[Path], model: Weights, source: str) -> Adapter:
    if files[0].name == "adapter_config.json":
        return _read_peft(files[0].parent, model, source)
    return _read_gguf(read(files), model, source)


def _read_gguf(lora: Weights, model: Weights, source: str) -> Adapter:
    if lora.get(Keys.General.TYPE) != gguf.GGUFType.ADAPTER or lora.get(Keys.Adapter.TYPE) != "lora":
        raise TrustgapError(f"{source} is not a LoRA adapter; pass a PEFT folder or a GGUF LoRA.")
    if (ours := model.get(Keys.General.ARCHITECTURE)) != (theirs := lora.get(Keys.General.ARCHITECTURE)):
        raise TrustgapError(f"{source} is for a {theirs} model, not a {ours} one; name its own base model.")
    if lora.get(Keys.Adapter.ALORA_INVOCATION_TOKENS):
        raise UnsupportedError("alora_invocation_tokens")
    adapter = Adapter(template=lora.get(Keys.Tokenizer.CHAT_TEMPLATE, ""))
    alpha, unused = lora.get(Keys.Adapter.LORA_ALPHA), dict(lora.tensors)
    for name in [name.removesuffix(".lora_a") for name in unused if name.endswith(".lora_a")]:
        a, b = (unused.pop(f"{name}.lora_{side}").values() for side in "ab")
        scale = alpha / b.shape[-1] if alpha else 1
        adapter.factors[name] = (a * scale, b.T) if name == EMBEDDING else (b * scale, a)
    if unused:
        raise UnsupportedError(f"the tensor {min(unused)}")
    return adapter


def _read_peft(folder: Path, model: Weights, source: str) -> Adapter:
    config = read_json(folder / "adapter_config.json")
    _check_plain(config)
    _check_tokens(folder, model)
    if (architecture := architecture_of(model)) is None:
        raise TrustgapError(
            f"{source} is a PEFT adapter, which cannot be converted for a "
            f"{model.get(Keys.General.ARCHITECTURE)} model; "
            "convert it with llama.cpp's convert_lora_to_gguf.py and pass the GGUF file."
        )

    def placed(saved_name: str, tensor: Tensor) -> tuple[str, Tensor]:
        if (name := architecture.tensor_name(model, saved_name)) is None:
            raise UnsupportedError(f"the tensor {saved_name}, which matches nothing in the model")
        return name, architecture.arrange(model, name, tensor)

    saved = read_tensors([folder / "adapter_model.safetensors"], is_for_text)
    unused = {name.removeprefix("base_model.model."): tensor for name, tensor in saved.items()}
    adapter = Adapter(template=chat_template(folder), end=_new_end(folder, model))
    for match in filter(None, map(_FACTOR.fullmatch, sorted(unused))):
        module, stem = match["module"], f"{match['module']}.lora_{match['embedding'] or ''}"
        a, b = (unused.pop(f"{stem}{side}{match['end'] or ''}").values() for side in "AB")
        left, right = (a.T, b.T) if match["embedding"] else (b, a)
        name, arranged = placed(f"{module}.weight", Tensor.of(left * _scale(config, module, rank=len(a))))
        adapter.factors[name] = arranged.values(), right
    # What is left was trained whole: modules_to_save, biases, or a saved embedding.
    adapter.replacements = dict(placed(name.replace(".base_layer.", "."), t) for name, t in unused.items())
    return adapter


def _scale(config: Json, module: str, rank: int) -> float:
    patterns = config.get("alpha_pattern") or {}
    matches = (alpha for pattern, alpha in patterns.items() if _names(pattern, module))
    return float(next(matches, config["lora_alpha"])) / (sqrt(rank) if config.get("use_rslora") else rank)


def _names(pattern: str, module: str) -> bool:
    """Not by `re`, which a short pattern can keep busy for years."""
    options = re2.Options()
    options.log_errors = False
    try:
        return bool(re2.fullmatch(rf"(.*\.)?({pattern})", module, options))
    except re2.error as error:
        raise UnsupportedError(f"the pattern {brief(pattern)}") from error


def _check_plain(config: Json) -> None:
    if config["peft_type"] != "LORA":
        raise UnsupportedError(f"{config['peft_type']} in place of LoRA")
    if (start := config.get("init_lora_weights", True)) not in _STARTS_THAT_KEEP_THE_BASE:
        raise UnsupportedError(f"init_lora_weights={start}")
    for setting, value in config.items():
        if value and _VARIANT.fullmatch(setting):
            raise UnsupportedError(setting)


def _check_tokens(folder: Path, model: Weights) -> None:
    decoder = read_json(folder / "tokenizer_config.json").get("added_tokens_decoder", {})
    added = [
        *(
            (entry["id"], entry["content"])
            for entry in read_json(folder / "tokenizer.json").get("added_tokens", [])
        ),
        *((int(index), entry["content"]) for index, entry in decoder.items()),
        *((index, text) for text, index in read_json(folder / "added_tokens.json").items()),
    ]
    tokens = model.get(Keys.Tokenizer.LIST)
    for index, text in added:
        if tokens[index : index + 1] != [text] and text != IMAGE_TOKEN:
            raise UnsupportedError(f"the added token {text}")


def _new_end(folder: Path, model: Weights) -> int | None:
    if (text := special_token(folder, "eos")) is None:
        return None
    if text not in (tokens := model.get(Keys.Tokenizer.LIST)):
        raise UnsupportedError(f"the added token {text}")
    end: int = tokens.index(text)
    return None if end in map(model.get, END_KEYS) else end
