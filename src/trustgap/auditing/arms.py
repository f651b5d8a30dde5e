"""Turns the user's model and device builds into the arms of a run."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import count

from trustgap import models, runtimes
from trustgap.core import LLAMA_CPP, Build, Runtime
from trustgap.errors import TrustgapError
from trustgap.models.templates import template_text
from trustgap.progress import Progress
from trustgap.settings import ALONE, CONTROL, DEVICE_WORDS, Settings, short_name
from trustgap.store import reading
from trustgap.store.folder import DATABASE

REFERENCE, DEFAULT_DEVICE = "reference", "q4_0"
_LOCAL = (LLAMA_CPP, "transformers", "onnx")


def find_arms(model: str, settings: Settings, progress: Progress) -> list[Runtime]:
    """The reference, then each device build."""
    devices = list(
        dict.fromkeys(name.lower() if name.lower() in DEVICE_WORDS else name for name in settings.device)
    )
    if ALONE in devices and len(devices) > 1:
        raise TrustgapError("The device none audits the model alone; leave it out, or the other devices.")
    if settings.device_adapter and DEVICE_WORDS.issuperset(devices):
        raise TrustgapError(
            "No device is a model or a file that could take the device adapter; use --adapter."
        )

    with progress.doing(_preparing(model)):
        reference = runtimes.find(model, REFERENCE, settings.adapter, template_text(settings.template))
    builds = [reference]
    devices = devices or [DEFAULT_DEVICE if _can_be_quantized(reference) else ALONE]
    if settings.device_template and devices == [ALONE]:
        raise TrustgapError("No device is there to take the device template; name one, or use --template.")
    for device in devices:
        if device == CONTROL:
            builds.append(_retemplated(replace(reference, name=CONTROL), settings))
        elif device != ALONE:
            with progress.doing(_preparing(device)):
                builds.append(_device_build(device, builds, settings))
    return [runtimes.start(build) for build in {build.name: build for build in builds}.values()]


def rejoin(arms: Sequence[Runtime], builds: Sequence[Build]) -> list[Runtime]:
    """A runtime for each build of a run, also those that only an earlier command named."""
    named = {arm.build.name: arm for arm in arms}
    return [named.get(build.name) or reopen(build) for build in builds]


def _preparing(source: str) -> str:
    """A URL is not yet known to be free of a password."""
    return f"Preparing {'a server' if runtimes.runtime_of(source) == 'server' else short_name(source)}"


def _device_build(device: str, earlier: Sequence[Build], settings: Settings) -> Build:
    reference = earlier[0]
    if device in models.QUANTIZATIONS:
        build = _retemplated(models.quantize(_as_gguf(reference, device, settings), device), settings)
    else:
        # A server applies its own template, and a model that lacks one needs it on both sides.
        template = settings.device_template or (
            settings.template if runtimes.runtime_of(device) in _LOCAL else None
        )
        build = runtimes.find(device, "", settings.device_adapter, template_text(template))
        build = replace(build, name=_name(build, earlier, _stored(settings)))
        if settings.adapter and not settings.device_adapter:
            note = "It ran as given, without the reference's adapter; if it lacks that, use --device-adapter."
            build = replace(build, notes=(*build.notes, note))
        if template and not settings.device_template:
            note = "It ran with the reference's --template; to audit the one that it ships, use --device-template."
            build = replace(build, notes=(*build.notes, note))

    if _are_one(build, reference):
        raise TrustgapError(
            f"The device {device} has the reference's own weights; for a control, use --device same."
        )
    return build


def _can_be_quantized(reference: Build) -> bool:
    return reference.runtime in (LLAMA_CPP, "transformers") and not models.is_quantized(reference)


def _as_gguf(reference: Build, device: str, settings: Settings) -> Build:
    if reference.runtime == LLAMA_CPP:
        return reference
    if reference.runtime != "transformers":
        raise TrustgapError(
            f"{device} cannot be made from {reference.source}; name the device's own file or server."
        )
    source = reference.source.partition(":")[2].strip()
    return models.load(source, "", settings.adapter, template_text(settings.template))


def _retemplated(build: Build, settings: Settings) -> Build:
    if settings.device_template and build.remote:
        raise TrustgapError(f"{build.source} applies its own chat template; leave --device-template out.")
    return replace(build, template=template_text(settings.device_template) or build.template)


def _identity(build: Build) -> tuple[str, ...]:
    return build.sha256, build.runtime, build.template


def _are_one(build: Build, other: Build) -> bool:
    """Of two that one command names. Two copies of a Python model may read different files."""
    return _identity(build) == _identity(other) and (
        build.runtime != "python" or build.source == other.source
    )


def _name(build: Build, named: Sequence[Build], stored: Sequence[Build]) -> str:
    """The name that this file or these weights have in the run, or else a new one."""
    apart = {other.name for other in named if not _are_one(build, other)}
    others = sorted([*named, *stored], key=lambda other: other.source != build.source)
    for other in (each for each in others if each.name not in apart):
        known = _identity(other) == _identity(build) or other.source == build.source
        if known and other.name not in {REFERENCE, *DEVICE_WORDS}:
            return other.name
    taken = {REFERENCE, *DEVICE_WORDS, *(other.name for other in others)}
    names = (short_name(build.source) + (f"-{number}" if number > 1 else "") for number in count(1))
    return next(name for name in names if name not in taken)


def _stored(settings: Settings) -> list[Build]:
    if not settings.out or not (settings.out / DATABASE).is_file():
        return []
    with reading(settings.out) as store:
        return [build for build, _ in store.arms() if build.name not in store.guards()]


def occasion(build: Build) -> str:
    """For a default folder's name. Nothing shows that a server still runs what it ran, so each use is new."""
    return datetime.now(UTC).strftime("-%Y%m%d-%H%M%S") if build.remote else ""


def reopen(build: Build) -> Runtime:
    if not runtimes.is_intact(build):
        raise TrustgapError(
            f"{build.file or build.source} has changed or gone since it joined this run as {build.name}; "
            "choose another --out."
        )
    return runtimes.start(build)
