"""llama.cpp's library, started once, with its log kept for error messages instead of printed."""

import ctypes
from collections import deque

import llama_cpp

_ERROR_LEVEL = 4  # GGML_LOG_LEVEL_ERROR
_errors: deque[str] = deque(maxlen=8)


@llama_cpp.llama_log_callback  # type: ignore[untyped-decorator]
def _log(level: int, text: bytes, _: ctypes.c_void_p) -> None:
    if level == _ERROR_LEVEL:
        _errors.append(text.decode(errors="replace").strip())


def complaint() -> str:
    """Why llama.cpp's last call failed. Its first error is the cause, and the rest follow from it."""
    cause = _errors[0].split(": ", 1)[-1] if _errors else "no reason given"
    _errors.clear()
    return cause


llama_cpp.llama_log_set(_log, ctypes.c_void_p(0))
llama_cpp.llama_backend_init()
