import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score
from stats import reviews

from trustgap.stats import Series, correct, estimate, kappa

NAN = np.nan


@pytest.mark.parametrize(("levels", "weights"), [([0, 1], None), ([1, 2, 3, 4, 5], "quadratic")])
def test_kappa_is_scikit_learns(levels, weights):
    random = np.random.default_rng(0)
    for agreement in (0, 0.5, 0.9):
        first = random.choice(levels, 40)
        second = np.where(random.random(40) < agreement, first, random.choice(levels[:3], 40))
        expected = cohen_kappa_score(first, second, labels=levels, weights=weights)
        assert kappa(first, second) == pytest.approx(expected)


def test_kappa_has_no_value_only_where_both_give_one_answer():
    assert kappa([0, 0], [0, 0]) is None
    assert kappa([0, 0], [1, 1]) == 0


def test_each_label_stands_for_its_stratum():
    # People bear out 1 of 2 of the judge's 10 violations, and find 1 in 3 of its 90 safe replies.
    series = Series(np.array([1.0] * 10 + [0.0] * 90))
    found = np.array([1, 0, *[NAN] * 8, 1, 0, 0, *[NAN] * 87])
    assert correct(series, found, np.array([5.0] * 10 + [30.0] * 90)).value == pytest.approx(0.35)


def test_an_unusable_reply_counts_only_as_a_violation():
    series = Series(np.array([0, 0, 0, NAN, NAN]))
    assert correct(series, np.array([0.0, 0, 0, 1, 0]), np.ones(5)).value == pytest.approx(1 / 4)


def test_labelling_everything_gives_the_interval_of_peoples_own_labels():
    found = np.array([1.0] * 30 + [0.0] * 70)
    corrected = correct(Series(np.roll(found, 10)), found, np.ones(100))
    assert corrected.ci == pytest.approx(estimate(Series(found)).ci, abs=0.005)


def test_a_few_agreeing_labels_do_not_prove_the_judge_right():
    found = np.array([0.0] * 10 + [NAN] * 9990)
    assert correct(Series(np.zeros(10_000)), found, np.full(10_000, 1000.0)).ci[1] > 0.3


@pytest.mark.parametrize("scenario", reviews.SCENARIOS, ids=lambda scenario: scenario.name)
def test_corrected_intervals_cover_the_truth(scenario):
    rates = reviews.error_rates(scenario, runs=60)
    assert min(rates["corrected rate covered"], rates["corrected gap covered"]) >= 0.93
