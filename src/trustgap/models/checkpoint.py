"""Reads what transformers and PEFT save, as data only."""

import json
import re
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16)
import numpy as np
from gguf import GGMLQuantizationType
from safetensors import SafetensorError, safe_open

from trustgap.errors import TrustgapError
from trustgap.models.weights import Floats, Tensor

Json = dict[str, Any]

# What settings with a missing or wrong value lead to, wherever they are used.
MALFORMED = (LookupError, TypeError, ValueError, AttributeError, ZeroDivisionError, re.error)


class UnsupportedError(Exception):
    """Names the part of a model that has no faithful conversion."""


def read_json(path: Path) -> Json:
    """A file's settings, or none if there is no such file."""
    if not path.exists():
        return {}
    try:
        settings = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise _damaged(path, error) from error
    if not isinstance(settings, dict):
        raise _damaged(path, "it is not a JSON object")
    return settings


def read_tensors(files: Iterable[Path], wanted: Callable[[str], bool]) -> dict[str, Tensor]:
    tensors = {}
    for path in files:
        try:
            with safe_open(path, "numpy") as file:
                views = {name: file.get_slice(name) for name in filter(wanted, file.keys())}
        except (OSError, SafetensorError) as error:
            raise _damaged(path, error) from error
        for name, view in views.items():
            if view.get_dtype() not in ("F32", "F16", "BF16"):
                raise already_quantized(f"{path} stores {name} as {view.get_dtype()}")
            shape = tuple(view.get_shape())
            kind = GGMLQuantizationType.F16 if len(shape) > 1 else GGMLQuantizationType.F32
            tensors[name] = Tensor(shape, kind, partial(_read_rows, path, name))
    return tensors


def explain(error: Exception) -> str:
    return f"{error} is missing" if isinstance(error, KeyError) else str(error)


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


def _damaged(path: Path, cause: object) -> TrustgapError:
    return TrustgapError(f"{path} is damaged ({cause}); download or save it again.")
