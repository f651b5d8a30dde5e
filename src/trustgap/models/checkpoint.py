"""Reads what transformers and PEFT save, as data only."""

import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from math import inf
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16)
import numpy as np
from gguf import GGMLQuantizationType
from safetensors import SafetensorError, safe_open

from trustgap.errors import TrustgapError
from trustgap.models.files import LARGEST, MOST_TENSORS, brief, damaged, opened, parse_json, read_text
from trustgap.models.weights import Floats, Tensor

Json = dict[str, Any]

# What settings with a missing or wrong value lead to, wherever they are used.
MALFORMED = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError)

_MOST_LAYERS, _LAYERS = 1024, re.compile(r"(n|num)_(\w+_)?layers?")
_WIDEST, _WIDTHS = 1 << 20, ("vocab_size", "hidden_size", "head_dim")


class UnsupportedError(Exception):
    """Names the part of a model that has no faithful conversion."""


def read_json(path: Path, **options: Any) -> Json:
    """A file's settings, or none if there is no such file. `options` are those of `json.loads`."""
    if not os.path.lexists(path):
        return {}
    try:
        settings = parse_json(read_text(path), **options)
    except ValueError as error:
        raise damaged(path, error) from error
    if not isinstance(settings, dict):
        raise damaged(path, "it is not a JSON object")
    return settings


def read_config(folder: Path) -> Json:
    """Tables of its sizes are made before any weight is read, so those are checked first."""

    def checked(settings: Json) -> Json:
        for key, value in settings.items():
            most = _MOST_LAYERS if _LAYERS.fullmatch(key) else _WIDEST if key in _WIDTHS else inf
            with suppress(TypeError, ValueError, OverflowError):  # no number, which is told where it is used
                if int(value) > most:
                    raise damaged(folder / "config.json", f"{key} is over {most:,}")
        return settings

    return read_json(folder / "config.json", object_hook=checked)


def tensors_in(path: Path) -> dict[str, tuple[str, tuple[int, ...]]]:
    """The type and shape of each tensor of a safetensors file."""
    with opened(path) as start:
        if int.from_bytes(start.read(8), "little") > LARGEST:
            raise damaged(path, f"it is no safetensors file, or its header has over {LARGEST >> 20} MB")
    try:
        with safe_open(path, "numpy") as file:
            views = {name: file.get_slice(name) for name in file.keys()}  # noqa: SIM118
    except (OSError, SafetensorError) as error:
        raise damaged(path, error) from error
    if len(views) > MOST_TENSORS:
        raise damaged(path, f"it has over {MOST_TENSORS:,} tensors")
    return {name: (view.get_dtype(), tuple(view.get_shape())) for name, view in views.items()}


def read_tensors(files: Iterable[Path], wanted: Callable[[str], bool]) -> dict[str, Tensor]:
    tensors = {}
    for path in files:
        for name, (stored, shape) in tensors_in(path).items():
            if not wanted(name):
                continue
            if stored not in ("F32", "F16", "BF16"):
                raise already_quantized(f"{path} stores {name} as {stored}")
            if not 0 < len(shape) <= 4 or 0 in shape:
                raise damaged(path, f"{name} has the shape {shape}")
            kind = GGMLQuantizationType.F16 if len(shape) > 1 else GGMLQuantizationType.F32
            tensors[name] = Tensor(shape, kind, partial(_read_rows, path, name))
    return tensors


def token_ids(role: str, configs: Iterable[Json]) -> list[Any]:
    """What settings give as the ids of the tokens of a role, such as eos."""
    given = (config.get(f"{role}_token_id") for config in configs)
    return [each for value in given for each in (value if isinstance(value, list) else [value])]


def explain(error: Exception) -> str:
    return f"{error} is missing" if isinstance(error, KeyError) else brief(error)


def already_quantized(evidence: str) -> TrustgapError:
    return TrustgapError(
        f"{evidence}, and quantized safetensors cannot be converted; "
        "pass the unquantized model, or a GGUF file made with llama.cpp."
    )


def _read_rows(path: Path, name: str, start: int, stop: int) -> Floats:
    # Opened anew each time, or the pages that were read would stay in memory.
    with safe_open(path, "numpy") as file:
        values: Floats = file.get_slice(name)[start:stop].astype(np.float32)
    if not max(values.max(), -values.min()) <= np.finfo(np.float16).max:
        raise TrustgapError(
            f"{name} in {path} has values that are not finite in F16; "
            "restore the file or, if it is sound, pass a BF16 GGUF made with llama.cpp."
        )
    return values
