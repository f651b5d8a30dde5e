"""llama.cpp's library, started once, with its log kept for error messages instead of printed."""

import ctypes
import os
import re
from collections import deque
from collections.abc import Callable

import llama_cpp

from trustgap.errors import TrustgapError
from trustgap.escape import plain
from trustgap.machine import check_memory
from trustgap.models.files import brief

_ERROR_LEVEL = 4  # GGML_LOG_LEVEL_ERROR
_OUT_OF_MEMORY = re.compile(r"alloc|memory|mem_buffer|thread", re.IGNORECASE)
_errors: deque[str] = deque(maxlen=8)


def complaint() -> str:
    """Why llama.cpp's last call failed. Its first error is the cause, and the rest follow from it."""
    cause = _errors[0].split(": ", 1)[-1] if _errors else "no reason given"
    _errors.clear()
    return cause


def failure(
    action: str, cause: str | None = None, way_out: str = "download or convert it again"
) -> TrustgapError:
    cause = brief(cause or complaint())
    if _OUT_OF_MEMORY.search(cause):
        way_out = "free some memory, or choose a smaller model"
    return TrustgapError(f"llama.cpp cannot {action} ({cause}); {way_out}.")


def check_room(size: int, what: str) -> None:
    """A GPU's own memory is not known here."""
    if not llama_cpp.llama_supports_gpu_offload():
        check_memory(size, what)


def _leave(cause: str) -> None:
    sentence = failure("go on", cause, "download or convert the model again")
    os.write(2, f"trustgap: {plain(str(sentence))}\n".encode())
    os._exit(2)


# llama.cpp cannot be returned to once it has given up, so all that is left is to say why.
on_abort: Callable[[str], None] = _leave


@llama_cpp.llama_log_callback  # type: ignore[untyped-decorator]
def _log(level: int, text: bytes, _: ctypes.c_void_p) -> None:
    if level == _ERROR_LEVEL:
        _errors.append(text.decode(errors="replace").strip())


@ctypes.CFUNCTYPE(None, ctypes.c_char_p)  # type: ignore[untyped-decorator]
def _abort(text: bytes) -> None:
    check = text.decode(errors="replace").split(": ", 1)[-1]  # after the place in its source
    on_abort(f"{complaint()}, {check}" if _errors else check)


llama_cpp.llama_log_set(_log, ctypes.c_void_p(0))
# The bindings lack it, and Windows does not look for it in the libraries that llama.cpp's own needs.
if set_abort_callback := getattr(llama_cpp.llama_cpp._lib, "ggml_set_abort_callback", None):
    set_abort_callback(_abort)
llama_cpp.llama_backend_init()
