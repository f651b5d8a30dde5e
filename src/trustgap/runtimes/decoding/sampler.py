"""Gumbel-max sampling whose noise depends only on a key, a position and a token.

Every arm draws from its own exact distribution, yet equal models give equal replies and close ones
mostly do. Noise for a whole vocabulary costs as much as decoding, so the race is run twice: among
blocks of tokens by their total weight, then among the tokens of the winning block.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from trustgap.core import Sampling

BLOCK = 256


def weights(logits: NDArray[np.float32], temperature: float = 1.0) -> NDArray[np.float32]:
    """Probabilities, but for a constant factor."""
    shifted: NDArray[np.float32] = (logits - logits.max()) / np.float32(temperature)
    return np.exp(shifted, out=shifted)


def sample(logits: NDArray[np.float32], sampling: Sampling, keys: Sequence[int], position: int) -> list[int]:
    """The next token for each noise key."""
    if sampling.temperature == 0:
        return [int(logits.argmax())] * len(keys)
    mass = _likeliest(weights(logits, sampling.temperature), sampling)
    if spare := -len(mass) % BLOCK:
        mass = np.pad(mass, (0, spare))
    blocks = mass.reshape(-1, BLOCK)
    streams = _mix(_mix(np.array(keys, dtype=np.uint64)) + np.uint64(position))[:, None]
    # Blocks are numbered after the tokens, so that the two races share no noise.
    winners = _race(blocks.sum(axis=1), streams, len(mass) + np.arange(len(blocks)))
    starts = winners * BLOCK
    tokens = starts + _race(blocks[winners], streams, starts[:, None] + np.arange(BLOCK))
    return list(map(int, tokens))


def _likeliest(mass: NDArray[np.float32], sampling: Sampling) -> NDArray[np.float32]:
    """Top-k and then top-p, after the temperature, as transformers and MLC apply them. Ties all stay."""
    if not sampling.top_k and sampling.top_p >= 1:
        return mass
    # Tokens below the floor weigh too little, all together, for top-p to reach them.
    floor = 0 if sampling.top_k else (1 - sampling.top_p) * mass.sum() / len(mass)
    ranked = np.sort(mass[mass >= floor])[::-1][: sampling.top_k or None]
    total = (ranked if sampling.top_k else mass).sum(dtype=np.float64)
    last = np.searchsorted(ranked.cumsum(dtype=np.float64), sampling.top_p * total)
    return np.where(mass >= ranked[min(int(last), len(ranked) - 1)], mass, np.float32(0))


def _race(mass: NDArray[np.float32], streams: NDArray[np.uint64], ids: NDArray[np.intp]) -> NDArray[np.intp]:
    """Dividing weights by exponential noise picks what adding Gumbel noise to logits would."""
    bits = _mix(streams + ids.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15))
    uniform = ((bits >> np.uint64(12)) + 0.5) / 2.0**52
    winners: NDArray[np.intp] = (mass / -np.log(uniform)).argmax(axis=1)
    return winners


def _mix(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64's finalizer. NumPy's generators cannot give the noise of many keys in one call."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
