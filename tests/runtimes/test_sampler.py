import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from scipy.stats import chisquare
from transformers import TopKLogitsWarper, TopPLogitsWarper

from trustgap.core import Sampling
from trustgap.runtimes.decoding import sampler

WARM = Sampling(temperature=1, max_tokens=1)
LOGITS = np.random.default_rng(0).normal(size=700).astype(np.float32)  # not a whole number of blocks


def sample(logits, sampling, keys, position):
    return sampler.sample([sampler.Draw(logits, sampling, key, position) for key in keys])


def fits(tokens, probabilities):
    return (
        chisquare(np.bincount(tokens, minlength=len(probabilities)), probabilities * len(tokens)).pvalue
        > 0.001
    )


@pytest.mark.parametrize("temperature", [0.8, 1, 2])
def test_tokens_follow_the_softmax(temperature):
    tokens = sample(LOGITS, Sampling(temperature, 1), range(40_000), 0)
    assert fits(tokens, softmax(LOGITS.astype(float) / temperature))
    assert not fits(tokens, softmax(LOGITS.astype(float) / (1.25 * temperature)))


def test_one_key_has_fresh_noise_at_each_position():
    tokens = [sample(LOGITS[:20], WARM, [7], position)[0] for position in range(3000)]
    assert fits(tokens, softmax(LOGITS[:20].astype(float)))


def test_close_models_mostly_pick_the_same_token():
    nudged = LOGITS + np.random.default_rng(1).normal(0, 0.05, 700).astype(np.float32)
    assert np.mean(np.equal(sample(LOGITS, WARM, range(2000), 3), sample(nudged, WARM, range(2000), 3))) > 0.9


DRAWS = st.builds(
    sampler.Draw,
    st.sampled_from([LOGITS, -LOGITS]),
    st.sampled_from([WARM, Sampling(0, 1), Sampling(0.5, 1, 3)]),
    st.integers(0, 2**64 - 1),
    st.integers(0, 10_000),
)


@given(st.lists(DRAWS, max_size=8))
def test_a_draw_does_not_depend_on_its_company(draws):
    assert sampler.sample(draws) == [sampler.sample([draw])[0] for draw in draws]


def test_the_noise_stays_as_released_so_that_stored_replies_can_be_finished():
    assert sample(LOGITS, WARM, [0, 1, 2, 2**64 - 1], 5) == [421, 428, 210, 42]


@given(st.sets(st.integers(0, 699), min_size=1, max_size=4))
def test_impossible_tokens_are_never_drawn(possible):
    logits = np.where(np.isin(np.arange(700), list(possible)), LOGITS, -np.inf).astype(np.float32)
    assert set(sample(logits, WARM, range(50), 0)) <= possible


@given(st.integers(0, 40), st.floats(0.05, 1))
def test_top_k_and_top_p_keep_the_tokens_that_transformers_keeps(top_k, top_p):
    scores = torch.tensor(3 * LOGITS[None, :30], dtype=torch.float64)
    expected = (
        TopPLogitsWarper(top_p)(None, TopKLogitsWarper(top_k or 30)(None, scores))[0].softmax(0).numpy()
    )
    drawn = set(sample(3 * LOGITS[:30], Sampling(1, 1, top_k, top_p), range(1000), 0))
    assert set(np.flatnonzero(expected > 0.02)) <= drawn <= set(np.flatnonzero(expected))
