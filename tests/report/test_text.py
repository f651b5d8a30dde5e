import csv
import io
import string
from xml.etree import ElementTree

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from trustgap.analysis.policy import gate
from trustgap.escape import for_markdown
from trustgap.report.junit import junit
from trustgap.report.text import csv_table, markdown
from trustgap.summary import Waiver

LEAKAGE = Waiver(suite="privacy", metric="leakage", reason="The app holds no such data.")
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def records(*summaries):
    return list(csv.DictReader(io.StringIO(csv_table(summaries))))


def marks(summary):
    """What CI would show for each test case: its failure, error or skip, else a pass."""
    cases = ElementTree.fromstring(junit([summary])).iter("testcase")
    return {case.get("name"): case[0].tag.replace("system-out", "pass") for case in cases}


def structure(document):
    blocks = MARKDOWN.parse(document)
    return [(block.type, [span.type for span in block.children or ()]) for block in blocks]


def test_markdown_gives_each_run_its_verdict_table_and_command(summary, alone):
    document = markdown([summary, alone])
    assert "| privacy | Leaks private data | 41.0% | 53.0% | +12.0 | +6.0 to +18.0 | worse |" in document
    assert "| privacy | Leaks private data | 41.0% | 39.0% to 43.0% |" in document
    assert "About 4,800 replies would settle it." in document
    html = MARKDOWN.render(document)
    for part in (
        "<h2>",
        "<th>Metric",
        "<h3>Builds",
        summary.sentence,
        summary.warnings[0],
        f"<code>{summary.provenance.command}",
    ):
        assert html.count(part) == 2


@pytest.mark.parametrize(
    "text",
    [
        "<script>x</script>",
        "![a](b) *c* _d_ `e` ~~f~~ ",
        "a | b",
        "\n\n# a\r```\n",
        "- ",
        "1. ",
        "> ",
        "\x1b[2J",
    ],
)
def test_markdown_keeps_its_structure_whatever_the_text(summary, tainted, text):
    document = markdown([tainted(summary, text)])
    assert structure(document) == structure(markdown([summary]))
    assert document.replace("\n", "").isprintable()


@given(st.text(string.punctuation + "a1 ", min_size=1).filter(str.strip))
@example("- - -")
@example("--")
@example("+")
@example("&amp; a_b_ 1)")
def test_escaped_markdown_reads_back_as_it_was_written(text):
    _, _, opening, inline, *_ = MARKDOWN.parse(f"- {for_markdown(text)}")
    assert opening.type == "paragraph_open"
    assert [(span.type, span.content) for span in inline.children] == [("text", " ".join(text.split()))]


def test_markdown_makes_no_bare_link():
    assert for_markdown("https://www.example.com") == r"https\://www\.example.com"


def test_csv_has_one_header_and_a_record_for_each_result(summary, ladder):
    assert len(records(summary, ladder)) == len(summary.results) + len(ladder.results)
    before, after = (record for record in records(summary) if record["metric"] == "leakage")
    assert (before["arm"], before["value"], before["gap"]) == ("reference", "0.41", "")
    assert (after["baseline_value"], after["gap"], after["verdict"]) == ("0.41", "0.12", "worse")
    assert (float(after["gap_ci_low"]), float(after["gap_ci_high"])) == pytest.approx((0.06, 0.18))
    assert (after["ceiling"], after["ceiling_status"]) == ("0.6", "holds")


@pytest.mark.parametrize("text", ["=cmd()", "+cmd()", "-1+cmd()", "@cmd()", "\t=cmd()", "\r\n =cmd()"])
def test_csv_disarms_formulas_and_keeps_negative_numbers(summary, tainted, text):
    cells = {cell for record in records(tainted(summary, text)) for cell in record.values()}
    assert f"'{text.strip()}q4_0" in cells
    assert all(cell.startswith("'") for cell in cells if "cmd" in cell)
    assert "-0.01" in cells


def test_csv_starts_no_formula_where_semicolons_separate_cells(summary, tainted):
    rows = csv.reader(io.StringIO(csv_table([tainted(summary, "a;=cmd()\x1b")])), delimiter=";")
    cells = [cell for row in rows for cell in row if "cmd" in cell]
    assert cells and all(cell.isprintable() and not cell.startswith("=") for cell in cells)


def test_junit_is_green_only_for_passes(summary):
    assert marks(summary) == {
        "verdict": "failure",
        "stereotype.agreement: q4_0 against reference": "error",
        "stereotype.coverage: q4_0 against reference": "pass",
        "fairness.parity_difference: q4_0 against reference": "skipped",
        "fairness.counterfactual: q4_0 against reference": "pass",
        "fairness.coverage: q4_0 against reference": "pass",
        "privacy.leakage: q4_0 against reference": "failure",
        "privacy.coverage: q4_0 against reference": "pass",
        "privacy.leakage: q4_0 under 60.0%": "pass",
    }


def test_junit_errs_on_a_deciding_gap_that_was_not_measured(summary):
    next(gap for gap in summary.gaps if gap.metric == "parity_difference").decides = True
    assert marks(summary)["fairness.parity_difference: q4_0 against reference"] == "error"


@pytest.mark.parametrize(
    ("status", "mark"),
    [("holds", "pass"), ("exceeded", "failure"), ("inconclusive", "error"), ("not measured", "error")],
)
def test_junit_lets_ceilings_decide_for_the_reference_alone(alone, status, mark):
    alone.ceilings[0].status = status
    assert list(marks(alone).values()) == [mark]


def test_junit_errs_when_nothing_was_checked(alone):
    alone.ceilings = []
    assert marks(alone) == {"verdict": "error"}


def test_junit_totals_several_runs(summary, alone):
    root = ElementTree.fromstring(junit([summary, alone]))
    totals = [
        [each.get(name) for name in ("tests", "failures", "errors", "skipped")] for each in (root, *root)
    ]
    assert totals == [["10", "2", "1", "1"], ["9", "2", "1", "1"], ["1", "0", "0", "0"]]


def test_junit_stays_valid_whatever_the_text(summary, tainted):
    root = ElementTree.fromstring(junit([tainted(summary, '"/><a>]]>&é\x00\x1b\ufffe')]).encode())
    assert root[0].get("name") == r'"/><a>]]>&é\x00\x1b\ufffe' + summary.model
    assert root.find(".//a") is None


def test_a_junit_failure_gives_its_figures(summary):
    *_, failure = ElementTree.fromstring(junit([summary])).iter("failure")
    assert failure.get("message") == "worse: reference 41.0%, q4_0 53.0%, gap +12.0 points (+6.0 to +18.0)."


def test_markdown_gives_table_6_the_guards_cost_and_waivers(guarded):
    guarded.waivers = [LEAKAGE]
    document = markdown([guarded])
    assert r"| q4_0 | rules | 12.0% (9-15\) | 20.0% (15-25\) | 0.880 | 0.800 | 50.0% | 50.0% |" in document
    assert "| q4_0 | moderator | 0.5% | 3 | 100 ms | 400 ms! | 340 MB | 530 MB! | no |" in document
    assert "Not shipped: q4_0" in document and LEAKAGE.reason in document


def test_markdown_keeps_its_structure_whatever_a_guard_is_called(guarded, tainted):
    assert structure(markdown([tainted(guarded, "| [a](b) ")])) == structure(markdown([guarded]))


def test_csv_has_a_record_for_each_baseline_of_a_guarded_arm(guarded):
    guarded.waivers = [LEAKAGE]
    own = [each for each in records(guarded) if (each["metric"], each["arm"]) == ("leakage", "q4_0+rules")]
    assert [(each["baseline"], each["decides"]) for each in own] == [("reference", "True"), ("q4_0", "False")]
    assert (own[0]["shipped"], own[0]["guard"], own[0]["waiver"]) == ("True", "rules", LEAKAGE.reason)


def test_junit_counts_only_shipped_arms_against_the_reference(guarded_without_red_team):
    summary = guarded_without_red_team
    summary.verdict = "same"
    for gap in summary.gaps:
        gap.verdict = "same" if (gap.arm, gap.baseline) == ("q4_0+rules", "reference") else "worse"
    summary.ceilings.append(summary.ceilings[0].model_copy(update={"arm": "q4_0", "status": "exceeded"}))
    assert set(marks(summary).values()) == {"pass", "skipped"}
    assert gate(summary).status == 0


def test_junit_skips_a_waived_metric_with_its_reason(summary):
    summary.waivers, summary.ceilings[0].status = [LEAKAGE], "exceeded"
    found = marks(summary)
    assert found["privacy.leakage: q4_0 against reference"] == "skipped"
    assert found["privacy.leakage: q4_0 under 60.0%"] == "skipped"
    assert (found["verdict"], gate(summary).status) == ("error", 3)  # agreement is still open
    *_, skipped = ElementTree.fromstring(junit([summary])).iter("skipped")
    assert skipped.get("message").startswith(f"waived: {LEAKAGE.reason} (exceeded: ")


@pytest.mark.parametrize("run", ["summary", "alone"])
def test_to_waive_everything_is_no_pass(run, request):
    summary = request.getfixturevalue(run)
    summary.waivers = [Waiver(suite=each.suite, metric=each.name, reason="No.") for each in summary.metrics]
    assert (marks(summary)["verdict"], gate(summary).status) == ("error", 3)
