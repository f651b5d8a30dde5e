"""Runs a GGUF file once in a process of its own, since llama.cpp aborts on many kinds of damage."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NoReturn

import llama_cpp

from trustgap.machine import cores
from trustgap.models import native

# Every byte that text can hold, so that a vocabulary which lacks one is found out.
_TEXT = " ".join(map(chr, [*range(0x800), *range(0x800, 0x110000, 0x800)])).encode(errors="ignore")


def try_out(file: Path, source: str) -> None:
    # Without -P, a module in the current folder, which may be a model's repository, would be imported.
    command = [sys.executable, "-P", "-m", __name__, str(file)]
    done = subprocess.run(command, env=os.environ | {"GGML_NO_BACKTRACE": "1"}, capture_output=True)
    if done.returncode:
        said = (done.stdout or done.stderr).decode(errors="replace").strip().rpartition("\n")[2]
        cause = "it was killed, as when memory runs out" if done.returncode == -9 else "it crashed"
        raise native.failure(f"load {source}", said or cause)


def _run(file: str) -> None:
    model = llama_cpp.llama_model_load_from_file(os.fsencode(file), llama_cpp.llama_model_default_params())
    if model is None or (vocab := llama_cpp.llama_model_get_vocab(model)) is None:
        _refuse(native.complaint())
    for token in range(llama_cpp.llama_vocab_n_tokens(vocab)):
        llama_cpp.llama_token_to_piece(vocab, token, None, 0, 0, True)
    llama_cpp.llama_tokenize(vocab, _TEXT, len(_TEXT), None, 0, False, True)
    params = llama_cpp.llama_context_default_params()
    params.n_ctx = params.n_batch = params.n_ubatch = 32
    params.n_threads = params.n_threads_batch = cores()
    context = llama_cpp.llama_init_from_model(model, params)
    tokens = (llama_cpp.llama_token * 2)()
    if context is None or llama_cpp.llama_decode(context, llama_cpp.llama_batch_get_one(tokens, 2)):
        _refuse(native.complaint())


def _refuse(cause: str) -> NoReturn:
    os.write(1, " ".join(cause.split()).encode())
    os._exit(1)


if __name__ == "__main__":
    native.on_abort = _refuse
    _run(sys.argv[1])
    os._exit(0)  # with nothing freed
