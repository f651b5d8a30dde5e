"""Converts a safetensors model to an F16 GGUF."""

from collections.abc import Sequence
from pathlib import Path

import gguf
import numpy as np
from gguf import Keys

from trustgap.errors import TrustgapError
from trustgap.models.architectures import ARCHITECTURES, Architecture, is_for_text
from trustgap.models.checkpoint import (
    MALFORMED,
    Json,
    UnsupportedError,
    already_quantized,
    explain,
    read_config,
    read_tensors,
)
from trustgap.models.layout import CONVERT_ELSEWHERE
from trustgap.models.vocabulary import add_vocabulary
from trustgap.models.weights import EMBEDDING, HEAD, Tensor, Weights, write


def convert(files: Sequence[Path], source: str, target: Path) -> None:
    folder = files[0].parent
    config = read_config(folder)
    model = Weights()
    try:
        architecture = _architecture_of(config, source)
        config = _text_settings(architecture, config)
        model.set(Keys.General.ARCHITECTURE, architecture.name)
        model.set(Keys.General.TYPE, gguf.GGUFType.MODEL)
        model.set(Keys.General.FILE_TYPE, int(gguf.LlamaFileType.MOSTLY_F16))
        architecture.configure(model, config)
        add_vocabulary(model, folder)
        shards = [file for file in files if file.suffix == ".safetensors"]
        _add_tensors(model, architecture, read_tensors(shards, is_for_text))
        _check_whole(model, tied=config.get("tie_word_embeddings", False))
        _fit_head(model, architecture)
        write(model, target)
    except UnsupportedError as error:
        raise TrustgapError(
            f"{source} has {error}, which cannot be converted; {CONVERT_ELSEWHERE}."
        ) from error
    except MALFORMED as error:
        raise TrustgapError(
            f"The files of {source} do not describe a whole model ({explain(error)}); "
            "download or save it again."
        ) from error


def _architecture_of(config: Json, source: str) -> Architecture:
    if config.get("quantization_config") or config.get("quantization"):
        raise already_quantized(f"{source} is already quantized")
    name = (config.get("architectures") or ["none named"])[0]
    for architecture in ARCHITECTURES:
        if name in architecture.classes:
            return architecture
    known = ", ".join(name for architecture in ARCHITECTURES for name in architecture.classes)
    raise TrustgapError(f"The architecture of {source} ({name}) is not one of {known}; {CONVERT_ELSEWHERE}.")


def _text_settings(architecture: Architecture, config: Json) -> Json:
    settings: Json = architecture.defaults | config | (config.get("text_config") or {})
    if config.get("tie_word_embeddings") is False:  # a multimodal model's head is outside its text part
        settings["tie_word_embeddings"] = False
    for setting in ("hidden_act", "hidden_activation"):
        if settings.get(setting) not in (None, *architecture.activations):
            raise UnsupportedError(f"the activation {settings[setting]}")
    for setting in architecture.refused:
        if settings.get(setting):
            raise UnsupportedError(setting)
    return settings


def _add_tensors(model: Weights, architecture: Architecture, saved: dict[str, Tensor]) -> None:
    # In order of name, so that the same weights give the same file however they were sharded.
    for saved_name, tensor in sorted(saved.items()):
        if (name := architecture.tensor_name(model, saved_name)) is None:
            raise UnsupportedError(f"an unknown tensor, {saved_name}")
        model.tensors[name] = architecture.arrange(model, name, tensor)


def _check_whole(model: Weights, tied: bool) -> None:
    per_block = {name.split(".", 2)[2] for name in model.tensors if name.startswith("blk.")}
    needed = [f"blk.{block}.{name}" for block in range(model.get(Keys.LLM.BLOCK_COUNT)) for name in per_block]
    # Without a head of its own, llama.cpp would silently use the embedding.
    for name in (EMBEDDING, "output_norm.weight", *sorted(needed), *([] if tied else [HEAD])):
        if name not in model.tensors:
            raise KeyError(name)
    if model.tensors[EMBEDDING].shape != (
        model.get(Keys.LLM.VOCAB_SIZE),
        model.get(Keys.LLM.EMBEDDING_LENGTH),
    ):
        raise ValueError("the embedding is not of the size in config.json")


def _fit_head(model: Weights, architecture: Architecture) -> None:
    embedding = model.tensors[EMBEDDING]
    if architecture.head == "own":
        model.tensors.setdefault(HEAD, embedding)
    elif architecture.head == "tied" and HEAD in model.tensors:
        head = model.tensors.pop(HEAD)  # some tools save a tied head anyway
        if head.shape != embedding.shape or not all(map(np.array_equal, head.blocks(), embedding.blocks())):
            raise UnsupportedError("an lm_head that is not tied to its embedding")
