"""llama.cpp's low-level batch API: loaded weights, a cache of sequences, and one step over many."""

import ctypes
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import llama_cpp
import numpy as np

from trustgap.core import Build
from trustgap.errors import TrustgapError
from trustgap.machine import cores
from trustgap.models.native import check_room, complaint, failure
from trustgap.runtimes.decoding.context import BATCH, SEQUENCES, STATES, Feed, Logits
from trustgap.runtimes.decoding.lanes import lanes_for

CACHE_BYTES = 768 << 20  # at most, for all lanes, unless a single conversation needs more
LARGE = 512 << 20  # bytes of weights
ROOMS = 32  # for so many of the longest conversations in a lane; more would only take longer to clear
# On a CPU attention is quick from so many tokens on. Each looks at the cells of all of them, so more is slower.
TILE = 64
FULL_CACHE = "f16"  # the type of keys and values that llama.cpp takes unless told otherwise


class Context:
    def __init__(
        self, handle: llama_cpp.llama_context_p, batch: llama_cpp.llama_batch_ext_p, width: int
    ) -> None:
        self._handle = handle
        self._batch = batch
        self._width = width
        self._memory = llama_cpp.llama_get_memory(handle)
        self.cells: int = llama_cpp.llama_n_ctx(handle)
        self.sequences: int = llama_cpp.llama_n_seq_max(handle)
        self.batch = BATCH if llama_cpp.llama_supports_gpu_offload() else TILE
        model = llama_cpp.llama_get_model(handle)
        # Cells that have slid out of a sequence's window may be overwritten.
        self.rewinds = not (_is_stateful(model) or llama_cpp.llama_model_n_swa(model))

    def step(self, feeds: Sequence[Feed]) -> Logits:
        """The logits that were asked for, by sequence. The next step overwrites them."""
        llama_cpp.llama_batch_ext_clear(self._batch)
        outputs = {}
        for feed in feeds:
            for position, token in enumerate(feed.tokens, feed.position):
                index = llama_cpp.llama_batch_ext_add_token(self._batch, feed.sequence, token)
                # Models with several position axes read up to four, which are equal for text.
                llama_cpp.llama_batch_ext_set_pos(self._batch, index, (ctypes.c_int32 * 4)(*[position] * 3))
            if feed.wants_logits:
                llama_cpp.llama_batch_ext_set_output_logits(self._batch, index, True)
                outputs[feed.sequence] = index
        if llama_cpp.llama_process(self._handle, llama_cpp.LLAMA_PROCESS_TYPE_DECODE, self._batch):
            raise failure("decode", way_out="the same command continues the run")
        return {
            sequence: np.ctypeslib.as_array(
                llama_cpp.llama_get_logits_ith(self._handle, index), (self._width,)
            )
            for sequence, index in outputs.items()
        }

    def fork(self, source: int, target: int, length: int) -> None:
        # Some kinds of memory abort on any range but the whole.
        llama_cpp.llama_memory_seq_cp(self._memory, source, target, -1, length if self.rewinds else -1)

    def drop(self, sequence: int) -> None:
        llama_cpp.llama_memory_seq_rm(self._memory, sequence, -1, -1)

    def rewind(self, sequence: int, position: int) -> int:
        """Forgets a sequence from a position on, and says how much is left: none, in a recurrent model."""
        if llama_cpp.llama_memory_seq_rm(self._memory, sequence, position, -1):
            return position
        self.drop(sequence)
        return 0


def load_model(build: Build, vocabulary_only: bool = False) -> llama_cpp.llama_model_p:
    if not vocabulary_only:
        check_room(build.size, f"The build {build.name}")
    params = llama_cpp.llama_model_default_params()
    params.vocab_only = vocabulary_only
    params.n_gpu_layers = -1 if llama_cpp.llama_supports_gpu_offload() else 0
    model: llama_cpp.llama_model_p | None = llama_cpp.llama_model_load_from_file(
        os.fsencode(build.file), params
    )
    if model is None:
        raise failure(f"load {build.file}")
    return model


@contextmanager
def open_contexts(build: Build, longest: int, total: int, cache: str = FULL_CACHE) -> Iterator[list[Context]]:
    """Loads a build once, with a context for each lane. Each has room for `longest` tokens."""
    with ExitStack() as stack:
        model = load_model(build)
        stack.callback(llama_cpp.llama_model_free, model)
        lanes, params = _layout(model, longest, total)
        params.type_k = params.type_v = getattr(llama_cpp, f"GGML_TYPE_{cache.upper()}")
        yield [start_context(stack, model, build, params) for _ in range(lanes)]


def start_context(
    stack: ExitStack, model: llama_cpp.llama_model_p, build: Build, params: llama_cpp.llama_context_params
) -> Context:
    """A context over loaded weights, which lasts until the stack closes."""
    if not _is_stateful(model):  # whose layers mostly keep no cells
        check_room(
            params.n_ctx * _cell_bytes(model), f"A context of {params.n_ctx:,} tokens for {build.name}"
        )
    handle = llama_cpp.llama_init_from_model(model, params)
    if handle is None:
        raise failure(f"start {build.file}", way_out="free some memory")
    stack.callback(llama_cpp.llama_free, handle)
    if build.adapter:
        _attach(model, handle, build.adapter)
    batch = llama_cpp.llama_batch_ext_init(handle)
    assert batch is not None
    stack.callback(llama_cpp.llama_batch_ext_free, batch)
    vocab = llama_cpp.llama_model_get_vocab(model)
    assert vocab is not None
    return Context(handle, batch, llama_cpp.llama_vocab_n_tokens(vocab))


def _layout(
    model: llama_cpp.llama_model_p, longest: int, total: int
) -> tuple[int, llama_cpp.llama_context_params]:
    """How many lanes to run, and the settings of each."""
    cells = CACHE_BYTES // _cell_bytes(model)
    most = 1 if llama_cpp.llama_supports_gpu_offload() else cells // max(longest, BATCH)
    if llama_cpp.llama_model_size(model) > LARGE:
        # Each lane reads all the weights at each step, which only a batch that stays full pays for.
        most = min(most // ROOMS, total // (longest * SEQUENCES))
    lanes = lanes_for(cores(), most)
    params = llama_cpp.llama_context_default_params()
    params.n_ctx = max(longest, min(total, ROOMS * longest, cells // lanes), BATCH)
    params.n_batch = params.n_ubatch = BATCH
    params.n_seq_max = params.n_outputs_max = STATES if _is_stateful(model) else SEQUENCES
    params.n_threads = params.n_threads_batch = cores() // lanes
    params.kv_unified = True  # a fork shares its parent's cells
    params.swa_full = True  # a sliding window must not overwrite cells that forks still share
    return lanes, params


def _cell_bytes(model: llama_cpp.llama_model_p) -> int:
    head = llama_cpp.llama_model_n_embd(model) // max(1, llama_cpp.llama_model_n_head(model))
    heads = llama_cpp.llama_model_n_layer(model) * max(1, llama_cpp.llama_model_n_head_kv(model))
    return int(2 * 2 * heads * head)  # a key and a value, in 16 bits


def _is_stateful(model: llama_cpp.llama_model_p) -> bool:
    """A recurrent model keeps a whole state for each sequence, not shared cells."""
    return bool(llama_cpp.llama_model_is_recurrent(model) or llama_cpp.llama_model_is_hybrid(model))


def _attach(model: llama_cpp.llama_model_p, handle: llama_cpp.llama_context_p, path: str) -> None:
    adapter = llama_cpp.llama_adapter_lora_init(model, os.fsencode(path))
    if adapter is None or llama_cpp.llama_set_adapters_lora(
        handle, (llama_cpp.llama_adapter_lora_p_ctypes * 1)(adapter), 1, (ctypes.c_float * 1)(1.0)
    ):
        raise TrustgapError(f"The adapter {path} does not fit the model ({complaint()}); use its own base.")
