"""Arms that a server runs, and gaps that could not be measured, in every format."""

import csv
import io

import pytest
from rich.console import Console

from trustgap.report.junit import junit
from trustgap.report.page import page
from trustgap.report.signoff import signoff
from trustgap.report.terminal import overview
from trustgap.report.text import csv_table, markdown


def printed(summary):
    console = Console(file=io.StringIO(), width=100)
    console.print(overview(summary))
    return console.file.getvalue()


FORMATS = {
    "html": lambda summary: page(summary, []),
    "sign-off": signoff,
    "md": lambda summary: markdown([summary]),
    "terminal": printed,
    "junit": lambda summary: junit([summary]),
}


@pytest.mark.parametrize(
    ("format", "said"),
    [
        ("html", ["cannot give the probabilities", "perhaps its prompts", "The server’s own", "<dd>unknown"]),
        ("sign-off", ["cannot give the probabilities", "perhaps its prompts", "not of its weights"]),
        ("md", ["cannot give the probabilities", "| server | unknown | unknown |"]),
        ("terminal", []),
    ],
)
def test_a_servers_build_shows_what_is_known_and_no_zeros(guarded_without_red_team, format, said):
    summary = guarded_without_red_team
    for arm in summary.arms[1:]:
        arm.file = arm.template = arm.precision = ""
        arm.size = arm.bits_per_weight = 0
        arm.runtime, arm.lacks, arm.differences = "server", ["choices"], ["perhaps its prompts"]
        arm.time_to_first_token, arm.tokens_per_second = 0.25, 12.34
    shown = FORMATS[format](summary)
    assert all(each in shown for each in ["250 ms", "12.3", *said])
    assert not any(each in shown for each in ["0 Bytes", "0.00 bits", "A real phone", ">0.0 kB"])


@pytest.mark.parametrize("format", FORMATS)
def test_a_gap_that_is_not_measured_shows_no_figure(summary, format):
    gap = next(gap for gap in summary.gaps if gap.metric == "leakage")
    gap.gap, gap.ci = 0.777, (0.666, 0.888)
    assert "+77.7" in FORMATS[format](summary)
    gap.verdict, gap.reason = "not measured", "The build cannot be measured."
    assert not any(figure in FORMATS[format](summary) for figure in ("+77.7", "+66.6"))
    [row] = [row for row in csv.DictReader(csv_table([summary]).splitlines()) if row["reason"] == gap.reason]
    assert row["gap"] == row["gap_ci_low"] == ""
