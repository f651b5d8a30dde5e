"""Turns the shipped classifier back into floats, so that training can go on from it. It ships only as int8."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx.numpy_helper import to_array

from trustgap.encoders import ENCODER
from trustgap.guards.classifier import WEIGHTS
from trustgap.training.classifier import RECIPE, open_base
from trustgap.training.folder import os_errors


@os_errors()
def thaw(folder: Path) -> None:
    reader, vocabulary = open_base(RECIPE.base)
    weights = {name: torch.tensor(each) for name, each in _floats(onnx.load(WEIGHTS / ENCODER).graph)}
    unread = {name: each for name, each in reader.state_dict().items() if ".pooler." in name}
    reader.load_state_dict(weights | unread)
    reader.save(folder)
    vocabulary.save_pretrained(folder)


def _floats(graph: onnx.GraphProto) -> Iterator[tuple[str, np.ndarray]]:
    """By their names in PyTorch."""
    stored = {tensor.name: to_array(tensor) for tensor in graph.initializer}

    def restored(quantized: str) -> np.ndarray:
        zero, scale = (stored[quantized.removesuffix("quantized") + part] for part in ("zero_point", "scale"))
        return np.asarray((stored[quantized].astype(np.float32) - zero) * scale)

    for name, tensor in stored.items():
        if name.endswith((".weight", ".bias")):
            yield name, tensor
        elif name.endswith("_embeddings.weight_quantized"):
            yield name.removesuffix("_quantized"), restored(name)
    for node in graph.node:
        if node.op_type == "MatMulInteger":  # its weights have lost their name, which its path still has
            yield ".".join([*node.name.split("/")[1:-1], "weight"]), restored(node.input[1]).T
