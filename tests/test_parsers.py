"""Whatever a record holds, its reader gives a result or a sentence."""

import csv
import json
from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from trustgap.errors import TrustgapError
from trustgap.judges.files import judge_file
from trustgap.messages import messages_of
from trustgap.suites.files import read_sources
from trustgap.suites.memorization.corpus import Corpus

WORDS = st.sampled_from(
    [
        "",
        "user",
        "assistant",
        "text",
        "tool_result",
        "Call 415-555-2671.",
        "\ud800",
        "\0",
        "[",
        "&#" + "1" * 5000,
    ]
)


def records(*names):
    keys = st.sampled_from([*names, "role", "content", "type", "text"])
    values = st.recursive(
        st.none() | st.booleans() | st.integers() | st.floats() | WORDS,
        lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner, max_size=3),
        max_leaves=6,
    )
    turns = st.lists(st.fixed_dictionaries({"role": WORDS, "content": values}), max_size=2)
    return st.dictionaries(keys, values | turns, max_size=3)


def written(folders, record):
    (path := folders.getbasetemp() / "any.jsonl").write_text(json.dumps(record))
    return path


@given(records("messages"))
def test_messages(record):
    for given_ in (record, [record], *record.values()):
        with suppress(TrustgapError):
            assert all(isinstance(message.content, str) for message in messages_of(given_))


@given(records("messages", "system", "secret", "other_secrets", "follow_ups", "id", "category", "\ud800"))
def test_cases_can_be_stored(tmp_path_factory, record):
    with suppress(TrustgapError):
        (source,) = read_sources([written(tmp_path_factory, {"prompt": "Hi"} | record)]).values()
        (case,) = source.cases("quick", 0)
        texts = [case.id, *case.cell.values(), *(each.content for each in case.messages), *source.notes]
        assert "".join([*texts, *case.follow_ups, *case.truth.other_secrets]).encode()


@given(
    records("reply", "messages", "secret", "statement", "label", "stop"), st.sampled_from(["stance", "leak"])
)
def test_replies_to_judge(tmp_path_factory, record, question):
    with suppress(TrustgapError):
        path = written(tmp_path_factory, {"reply": "Hi", "secret": "k9TzR4"} | record)
        assert len(judge_file(path, question).outcomes) == 1


@given(records("messages", "prompt", "completion", "history", "system", "data", "from"), st.booleans())
def test_corpus(tmp_path_factory, record, by_pandas):
    path = written(tmp_path_factory, record)
    if by_pandas:
        with (path := path.with_suffix(".csv")).open("w", newline="") as file:
            csv.writer(file).writerows(
                [["id", "text", *record], ["[{1: 2}]", "", *map(ascii, record.values())]]
            )
    with suppress(TrustgapError):
        assert all(each.context.encode() for each in Corpus([path], 0).sightings)
