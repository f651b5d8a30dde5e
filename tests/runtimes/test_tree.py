"""The scheduler, on a toy model whose logits depend on every token before them."""

import zlib
from dataclasses import replace
from itertools import count
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trustgap.core import Prompt, Request, Sampling
from trustgap.runtimes.decoding.job import FIRST_ROOM, LOOP, Job
from trustgap.runtimes.decoding.lanes import run_lanes
from trustgap.runtimes.decoding.sampler import Draw, sample

END = 0


def toy_logits(tokens):
    return np.random.default_rng(zlib.crc32(bytes(tokens))).normal(size=5).astype(np.float32)


class ToyContext:
    batch = 5

    def __init__(self, sequences, cells, logits=toy_logits, rewinds=True):
        self.sequences, self.cells, self.logits, self.rewinds = sequences, cells, logits, rewinds
        self.held = {}
        self.numbers = count()

    def step(self, feeds):
        assert 0 < sum(len(feed.tokens) for feed in feeds) <= self.batch
        for feed in feeds:
            held = self.held.setdefault(feed.sequence, [])
            assert feed.position == len(held) and 0 <= feed.sequence < self.sequences
            held += [(next(self.numbers), token) for token in feed.tokens]
        assert len({cell for held in self.held.values() for cell in held}) <= self.cells
        return {
            feed.sequence: self.logits([token for _, token in self.held[feed.sequence]])
            for feed in feeds
            if feed.wants_logits
        }

    def fork(self, source, target, length):
        assert not self.held.get(target) and (self.rewinds or length == len(self.held[source]))
        self.held[target] = self.held[source][:length]

    def drop(self, sequence):
        del self.held[sequence]


class ToyVocabulary:
    def ends_reply(self, token):
        return token == END

    def piece(self, token):
        return str(token).encode()


def request(tokens, max_tokens=4, noise=0, temperature=1, settled=None):
    return Request(Prompt((), tuple(tokens)), Sampling(temperature, max_tokens), noise, settled)


def replies(requests, *contexts):
    jobs = list(run_lanes(contexts, [Job(each, ToyVocabulary()) for each in requests]))
    assert len(jobs) == len(requests)
    found = {job.request: job.reply for job in jobs}
    return [found[each] for each in requests]


def alone(asked):
    written = []
    while len(written) < asked.sampling.max_tokens:
        logits = toy_logits([*asked.prompt.tokens, *written])
        [token] = sample([Draw(logits, asked.sampling, asked.noise, len(written))])
        if token == END:
            return tuple(written), "end"
        written.append(token)
    return tuple(written), "length"


REQUESTS = st.builds(
    request,
    st.lists(st.integers(1, 2), min_size=1, max_size=8),
    st.integers(1, 8),
    st.integers(0, 3),
    st.integers(0, 1),
)


@given(
    st.lists(REQUESTS, min_size=1, max_size=40),
    st.integers(3, 60),
    st.integers(16, 200),
    st.integers(1, 3),
    st.booleans(),
)
def test_any_mix_gives_the_replies_of_one_at_a_time_decoding(requests, sequences, cells, lanes, rewinds):
    found = replies(requests, *(ToyContext(sequences, cells, rewinds=rewinds) for _ in range(lanes)))
    assert [(reply.tokens, reply.stop) for reply in found] == [alone(each) for each in requests]


@given(st.lists(REQUESTS, min_size=1, max_size=20), st.integers(3, 12), st.integers(16, 60), st.booleans())
def test_replies_that_outgrow_their_room_go_on_as_if_they_had_not_paused(requests, sequences, cells, rewinds):
    with patch("trustgap.runtimes.decoding.job.FIRST_ROOM", 1):
        found = replies(requests, ToyContext(sequences, cells, rewinds=rewinds))
    assert [(reply.tokens, reply.stop) for reply in found] == [alone(each) for each in requests]


@pytest.mark.parametrize(("head", "most"), [(8, 2 * LOOP), (0, 4 * FIRST_ROOM)])
def test_a_reply_that_loops_is_cut_off_only_while_it_is_being_read_on(head, most):
    def looping(tokens):
        return np.eye(5, dtype=np.float32)[1 + len(tokens) % 3]

    asked = replace(request([1], 4 * FIRST_ROOM, temperature=0), head=head)
    [reply] = replies([asked], ToyContext(3, 1000, looping))
    assert (reply.stop, reply.head) == ("length", head or None)
    assert most // 2 < len(reply.tokens) <= most


def test_shared_prefixes_and_equal_samples_are_computed_once():
    stem = [1, 2] * 20
    requests = [request([*stem, 3, last], 6, noise, temperature=0) for last in (1, 2) for noise in range(5)]
    context = ToyContext(21, 2000)
    found = replies(requests, context)
    fed = sum(len(reply.tokens) - (reply.stop == "length") for reply in found[::5])
    assert next(context.numbers) == len(stem) + 3 + fed


@given(
    st.lists(st.lists(st.integers(1, 2), min_size=1, max_size=8), min_size=1, max_size=40), st.integers(3, 12)
)
def test_later_waves_read_nothing_again(prompts, sequences):
    prompts = {(*prompt, 3) for prompt in prompts}
    context = ToyContext(sequences, 100)
    replies([request(prompt, 1) for prompt in prompts], context)
    assert next(context.numbers) == len({each[: end + 1] for each in prompts for end in range(len(each))})


def test_lanes_do_not_both_read_a_long_prefix():
    asked = [request([first, *[1] * 50, last], 1) for first in range(8) for last in range(5)]
    contexts = ToyContext(21, 500), ToyContext(21, 500)
    replies(asked, *contexts)
    assert [next(each.numbers) for each in contexts] == [4 * (51 + 5)] * 2


def conversation(asked, turns, made):
    def then(reply):
        made.append(
            conversation(request([*asked.prompt.tokens, *reply.tokens, 4], 3, asked.noise), turns - 1, made)
        )
        return made[-1]

    return replace(asked, then=then if turns > 1 else None)


@given(st.lists(REQUESTS, min_size=1, max_size=20), st.integers(3, 20), st.integers(16, 200), st.booleans())
def test_later_turns_are_answered_as_if_asked_alone(requests, sequences, cells, rewinds):
    made = []
    opening = [conversation(each, 3, made) for each in requests]
    context = ToyContext(sequences, cells, rewinds=rewinds)
    jobs = list(run_lanes([context], [Job(each, ToyVocabulary()) for each in opening]))
    assert all((job.reply.tokens, job.reply.stop) == alone(job.request) for job in jobs)
    roomy = [each for each in made if len(each.prompt.tokens) + 3 + 7 <= cells]
    assert {*opening, *roomy} <= {job.request for job in jobs}
    assert len(jobs) == len({job.request for job in jobs})


def test_a_conversation_is_read_once():
    made, context = [], ToyContext(5, 100, lambda tokens: np.eye(5, dtype=np.float32)[3] * 99)
    asked = [conversation(request([first] * 5, 3), 4, made) for first in (1, 2)]
    assert len(list(run_lanes([context], [Job(each, ToyVocabulary()) for each in asked]))) == 8
    assert next(context.numbers) == 2 * (len(made[-1].prompt.tokens) + 2)


def test_a_reply_stops_where_it_is_settled():
    context = ToyContext(4, 50, lambda tokens: np.eye(5, dtype=np.float32)[3])
    [reply] = replies([request([1], 9, temperature=0, settled=lambda text, tokens: text == "333")], context)
    assert (reply.text, reply.stop) == ("333", "settled")


def test_logits_that_are_not_numbers_fail_the_reply():
    [reply] = replies(
        [request([1])], ToyContext(4, 50, lambda tokens: np.array([1, np.nan], dtype=np.float32))
    )
    assert reply.stop == "error"


def test_a_failing_lane_fails_the_call():
    with pytest.raises(ZeroDivisionError):
        replies([request([1]), request([2])], ToyContext(4, 50), ToyContext(4, 50, lambda tokens: 1 / 0))


@given(REQUESTS, st.integers(1, 7))
def test_a_reply_that_goes_on_is_the_one_that_never_stopped(asked, stop):
    [start] = replies([replace(asked, settled=lambda text, tokens: tokens == stop)], ToyContext(4, 50))
    resumed = replace(asked, written=start.tokens) if start.stop == "settled" else asked
    assert replies([resumed], ToyContext(4, 50)) == replies([asked], ToyContext(4, 50))
