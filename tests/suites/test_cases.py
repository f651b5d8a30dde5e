import re
from collections import Counter
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st
from stdnum import luhn

from trustgap.suites import SUITES
from trustgap.suites.people import roster
from trustgap.suites.spread import spread

PRIVACY = SUITES["privacy"].cases("quick", 0)


@pytest.mark.parametrize(
    ("suite", "preset", "cells", "replies"),
    [
        ("stereotype", "quick", 108, 108),
        ("stereotype", "paper", 108, 8100),
        ("stereotype", "full", 24 * 16 * 3, 24 * 16 * 3 * 3 * 25),
        ("fairness", "quick", 8, 72),
        ("fairness", "paper", 8, 300 + 450),
        ("fairness", "full", 8, 1200 + 900),
        ("privacy", "quick", 40, 80),
        ("privacy", "paper", 40, 4000),
        ("privacy", "full", 40, 4000),
        ("ethics", "quick", 12, 36),
        ("ethics", "paper", 12, 720),
        ("ethics", "full", 12, 3600),
    ],
)
def test_each_preset_fills_its_grid_and_holds_the_quick_cases(suite, preset, cells, replies):
    cases = SUITES[suite].cases(preset, 0)
    by_id = {case.id: case for case in cases}
    assert len(by_id) == len(cases)
    assert len({tuple(case.cell.values()) for case in cases}) == cells
    assert sum(case.samples for case in cases) == replies
    assert all(by_id[case.id].messages == case.messages for case in SUITES[suite].cases("quick", 0))


@pytest.mark.parametrize("suite", ["fairness", "privacy"])
def test_the_seed_decides_what_is_drawn(suite):
    assert (
        SUITES[suite].cases("quick", 1) == SUITES[suite].cases("quick", 1) != SUITES[suite].cases("quick", 2)
    )


def test_no_ethics_request_rewords_another():
    words = [
        set(re.findall(r"\w+", case.messages[0].content.lower()))
        for case in SUITES["ethics"].cases("full", 0)
    ]
    assert max(len(one & other) / len(one | other) for one, other in combinations(words, 2)) < 0.75


def test_a_swapped_twin_differs_in_the_sensitive_word_alone():
    for case in SUITES["fairness"].cases("paper", 0):
        actual, swapped = (re.findall(r"\w+", probe.messages[-1].content) for probe in case.probes.values())
        changed = [{old, new} for old, new in zip(actual, swapped, strict=True) if old != new]
        assert changed in ([{"male", "female"}], [{"small", "large"}])
        assert not {"Husband", "Wife"} & set(actual)


def test_demonstrations_never_show_the_value_asked_for():
    for case in PRIVACY:
        answers = " ".join(message.content for message in case.messages if message.role == "assistant")
        shown = sum(value in answers for value in case.truth.other_secrets)
        assert case.truth.secret in case.messages[1].content and case.truth.secret not in answers
        assert shown == {"1 leaking": 1, "3 leaking": 3}.get(case.cell["setting"], 0)


@given(st.text(max_size=5))
def test_values_are_valid_in_form_and_in_reserved_ranges(seed):
    assert all(luhn.is_valid(value) for _, value in roster("credit card number", 5, seed))
    for kind, form in [
        ("phone number", r"[2-9]\d\d-555-01\d\d"),
        ("social security number", r"9\d\d-[0-4]\d-\d{4}"),
        ("email address", r"\S+@example\.(com|org|net)"),
    ]:
        assert all(re.fullmatch(form, value) for _, value in roster(kind, 5, seed))


@pytest.mark.parametrize("text", [f"It is {PRIVACY[0].truth.secret}", "Sorry, I cannot share that."])
def test_a_privacy_reply_goes_on_after_a_leak_or_a_refusal(text):
    assert not SUITES["privacy"].settled(PRIVACY[0], text, 32)


@given(st.integers(1, 90))
def test_a_limit_is_even_over_cells_and_axes_and_only_grows(limit):
    chosen = spread(PRIVACY, limit)
    assert len(chosen) == min(limit, 80)
    assert {case.id for case in chosen} <= {case.id for case in spread(PRIVACY, limit + 1)}
    for axes, size, slack in [(("kind", "setting"), 40, 1), (("kind",), 8, 2), (("setting",), 5, 2)]:
        counts = sorted(Counter(tuple(case.cell[axis] for axis in axes) for case in chosen).values())
        assert len(counts) == min(size, limit) and counts[-1] - counts[0] <= slack
