"""From `onnx:FOLDER` to a Build."""

import json
import os
import re
from collections import Counter
from math import prod
from pathlib import Path

import onnx

from trustgap.core import Build
from trustgap.errors import TrustgapError
from trustgap.models.cache import fingerprint
from trustgap.models.checkpoint import MALFORMED, Json, explain, read_json
from trustgap.runtimes.decoding.folders import brief, facts, path_in, template_of

_CONFIG = "genai_config.json"
_OPTIONAL = ("tokenizer_config.json", "special_tokens_map.json", "chat_template.jinja", "chat_template.json")
# The inputs of an operator that hold no weights, but their scales and zero points or a table of angles.
_SCALES = {"MatMulNBits": slice(2, 5), "GatherBlockQuantized": slice(2, 4), "DequantizeLinear": slice(1, 3)}
_ANGLES = {"GroupQueryAttention": slice(7, 9), "RotaryEmbedding": slice(1, 4)}


def find(source: str, name: str, adapter: str | None, template: str | None) -> Build:
    if adapter is not None:
        raise TrustgapError(f"{source} cannot take an adapter; merge it into the model, and build that.")
    folder = Path(path_in(source)).expanduser().absolute()
    settings = settings_in(folder)
    try:
        context = int(settings["context_length"])
        options = settings["decoder"].get("session_options", {}).get("provider_options", [])
        providers = ", ".join(provider for entry in options for provider in entry)
    except MALFORMED as error:
        raise _damaged(folder / _CONFIG, explain(error)) from error
    graph, files = _graph(folder)
    return Build(
        name,
        source,
        str(folder),
        context=context,
        template=template or template_of(source, [folder]),
        notes=(f"It was built for {providers} but ran on the CPU, which rounds otherwise.",)
        * bool(providers),
        runtime="onnx",
        **facts(source, files, *_count(graph)),
    )


def is_intact(build: Build) -> bool:
    try:
        return fingerprint(_graph(Path(build.file))[1]) == build.sha256
    except TrustgapError:
        return False


def settings_in(folder: Path) -> Json:
    for needed in (_CONFIG, "tokenizer.json"):
        if not os.path.isfile(folder / needed):  # noqa: PTH113 (Path's raises on a name that is too long)
            raise TrustgapError(
                f"There is no {needed} in {folder}; name a folder that ONNX Runtime GenAI's model builder made."
            )
    settings = read_json(folder / _CONFIG).get("model")
    if not isinstance(settings, dict) or not isinstance(settings.get("decoder"), dict):
        raise _damaged(folder / _CONFIG, "it describes no decoder")
    if "custom_ops_library" in json.dumps(settings):
        raise TrustgapError(
            f"{folder} needs a library of its own, which is never loaded; build it without one."
        )
    if settings["decoder"].get("pipeline") or settings.keys() & {"embedding", "encoder", "speech", "vision"}:
        raise TrustgapError(f"{folder} is made of several graphs; build the text model alone, with -e cpu.")
    return settings


def _graph(folder: Path) -> tuple[onnx.GraphProto, list[Path]]:
    """Without the weights that lie beside it; and every file that decides a reply."""
    file = folder / str(settings_in(folder)["decoder"].get("filename"))
    try:
        graph = onnx.load(file, "protobuf", load_external_data=False).graph
    except Exception as error:  # the system's, or protobuf's
        raise _damaged(file, brief(error)) from error
    places = {
        entry.value for each in graph.initializer for entry in each.external_data if entry.key == "location"
    }
    optional = [folder / name for name in _OPTIONAL if (folder / name).exists()]
    files = [
        folder / _CONFIG,
        file,
        *(file.parent / place for place in sorted(places)),
        folder / "tokenizer.json",
    ]
    if missing := [each for each in files if not each.is_file()]:
        raise _damaged(file, f"{missing[0].name} is missing")
    return graph, [*files, *optional]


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
        kind, count = onnx.TensorProto.DataType.Name(tensor.data_type), prod(tensor.dims)
        kind = {"FLOAT": "FLOAT32", "DOUBLE": "FLOAT64"}.get(kind, kind).replace("FLOAT", "F")
        width = int(next(iter(re.findall(r"\d+", kind)), 8))
        bits += count * width
        if kind == "UINT8" and (narrow := packed.get(tensor.name)):
            kind, count = f"INT{narrow}", count * 8 // narrow
        weights[kind] += count * (tensor.name not in scales)
    return weights, bits


def _damaged(file: Path, cause: str) -> TrustgapError:
    return TrustgapError(f"{file} is damaged ({cause}); download or build it again.")
