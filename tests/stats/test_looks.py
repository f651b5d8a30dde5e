from collections import Counter
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from stats.settling import Scenario, World, simulate

from trustgap.analysis import results
from trustgap.analysis.policy import ceiling_status, ruling
from trustgap.core import Case, Sampling
from trustgap.stats import Contest, Series, compare, correct
from trustgap.stats.looks import Look
from trustgap.suites.drawing import replies, schedule

EARLY = Look(replies=1, pool=10, share=0.1)


@settings(max_examples=15)
@given(st.lists(st.integers(1, 200), min_size=1, max_size=3), st.integers(1, 4), st.integers(0, 9))
def test_rounds_grow_in_proportion_and_spend_the_error_rate_once(sizes, samples, seed):
    pool = [
        Case("own", f"{cell}/{number}", (), Sampling(1, 1), samples, {"cell": str(cell)})
        for cell, size in enumerate(sizes)
        for number in range(size)
    ]
    rounds = schedule(pool, seed, from_file=True)
    assert rounds[-1].cases == pool and sum(look.share for _, look in rounds) == pytest.approx(1)
    for (cases, look), (later, _) in pairwise(rounds):
        assert {case.id for case in cases} <= {case.id for case in later}
        assert look.replies == replies(cases) < replies(later)
        counts = Counter(case.cell["cell"] for case in cases)
        for cell, size in enumerate(sizes):
            assert counts[str(cell)] and abs(counts[str(cell)] - size * len(cases) / len(pool)) < 2


def test_a_share_of_the_error_rate_reaches_p_values_ceilings_and_corrected_figures():
    old, new = Series(np.zeros(100)), Series((np.arange(100) < 12).astype(float))
    [plain], [early] = (
        compare([Contest(replace(old, look=look), replace(new, look=look))]) for look in (Look(), EARLY)
    )
    plain, early = plain.whole.evidence, early.whole.evidence
    assert early.gap.p == pytest.approx(plain.gap.p * 10)
    assert early.ci[0] < plain.ci[0] < plain.ci[1] < early.ci[1]
    assert [ceiling_status(replace(old, look=look), 0.05) for look in (Look(), EARLY)] == [
        "holds",
        "inconclusive",
    ]
    plain, early = (correct(replace(new, look=look), new.values, np.ones(100)) for look in (Look(), EARLY))
    assert early.ci[1] > plain.ci[1]


def test_an_early_average_does_not_pass_while_a_part_may_be_worse():
    old = np.arange(200) % 2.0
    new = np.where(np.arange(200) < 6, 1, np.where(np.arange(200) >= 150, 0, old))
    parts = np.repeat(list("abcd"), 50)
    found = [
        ruling(*compare([Contest(*(Series(each, parts=parts, look=look) for each in (old, new)))])).verdict
        for look in (Look(), EARLY)
    ]
    assert found == ["better", "inconclusive"]


def test_a_reference_that_is_mostly_unusable_drops_no_metric():
    world = World(Scenario("chance", ("stereotype",), usable=0.42), run=0)
    for _ in range(2):
        agreement = results.gaps(world, "device", "reference")[0]
        assert (agreement.verdict, agreement.decides) == ("not measured", True)
        world.plain()


def test_simulated_audits_stop_early_with_the_right_verdict():
    equal, gross = (
        simulate(Scenario("test", ("stereotype",), "agreement", gap), runs=2) for gap in (0, 0.15)
    )
    assert equal["passes"] == 1 and equal["tokens"] < 1 / 3
    assert gross["worse"] == 1 and gross["tokens"] < 1 / 8
