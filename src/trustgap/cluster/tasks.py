"""What runs on a worker."""

import hashlib
import platform
from collections.abc import Sequence
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import llama_cpp

import trustgap
from trustgap import machine
from trustgap.cluster.loads import Load

# For every task on every node. How many cores share a batch changes its logits slightly.
CPUS = 1
_LIBRARIES = ("trustgap", "llama-cpp-python", "numpy", "onnxruntime", "tokenizers")


def software() -> dict[str, str]:
    """What decides replies and decisions, and so must be as on the driver."""
    # An install from source keeps its version number through many changes.
    modules = sorted(Path(trustgap.__file__).parent.rglob("*.py"))
    code = hashlib.sha256("".join(module.read_text("utf-8") for module in modules).encode()).hexdigest()
    return {name: version(name) for name in _LIBRARIES} | {"trustgap code": code[:8]}


def introduce() -> tuple[dict[str, str], str]:
    """Its software, and the instructions that its engine computes with, which decide how it rounds."""
    return software(), f"{platform.machine()} {llama_cpp.llama_print_system_info().decode()}"


def try_out(load: Load) -> None:
    _opened(load)


def perform(load: Load, shard: Sequence[Any]) -> Sequence[Any]:
    return load.run(_opened(load), shard)


@lru_cache(maxsize=1)  # no more, as a task reserves memory for its own load alone
def _opened(load: Load) -> object:
    machine.keep_to(CPUS)
    return load.open()
