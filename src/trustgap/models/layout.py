"""Tells from the names of a folder's or repository's files what it holds, and which files matter."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from trustgap.core import Revision
from trustgap.errors import TrustgapError

CONVERT_ELSEWHERE = "convert it with llama.cpp's convert_hf_to_gguf.py and pass the GGUF file"

_PART = re.compile(r"-\d{5}-of-(\d{5})(?=\.\w+$)")
_TOKENIZER = (
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "chat_template.jinja",
    "chat_template.json",
    "generation_config.json",
)


@dataclass(frozen=True)
class Layout:
    """The files of a GGUF, or of a safetensors model, a PEFT adapter or both."""

    gguf: tuple[str, ...] = ()
    model: tuple[str, ...] = ()
    adapter: tuple[str, ...] = ()
    revisions: tuple[Revision, ...] = ()  # one, if they came from the hub

    @property
    def files(self) -> list[str]:
        return [*self.gguf, *self.model, *self.adapter]


def layout_of(names: Collection[str], source: str) -> Layout:
    tokenizer = [name for name in _TOKENIZER if name in names]
    model = _model_files(names, source)
    adapter = _adapter_files(names, source)
    if model or adapter:
        return Layout(
            model=(*model, *tokenizer) if model else (), adapter=(*adapter, *tokenizer) if adapter else ()
        )
    ggufs = sorted({parts(name)[0] for name in names if name.lower().endswith(".gguf")})
    if len(ggufs) == 1:
        return Layout(gguf=parts(ggufs[0]))
    if ggufs:
        raise TrustgapError(
            f"{source} holds several GGUF files ({', '.join(ggufs)}); "
            f"name one, as in {source.rstrip('/')}/{ggufs[0]}."
        )
    if any(Path(name).suffix in {".bin", ".pt", ".pth", ".ckpt"} for name in names):
        raise TrustgapError(
            f"{source} has only pickled weights, which can run code when opened; "
            f"save it as safetensors, or {CONVERT_ELSEWHERE}."
        )
    raise TrustgapError(
        f"{source} holds no model.safetensors, adapter_model.safetensors or GGUF file; "
        "name the folder or file that has the weights."
    )


def parts(name: str) -> tuple[str, ...]:
    """Every part of a file that is split as in `model-00001-of-00003.gguf`, or else the file itself."""
    if not (match := _PART.search(name)) or not int(match[1]):
        return (name,)
    return tuple(_PART.sub(f"-{index + 1:05}-of-{match[1]}", name) for index in range(int(match[1])))


def _model_files(names: Collection[str], source: str) -> list[str]:
    if "model.safetensors" in names:
        weights = ["model.safetensors"]
    elif shards := {
        part for name in names if fnmatch(name, "model*-of-*.safetensors") for part in parts(name)
    }:
        weights = sorted(shards)
    else:
        return []
    for needed in ("config.json", "tokenizer.json"):
        if needed not in names:
            raise TrustgapError(
                f"{source} has no {needed}; save the model and its tokenizer there with transformers, "
                f"or {CONVERT_ELSEWHERE}."
            )
    return ["config.json", *weights]


def _adapter_files(names: Collection[str], source: str) -> list[str]:
    needed = ["adapter_config.json", "adapter_model.safetensors"]
    missing = [name for name in needed if name not in names]
    if len(missing) == 1:
        raise TrustgapError(
            f"The adapter in {source} has no {missing[0]}; "
            "save it again with PEFT as safetensors, since pickled weights are never opened."
        )
    return [] if missing else needed
