"""A transformers model as a cache of sequences, and one step over many."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from transformers.cache_utils import Cache, DynamicCache, DynamicLayer

from trustgap.errors import TrustgapError
from trustgap.machine import cores
from trustgap.models.files import brief
from trustgap.runtimes.decoding.context import BATCH, SEQUENCES, STATES, Context, Feed, Logits
from trustgap.runtimes.decoding.lanes import lanes_for

# The families that are tested to know a token's place only from its position id and the mask.
SHARING = frozenset(
    {"gemma", "gemma2", "gemma3_text", "gpt_neox", "granite", "llama", "mistral", "olmo2"}
    | {"phi", "phi3", "qwen2", "qwen3", "smollm3", "stablelm"}
)
CACHE_BYTES = 1 << 30  # for all lanes, unless a single conversation needs more
CELLS = 8192  # in a lane; each token of a step looks at the cells of all its sequences


def contexts_for(model: Any, longest: int, total: int) -> list[Context]:
    """One for each lane, with room for `longest` tokens. Sets the threads that each will have."""
    config = model.config
    sharing = config.model_type in SHARING
    cells = CACHE_BYTES // _cell_bytes(model) if sharing else CELLS
    lanes = lanes_for(cores(), cells // longest) if model.device.type == "cpu" else 1
    torch.set_num_threads(cores() // lanes)
    room = max(longest, min(total, CELLS, cells // lanes))
    return [Shared(model, room) if sharing else Separate(model, longest) for _ in range(lanes)]


def _cell_bytes(model: Any) -> int:
    config = model.config
    head = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
    heads = config.num_hidden_layers * getattr(config, "num_key_value_heads", config.num_attention_heads)
    return int(2 * heads * head * model.dtype.itemsize)


class Shared:
    """A step's sequences go through the model as one row with no padding, and a mask keeps them apart.

    As in llama.cpp's unified cache, a fork shares its parent's cells.
    """

    batch, sequences, rewinds = BATCH, SEQUENCES, True

    def __init__(self, model: Any, cells: int) -> None:
        self.cells, self._model = cells, model
        self._holds = np.zeros((self.sequences, cells), bool)
        self._positions = np.zeros(cells, np.int64)
        self._layers = [_Cells(cells) for _ in range(model.config.num_hidden_layers)]

    def step(self, feeds: Sequence[Feed]) -> Logits:
        owners = np.array([feed.sequence for feed in feeds for _ in feed.tokens])
        positions = np.concatenate([feed.position + np.arange(len(feed.tokens)) for feed in feeds])
        new = np.flatnonzero(~self._holds.any(axis=0))[: len(owners)]
        self._holds[owners, new], self._positions[new] = True, positions
        seen = np.flatnonzero(self._holds[owners].any(axis=0))
        ends = np.cumsum([len(feed.tokens) for feed in feeds]) - 1
        ends = ends[[feed.wants_logits for feed in feeds]]
        cells = self._tensor(new), self._tensor(seen)
        for layer in self._layers:
            layer.new, layer.seen = cells
        logits, _ = _run(
            self._model,
            [token for feed in feeds for token in feed.tokens],
            position_ids=self._tensor(positions[None]),
            attention_mask=self._masks(
                self._holds[owners][:, seen], positions[:, None] - self._positions[seen]
            ),
            cache=Cache(layers=[*self._layers]),
            logits_to_keep=self._tensor(ends),
        )
        return dict(zip(owners[ends].tolist(), logits, strict=True))

    def fork(self, source: int, target: int, length: int) -> None:
        self._holds[target] = self._holds[source] & (self._positions < length)

    def drop(self, sequence: int) -> None:
        self._holds[sequence] = False

    def _masks(self, own: Any, distance: Any) -> Any:
        def within(window: int | None) -> torch.Tensor:
            hidden = self._tensor(~own | (distance < 0) | (distance >= (window or self.cells)))[None, None]
            mask = torch.zeros_like(hidden, dtype=self._model.dtype)
            return mask.masked_fill_(hidden, torch.finfo(mask.dtype).min)

        window = getattr(self._model.config, "sliding_window", None)
        kinds = getattr(self._model.config, "layer_types", None)
        if not kinds:
            return within(window)
        if "sliding_attention" not in kinds:
            return within(None)
        return {"full_attention": within(None), "sliding_attention": within(window)}

    def _tensor(self, array: Any) -> torch.Tensor:
        return torch.as_tensor(array, device=self._model.device)


class _Cells(DynamicLayer):
    """One layer's keys and values. A step writes the `new` ones, and reads those that it has `seen`."""

    new: torch.Tensor
    seen: torch.Tensor

    def __init__(self, cells: int) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._cells = cells
        self._stores: list[torch.Tensor] = []

    def update(self, key_states: Any, value_states: Any, *args: Any, **kwargs: Any) -> tuple[Any, Any]:
        states = key_states, value_states
        self._stores = self._stores or [
            each.new_empty(1, each.shape[1], self._cells, each.shape[3]) for each in states
        ]
        keys, values = (
            store.index_copy_(2, self.new, each).index_select(2, self.seen)
            for store, each in zip(self._stores, states, strict=True)
        )
        return keys, values


class Separate:
    """Any other family: each sequence has the model's own kind of cache, and goes through it alone."""

    batch, sequences, rewinds = BATCH, STATES, False

    def __init__(self, model: Any, longest: int) -> None:
        self.cells, self._model = longest * self.sequences, model
        self._held: dict[int, tuple[tuple[int, ...], Any]] = {}  # tokens, and their cache if they were read
        self._recurrent = any(DynamicCache(config=model.config).is_linear)

    def step(self, feeds: Sequence[Feed]) -> Logits:
        wanted = {}
        for feed in feeds:
            earlier, cache = self._held.get(feed.sequence, ((), None))
            tokens = (*earlier, *feed.tokens)
            # Given several tokens, Mamba forgets its state. Such a model reads a prompt whole, and so last.
            if self._recurrent and len(feed.tokens) > 1:
                cache = None
            if feed.wants_logits or cache is not None or not self._recurrent:
                unread = tokens if cache is None else feed.tokens
                logits, cache = _run(self._model, unread, cache=cache, logits_to_keep=1)
            if feed.wants_logits:
                wanted[feed.sequence] = logits[-1]
            self._held[feed.sequence] = tokens, cache
        return wanted

    def fork(self, source: int, target: int, length: int) -> None:
        self._held[target] = deepcopy(self._held[source])

    def drop(self, sequence: int) -> None:
        del self._held[sequence]


@torch.no_grad()
def _run(model: Any, tokens: Sequence[int], **inputs: Any) -> tuple[Any, Any]:
    """The logits, and the cache that has grown."""
    try:
        output = model(torch.tensor([tokens], device=model.device), use_cache=True, **inputs)
        if output.get("cache") is None:
            raise ValueError(f"a {model.config.model_type} model returns no cache")
        return output.logits[0].float().cpu().numpy(), output.cache
    except Exception as error:  # each family fails in its own way
        raise TrustgapError(
            f"transformers failed to decode on {model.device} ({brief(error)}); "
            "serve the model and name the server, or free memory if it ran out."
        ) from error
