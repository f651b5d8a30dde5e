"""Lets a module offer names that it imports only on first use, so that the command line starts at once."""

from collections.abc import Callable, Mapping
from importlib import import_module


def on_first_use(module: str, homes: Mapping[str, str]) -> Callable[[str], object]:
    """The module's `__getattr__`. `homes` gives each name's own module, within trustgap."""

    def find(name: str) -> object:
        if name not in homes:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return getattr(import_module(f"trustgap.{homes[name]}"), name)

    return find
