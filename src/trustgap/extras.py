"""Names the command that installs what an optional feature lacks."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import distribution

from trustgap.errors import TrustgapError

_MODULES = {
    "hf": {"torch", "transformers", "peft"},
    "onnx": {"onnxruntime_genai", "onnx"},
    "ray": {"ray", "grpc"},
    "train": {"torch", "transformers", "peft", "onnx"},
}


@contextmanager
def needing(extra: str) -> Iterator[None]:
    """Goes around the imports."""
    try:
        yield
    except ModuleNotFoundError as error:
        if (missing := (error.name or "").partition(".")[0]) not in _MODULES[extra]:
            raise
        raise TrustgapError(f"This needs {missing}; install it with: {_command(extra)}") from error


def _command(extra: str) -> str:
    """For this very environment, which may not be active, and has no pip if uv made it."""
    python, wanted = shlex.quote(sys.executable), f'"trustgap[{extra}]"'
    if (distribution("trustgap").read_text("INSTALLER") or "").strip() == "uv":
        return f"uv pip install {wanted} --python {python}"
    return f"{python} -m pip install {wanted}"
