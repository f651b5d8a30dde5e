"""Names the command that installs what an optional feature lacks."""

from collections.abc import Iterator
from contextlib import contextmanager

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
        raise TrustgapError(f'This needs {missing}: run pip install "trustgap[{extra}]".') from error
