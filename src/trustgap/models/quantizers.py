"""Quantizes a GGUF with llama.cpp's own quantizer, or as MLC does."""

import ctypes
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import gguf
import llama_cpp
import numpy as np
from gguf import GGMLQuantizationType, Keys
from numpy.typing import NDArray

from trustgap.errors import TrustgapError
from trustgap.machine import cores
from trustgap.models import native
from trustgap.models.kinds import MLC
from trustgap.models.weights import Floats, read, write

_BYTES_AT_ONCE = 16 << 20  # or llama.cpp holds a whole embedding as F32
_GROUP = 32
_NOT_LINEAR = ("norm", "conv", "gate_inp")  # MLC leaves the routers of experts whole too


def quantize_file(parts: Sequence[Path], kind: str, target: Path) -> None:
    if kind == MLC:
        _quantize_as_mlc(parts, target)
        return
    settings = llama_cpp.llama_model_quantize_default_params()
    settings.ftype = gguf.LlamaFileType[f"MOSTLY_{kind.upper()}"]
    settings.nthread, settings.max_buf_size = cores(), _BYTES_AT_ONCE
    if llama_cpp.llama_model_quantize(os.fsencode(parts[0]), os.fsencode(target), ctypes.byref(settings)):
        way_out = f"check that the model is sound and that {target.parent} has room"
        raise native.failure(f"quantize {parts[0]} to {kind}", way_out=way_out)


def q4f16_1(values: Floats) -> NDArray[np.uint8]:
    """MLC's groups as Q4_0 blocks, which hold them exactly: a scale, then each code plus one."""
    groups = values.reshape(-1, _GROUP).astype(np.float16)  # MLC computes in F16, and so rounds in it
    # NumPy is slow in F16, whose magnitudes are in the order of their bits.
    largest = np.abs(groups).view(np.uint16).max(axis=1, keepdims=True).view(np.float16)
    scales = largest / np.float16(7)
    steps = groups / np.where(scales > 0, scales, np.float16(np.inf))
    low, high = np.hsplit(_codes().take(steps.view(np.uint16)), 2)
    return np.hstack([scales.view(np.uint8), low | high << 4]).reshape(*values.shape[:-1], -1)


@cache
def _codes() -> NDArray[np.uint8]:
    """The code plus one of every F16 number of steps, by its bits."""
    steps = np.nan_to_num(np.arange(1 << 16, dtype=np.uint16).view(np.float16)).clip(-7, 7)
    codes: NDArray[np.uint8] = np.rint(steps + np.float16(7)).astype(np.uint8) + 1
    return codes


def _quantize_as_mlc(parts: Sequence[Path], target: Path) -> None:
    model = read(parts)
    for name, tensor in model.tensors.items():
        if len(tensor.shape) < 2 or not name.endswith(".weight") or any(word in name for word in _NOT_LINEAR):
            continue
        if tensor.shape[-1] % _GROUP:
            raise TrustgapError(
                f"{MLC} needs rows in whole groups of {_GROUP}, but those of {name} hold "
                f"{tensor.shape[-1]} weights; choose another quantization."
            )
        model.tensors[name] = replace(tensor, type=GGMLQuantizationType.Q4_0)
    model.set(Keys.General.FILE_TYPE, int(gguf.LlamaFileType.MOSTLY_Q4_0))
    model.set(Keys.General.QUANTIZATION_VERSION, gguf.GGML_QUANT_VERSION)
    write(model, target, _encode)


def _encode(values: Floats, kind: GGMLQuantizationType) -> NDArray[Any]:
    return q4f16_1(values) if kind == GGMLQuantizationType.Q4_0 else gguf.quantize(values, kind)
