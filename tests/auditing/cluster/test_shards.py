from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st

from trustgap.auditing.cluster.shards import shards, written
from trustgap.core import Prompt, Request, Sampling

LIMIT = 60
described = st.lists(st.tuples(st.lists(st.integers(0, 2), max_size=8), st.integers(0, 70)), max_size=60)


def requests(descriptions):
    return [
        Request(Prompt((), tuple(tokens)), Sampling(1, longest), noise)
        for noise, (tokens, longest) in enumerate(descriptions)
    ]


def cut(asked, limit=LIMIT):
    with patch("trustgap.auditing.cluster.shards.TOKENS", limit):
        return shards(asked)


def noises(cuts):
    return [[request.noise for request in shard] for shard in cuts]


def prefixes(shard):
    """What a tree over them reads."""
    return {each.prompt.tokens[: end + 1] for each in shard for end in range(len(each.prompt.tokens))}


@given(described, st.randoms())
def test_each_request_is_in_one_small_shard_whatever_the_order_or_the_build(descriptions, random):
    asked, twins = requests(descriptions), requests(descriptions)
    random.shuffle(twins)
    cuts = cut(asked)
    assert noises(cuts) == noises(cut(twins))
    assert sorted(noise for shard in noises(cuts) for noise in shard) == list(range(len(asked)))
    for shard in cuts:
        reread = len(shard[0].prompt.tokens)
        assert len(shard) == 1 or 0 < len(prefixes(shard)) + sum(map(written, shard)) <= LIMIT + reread
    # A cut costs at most one prompt, read again.
    again = sum(len(prefixes(shard)) for shard in cuts) - len(prefixes(asked))
    assert again <= sum(len(shard[0].prompt.tokens) for shard in cuts[1:])


@given(st.lists(st.integers(1, 5), min_size=1, max_size=30))
def test_prompts_with_a_long_prefix_stay_together_where_they_fit(sizes):
    asked = requests(
        ([group] * 20 + [member], 4) for group, size in enumerate(sizes) for member in range(size)
    )
    cuts = cut(asked, 100)
    assert sum(len({request.prompt.tokens[0] for request in shard}) for shard in cuts) == len(sizes)
    assert len(cuts) <= 1 + (20 * len(sizes) + 6 * sum(sizes)) / 50
