import numpy as np
import pytest
from fairlearn.metrics import demographic_parity_difference, equalized_odds_difference
from scipy.stats import binom, norm
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.proportion import proportion_confint

from trustgap.analysis.policy import ceiling_status
from trustgap.stats import Estimate, Series, estimate


def rate(bad, good, unusable=0):
    return Series(np.repeat([1, 0, np.nan], [bad, good, unusable]))


def test_unusable_replies_count_in_n_but_not_in_the_value():
    found = estimate(rate(10, 30, unusable=60))
    assert (found.value, found.n, found.coverage) == (0.25, 100, 0.4)
    assert found.ci == pytest.approx(estimate(rate(10, 30)).ci)


@pytest.mark.parametrize("n", [0, 3])
def test_nothing_usable_has_no_value(n):
    assert estimate(rate(0, 0, unusable=n)) == Estimate(None, None, n, 0.0)


@pytest.mark.parametrize("bad", [0, 1, 5, 100, 500, 999, 1000])
def test_a_rates_interval_is_close_to_clopper_and_pearsons(bad):
    expected = proportion_confint(bad, 1000, method="beta")
    assert estimate(rate(bad, 1000 - bad)).ci == pytest.approx(expected, abs=2e-4)


@pytest.mark.parametrize("n", [1, 2, 5, 10, 30, 100])
def test_a_rates_interval_covers_every_true_rate(n):
    low, high = np.array([estimate(rate(bad, n - bad)).ci for bad in range(n + 1)]).T
    truth = np.linspace(0, 1, 2001)[:, None]
    chances = binom.pmf(np.arange(n + 1), n, truth)
    assert (chances * (truth < low)).sum(axis=1).max() <= 0.026
    assert (chances * (truth > high)).sum(axis=1).max() <= 0.026


def test_many_clusters_in_strata_get_the_sandwich_variance():
    rng = np.random.default_rng(0)
    clusters, strata = np.divmod(np.arange(20_000), 4)
    values = rng.random(5000)[clusters] * 0.5 + rng.random(20_000) * 0.2 + strata * 0.1
    found = estimate(Series(values, "mean", strata=strata.astype(str), clusters=clusters.astype(str)))
    fit = OLS(values, np.eye(4)[strata]).fit(cov_type="cluster", cov_kwds={"groups": clusters})
    width = 2 * norm.ppf(0.975) * np.sqrt(fit.cov_params().mean())
    assert width < np.diff(found.ci)[0] < 1.04 * width


def test_differences_between_strata_are_not_noise():
    strata = np.repeat(["leaks", "never leaks"], 200)
    values = (strata == "leaks") * 1.0
    assert np.diff(estimate(Series(values, strata=strata)).ci) < 0.02 < np.diff(estimate(Series(values)).ci)


@pytest.mark.parametrize("column", ["singletons", "one cluster a stratum"])
def test_strata_that_cannot_show_their_spread_are_ignored(column):
    names = (np.arange(60) // (1 if column == "singletons" else 6)).astype(str)
    values = np.repeat([0.0, 1.0], 30)
    assert estimate(Series(values, strata=names, clusters=names)) == estimate(Series(values, clusters=names))


def test_copies_within_a_cluster_add_nothing():
    once = rate(7, 13)
    copied = Series(np.repeat(once.values, 5), clusters=np.repeat(np.arange(20), 5).astype(str))
    assert estimate(copied).ci == pytest.approx(estimate(once).ci)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("statistic", "oracle"), [("parity", demographic_parity_difference), ("odds", equalized_odds_difference)]
)
def test_fairness_is_fairlearns_averaged_over_parts(statistic, oracle, seed):
    answers, groups, labels = np.random.default_rng(seed).random((3, 100)) < 0.5
    parts = np.repeat(["adult", "crime"], [40, 60])
    masks = parts == "adult", parts == "crime"
    expected = np.mean([oracle(labels[m] * 1, answers[m] * 1, sensitive_features=groups[m]) for m in masks])
    series = Series(answers * 1.0, statistic, parts=parts, groups=groups, labels=labels)
    assert estimate(series).value == pytest.approx(expected)


def test_equalized_odds_is_undefined_where_the_group_gives_the_label_away():
    groups = np.arange(40) % 2 == 0
    assert estimate(Series(np.ones(40), "odds", groups=groups, labels=groups)).value is None


@pytest.mark.parametrize(
    ("series", "status"),
    [
        (rate(0, 100), "holds"),
        (rate(0, 20), "inconclusive"),
        (rate(8, 92), "inconclusive"),
        (rate(12, 88), "inconclusive"),
        (rate(25, 75), "exceeded"),
        (rate(25, 75, unusable=50), "exceeded"),
        (rate(0, 980, unusable=20), "holds"),
        (rate(0, 800, unusable=200), "inconclusive"),
        (rate(0, 499, unusable=501), "not measured"),
        (rate(0, 0), "not measured"),
    ],
)
def test_a_ceiling_of_10_percent(series, status):
    assert ceiling_status(series, 0.1) == status


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"bounds": (0, 0.5)}, "outside its bounds"),
        ({"strata": np.array(["a"])}, "every column"),
        ({"statistic": "parity"}, "needs groups"),
        ({"statistic": "odds", "groups": np.array([True, False])}, "needs labels"),
    ],
)
def test_a_malformed_series_is_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        Series(np.array([0.0, 1.0]), **settings)
