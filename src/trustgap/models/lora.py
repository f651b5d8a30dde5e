"""Writes a model with an adapter merged in, or the GGUF LoRA that llama.cpp attaches to it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import gguf
from gguf import Keys

from trustgap.errors import TrustgapError
from trustgap.models.adapters import Adapter, read_adapter
from trustgap.models.architectures import architecture_of
from trustgap.models.checkpoint import MALFORMED, UnsupportedError, explain
from trustgap.models.weights import EMBEDDING, HEAD, Floats, Tensor, Weights, read, write


def adapt(base: Sequence[Path], files: Sequence[Path], source: str, target: Path, *, attach: bool) -> None:
    model = read(base)
    try:
        adapter = read_adapter(files, model, source)
        _check_fit(adapter, model, source)
        result = _attachable(adapter, model) if attach else _merged(adapter, model)
        if adapter.template:
            result.set(Keys.Tokenizer.CHAT_TEMPLATE, adapter.template)
        write(result, target)
    except UnsupportedError as error:
        raise TrustgapError(
            f"The adapter {source} uses {error}, which cannot be applied faithfully; "
            "merge it with PEFT's merge_and_unload() and pass the merged model."
        ) from error
    except MALFORMED as error:
        raise TrustgapError(
            f"The files of {source} do not describe a whole adapter ({explain(error)}); "
            "download or save it again."
        ) from error


def _check_fit(adapter: Adapter, model: Weights, source: str) -> None:
    if not adapter.factors:
        raise TrustgapError(f"The adapter {source} holds no LoRA weights; save it again with PEFT.")
    shapes = [(name, tensor.shape) for name, tensor in adapter.replacements.items()]
    for name, (left, right) in adapter.factors.items():
        if left.ndim != 2 or right.ndim != 2 or left.shape[1] != len(right):
            raise UnsupportedError(f"factors for {name} that are not two matrices of one rank")
        shapes.append((name, (len(left), right.shape[1])))
    for name, shape in shapes:
        tensor = model.tensors.get(EMBEDDING if name == HEAD else name)
        if tensor is None or tensor.shape != shape:
            raise TrustgapError(
                f"The adapter {source} does not fit the model, which has no {name} of shape {shape}; "
                "name the base model that it was trained on."
            )


def _unties(adapter: Adapter, model: Weights) -> bool:
    """PEFT changes a tied embedding or head without changing the other."""
    return HEAD not in model.tensors and bool({EMBEDDING, HEAD} & {*adapter.factors, *adapter.replacements})


def _merged(adapter: Adapter, model: Weights) -> Weights:
    if _unties(adapter, model):
        if (architecture := architecture_of(model)) and architecture.head == "tied":
            raise UnsupportedError(f"a change to the tied embedding or head of {architecture.name}")
        model.tensors[HEAD] = model.tensors[EMBEDDING]
    for name, tensor in adapter.replacements.items():
        model.tensors[name] = replace(tensor, type=model.tensors[name].type)
    for name, (left, right) in adapter.factors.items():
        model.tensors[name] = _plus(model.tensors[name], left, right)
    if adapter.end is not None:
        model.set(Keys.Tokenizer.EOS_ID, adapter.end)
    return model


def _plus(tensor: Tensor, left: Floats, right: Floats) -> Tensor:
    return replace(tensor, rows=lambda start, stop: tensor.rows(start, stop) + left[start:stop] @ right)


def _attachable(adapter: Adapter, model: Weights) -> Weights:
    if adapter.replacements:
        raise UnsupportedError(
            f"a whole new {min(adapter.replacements)} (modules_to_save) on quantized weights"
        )
    if _unties(adapter, model):
        raise UnsupportedError("LoRA on a tied embedding or head of quantized weights")
    if adapter.end is not None:
        raise UnsupportedError("its own end-of-turn token on quantized weights")
    lora = Weights()
    lora.set(Keys.General.ARCHITECTURE, model.get(Keys.General.ARCHITECTURE))
    lora.set(Keys.General.TYPE, gguf.GGUFType.ADAPTER)
    lora.set(Keys.Adapter.TYPE, "lora")
    lora.set(Keys.Adapter.LORA_ALPHA, 0.0)  # no further scaling: each tensor's own is already in its factors
    for name, (left, right) in adapter.factors.items():
        a, b = (left, right.T) if name == EMBEDDING else (right, left)
        lora.tensors |= {f"{name}.lora_a": Tensor.of(a), f"{name}.lora_b": Tensor.of(b)}
    return lora
