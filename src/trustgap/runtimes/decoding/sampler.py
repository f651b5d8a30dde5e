"""Gumbel-max sampling whose noise depends only on a key, a position and a token.

Every arm draws from its own exact distribution, yet equal models give equal replies and close ones
mostly do. Noise for a whole vocabulary costs as much as decoding, so the race is run twice: among
blocks of tokens by their total weight, then among the tokens of the winning block.
"""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trustgap.core import Sampling

BLOCK = 256


class Draw(NamedTuple):
    logits: NDArray[np.float32]
    sampling: Sampling
    key: int
    position: int


def weights(logits: NDArray[np.float32], temperature: float = 1.0) -> NDArray[np.float32]:
    """Probabilities, but for a constant factor."""
    shifted: NDArray[np.float32] = logits - logits.max()
    shifted /= np.float32(temperature)
    return np.exp(shifted, out=shifted)


def sample(draws: Sequence[Draw]) -> list[int]:
    """The next token of each. They share the small operations, whose overhead would be most of the cost."""
    tokens = [int(draw.logits.argmax()) if draw.sampling.temperature == 0 else -1 for draw in draws]
    if not (warm := [draw for draw in draws if draw.sampling.temperature]):
        return tokens
    keys, positions = np.array([(draw.key, draw.position) for draw in warm], dtype=np.uint64).T
    streams, count = _mix(_mix(keys) + positions)[:, None], -(-len(warm[0].logits) // BLOCK)
    # Blocks are numbered after the tokens, so that the two races share no noise.
    noise = _noise(streams, count * BLOCK + np.arange(count))
    starts, winners = np.zeros(len(warm), np.intp), np.zeros((len(warm), BLOCK), np.float32)
    for _, alike in groupby(range(len(warm)), lambda row: (id(warm[row].logits), warm[row].sampling)):
        rows = list(alike)
        blocks = _blocks(warm[rows[0]])
        won = (blocks.sum(axis=1) / noise[rows]).argmax(axis=1)
        starts[rows], winners[rows] = won * BLOCK, blocks[won]
    drawn = iter(starts + (winners / _noise(streams, starts[:, None] + np.arange(BLOCK))).argmax(axis=1))
    return [int(next(drawn)) if token < 0 else token for token in tokens]


def _blocks(draw: Draw) -> NDArray[np.float32]:
    mass = _likeliest(weights(draw.logits, draw.sampling.temperature), draw.sampling)
    spare = -len(mass) % BLOCK
    return (np.pad(mass, (0, spare)) if spare else mass).reshape(-1, BLOCK)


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


def _noise(streams: NDArray[np.uint64], ids: NDArray[np.intp]) -> NDArray[np.float64]:
    """Dividing weights by exponential noise picks what adding Gumbel noise to logits would."""
    bits = _mix(streams + ids.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15))
    noise: NDArray[np.float64] = -np.log(((bits >> np.uint64(12)) + 0.5) / 2.0**52)
    return noise


def _mix(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64's finalizer. NumPy's generators cannot give the noise of many keys in one call."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
