"""Tells one installation of trustgap from another."""

import hashlib
from importlib.metadata import version
from pathlib import Path

_LIBRARIES = ("trustgap", "llama-cpp-python", "numpy", "onnxruntime", "tokenizers")


def software() -> dict[str, str]:
    """What decides replies and decisions."""
    # An install from source keeps its version number through many changes.
    modules = sorted(Path(__file__).parent.rglob("*.py"))
    code = hashlib.sha256("".join(module.read_text("utf-8") for module in modules).encode()).hexdigest()
    return {name: version(name) for name in _LIBRARIES} | {"trustgap code": code[:8]}
