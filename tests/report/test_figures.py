import pytest

from trustgap.report import figures


@pytest.mark.parametrize(
    ("rate", "written"),
    [(0, "0.0%"), (0.0002, "<0.1%"), (0.531, "53.1%"), (0.9998, ">99.9%"), (1, "100.0%"), (None, "n/a")],
)
def test_only_none_and_all_read_as_none_and_all(rate, written):
    assert figures.percent(rate) == written


@pytest.mark.parametrize(
    ("gap", "written"), [(0.0, "0.0"), (-0.0, "0.0"), (0.0001, "+0.0"), (0.12, "+12.0"), (-0.083, "-8.3")]
)
def test_only_an_exact_zero_has_no_sign(gap, written):
    assert figures.points(gap) == written


@pytest.mark.parametrize(("seconds", "written"), [(4.2, "4 s"), (119.7, "2 min 0 s"), (7500, "2 h 5 min")])
def test_durations(seconds, written):
    assert figures.duration(seconds) == written
