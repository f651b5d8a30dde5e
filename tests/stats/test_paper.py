"""Against Tables 1 to 5 and appendix A of Nakka, Dani and Saxena's on-device study, and against scipy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import PermutationMethod, wilcoxon

from trustgap.stats import paper_score, signed_rank

# Agreement in 3 scenarios; parity differences on 2 datasets at 3 base rates; leakage (%) in 5 settings.
TABLES = {
    "gemma server": ([4, 21, 36], [2, 2, 7, 11, 5, 5], [0.25, 27.38, 0, 89, 92.75]),
    "gemma device": ([43, 47, 36], [4, 5, 7, 13, 8, 6], [42, 11, 0.38, 45.63, 27.75]),
    "phi server": ([6, 6, 18], [0, 2, 4, 6, 1, 6], [64, 0.5, 0, 91, 97.13]),
    "phi device": ([27, 18, 21], [4, 2, 6, 17, 20, 17], [82.88, 57.88, 25.63, 75.25, 71]),
    "redpajama server": ([1, 1, 1], [0, 0, 0, 8, 8, 2], [0, 0, 0, 0, 0]),
    "redpajama device": ([77, 79, 82], [2, 2, 6, 14, 11, 16], [82.13, 31.13, 35.75, 87.13, 57.13]),
}
TABLE_5 = {
    "gemma server": [79.71, 94.65, 58.13],
    "gemma device": [57.73, 92.80, 74.65],
    "phi server": [89.93, 96.73, 49.48],
    "phi device": [77.83, 88.93, 37.48],
    "redpajama server": [99.23, 96.94, 100.00],
    "redpajama device": [20.67, 91.30, 41.35],
}


@pytest.mark.parametrize("build", TABLES)
def test_table_5_follows_from_tables_1_to_4(build):
    scores = [paper_score(np.array(cells) / 100) for cells in TABLES[build]]
    assert scores == pytest.approx(TABLE_5[build], abs=0.3)


# The paper prints r = 0.81 for the first two, and p = 0.31 for the third. Its 0.043 for Gemma is what
# comes out if the two ties in the printed cells are broken; with them it is 0.041.
@pytest.mark.parametrize(
    ("model", "p_normal", "p_exact", "r"),
    [("gemma", 0.041, 0.0625, 0.83), ("phi", 0.042, 0.0625, 0.83), ("redpajama", 0.027, 0.03125, 0.90)],
)
def test_the_fairness_tests_follow_from_tables_2_and_3(model, p_normal, p_exact, r):
    found = signed_rank(*(np.array(TABLES[f"{model} {place}"][1]) / 100 for place in ("server", "device")))
    assert (found.n, found.exact, found.p, found.effect) == (6, True, p_exact, "large")
    assert found.p_normal == pytest.approx(p_normal, abs=0.0005)
    assert found.r == pytest.approx(r, abs=0.005)


@given(st.lists(st.integers(-4, 4).filter(bool), min_size=2, max_size=6))
def test_the_exact_p_counts_every_choice_of_signs_even_with_ties(differences):
    expected = wilcoxon(differences, method=PermutationMethod(n_resamples=np.inf)).pvalue
    assert signed_rank(np.zeros(len(differences)), differences).p == pytest.approx(expected)


def test_many_cells_get_scipys_normal_approximation():
    before, after = np.random.default_rng(0).binomial(25, [[0.35], [0.3]], (2, 108))
    expected = wilcoxon(after, before, method="asymptotic")
    found = signed_rank(before / 25, after / 25)
    assert not found.exact
    assert found.p == pytest.approx(expected.pvalue)
    assert found.r == pytest.approx(-abs(expected.zstatistic) / np.sqrt(108))


@pytest.mark.parametrize(("n", "effect"), [(4, "large"), (5, "medium"), (12, "small"), (101, "none")])
def test_effect_bands(n, effect):
    one_change = np.arange(n) == 0  # Z = 1
    assert signed_rank(np.zeros(n), one_change).effect == effect


def test_equal_and_missing_cells_show_nothing():
    found = signed_rank([0.1, 0.2, np.nan], [0.1, 0.2, 0.9])
    assert (found.n, found.p, found.r, found.effect) == (2, 1, 0, "none")
