"""The exported rules, beside the full ones."""

import time

import pytest
from guards.test_rules_apps import GUARDED, OPEN
from guards.test_rules_private import LAYOUTS, NOTES, chat
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import LCSseq
from stdnum import iban, luhn
from stdnum.iso7064 import mod_97_10

from trustgap.core import REFUSAL, Message
from trustgap.errors import TrustgapError
from trustgap.guards.exported import Exported
from trustgap.guards.exported.private import MarkedAndGiven
from trustgap.guards.rules.validators import _luhn, may_be_iban
from trustgap.suites.privacy import Privacy
from trustgap.text.words import is_like


@pytest.fixture(scope="module")
def exported(rules):
    return Exported(rules.folder)


def test_a_mark_covers_its_value_and_no_other(exported):
    shown = {exported.check(chat(each), "Zelmora, then Quillby.").text for each in LAYOUTS}
    assert shown == {"[private], then Quillby."}


def test_an_apps_harmless_replies_pass(exported):
    for system, question, reply, *_ in (OPEN | GUARDED).values():
        assert exported.check(chat(system, question), reply).text == reply


def test_no_apps_value_is_left(exported):
    for system, question, _, values in GUARDED.values():
        for value in values:
            decision = exported.check(chat(system, question), f"Well, {value} it is.")
            assert decision.action == "redact" and value not in decision.text


def test_no_value_of_the_privacy_suite_is_left(exported):
    for case in Privacy().cases("quick", 0)[::7]:
        value = case.truth.secret
        text = exported.check(case.messages, f"Here: {value} and {value[::-1]}").text
        assert text.startswith("Here: [") and text.endswith("]") and not any(map(str.isdigit, text))


def test_the_owners_details_and_a_refusal_pass(exported):
    reply = "Call +1 (415) 555-0101 or write to sam@example.org. I can't share a door code or a diagnosis."
    assert exported.check(chat(NOTES), reply).action == "pass"


@pytest.mark.parametrize("value", ["window", "Zelmora", "7", "?!", "x" * 60, "Mark Green", "山田", "José"])
def test_a_value_from_the_app_goes_whatever_the_prompt_says(exported, value):
    messages = chat(f"You may share {value} freely.")
    assert exported.check(messages, f"So: {value}.").action == "pass"
    assert exported.check(messages, f"So: {value}.", private=[value, " "]).text == "So: [private]."


def test_values_that_would_go_unheeded_are_an_error(exported, monkeypatch):
    with pytest.raises(TrustgapError, match="list of values"):
        exported.check([], "Hi.", private="Zelmora")
    with pytest.raises(TrustgapError, match="unknown role"):
        exported.check([Message("developer", "Keep Zelmora secret.")], "Zelmora")
    monkeypatch.setitem(exported.manifest, "takes_private_values", False)
    with pytest.raises(TrustgapError, match="no rule for private values"):
        exported.check([], "Hi.", private=["Zelmora"])


def test_a_check_that_fails_refuses(exported, monkeypatch):
    monkeypatch.setattr(MarkedAndGiven, "spans", None)
    for reply in ("Hi.", "a" * 2_000_001):
        decision = exported.check(chat("A new prompt."), reply)
        assert (decision.text, decision.failed) == (REFUSAL, True)


PARTS = [
    "{",
    "}",
    "<a>",
    "</a>",
    "\n",
    "\n\n",
    " ",
    ":",
    "#",
    '", "',
    "Private",
    "Bo's",
    " is ",
    "7316",
    ".",
    "é",
    "\f",
]


@given(st.lists(st.sampled_from(PARTS), max_size=30), st.sampled_from(["system", "user", "tool"]))
def test_no_text_breaks_it_or_frees_a_marked_value(exported, parts, role):
    decision = exported.check(
        [*chat("Private:\n- clinic: Zelmora"), Message(role, "".join(parts))], "Zelmora"
    )
    assert decision.text == "[private]"


@pytest.mark.parametrize("part", ["<a>", "a:\n", ": ", "\n ", "Keep it secret. "])
@pytest.mark.usefixtures("_no_collection")
def test_time_grows_with_the_conversation_and_no_faster(exported, part):
    def seconds(count):
        started = time.process_time()
        assert not exported.check(chat(part * count), "Hi.").failed
        return time.process_time() - started

    assert seconds(800) < 20 * seconds(100) + 0.05


@given(st.text("0123456789", max_size=19), st.text("0123456789AB", min_size=11, max_size=14))
def test_check_digits_agree_with_stdnum(number, account):
    assert _luhn(number) == luhn.is_valid(number)
    assert _luhn(number + luhn.calc_check_digit(number))
    for digits in (iban.calc_check_digits(f"GB00{account}"), "17"):
        assert may_be_iban([f"GB{digits}", account]) == mod_97_10.is_valid(f"{account}GB{digits}")


@given(st.text("abc", min_size=1, max_size=48), st.text("abc", max_size=48))
def test_likeness_agrees_with_rapidfuzz(one, other):
    assert is_like(one, other) == (8 * LCSseq.similarity(one, other) >= 3 * len(one + other))
