"""From `onnx:FOLDER` to a Build."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from math import prod
from pathlib import Path, PureWindowsPath
from typing import Any

import onnx

from trustgap.core import Build
from trustgap.errors import TrustgapError
from trustgap.inputs import exists, expanded
from trustgap.models.cache import fingerprint
from trustgap.models.checkpoint import MALFORMED, Json, explain, read_json
from trustgap.models.files import brief, damaged, opened
from trustgap.runtimes.decoding.folders import facts, path_in, template_of

_CONFIG = "genai_config.json"
_MOST_AXES = 8
_OPTIONAL = ("tokenizer_config.json", "special_tokens_map.json", "chat_template.jinja", "chat_template.json")
_OTHER_FILES = re.compile(r"(path|_file|_dir|_folder|_file_name)$|profiling|optimized_model|context_enable")
# The inputs of an operator that hold no weights, but their scales and zero points or a table of angles.
_SCALES = {"MatMulNBits": slice(2, 5), "GatherBlockQuantized": slice(2, 4), "DequantizeLinear": slice(1, 3)}
_ANGLES = {"GroupQueryAttention": slice(7, 9), "RotaryEmbedding": slice(1, 4)}


def find(source: str, name: str, adapter: str | None, template: str | None) -> Build:
    if adapter is not None:
        raise TrustgapError(f"{source} cannot take an adapter; merge it into the model, and build that.")
    folder = expanded(path_in(source)).absolute()
    settings = settings_in(folder)
    try:
        context = int(settings["context_length"])
        options = settings["decoder"].get("session_options", {}).get("provider_options", [])
        providers = ", ".join(provider for entry in options for provider in entry)
    except MALFORMED as error:
        raise damaged(folder / _CONFIG, explain(error)) from error
    graph, files = _graph(folder)
    try:
        weights, bits = _count(graph)
    except MALFORMED as error:
        raise damaged(files[1], explain(error)) from error
    return Build(
        name,
        source,
        str(folder),
        context=context,
        template=template or template_of(source, [folder]),
        notes=(f"It was built for {providers} but ran on the CPU, which rounds otherwise.",)
        * bool(providers),
        runtime="onnx",
        **facts(source, files, weights, bits),
    )


def is_intact(build: Build) -> bool:
    try:
        return fingerprint(_graph(Path(build.file))[1]) == build.sha256
    except TrustgapError:
        return False


def settings_in(folder: Path) -> Json:
    for needed in (_CONFIG, "tokenizer.json"):
        if not exists(folder / needed):
            raise TrustgapError(
                f"There is no {needed} in {folder}; name a folder that ONNX Runtime GenAI's model builder made."
            )
    # Each pair as it is read: of a key that is given twice, Python keeps one and ONNX Runtime obeys both.
    settings = read_json(folder / _CONFIG, object_pairs_hook=partial(_harmless, folder)).get("model")
    if not isinstance(settings, dict) or not isinstance(settings.get("decoder"), dict):
        raise damaged(folder / _CONFIG, "it describes no decoder")
    if settings["decoder"].get("pipeline") or settings.keys() & {"embedding", "encoder", "speech", "vision"}:
        raise TrustgapError(f"{folder} is made of several graphs; build the text model alone, with -e cpu.")
    return settings


def _harmless(folder: Path, pairs: list[tuple[str, Any]]) -> Json:
    for key, value in pairs:
        if "library" in key:
            raise TrustgapError(
                f"{folder} needs a library of its own, which is never loaded; build it without one."
            )
        if value and _OTHER_FILES.search(key):
            raise TrustgapError(
                f"{folder / _CONFIG} sets {brief(key)}, by which other files would be read or written; "
                "remove that setting."
            )
    if len(settings := dict(pairs)) < len(pairs):
        raise ValueError("it gives a setting twice")
    return settings


def _graph(folder: Path) -> tuple[onnx.GraphProto, list[Path]]:
    """Without the weights that lie beside it; and every file that decides a reply."""
    file = _within(folder, str(settings_in(folder)["decoder"].get("filename")))
    ends: dict[str, int] = {}  # of the weights in each file
    with opened(file) as stream:
        try:
            if file.stat().st_size > onnx.checker.MAXIMUM_PROTOBUF:
                raise ValueError("it has over 2 GB")
            model = onnx.load(stream, "protobuf", load_external_data=False)
            for tensor in _tensors(model):
                if place := {entry.key: entry.value for entry in tensor.external_data}:
                    end = int(place.get("offset", 0)) + int(place.get("length", 0))
                    ends[place["location"]] = max(end, ends.get(place["location"], 0))
        except Exception as error:  # the system's, or protobuf's
            raise damaged(file, error) from error
    weights = {_within(file.parent, name): end for name, end in sorted(ends.items())}
    for each, end in weights.items():
        with opened(each):
            if each.stat().st_size < end:
                raise damaged(each, "it is cut short")
    optional = [folder / name for name in _OPTIONAL if os.path.lexists(folder / name)]
    return model.graph, [folder / _CONFIG, file, *weights, folder / "tokenizer.json", *optional]


def _tensors(message: Any) -> Iterator[onnx.TensorProto]:
    """Wherever they are, as in a branch's graph or a node's constant."""
    for field, value in message.ListFields():
        if field.message_type:
            for each in [value] if hasattr(value, "ListFields") else value:
                yield from [each] if isinstance(each, onnx.TensorProto) else _tensors(each)


def _within(folder: Path, name: str) -> Path:
    """By the name alone, since a download's files are all links to another folder."""
    path = PureWindowsPath(name)  # which knows both kinds of slash
    if path.anchor or ".." in path.parts or "\0" in name:
        raise TrustgapError(f"{folder} names a file outside itself ({brief(name)}); build it again.")
    return folder / name


def _count(graph: onnx.GraphProto) -> tuple[Counter[str], float]:
    """The weights of each type, and their bits in all, scales included."""
    scales, angles = (
        {name for node in graph.node for name in node.input[inputs.get(node.op_type, slice(0))]}
        for inputs in (_SCALES, _ANGLES)
    )
    packed = {
        name: attribute.i
        for node in graph.node
        for attribute in node.attribute
        if attribute.name in ("bits", "expert_weight_bits")
        for name in node.input
    }
    weights: Counter[str] = Counter()
    bits = 0
    for tensor in (each for each in graph.initializer if each.name not in angles):
        if len(tensor.dims) > _MOST_AXES or min(tensor.dims, default=0) < 0:
            raise ValueError(f"{tensor.name} has no possible shape")
        kind, count = onnx.TensorProto.DataType.Name(tensor.data_type), prod(tensor.dims)
        kind = {"FLOAT": "FLOAT32", "DOUBLE": "FLOAT64"}.get(kind, kind).replace("FLOAT", "F")
        width = int(next(iter(re.findall(r"\d+", kind)), 8))
        bits += count * width
        if kind == "UINT8" and (narrow := packed.get(tensor.name)):
            kind, count = f"INT{narrow}", count * 8 // narrow
        weights[kind] += count * (tensor.name not in scales)
    return weights, bits
