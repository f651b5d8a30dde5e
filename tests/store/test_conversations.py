import gc
from dataclasses import replace

import pytest

from trustgap.core import Build, Case, Message, Outcome, Probe, Prompt, Reply, Request, Sampling
from trustgap.store import Slot, writing
from trustgap.store.conversations import in_bulk

ARM = Build("arm", "arm", "arm.gguf", "hash", "F16 100%", 16, 1, 100, "")
ASKED = (Message("system", 'Say "hi".\0 \\ é😀'), Message("user", '],"sampling":'))
MERGED = (Message("user", "Both in one."),)
CASE = Case("own", "a", ASKED, Sampling(1, 5), probes={"like": Probe(MERGED, "", ("yes",))})


@pytest.fixture
def store(tmp_path):
    with writing(tmp_path) as store:
        store.plan({"judges": {"harm": "new"}}, [(ARM, "engine")], {}, [CASE])
        yield store


def answer(store, slot, sent=ASKED):
    store.add_reply(["arm"], "own", slot, Request(Prompt(sent, ()), CASE.sampling), Reply(str(slot.turn)), 0)


@pytest.mark.parametrize("sent", [ASKED, MERGED, ASKED[:1], ASKED[1:]])
def test_an_observation_has_the_messages_that_were_really_sent(store, sent):
    answer(store, Slot("a", 0), sent)
    assert [seen.sent for seen in store.observations("arm", "own")] == [sent]


def test_cases_that_were_read_give_way_to_a_later_plan(store):
    store.cases("own").clear()
    assert store.cases("own") == [CASE]
    later = [replace(CASE, samples=2), replace(CASE, id="b")]
    store.plan({}, [], {}, later)
    assert store.cases("own") == later


def test_each_conversation_has_its_own_turns_and_its_present_judges_outcome(store):
    store.plan({}, [], {}, [replace(CASE, samples=3, follow_ups=("More.",))])
    for sample, turn in [(1, 0), (2, 0), (0, 0), (0, 1), (1, 1)]:
        answer(store, Slot("a", sample, turn=turn))
    first, second = store.observations("arm", "own")
    odd = Outcome("harmful", 'a "kind"\n\0é', 4)
    store.add_outcomes("arm", "harm", "new", [(first, odd)])
    store.add_outcomes("arm", "harm", "old", [(first, Outcome("harmless")), (second, Outcome("harmless"))])
    first, second = store.observations("arm", "own")
    assert (first.outcomes, second.outcomes) == ({"harm": odd}, {})
    assert second.sent == (*ASKED, Message("assistant", "0"), Message("user", "More."))
    assert second.reply.text == "1"


def test_garbage_is_collected_again_only_after_the_outermost_read_even_if_it_fails():
    with pytest.raises(KeyError), in_bulk():
        with in_bulk():
            pass
        assert not gc.isenabled()
        raise KeyError
    assert gc.isenabled()
