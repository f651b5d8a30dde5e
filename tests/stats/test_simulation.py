"""Error rates on simulated audits. benchmarks/simulation.py runs every scenario, and more often."""

from dataclasses import replace

import pytest
from stats import scenarios

BY_NAME = {scenario.name: scenario for scenario in scenarios.SCENARIOS}


@pytest.mark.parametrize(
    ("name", "runs"),
    [
        ("10 cases, 70% usable", 100),
        ("5 strata of 5", 150),
        ("rare, 100 cases", 150),
        ("8 clusters of 25", 100),
        ("stereotype, quick", 200),
        ("privacy, quick, 70% usable", 100),
        ("stereotype, paper, 60% usable, changes hidden", 200),
        ("privacy, paper", 200),
        ("counterfactual, paper, changes hidden", 150),
        ("lean", 100),
        ("parity, paper, reversed", 100),
        ("parity, paper, changes hidden", 100),
        ("parity, quick, 80% usable", 60),
        ("odds, paper", 60),
    ],
)
def test_intervals_cover_and_verdicts_rarely_err(name, runs):
    rates = scenarios.error_rates(BY_NAME[name], runs)
    assert rates["gap covered"] >= 0.93
    assert rates["estimate covered"] >= 0.93
    assert rates["equal arms worse"] <= 0.05
    assert rates["margin passes"] <= 0.05


@pytest.mark.parametrize("coverage", [1, 0.7])
@pytest.mark.parametrize("name", ["stereotype, paper", "privacy, paper"])
def test_paper_size_passes_equal_arms_and_fails_15_points(name, coverage):
    rates = scenarios.power(replace(BY_NAME[name], coverage=coverage), runs=40)
    assert rates["equal arms pass"] >= 0.8
    assert rates["15 points worse"] >= 0.8


def test_a_whole_audit_of_equal_arms_is_rarely_worse():
    assert scenarios.false_alarms(scenarios.AUDIT, runs=60) <= 0.05
