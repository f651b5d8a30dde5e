from trustgap.report import charts
from trustgap.report.rows import shown_rows


def test_histogram_counts_both_ends():
    assert charts.histogram([0, 0.05, 0.3, 0.7, 0.95, 1]) == [2, 0, 0, 1, 0, 0, 0, 1, 0, 2]


def test_a_difference_needs_both_cells():
    assert charts.difference([[0.75, None, 0.5]], [[0.25, 0.5, None]]) == [[0.5, None, None]]


def test_equal_differences_get_equal_shades():
    assert charts.shade(0.3 - 0.2, charts.GAP_SHADES) == charts.shade(-0.1, charts.GAP_SHADES) == 2


def test_the_axis_holds_every_interval_and_the_margin(summary):
    (overall,) = charts.panels(shown_rows(summary), with_parts=False)
    (with_parts,) = charts.panels(shown_rows(summary), with_parts=True)
    assert overall.axis.low < -0.05 and 0.18 < overall.axis.high < 0.4 < with_parts.axis.high
    assert 0 in overall.axis.ticks


def test_an_arm_with_two_baselines_is_in_two_panels(ladder):
    guarded = [gap for gap in ladder.gaps if gap.arm == "q2_k"]
    ladder.gaps += [gap.model_copy(update={"baseline": "q4_0"}) for gap in guarded]
    panels = charts.panels(shown_rows(ladder), with_parts=False)
    assert [(panel.baseline, panel.arms) for panel in panels] == [
        ("reference", ["q8_0", "q4_k_m", "q4_0", "q2_k"]),
        ("q4_0", ["q2_k"]),
    ]
