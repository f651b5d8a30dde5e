"""How two builds of one runtime differ, by what is in their files: a hash changes with a mere name too."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from trustgap.core import LLAMA_CPP, Build
from trustgap.models.cache import fingerprint
from trustgap.models.checkpoint import read_json
from trustgap.models.layout import parts
from trustgap.models.weights import Tensor, Weights, read

_AT_ONCE = 1 << 20  # weights
_UNREAD = ("general.", "split.", "quantize.", "tokenizer.chat_template")  # none of these reaches a reply
_UNREAD_SETTINGS = ("chat_template", "_name_or_path", "transformers_version")
_WEIGHTS = (".safetensors", ".onnx", ".data", ".onnx_data")


class Difference(NamedTuple):
    tensors: bool
    metadata: list[str]  # the keys that the runtime may act on


def difference(old: Build, new: Build) -> Difference:
    if old.sha256 == new.sha256:
        return Difference(False, [])
    if old.runtime != LLAMA_CPP:
        return _of_folders(old, new)
    ours, theirs = _files(old), _files(new)
    keys = sorted(ours[0].metadata.keys() | theirs[0].metadata.keys())
    same = len(ours) == len(theirs) and all(map(_same_tensors, ours, theirs))
    return Difference(
        not same or [each.metadata for each in ours[1:]] != [each.metadata for each in theirs[1:]],
        [key for key in keys if not key.startswith(_UNREAD) and ours[0].get(key) != theirs[0].get(key)],
    )


def _of_folders(old: Build, new: Build) -> Difference:
    """Their weights are in files of their own, apart from all settings."""
    ours, theirs = (
        [file for folder in (build.file, build.adapter) if folder for file in sorted(Path(folder).iterdir())]
        for build in (old, new)
    )
    weights = {fingerprint([file for file in own if file.suffix in _WEIGHTS]) for own in (ours, theirs)}
    before, after = (
        {
            f"{file.name} {key}": value
            for file in own
            if file.name.endswith(("config.json", "tokenizer.json"))
            for key, value in read_json(file).items()
            if key not in _UNREAD_SETTINGS
        }
        for own in (ours, theirs)
    )
    return Difference(len(weights) > 1, [key for key in before | after if before.get(key) != after.get(key)])


def _files(build: Build) -> list[Weights]:
    """The model, and any adapter that is attached to it."""
    return [read([Path(part) for part in parts(file)]) for file in (build.file, build.adapter) if file]


def _same_tensors(old: Weights, new: Weights) -> bool:
    ours, theirs = ({name: (t.shape, t.type) for name, t in each.tensors.items()} for each in (old, new))
    return ours == theirs and all(_equal(tensor, new.tensors[name]) for name, tensor in old.tensors.items())


def _equal(old: Tensor, new: Tensor) -> bool:
    count = old.shape[0]
    step = max(1, _AT_ONCE * count // old.size)
    spans = ((start, min(start + step, count)) for start in range(0, count, step))
    return all(np.array_equal(old.rows(*span), new.rows(*span), equal_nan=True) for span in spans)
