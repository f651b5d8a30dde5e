"""Runtimes turn conversations into replies. They know no suite."""

from importlib import import_module
from typing import NamedTuple, Protocol, cast

from trustgap.core import LLAMA_CPP, Build, Runtime


class Home(Protocol):
    """What each runtime's module has."""

    def find(self, source: str, name: str, adapter: str | None, template: str | None) -> Build:
        """From what the user wrote, its prefix included. `template` is a chat template's text."""

    def is_intact(self, build: Build) -> bool:
        """Whether it is still the build that was found."""

    def start(self, build: Build) -> Runtime: ...


class _Entry(NamedTuple):
    module: str  # imported on first use, as each needs libraries of its own
    prefixes: tuple[str, ...]


HOMES = {
    "transformers": _Entry("huggingface", ("hf:",)),
    "onnx": _Entry("onnx", ("onnx:",)),
    "ollama": _Entry("servers.ollama", ("ollama:",)),
    "server": _Entry("servers.openai", ("http://", "https://")),
    "python": _Entry("function", ("python:",)),
    LLAMA_CPP: _Entry("llamacpp", ("",)),
}


def runtime_of(source: str) -> str:
    return next(name for name, entry in HOMES.items() if source.lower().startswith(entry.prefixes))


def find(source: str, name: str, adapter: str | None = None, template: str | None = None) -> Build:
    return _home(runtime_of(source)).find(source, name, adapter, template)


def is_intact(build: Build) -> bool:
    return _home(build.runtime).is_intact(build)


def start(build: Build) -> Runtime:
    return _home(build.runtime).start(build)


def _home(runtime: str) -> Home:
    return cast(Home, import_module(f"{__name__}.{HOMES[runtime].module}"))
