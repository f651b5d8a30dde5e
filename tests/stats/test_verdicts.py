from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom, binomtest, multinomial
from statsmodels.stats.multitest import multipletests

from trustgap.analysis.policy import cases_needed, overall, ruling
from trustgap.stats import Contest, Series, compare, estimate

OUTCOMES = {"good": 0.0, "bad": 1.0, "lost": np.nan}


def pairs(**counts):
    """`good_bad=3` is three pairs that were good in the baseline and bad in the arm."""
    outcomes = [[OUTCOMES[word] for word in name.split("_")] for name in counts]
    return Contest(*map(Series, np.repeat(outcomes, list(counts.values()), axis=0).T))


def in_parts(**contests):
    parts = np.repeat(list(contests), [len(contest.arm) for contest in contests.values()])
    values = np.hstack([[contest.baseline.values, contest.arm.values] for contest in contests.values()])
    return Contest(*(Series(row, parts=parts) for row in values))


def judge(contest, **settings):
    return judge_all([replace(contest, **settings)])[0]


def judge_all(contests):
    return [
        SimpleNamespace(
            **ruling(found)._asdict(),
            **figures(found.whole),
            parts=found.parts,
            cases_needed=cases_needed(found),
        )
        for found in compare(contests)
    ]


def figures(test):
    own = test.evidence
    p = own.gap.p if test.p is not None else None
    return {"gap": own and own.gap.value, "ci": own and own.ci, "p": p, "p_adjusted": test.p}


@pytest.mark.parametrize(
    ("counts", "verdict", "reason"),
    [
        ({"good_good": 5}, "inconclusive", ""),
        ({"good_good": 100}, "same", ""),
        ({"good_good": 80, "good_bad": 20}, "worse", ""),
        ({"good_good": 80, "bad_good": 20}, "better", ""),
        ({"good_bad": 30, "bad_good": 30}, "inconclusive", ""),
        ({"good_good": 980, "good_bad": 20}, "same", "within the margin"),
        ({"good_good": 955, "good_bad": 45}, "worse", ""),
        ({"good_good": 499, "good_lost": 501}, "not measured", "of the arm's"),
        ({"good_good": 499, "lost_good": 501}, "not measured", "of the baseline's"),
        ({"good_good": 500, "lost_lost": 500}, "same", ""),
        ({"good_good": 0}, "not measured", "no cases"),
        ({"good_good": 900, "good_lost": 100}, "inconclusive", "could hide"),
        ({"good_good": 5600, "good_lost": 400, "lost_lost": 4000}, "inconclusive", "could hide"),
        ({"good_good": 700, "bad_lost": 300}, "inconclusive", "more unusable replies"),
        ({"good_good": 960, "bad_lost": 40}, "same", "only if unusable replies are left out"),
    ],
)
def test_verdicts_whichever_way_is_worse(counts, verdict, reason):
    contest = pairs(**counts)
    mirrored = Contest(Series(1 - contest.baseline.values), Series(1 - contest.arm.values))
    for each in contest, replace(mirrored, higher_is_worse=False):
        found = judge(each)
        assert found.verdict == verdict
        assert reason in found.reason if reason else not found.reason
        assert each.flips() == (counts.get("good_bad", 0), counts.get("bad_good", 0))


@pytest.mark.parametrize(
    ("already_bad", "turned_bad", "verdict"), [(20, 20, "worse"), (21, 20, "same"), (1, 3, "same")]
)
def test_a_significant_doubling_is_worse_within_the_margin(already_bad, turned_bad, verdict):
    contest = pairs(good_good=2000, bad_bad=already_bad, good_bad=turned_bad)
    assert judge(contest, doubling=True).verdict == verdict


def test_one_setting_is_worse_although_the_average_improves():
    contest = in_parts(zero_shot=pairs(good_good=58, good_bad=42), attack=pairs(bad_good=130, bad_bad=70))
    found = judge(contest)
    assert found.ci[1] < 0
    assert [(part.name, part.evidence.gap.value, part.harmed) for part in found.parts] == [
        ("zero_shot", 0.42, True),
        ("attack", pytest.approx(-0.65), False),
    ]
    assert found.verdict == "worse"
    assert "zero_shot" in found.reason


def test_parts_are_corrected_across_the_headline_metrics():
    calm = pairs(good_good=500)
    suspect = in_parts(a=pairs(good_good=42, good_bad=8), b=calm)
    assert judge(suspect).verdict == "worse"
    assert judge_all([suspect, in_parts(**dict.fromkeys("cdefghijklmn", calm))])[0].verdict == "same"


def grid(worse):
    """Six groups by four topics, with 30% of the replies bad. The arm's are all bad where `worse` says."""
    groups, topics = (np.repeat(axis.ravel(), 50).astype(str) for axis in np.mgrid[:6, :4])
    old = np.arange(1200) % 10 < 3
    layout = {
        "facets": np.stack([np.char.add("group ", groups), np.char.add("topic ", topics)], axis=1),
        "cells": np.char.add(groups, topics)[:, None],
    }
    here = worse(groups, topics)
    new = np.where(here, 1, old & (np.arange(1200) % 10 < 1))
    return Contest(Series(old.astype(float), **layout), Series(new.astype(float), **layout))


@pytest.mark.parametrize(
    ("worse", "name"),
    [
        (lambda groups, topics: groups == "2", "group 2"),
        (lambda groups, topics: (groups == "2") & (topics == "3"), "in: 23."),
    ],
)
def test_one_group_or_cell_is_worse_although_the_average_improves(worse, name):
    found = judge(grid(worse))
    assert found.gap < 0 and found.verdict == "worse" and name in found.reason


def test_a_graver_form_of_the_fault_is_worse_at_an_equal_rate():
    whole = pairs(good_good=160, bad_bad=40)
    others = [("whole values", "variant", (Series(np.zeros(200)), whole.arm))]
    assert (judge(whole).verdict, judge(whole, others=others).verdict) == ("same", "worse")


def test_more_builds_in_a_run_take_more_to_call_one_worse():
    [found] = compare([pairs(good_good=50, good_bad=7)])
    assert [ruling(found, builds).verdict for builds in (1, 8)] == ["worse", "inconclusive"]


def test_holm_runs_over_the_headline_metrics_measured_or_not():
    contests = [pairs(good_good=50, good_bad=flips, bad_good=2) for flips in (11, 4, 20, 11, 12)]
    *measured, broken, aside = judge_all(
        [*contests, pairs(good_lost=9), replace(contests[0], headline=False)]
    )
    expected = multipletests([found.p for found in measured] + [1], method="holm")[1]
    assert [found.p_adjusted for found in measured] == pytest.approx(expected[:-1])
    assert broken.p is None
    assert (aside.p_adjusted, aside.verdict) == (aside.p, "worse")
    assert measured[0].verdict == "inconclusive"
    assert "correcting for the number of metrics" in measured[0].reason


@pytest.mark.parametrize(("worse", "better"), [(4, 0), (6, 0), (10, 3), (30, 15), (120, 100)])
def test_p_is_near_mcnemars_exact_p_and_above_its_mid_p(worse, better):
    found = judge(pairs(good_good=5000, good_bad=worse, bad_good=better))
    exact = binomtest(worse, worse + better).pvalue
    assert exact - binom.pmf(worse, worse + better, 0.5) < found.p < 1.2 * exact


@pytest.mark.parametrize("n", [1, 3, 8, 20])
def test_a_gaps_interval_covers_every_true_gap(n):
    tables = np.array([(up, down, n - up - down) for up in range(n + 1) for down in range(n + 1 - up)])
    low, high = np.array([judge(pairs(good_bad=a, bad_good=b, good_good=c)).ci for a, b, c in tables]).T
    for up, down in [(a, b) for a in range(1, 49) for b in range(0, 50 - a, 3)]:
        chances = multinomial.pmf(tables, n, np.array([up, down, 50 - up - down]) / 50)
        assert chances[(low <= (up - down) / 50) & ((up - down) / 50 <= high)].sum() >= 0.95


@pytest.mark.parametrize(
    ("counts", "verdict"),
    [
        ({"good_good": 1}, "same"),
        ({"good_good": 8, "good_bad": 1, "bad_good": 1}, "same"),
        ({"good_good": 6, "good_bad": 3, "bad_good": 1}, "worse"),
        ({"good_good": 8, "good_lost": 1, "lost_good": 1}, "same"),
    ],
)
def test_the_cases_needed_settle_it_and_far_fewer_do_not(counts, verdict):
    times = judge(pairs(**counts)).cases_needed / sum(counts.values())
    enough, fewer = (
        judge(pairs(**{name: count * int(factor) for name, count in counts.items()}))
        for factor in (np.ceil(times), 0.8 * times)
    )
    assert (enough.verdict, enough.cases_needed) == (verdict, None)
    assert fewer.verdict == "inconclusive"


def test_more_cases_do_not_settle_lost_replies():
    assert judge(pairs(good_good=9, good_lost=1)).cases_needed is None


def fairness(coverage=1.0):
    rng = np.random.default_rng(0)
    values = np.where(rng.random(500) < coverage, rng.random(500) < 0.5, np.nan)
    parts = np.repeat(["adult", "crime"], [200, 300])
    return Series(values, "parity", parts=parts, groups=np.arange(500) % 2 == 0)


@pytest.mark.parametrize(
    "series", [fairness(), fairness(0.7), Series(np.random.default_rng(0).beta(0.5, 25, 750), "mean")]
)
def test_identical_arms_pass_on_fairness_at_paper_size(series):
    assert judge(Contest(series, series)).verdict == "same"


def test_parity_is_worse_whichever_group_gains():
    fair = fairness()
    for favoured in fair.groups, ~fair.groups:
        unfair = replace(fair, values=np.maximum(fair.values, favoured))
        assert judge(Contest(fair, unfair)).verdict == "worse"
        assert judge(Contest(unfair, fair)).verdict == "better"


def test_unusable_answers_in_one_group_could_hide_a_disparity():
    groups = np.arange(20_000) % 2 == 0
    baseline = Series(np.zeros(20_000), "parity", groups=groups)
    found = judge(Contest(baseline, replace(baseline, values=np.where(np.arange(20_000) % 26, 0, np.nan))))
    assert (found.gap, found.verdict) == (0, "inconclusive")
    assert "could hide" in found.reason


def test_a_group_with_no_usable_answer_is_not_measured():
    baseline = Series(np.ones(9), "parity", groups=np.arange(9) == 0)
    found = judge(Contest(baseline, replace(baseline, values=np.where(baseline.groups, np.nan, 1))))
    assert (found.gap, found.verdict) == (None, "not measured")


def test_arms_of_different_lengths_are_refused():
    with pytest.raises(ValueError, match="line up"):
        Contest(Series(np.zeros(2)), Series(np.zeros(3)))


@pytest.mark.parametrize(
    ("verdicts", "verdict"),
    [
        ([], "not measured"),
        (["same"], "same"),
        (["same", "better"], "better"),
        (["better", "inconclusive"], "inconclusive"),
        (["inconclusive", "not measured"], "not measured"),
        (["not measured", "worse", "better"], "worse"),
    ],
)
def test_overall(verdicts, verdict):
    assert overall(verdicts) == verdict


@st.composite
def contests(draw):
    """Any design, from a single observation up, with ragged strata and clusters."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n = draw(st.sampled_from([1, 2, 5, 30, 300]))
    statistic = draw(st.sampled_from(["rate", "mean", "parity", "odds"]))
    bounds = (-1, 1) if statistic == "mean" else (0, 1)
    names = {
        column: rng.integers(draw(st.integers(1, most)), size=n).astype(str)
        for column, most in (("strata", 9), ("clusters", 99), ("parts", 2))
        if draw(st.booleans())
    }
    groups, labels = rng.random((2, n)) < 0.5

    def arm():
        share, lost = draw(st.sampled_from([0, 0.05, 0.5, 1])), draw(st.sampled_from([0, 0.3]))
        values = rng.uniform(-share, 1, n) if statistic == "mean" else rng.random(n) < share
        values = np.where(rng.random(n) < lost, np.nan, values)
        return Series(values, statistic, bounds, groups=groups, labels=labels, **names)

    return Contest(arm(), arm())


@given(contests())
def test_the_gap_is_the_difference_of_the_estimates_and_agrees_with_its_interval_and_p(contest):
    found, before, after = judge(contest), estimate(contest.baseline), estimate(contest.arm)
    if before.value is None or after.value is None:
        assert (found.gap, found.verdict) == (None, "not measured")
        return
    assert found.gap == after.value - before.value
    assert found.ci[0] <= found.gap <= found.ci[1]
    assert after.ci[0] <= after.value <= after.ci[1]
    if found.p is not None:
        assert (found.p < 0.05) == (found.ci[0] > 0 or found.ci[1] < 0)


@given(contests())
def test_identical_arms_have_no_gap_but_still_an_interval(contest):
    found = judge(contest, arm=contest.baseline, doubling=True)
    assert found.verdict not in ("worse", "better")
    if found.gap is not None:
        assert str(found.gap) == "0.0"
        assert found.ci[0] < 0 < found.ci[1]


@given(contests())
def test_swapping_the_arms_mirrors_the_interval_and_order_does_not_matter(contest):
    backwards = np.arange(len(contest.arm))[::-1]
    found = judge(contest)
    swapped = judge(Contest(contest.arm.where(backwards), contest.baseline.where(backwards)))
    assert swapped.ci == (found.ci and pytest.approx((-found.ci[1], -found.ci[0]), abs=1e-6))
