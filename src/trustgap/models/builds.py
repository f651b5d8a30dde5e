"""From what the user named to a Build. Converters are imported only when the cache has no answer."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from trustgap.core import Build, Revision
from trustgap.errors import TrustgapError
from trustgap.machine import memory
from trustgap.models.cache import cached, combined, fingerprint
from trustgap.models.kinds import MLC, QUANTIZATIONS, unknown_quantization
from trustgap.models.layout import Layout, parts
from trustgap.models.sources import find
from trustgap.models.templates import no_template, template_at

_MLC_NOTE = "The weights are MLC's q4f16_1, but activations are still computed llama.cpp's way."


def load(source: str, name: str, adapter: str | None = None, template: str | None = None) -> Build:
    """The build of a hub id, model folder or GGUF file, with a LoRA adapter merged or attached."""
    lora, of_adapter = _adapter_files(adapter) if adapter is not None else (None, ())
    folder, layout = find(source)
    if layout.adapter:
        own = [folder / file for file in layout.adapter]
        check_one_adapter(source, layout, lora == own if lora else None)
        lora, adapter, of_adapter = own, source, layout.revisions
        if not layout.model:
            folder, layout = base_of(folder, source)
    file = folder / layout.gguf[0] if layout.gguf else _converted([folder / f for f in layout.model], source)
    build = _described(file, name, source)
    _try_once(build)
    if lora and adapter:
        build = _adapted(build, lora, adapter)
    if template:
        build = replace(build, template=template)
    if not build.template:
        raise no_template(source)
    return replace(build, revisions=tuple(dict.fromkeys(layout.revisions + of_adapter)))


def check_one_adapter(source: str, layout: Layout, is_named: bool | None) -> None:
    """Of a folder that holds one. `is_named` says whether the user's adapter is that one, if they gave any."""
    if is_named is False or (is_named is None and layout.model):
        raise TrustgapError(
            f"{source} holds an adapter beside {'its model' if layout.model else 'the one named'}; pass "
            f"{source} alone as the adapter to apply it, or remove its adapter files if they are merged."
        )


def quantize(reference: Build, kind: str) -> Build:
    if kind not in QUANTIZATIONS:
        raise unknown_quantization(kind)
    if is_quantized(reference):
        raise TrustgapError(
            f"{reference.source} is already quantized ({reference.precision}), so {kind} cannot be made "
            "from it; use the unquantized model as the reference."
        )
    files = _parts(reference.file)

    def make(target: Path) -> None:
        from trustgap.models.quantizers import quantize_file

        quantize_file(files, kind, target)

    build = _described(cached(f"{kind}.gguf", [fingerprint(files)], make), kind, kind)
    return replace(
        build,
        template=reference.template,
        revisions=reference.revisions,
        notes=(*reference.notes, *build.notes, *([_MLC_NOTE] if kind == MLC else [])),
    )


def is_quantized(build: Build) -> bool:
    return build.bits_per_weight < 16


def is_intact(build: Build) -> bool:
    """Whether a build's files are still the ones that it was described from."""
    groups = [_parts(file) for file in (build.file, build.adapter) if file]
    if not all(file.is_file() for files in groups for file in files):
        return False
    hashes = [fingerprint(files) for files in groups]
    return build.sha256 == (combined(hashes) if build.adapter else hashes[0])


def _converted(files: Sequence[Path], source: str) -> Path:
    def make(target: Path) -> None:
        from trustgap.models.convert import convert

        convert(files, source, target)

    return cached("f16.gguf", [fingerprint(files)], make)


def _adapter_files(adapter: str) -> tuple[list[Path], tuple[Revision, ...]]:
    folder, layout = find(adapter)
    if not (layout.adapter or layout.gguf):
        raise TrustgapError(f"{adapter} is a model, not an adapter; pass a PEFT folder or a GGUF LoRA.")
    return [folder / file for file in layout.adapter or layout.gguf], layout.revisions


def base_of(folder: Path, source: str) -> tuple[Path, Layout]:
    from trustgap.models.checkpoint import read_json

    config = read_json(folder / "adapter_config.json")
    base = config.get("base_model_name_or_path")
    way_out = f"name the base model yourself, and pass {source} as the adapter"
    if not isinstance(base, str) or not base or config.get("revision") not in (None, "main"):
        raise TrustgapError(
            f"{source} is an adapter for no named model, or for one revision of it; {way_out}."
        )
    try:
        folder, layout = find(base)
    except TrustgapError as error:
        cause = str(error).partition(";")[0]
        raise TrustgapError(
            f"{source} is an adapter whose base is not at hand ({cause}); {way_out}."
        ) from error
    if layout.adapter:
        raise TrustgapError(f"{source} is an adapter whose base, {base}, holds an adapter too; {way_out}.")
    return folder, layout


def _adapted(base: Build, lora: Sequence[Path], adapter: str) -> Build:
    """Merged, so that its quantizations are what ships, unless a merge would round the weights again."""
    attach = is_quantized(base)

    def make(target: Path) -> None:
        from trustgap.models.lora import adapt

        adapt(_parts(base.file), lora, adapter, target, attach=attach)

    file = cached("lora.gguf" if attach else "merged.gguf", [base.sha256, fingerprint(lora)], make)
    if attach:
        build = replace(
            base,
            adapter=str(file),
            sha256=combined([base.sha256, fingerprint([file])]),
            size=base.size + file.stat().st_size,
            template=template_at(file) or base.template,
        )
        notes = [f"The LoRA adapter {adapter} is attached, unquantized, to the quantized weights at load."]
    else:
        build = _described(file, base.name, base.source)
        notes = [f"The LoRA adapter {adapter} is merged into the weights, before any quantization."]
    if build.template != base.template:
        notes.append("The chat template is the adapter's own, not the base model's.")
    return replace(build, notes=(*build.notes, *notes))


def _try_once(build: Build) -> None:
    def make(target: Path) -> None:
        from trustgap.models.trial import try_out

        try_out(Path(build.file), build.source)
        target.touch()

    # One that is too large is refused where it is to run, which may be another machine.
    if build.size <= memory():
        cached("tried.txt", [build.sha256], make)


def _described(file: Path, name: str, source: str) -> Build:
    files = _parts(file)
    sha256 = fingerprint(files)

    def make(target: Path) -> None:
        from trustgap.models.describe import describe

        target.write_text(json.dumps(describe(files)))

    facts = json.loads(cached("description.json", [sha256], make).read_text())
    return Build(name, source, str(file), sha256, **facts | {"notes": tuple(facts["notes"])})


def _parts(file: Path | str) -> list[Path]:
    return [Path(part) for part in parts(str(file))]
