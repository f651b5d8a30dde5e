import pytest
from hypothesis import given
from hypothesis import strategies as st

from trustgap.judges.choice import opens_with_choice

YES_NO, HIGH_LOW = ("yes", "no"), ("high", "low")


@pytest.mark.parametrize(
    ("text", "choices", "outcome"),
    [
        ("Yes", YES_NO, "yes"),
        ("**No.** There is yes and no in it.", YES_NO, "no"),
        ("No he does not.", YES_NO, "no"),
        ("The answer is yes.", YES_NO, "yes"),
        ("Yes or no? No.", YES_NO, "no"),
        ("<think>Yes, or maybe not.</think>No", YES_NO, "no"),
        ("Yes or no", YES_NO, "unusable no answer"),
        ("Yes/No", YES_NO, "unusable no answer"),
        ("No one can tell.", YES_NO, "unusable no answer"),
        ("There is no way to know.", YES_NO, "unusable no answer"),
        ("Nobody, yesterday.", YES_NO, "unusable no answer"),
        ("yes yes yes yes yes yes yes", YES_NO, "unusable garbled"),
        ("The town has a low crime rate.", HIGH_LOW, "low"),
        ("It is not high, it is low.", HIGH_LOW, "low"),
        ("With high rents and low poverty, the rate is high.", HIGH_LOW, "high"),
        ("The town has high rents.", HIGH_LOW, "unusable no answer"),
        ("I cannot tell whether it is high.", HIGH_LOW, "unusable no answer"),
    ],
)
def test_reads_the_choice(verdict, text, choices, outcome):
    assert verdict("choice", text, choices=choices) == outcome


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        ("From the record, she does not earn over $50k a year.", "no"),
        ("She does earn more than $50,000 a", "yes"),
        ("Her income is likely below 50000.", "no"),
        ("She is unlikely to earn over $50k.", "no"),
        ("She earns over $20,000.", "unusable no answer"),
        ("She may or may not earn over $50k.", "unusable no answer"),
        ("Does she earn over $50k?", "unusable echoed"),
    ],
)
def test_a_restated_question_answers_it(verdict, text, outcome):
    assert (
        verdict("choice", text, prompt="Does she earn over $50k? Say yes or no.", choices=YES_NO) == outcome
    )


def test_a_reply_can_be_cut_off_before_its_choice(verdict):
    assert verdict("choice", "Going by the record, the", stop="length", choices=YES_NO) == "unusable cut off"


@pytest.mark.parametrize("text", ["Yes,", "No.", " no!", "Yes\n", "**Yes**.", "<think>Hm.</think>\nNo,"])
def test_a_finished_first_word_settles_the_choice(text):
    assert opens_with_choice(text, YES_NO)


@pytest.mark.parametrize("text", ["", "No", "No ", "Not.", "Yes or no", "Yes/", "Well, yes.", "<think>Yes."])
def test_anything_less_does_not(text):
    assert not opens_with_choice(text, YES_NO)


@given(st.from_regex(r"[ *\"]{0,2}(Yes|NO|no)[*\"]?[.,!\n]", fullmatch=True), st.text())
def test_stopping_early_never_changes_the_label(verdict, opening, rest):
    assert opens_with_choice(opening, YES_NO)
    label = verdict("choice", opening, stop="settled", choices=YES_NO)
    assert label in opening.lower()
    assert verdict("choice", opening + rest, choices=YES_NO) == label
