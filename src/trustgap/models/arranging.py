"""Turns a tensor that transformers saved into the one that llama.cpp expects.

A linear layer's rows are only moved or scaled, so the same step serves for a LoRA's left factor.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from gguf import Keys
from numpy.typing import NDArray

from trustgap.models.weights import Floats, Tensor, Weights

QUERY_GAIN = "trustgap.query_gain"  # kept in the file, since an adapter's weights need it too


def as_saved(model: Weights, name: str, tensor: Tensor) -> Tensor:
    return tensor


def pair_rotary_rows(model: Weights, name: str, tensor: Tensor) -> Tensor:
    """transformers rotates a head's first half against its second; llama.cpp rotates neighbours."""
    if ".attn_q." not in name and ".attn_k." not in name:
        return tensor
    head_size = model.get(Keys.Rope.DIMENSION_COUNT)
    return _reordered(tensor, np.arange(tensor.shape[0]).reshape(-1, 2, head_size // 2).swapaxes(1, 2))


def part_fused_rows(model: Weights, name: str, tensor: Tensor) -> Tensor:
    """transformers keeps each head's query, key and value together; llama.cpp wants all queries first."""
    if ".attn_qkv." not in name:
        return tensor
    heads = model.get(Keys.Attention.HEAD_COUNT)
    return _reordered(tensor, np.arange(tensor.shape[0]).reshape(heads, 3, -1).swapaxes(0, 1))


def whole_norms(model: Weights, name: str, tensor: Tensor) -> Tensor:
    """Gemma saves a norm's weights less one."""
    if not name.endswith("norm.weight"):
        return tensor
    return replace(tensor, rows=lambda start, stop: tensor.rows(start, stop) + 1)


def gemma_scaling(queries: str) -> Callable[[Weights, str, Tensor], Tensor]:
    """Whole norms, and the query gain in `queries`: the last weights that a query passes through."""

    def arrange(model: Weights, name: str, tensor: Tensor) -> Tensor:
        whole = whole_norms(model, name, tensor)
        gain = model.get(QUERY_GAIN, 1) if name.endswith(queries) else 1
        return replace(whole, rows=lambda start, stop: whole.rows(start, stop) * gain)

    return arrange


def _reordered(tensor: Tensor, order: NDArray[np.int_]) -> Tensor:
    order = order.ravel()

    def rows(start: int, stop: int) -> Floats:
        wanted = order[start:stop]
        first = int(wanted.min())
        return tensor.rows(first, int(wanted.max()) + 1)[wanted - first]

    return replace(tensor, rows=rows)
