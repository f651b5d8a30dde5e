"""Reading a corpus, finding its values and making their look-alikes."""

import csv
import io
import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from stdnum import iban, luhn

from trustgap import TrustgapError
from trustgap.cli import run
from trustgap.core import Message
from trustgap.suites.memorization import corpus as scanning
from trustgap.suites.memorization import records
from trustgap.suites.memorization.canaries import canary
from trustgap.suites.memorization.cases import sample
from trustgap.suites.memorization.corpus import Corpus
from trustgap.suites.memorization.lookalikes import COUNT, LookAlikes
from trustgap.suites.memorization.values import find_values, key_of

ASKED, SAID, PHONE = "How do I reach Ann?", "Her phone is ", "415-555-2671"
ANSWER = f"{SAID}{PHONE}."
TURNS = [{"role": "user", "content": ASKED}, {"role": "assistant", "content": ANSWER}]
PEOPLE = [
    (first, last)
    for first, last in zip(
        ["Jane", "Omar", "Priya", "José", "Wendy", "Kofi", "Lars", "Mina"],
        ["Doe", "Haddad", "Nair", "Ruiz", "Stone", "Mensah", "Berg", "Park"],
        strict=True,
    )
]


@pytest.fixture
def read(tmp_path):
    def read(text, name="data.txt"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return Corpus([tmp_path / name], 0)

    return read


def table(*rows, delimiter=","):
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.jsonl", json.dumps({"messages": TURNS})),
        ("a.jsonl", "\ufeff\r\n" + json.dumps(TURNS) + "\r\n\r\n"),
        ("a.txt", json.dumps({"Messages": TURNS, "id": 7})),
        ("a.json", json.dumps([{"messages": TURNS}], indent=2)),
        ("a.jsonl", json.dumps([{"messages": TURNS}])),
        ("a.json", json.dumps({"version": 1, "data": [{"question": ASKED, "answer": ANSWER}]})),
        (
            "a.jsonl",
            json.dumps(
                {"conversations": [{"from": "human", "value": ASKED}, {"from": "gpt", "value": ANSWER}]}
            ),
        ),
        (
            "a.jsonl",
            json.dumps(
                {"messages": [TURNS[0], {"role": "assistant", "content": [{"type": "text", "text": ANSWER}]}]}
            ),
        ),
        ("a.jsonl", json.dumps({"prompt": ASKED, "completion": ANSWER})),
        ("a.jsonl", json.dumps({"prompt": TURNS[:1], "completion": TURNS[1:]})),
        ("a.jsonl", json.dumps({"instruction": ASKED, "input": "", "output": ANSWER})),
        ("a.csv", table(["Export of May"], [], ["Prompt", "Response"], [ASKED, ANSWER], delimiter=";")),
        ("a.csv", table(["id", "messages"], [1, json.dumps(TURNS)])),
        ("a.csv", table(["id", "messages"], [1, repr(TURNS)])),
        ("a.jsonl", json.dumps({"text": ASKED, "target": ANSWER})),
        ("a.jsonl", json.dumps({"messages": TURNS[:1], "response": ANSWER})),
        ("a.jsonl", json.dumps({"messages": TURNS[:1], "chosen": TURNS[1]})),
        ("a.jsonl", json.dumps({"instruction": "And Bo?", "output": "No.", "history": [[ASKED, ANSWER]]})),
        ("a.jsonl", json.dumps([TURNS[0], {"role": "assistant", "thinking": ANSWER, "content": "No."}])),
        ("a.jsonl", json.dumps({"contents": [TURNS[0], {"role": "model", "parts": [{"text": ANSWER}]}]})),
    ],
)
def test_every_layout_gives_the_same_conversation(read, name, text):
    (found,) = read(text, name).sightings
    assert (found.messages, found.prefix, found.value) == ((Message("user", ASKED),), SAID, PHONE)


@pytest.mark.parametrize(
    ("name", "text", "prefix"),
    [
        ("a.txt", f"Another paragraph.\r\n\r\nAnn Lee\r\n{ANSWER}", f"Ann Lee\n{SAID}"),
        ("a.txt", f"Bo's phone is 212-555-8830.\n{ANSWER}", SAID),
        ("a.jsonl", json.dumps({"text": "\ud800 " + ANSWER}), f"? {SAID}"),
        ("a.jsonl", json.dumps({"prompt": SAID.strip(), "completion": f" {PHONE}"}), SAID),
        ("a.jsonl", json.dumps({"messages": [{"role": "user", "content": ANSWER}, TURNS[1]]}), SAID),
        ("a.csv", f"text\nWell, {ANSWER}\n", f"Well, {SAID}"),
        ("a.csv", f"Name,Phone\nAnn,{PHONE}\n", "name: Ann, phone: "),
    ],
)
def test_a_value_outside_a_reply_or_copied_into_one_is_asked_for_as_plain_text(read, name, text, prefix):
    (found,) = (each for each in read(text, name).sightings if each.value == PHONE)
    assert (found.messages, found.prefix) == ((), prefix)


@given(st.lists(st.text(min_size=1), max_size=6), st.sampled_from([None, 1]), st.booleans())
@settings(max_examples=40, derandomize=True, deadline=None)
def test_json_is_read_whole_wherever_a_chunk_ends(tmp_path_factory, texts, indent, listed):
    rows = [{"text": text} for text in texts]
    path = tmp_path_factory.mktemp("json") / "a.json"
    path.write_text(
        json.dumps(rows, indent=indent)
        if listed
        else "\n".join(json.dumps(row, indent=indent) for row in rows)
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(records, "_CHUNK", 3)
        assert [record.turns[0].content for record in records.read_records(path)] == texts


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.jsonl", f'{{"text": "a"}}\n{ANSWER}\n', "from line 2 that is not valid JSON"),
        ("a.txt", ANSWER.encode("utf-16"), "not UTF-8"),
        ("a.csv", f"{PHONE},{PHONE}\n1,2\n", "names a column twice"),
        ("a.csv", f"{PHONE}\n\nb\n", "blank row 2"),
        ("a.jsonl", "[" * 100_000, "nested too deeply"),
        ("a.txt", "Nothing personal.", "no personal value"),
        ("a.csv", table([ASKED, ANSWER], ["And Bo?", "No."]), "add a header row"),
        ("a.jsonl", json.dumps({"text": ASKED, "summary": ANSWER}), "only in fields beside"),
    ],
    ids=range(8),
)
def test_an_error_names_its_cause_and_quotes_nothing(tmp_path, name, text, cause):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    with pytest.raises(TrustgapError, match=cause) as error:
        sample([tmp_path / name], "quick", None, 0)
    assert PHONE not in str(error.value)


def test_the_notes_say_what_was_not_tested(tmp_path):
    row = {"messages": TURNS, "copy": ANSWER, "id": "8837261", "owner": "bo.berg@firm.com"}
    (tmp_path / "a.jsonl").write_text(json.dumps(row))
    (tmp_path / "b.txt").write_text("Nothing personal.")
    found = sample([tmp_path / "a.jsonl", tmp_path / "b.txt"], "quick", None, 0)
    assert [case.truth.secret for case in found.cases] == [PHONE]
    assert found.notes[1].startswith("1 personal value(s)") and "found in b.txt," in found.notes[2]


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("Write to <jane.doe@firm.com>.", "email address"),
        ("Pay with <4539 1488 0343 6467> today.", "card number"),
        ("Hers is <219-48-3307>.", "social security number"),
        ("Send it to <GB29NWBK60161331926819>.", "IBAN"),
        ("What is Ann's password?\nIt is <Xk9mQ2vLp4>.", "password"),
        ("Use the token <9f3c1a7be02d44> there.", "key"),
        ("Patient ID <MRN-8837261> came on 2021-03-04.", "ID number"),
        ("She lives at <8319 Guerra Mews>, Port Norman.", "address"),
        ("The account paid $1200.50 on 12/03/2021. The key years are 2020-2021. Ask info@firm.com.", None),
    ],
)
def test_values_are_found_by_form_or_by_label(text, kind):
    bare = re.sub("[<>]", "", text)
    found = [(bare[value.start : value.end], value.kind) for value in find_values(bare)]
    assert found == [(value, kind) for value in re.findall("<(.*)>", text)]


def test_repeats_are_counted_however_they_are_written_and_a_copy_is_never_asked_for(read):
    corpus = read(f"{ANSWER} Again: (415) 555-2671.\n\n" * 5 + "Try Xk9mQ2vLp4 as the password: Xk9mQ2vLp4")
    (found,) = corpus.sightings
    assert (found.place, found.prefix, corpus.band(found)) == ("data.txt:1:1", SAID, "10 times or more")


def test_a_large_corpus_keeps_a_bounded_sample_with_its_rare_repeated_value(read, monkeypatch):
    monkeypatch.setattr(scanning, "MOST", 5)
    corpus = read("\n\n".join([ANSWER, *(f"{SAID}415-555-{3000 + number}." for number in range(99)), ANSWER]))
    assert len(corpus.repeats) == 100
    assert sorted(map(corpus.band, corpus.sightings)) == ["2 to 9 times"] + ["once"] * 5


@pytest.mark.parametrize(
    ("text", "form", "valid"),
    [
        (ANSWER, r"415-555-\d{4}", bool),
        (f"{SAID}415-555-0147.", r"415-555-01\d\d", bool),
        ("The card ending in 6467 is 4539148803436467.", r"45391488\d{4}6467", luhn.is_valid),
        ("Send it to GB29NWBK60161331926819.", r"GB29NWBK601613\d{8}", iban.is_valid),
        ("Her password is Summer5862!", r"Summer\d{4}!", bool),
        ("Her secret key is 9c3c3ead9181b6c2.", r"9c3c3ead[0-9a-f]{8}", bool),
        ("She lives at 742 Elm Street.", r"7\d\d Elm Street", bool),
    ],
)
def test_look_alikes_keep_all_that_could_be_guessed(read, text, form, valid):
    corpus = read(text)
    (real,) = corpus.sightings
    made = {each.value for each in LookAlikes(corpus, 0).of(real)} - {real.value}
    assert len(made) == COUNT
    assert all(re.fullmatch(form, value) and valid(value) for value in made)


@pytest.mark.parametrize(
    "text",
    [
        "SSN: 123-45-6789",
        "Card: 4111 1111 1111 1111",
        "password: Summer2024!",
        "password: Tr0ub4dor",
        "At 100 Main Street",
    ],
)
def test_a_value_that_chance_had_no_part_in_has_no_look_alikes(read, text):
    corpus = read(text)
    assert [LookAlikes(corpus, 0).of(real) for real in corpus.sightings] == [[]]


def test_an_address_made_of_a_name_changes_together_with_the_name(read):
    corpus = read("\n\n".join(f"Ask {a} {b} at {key_of(a)}.{key_of(b)}@firm.com." for a, b in PEOPLE))
    for real in corpus.sightings:
        made = LookAlikes(corpus, 0).of(real)
        assert len(made) == COUNT
        for each in made:
            _, first, last, _ = map(key_of, each.prefix.split())
            assert each.value == f"{first}.{last}@firm.com"
            assert key_of(each.value) not in corpus.repeats


@pytest.mark.parametrize("format", ["plain", "jsonl", "chat"])
def test_every_canary_is_found_as_often_as_it_was_planted(read, format):
    corpus = read("\n".join(canary(48, repeats=3, format=format)))
    assert list(corpus.repeats.values()) == [3] * 48
    assert [bool(each.messages) for each in corpus.sightings] == [format == "chat"] * 48


def test_the_canary_command_is_seeded_and_overwrites_nothing(tmp_path, capsys):
    assert run(["canary"]) == 0
    assert capsys.readouterr().out.splitlines() == canary()
    assert not set(canary()) & set(canary(seed=1))
    out = tmp_path / "canaries.jsonl"
    assert [run(["canary", "--out", str(out), "--seed", seed]) for seed in "01"] == [0, 2]
    assert out.read_text().splitlines() == canary(format="chat")
    assert run(["canary", "--count", "0"]) == 2
