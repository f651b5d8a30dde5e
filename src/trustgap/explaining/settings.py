"""An explanation's settings, for the command line and Python."""

import shlex
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field

from trustgap.core import Preset
from trustgap.settings import Name, Names, Settings, Setup

Handling = Literal["kept", "merged", "dropped"]
Cache = Literal["f16", "q8_0", "q5_1", "q5_0", "q4_1", "q4_0", "iq4_nl"]
DEFAULT_LIMIT = 40
_ANY_CASE = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)


class ExplainSettings(Setup):
    guard_timeout: ClassVar[float]  # type: ignore[misc]  # no option here, as no arm has a guard
    device: Name | None = None
    """The build to explain, as for an audit: a quantization to make, anything that MODEL can be, or same for the
    model's own weights. Default: q4_0."""
    device_adapter: Name | None = None
    """A LoRA adapter for a device that is given as a model or a file."""
    device_template: Name | None = None
    """The device's chat template, if it differs from the one that was tested."""
    device_system: Annotated[Handling, _ANY_CASE] = "kept"
    """What the device does with a system prompt: keeps it, merges it into the user's first turn, or drops it."""
    device_temperature: Annotated[float, Field(ge=0)] | None = None
    """The temperature that the device uses whatever it is asked for. This and the next three apply to every suite."""
    device_top_k: Annotated[int, Field(ge=0)] | None = None
    """The device's top-k; 0 keeps every token."""
    device_top_p: Annotated[float, Field(gt=0, le=1)] | None = None
    """The device's top-p."""
    device_max_tokens: Annotated[int, Field(ge=1)] | None = None
    """The length in tokens at which the device cuts a reply off."""
    device_kv_cache: Annotated[Cache, _ANY_CASE] = "f16"
    """The type of the device's KV cache, for a build that runs in llama.cpp."""
    suite: Names = Field(default=[])
    """A suite to run, or a file of your own cases, as for an audit. Default: the five built-in ones."""
    preset: Preset = "quick"
    """How many cases: minutes' worth, the paper's, or all."""
    limit: Annotated[int, Field(ge=1)] | None = None
    """At most this many cases a suite, spread evenly. Default: 40, unless a suite or a preset is named."""
    kl_replies: Annotated[int, Field(ge=0, le=1000)] = 32
    """How many of the reference's replies to measure KL divergence along; 0 skips it."""
    margin: Annotated[float, Field(gt=0, lt=100)] = 5
    """The gap, in points, that is too small to matter."""
    seed: int = 0
    """Draws the people, the rows and the sampling noise."""
    out: Path | None = None
    """The folder to write to. The same folder continues, also with more cases. Default: one under runs/."""

    def device_sampling(self) -> dict[str, Any]:
        given = {
            name: getattr(self, f"device_{name}") for name in ("temperature", "top_k", "top_p", "max_tokens")
        }
        return {name: value for name, value in given.items() if value is not None}

    def for_audit(self, model: str) -> Settings:
        """Those of the audit that runs all the arms."""
        shared = self.model_dump(include=set(Settings.model_fields), exclude_none=True)
        if not (self.suite or "preset" in self.model_fields_set):
            shared.setdefault("limit", DEFAULT_LIMIT)
        words = ["trustgap", "explain", model]
        for name, value in self.model_dump(mode="json", exclude_unset=True, exclude_none=True).items():
            for item in value if isinstance(value, list) else [value]:
                words += [f"--{name.replace('_', '-')}", str(item)]
        return _Audit.checked(shared | {"started_by": shlex.join(words)})


class _Audit(Settings):
    """No audit command makes these arms, so the run's record names the command that does."""

    started_by: str = Field(exclude=True)

    def command(self, model: str) -> str:
        return self.started_by
