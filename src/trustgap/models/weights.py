"""A model as metadata and tensors, read from and written to GGUF a few rows at a time."""

import os
import struct
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate
from math import prod
from pathlib import Path
from typing import Any, BinaryIO

import gguf
import numpy as np
from gguf import GGMLQuantizationType, GGUFValue, GGUFValueType, Keys
from numpy.typing import NDArray

from trustgap.errors import TrustgapError
from trustgap.machine import cores
from trustgap.models.files import MOST_TENSORS, MOST_VALUES, brief, opened

Floats = NDArray[np.float32]
Encoder = Callable[[Floats, GGMLQuantizationType], NDArray[Any]]

EMBEDDING, HEAD = "token_embd.weight", "output.weight"

_WEIGHTS_AT_ONCE = 1 << 20
_MOST_THREADS = 8  # each holds a block, and more would only wait for the disk
_LARGEST_HEADER = 128 << 20  # bytes; Gemma's has about 16 MB
# Of the settings that are used before llama.cpp has checked them.
_TYPES = {
    Keys.General.ALIGNMENT: int,
    Keys.General.ARCHITECTURE: str,
    Keys.General.FILE_TYPE: int,
    Keys.Split.LLM_KV_SPLIT_COUNT: int,
    Keys.Tokenizer.CHAT_TEMPLATE: str,
}
_STRUCT_CODES = {
    GGUFValueType.UINT8: "B",
    GGUFValueType.INT8: "b",
    GGUFValueType.UINT16: "H",
    GGUFValueType.INT16: "h",
    GGUFValueType.UINT32: "I",
    GGUFValueType.INT32: "i",
    GGUFValueType.UINT64: "Q",
    GGUFValueType.INT64: "q",
    GGUFValueType.FLOAT32: "f",
    GGUFValueType.FLOAT64: "d",
    GGUFValueType.BOOL: "?",
}


@dataclass(frozen=True)
class Tensor:
    shape: tuple[int, ...]  # in NumPy's order, so the input axis is last
    type: GGMLQuantizationType
    rows: Callable[[int, int], Floats]  # from start to stop, read only when asked for

    @classmethod
    def of(cls, values: Floats) -> "Tensor":
        return cls(values.shape, GGMLQuantizationType.F32, lambda start, stop: values[start:stop])

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def nbytes(self) -> int:
        return prod(gguf.quant_shape_to_byte_shape(self.shape, self.type))

    def values(self) -> Floats:
        return self.rows(0, self.shape[0])

    def blocks(self) -> Iterator[Floats]:
        count = self.shape[0]
        step = max(1, _WEIGHTS_AT_ONCE * count // self.size)
        return (self.rows(start, min(start + step, count)) for start in range(0, count, step))


@dataclass
class Weights:
    metadata: dict[str, GGUFValue] = field(default_factory=dict)
    tensors: dict[str, Tensor] = field(default_factory=dict)

    def get(self, key: str, default: Any = None) -> Any:
        """A metadata value. `{arch}` in the key stands for the architecture."""
        entry = self.metadata.get(self._expand(key))
        return default if entry is None else entry.value

    def set(self, key: str, value: Any) -> None:
        kind = GGUFValueType.get_type(value)
        if kind == GGUFValueType.INT32:
            kind = GGUFValueType.UINT32  # as llama.cpp wants every lone whole number
            if not 0 <= value < 2**32:
                raise ValueError(f"{self._expand(key)} cannot be {value}")
        self.metadata[self._expand(key)] = GGUFValue(value, kind)

    def _expand(self, key: str) -> str:
        return key.format(arch=self.get(Keys.General.ARCHITECTURE)) if "{arch}" in key else key


def write(weights: Weights, path: Path, encode: Encoder = gguf.quantize) -> None:
    writer = gguf.GGUFWriter(path, weights.get(Keys.General.ARCHITECTURE))
    for key, entry in weights.metadata.items():
        describes_old_file = key.startswith("split.") or key == Keys.General.ALIGNMENT
        if not describes_old_file and key != Keys.General.ARCHITECTURE and entry.value != []:
            writer.add_key_value(key, entry.value, entry.type, entry.sub_type)
    for name, tensor in weights.tensors.items():
        writer.add_tensor_info(name, tensor.shape, np.dtype(np.float32), tensor.nbytes, tensor.type)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    writer.close()
    # The writer takes only whole tensors, and an embedding can be a third of a small model.
    _append(list(weights.tensors.values()), path, encode)


def _append(tensors: Sequence[Tensor], path: Path, encode: Encoder) -> None:
    """Each tensor's place is known beforehand, so several can be written at once."""
    sizes = [path.stat().st_size, *(tensor.nbytes for tensor in tensors)]
    *starts, end = accumulate(gguf.GGUFWriter.ggml_pad(size, gguf.GGUF_DEFAULT_ALIGNMENT) for size in sizes)
    os.truncate(path, end)

    def fill(tensor: Tensor, start: int) -> None:
        with path.open("r+b") as file:
            file.seek(start)
            for block in tensor.blocks():
                file.write(np.ascontiguousarray(encode(block, tensor.type)).data)

    with ThreadPoolExecutor(min(cores(), _MOST_THREADS)) as pool:
        list(pool.map(fill, tensors, starts))


def read(parts: Sequence[Path]) -> Weights:
    """A GGUF file, or all the parts of a split one."""
    weights = Weights()
    for path in reversed(parts):  # the first part has the last word on metadata
        try:
            with opened(path) as file:
                part = _Header(file, path).weights()
        except (ValueError, KeyError) as error:
            raise TrustgapError(
                f"{path} is not a sound GGUF file ({brief(error)}); delete it, then download or make it again."
            ) from error
        weights = Weights(weights.metadata | part.metadata, part.tensors | weights.tensors)
    if weights.get(Keys.Split.LLM_KV_SPLIT_COUNT, 1) > len(parts):
        raise TrustgapError(
            f"{parts[0]} is one part of a split GGUF; keep all parts in one folder under their first names."
        )
    return weights


class _Header:
    """In place of gguf.GGUFReader, which takes seconds over a vocabulary and trusts a corrupt length."""

    def __init__(self, file: BinaryIO, path: Path) -> None:
        self._file, self._path, self._size = file, path, path.stat().st_size
        self._values_left, self._bytes_left = MOST_VALUES, _LARGEST_HEADER

    def weights(self) -> Weights:
        if self._file.read(4) != b"GGUF":
            raise TrustgapError(
                f"{self._path} is not a GGUF file; pass a GGUF, or the folder of a safetensors model."
            )
        if (version := self._number("I")) not in (2, 3):
            raise ValueError(f"it has version {version}")
        tensor_count, entry_count = self._numbers("Q", 2)
        if max(tensor_count, entry_count) > MOST_TENSORS:
            raise ValueError(f"it has over {MOST_TENSORS:,} tensors or settings")
        weights = Weights({self._text(): self._entry() for _ in range(entry_count)})
        for key, entry in weights.metadata.items():
            if not isinstance(entry.value, _TYPES.get(key, object)):
                raise ValueError(f"its {key} is of the wrong type")
        places = [self._place() for _ in range(tensor_count)]
        if (alignment := weights.get(Keys.General.ALIGNMENT, gguf.GGUF_DEFAULT_ALIGNMENT)) < 1:
            raise ValueError(f"it has an alignment of {alignment}")
        data = gguf.GGUFWriter.ggml_pad(self._file.tell(), alignment)
        end = 0
        for name, shape, kind, offset in places:
            tensor = Tensor(shape, kind, partial(_read_rows, self._path, data + offset, shape, kind))
            if offset < end or name in weights.tensors:
                raise ValueError(f"{name} overlaps another tensor")
            if data + (end := offset + tensor.nbytes) > self._size:
                raise ValueError("it is cut short")
            weights.tensors[name] = tensor
        return weights

    def _place(self) -> tuple[str, tuple[int, ...], GGMLQuantizationType, int]:
        name, axes = self._text(), self._number("I")
        if not 0 < axes <= 4 or 0 in (shape := self._numbers("Q", axes)[::-1]):
            raise ValueError(f"{name} has no possible shape")
        return name, shape, GGMLQuantizationType(self._number("I")), self._number("Q")

    def _entry(self) -> GGUFValue:
        kind = GGUFValueType(self._number("I"))
        if kind != GGUFValueType.ARRAY:
            return GGUFValue(self._values(kind, 1)[0], kind)
        item = GGUFValueType(self._number("I"))
        return GGUFValue(self._values(item, self._number("Q")), kind, item)

    def _values(self, kind: GGUFValueType, count: int) -> list[Any]:
        self._values_left -= count
        if self._values_left < 0:
            raise ValueError(f"it has over {MOST_VALUES:,} values")
        if kind == GGUFValueType.STRING:
            return [self._text() for _ in range(count)]
        return list(self._numbers(_STRUCT_CODES[kind], count))

    def _text(self) -> str:
        return self._bytes(int.from_bytes(self._bytes(8), "little")).decode(errors="replace")

    def _number(self, code: str) -> int:
        return int(self._numbers(code, 1)[0])

    def _numbers(self, code: str, count: int) -> tuple[Any, ...]:
        return struct.unpack(f"<{count}{code}", self._bytes(count * struct.calcsize(code)))

    def _bytes(self, count: int) -> bytes:
        self._bytes_left -= count
        if self._bytes_left < 0:
            raise ValueError(f"its header has over {_LARGEST_HEADER >> 20} MB")
        if len(data := self._file.read(count)) < count:
            raise ValueError("it is cut short")
        return data


def _read_rows(
    path: Path, offset: int, shape: tuple[int, ...], kind: GGMLQuantizationType, start: int, stop: int
) -> Floats:
    row_bytes = prod(gguf.quant_shape_to_byte_shape(shape, kind)) // shape[0]
    data = np.fromfile(path, np.uint8, (stop - start) * row_bytes, offset=offset + start * row_bytes)
    return gguf.dequantize(data, kind).reshape(stop - start, *shape[1:])
