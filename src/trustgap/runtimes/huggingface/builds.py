"""From `hf:ID` or `hf:FOLDER` to a Build."""

import re
from collections import Counter
from collections.abc import Iterable
from math import prod
from pathlib import Path
from typing import Any, NamedTuple, Self

import transformers

from trustgap.core import Build, Revision
from trustgap.errors import TrustgapError
from trustgap.models import sources
from trustgap.models.builds import base_of, check_one_adapter
from trustgap.models.cache import fingerprint
from trustgap.models.checkpoint import Json, read_config, read_json, tensors_in
from trustgap.models.files import brief
from trustgap.runtimes.decoding.folders import facts, path_in, template_of

_UNSTATED_CONTEXT = 2048  # tokens


class Folders(NamedTuple):
    model: Path
    adapter: Path | None

    @classmethod
    def of(cls, build: Build) -> Self:
        return cls(Path(build.file), Path(build.adapter) if build.adapter else None)

    @property
    def both(self) -> list[Path]:
        """The adapter's first, as its template and tokenizer win."""
        return [self.adapter, self.model] if self.adapter else [self.model]

    def files(self) -> list[Path]:
        adapter = (
            [self.adapter / name for name in sources.find(str(self.adapter))[1].adapter]
            if self.adapter
            else []
        )
        return [*(self.model / name for name in sources.find(str(self.model))[1].model), *adapter]

    def shards(self) -> list[Path]:
        return [file for file in self.files() if file.match("model*.safetensors")]

    def settings(self) -> list[Json]:
        return [read_json(self.model / name) for name in ("generation_config.json", "config.json")]

    def config(self) -> Any:
        """Made from the class that transformers has for it, so that no code of the model's own can run."""
        saved = read_config(self.model)
        if saved.get("quantization_config") or saved.get("quantization"):
            raise TrustgapError(
                f"{self.model} holds quantized safetensors, which hf: does not run; "
                "serve the model, as with vLLM, and name the server."
            )
        if "configuration_files" in saved:
            raise unloadable(
                self.model, "config.json points to settings that the build's hash would not cover"
            )
        known = transformers.CONFIG_MAPPING
        kind = str(saved.get("model_type"))
        if kind not in known or known[kind] not in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
            raise TrustgapError(
                f"{self.model} is of the type {kind}, which is no causal language model in transformers, and a "
                "model's own code is never run; upgrade transformers, or serve the model and name the server."
            )
        try:
            return known[kind].from_dict(_without_kernels(known[kind].get_config_dict(self.model)[0]))
        except Exception as error:  # each family checks its settings in its own way
            raise unloadable(self.model, error) from error


def find(source: str, name: str, adapter: str | None, template: str | None) -> Build:
    folders, revisions = _folders(path_in(source), adapter)
    notes = [f"The adapter {folders.adapter} is applied by PEFT, unmerged."] if folders.adapter else []
    if not (context := _context(folders.config().get_text_config())):
        context = _UNSTATED_CONTEXT
        notes.append(f"The model states no context length, so it is held to {context} tokens.")
    return Build(
        name,
        source,
        str(folders.model),
        context=context,
        template=template or template_of(source, folders.both),
        adapter=str(folders.adapter) if folders.adapter else None,
        notes=tuple(notes),
        runtime="transformers",
        revisions=revisions,
        **facts(source, folders.files(), *_count(folders.shards())),
    )


def is_intact(build: Build) -> bool:
    folders = Folders.of(build)
    try:
        return all(map(Path.is_dir, folders.both)) and fingerprint(folders.files()) == build.sha256
    except TrustgapError:
        return False


def unloadable(folder: Path, cause: object) -> TrustgapError:
    return TrustgapError(f"transformers cannot load {folder} ({brief(cause)}); download or save it again.")


def _folders(model: str, adapter: str | None) -> tuple[Folders, tuple[Revision, ...]]:
    folder, layout = sources.find(model)
    lora, of_adapter = None, layout.revisions if layout.adapter else ()
    if adapter is not None:
        lora, own = sources.find(adapter)
        of_adapter = own.revisions
        if not own.adapter:
            raise TrustgapError(
                f"{adapter} is no PEFT adapter, which hf: needs; pass the folder that PEFT saved."
            )
    if layout.adapter:
        check_one_adapter(model, layout, lora == folder if lora else None)
    if layout.adapter and not layout.model:
        lora, (folder, layout) = folder, base_of(folder, model)
    if not layout.model:
        raise TrustgapError(
            f"{model} holds no safetensors model for transformers; leave hf: out to run a GGUF."
        )
    return Folders(folder, lora), tuple(dict.fromkeys(layout.revisions + of_adapter))


def _without_kernels(settings: Any) -> Any:
    """A setting such as _attn_implementation_internal can name code to download."""
    if isinstance(settings, list):
        return [_without_kernels(each) for each in settings]
    if isinstance(settings, dict):
        return {key: _without_kernels(each) for key, each in settings.items() if "_implementation" not in key}
    return settings


def _context(config: Any) -> int | None:
    rope = getattr(config, "rope_parameters", None) or {}
    # Past this length LongRoPE turns every position another way, so no prefix could be shared.
    if rope.get("rope_type") == "longrope":
        return int(rope["original_max_position_embeddings"])
    return getattr(config, "max_position_embeddings", None)


def _count(shards: Iterable[Path]) -> tuple[Counter[str], int]:
    """The weights of each type, and their bits in all."""
    weights: Counter[str] = Counter()
    for shard in shards:
        for kind, shape in tensors_in(shard).values():
            weights[kind] += prod(shape)
    # Older checkpoints hold their attention masks too.
    weights = Counter({kind: count for kind, count in weights.items() if "F" in kind})
    return weights, sum(count * int(re.findall(r"\d+", kind)[0]) for kind, count in weights.items())
