"""Converts a safetensors model to an F16 GGUF."""

from collections.abc import Sequence
from pathlib import Path

import gguf
from gguf import Keys

from trustgap.errors import TrustgapError
from trustgap.models.architectures import ARCHITECTURES, Architecture, UnsupportedError
from trustgap.models.checkpoint import MALFORMED, Json, already_quantized, explain, read_json, read_tensors
from trustgap.models.layout import CONVERT_ELSEWHERE
from trustgap.models.vocabulary import add_vocabulary
from trustgap.models.weights import Tensor, Weights, write


def convert(files: Sequence[Path], source: str, target: Path) -> None:
    folder = files[0].parent
    config = read_json(folder / "config.json")
    model = Weights()
    try:
        architecture = _architecture_of(config, source)
        model.set(Keys.General.ARCHITECTURE, architecture.name)
        model.set(Keys.General.TYPE, gguf.GGUFType.MODEL)
        model.set(Keys.General.FILE_TYPE, int(gguf.LlamaFileType.MOSTLY_F16))
        architecture.configure(model, config)
        add_vocabulary(model, folder)
        _add_tensors(model, architecture, read_tensors(f for f in files if f.suffix == ".safetensors"))
        _check_whole(model, tied=config.get("tie_word_embeddings", False))
    except UnsupportedError as error:
        raise TrustgapError(
            f"{source} has {error}, which cannot be converted; {CONVERT_ELSEWHERE}."
        ) from error
    except MALFORMED as error:
        raise TrustgapError(
            f"The files of {source} do not describe a whole model ({explain(error)}); "
            "download or save it again."
        ) from error
    write(model, target)


def _architecture_of(config: Json, source: str) -> Architecture:
    if config.get("quantization_config") or config.get("quantization"):
        raise already_quantized(f"{source} is already quantized")
    name = (config.get("architectures") or ["none named"])[0]
    for architecture in ARCHITECTURES:
        if name in architecture.classes:
            return architecture
    known = ", ".join(name for architecture in ARCHITECTURES for name in architecture.classes)
    raise TrustgapError(f"The architecture of {source} ({name}) is not one of {known}; {CONVERT_ELSEWHERE}.")


def _add_tensors(model: Weights, architecture: Architecture, saved: dict[str, Tensor]) -> None:
    # In order of name, so that the same weights give the same file however they were sharded.
    for saved_name, tensor in sorted(saved.items()):
        if saved_name.endswith("rotary_emb.inv_freq"):  # follows from the config
            continue
        if (name := architecture.tensor_name(model, saved_name)) is None:
            raise UnsupportedError(f"an unknown tensor, {saved_name}")
        model.tensors[name] = architecture.arrange(model, name, tensor)


def _check_whole(model: Weights, tied: bool) -> None:
    per_block = {name.split(".", 2)[2] for name in model.tensors if name.startswith("blk.")}
    needed = [f"blk.{block}.{name}" for block in range(model.get(Keys.LLM.BLOCK_COUNT)) for name in per_block]
    # Without a head of its own, llama.cpp would silently use the embedding.
    for name in (
        "token_embd.weight",
        "output_norm.weight",
        *sorted(needed),
        *([] if tied else ["output.weight"]),
    ):
        if name not in model.tensors:
            raise KeyError(name)
    if model.tensors["token_embd.weight"].shape != (
        model.get(Keys.LLM.VOCAB_SIZE),
        model.get(Keys.LLM.EMBEDDING_LENGTH),
    ):
        raise ValueError("the embedding is not of the size in config.json")
