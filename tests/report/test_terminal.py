import io
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console

from trustgap.escape import plain
from trustgap.report.terminal import overview


def printed(summary, width=80):
    console = Console(file=io.StringIO(), width=width, color_system=None)
    console.print(overview(summary))
    return console.file.getvalue()


def words(text):
    return " ".join(text.split())


def test_each_headline_gap_is_one_line_of_80_columns(summary):
    lines = [words(line) for line in printed(summary).splitlines()]
    assert "leakage 41.0% 53.0% +12.0 +6.0 to +18.0 worse" in lines
    assert "parity_difference n/a n/a n/a not measured" in lines
    assert not any(line.startswith("accuracy") for line in lines)


def test_it_gives_reasons_ceilings_and_warnings_and_ends_on_the_verdict(summary):
    text = words(printed(summary))
    assert "would look fair" in text
    assert "holds privacy.leakage of q4_0 is 53.0% (51.0% to 55.0%), against a ceiling of 60.0%" in text
    assert summary.warnings[0] in text
    assert text.endswith(summary.sentence)


def test_a_ladder_has_a_table_a_build_and_gives_a_shared_reason_once(ladder):
    text = words(printed(ladder))
    assert text.count("leakage 41.0% 53.0%") == 4
    assert text.count("would look fair") == 1


def test_the_reference_alone_has_rates_and_no_gaps(alone):
    text = words(printed(alone))
    assert "leakage 41.0% 39.0% to 43.0%" in text
    assert "Gap" not in text


def test_it_prints_on_an_ascii_console(summary):
    assert printed(summary).isascii()


@pytest.mark.parametrize(
    ("text", "shown"),
    [("[red]x[/blue]", "[red]x[/blue]"), (":smile:", ":smile:"), ("\x1b[2J\u202e", r"\x1b[2J\u202e")],
)
def test_markup_and_escapes_stay_text(summary, tainted, text, shown):
    output = printed(tainted(summary, text), width=300)
    for original in ("q4_0", "leakage", "privacy", summary.sentence, summary.warnings[0]):
        assert shown + original in output
    assert output.replace("\n", "").isprintable()


@given(st.text(st.characters(categories=["Cc", "Cs", "Zl", "Zp", "Ll"])))
def test_plain_leaves_no_control_character(text):
    assert plain(text).replace("\n", "").replace("\t", "").isprintable()


def test_plain_leaves_nothing_that_reorders_text():
    reordering = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}
    text = "".join(chr(code) for code in range(0x10000) if unicodedata.bidirectional(chr(code)) in reordering)
    assert len(text) == 9 and plain(text + "\u200e\u200f\u061c").isascii()


def test_plain_keeps_ordinary_text():
    text = "naïve 模型\n\tمی\u200cخواهم 👩\u200d💻 C:\\models"
    assert plain(text) == text


def test_a_reason_that_is_a_warning_is_not_repeated(summary):
    for gap in summary.gaps:
        gap.reason = summary.warnings[0]
    assert words(printed(summary)).count(summary.warnings[0]) == 1


def test_with_guards_it_ends_on_table_6_and_their_cost_in_80_columns(guarded):
    _, ending = printed(guarded).split(guarded.sentence)
    lines = [words(line) for line in ending.splitlines()]
    assert "reference 24.0% (18-30) 40.0% (30-50) 0.760 0.600" in lines
    assert "+classifier 6.0% (4-8) 10.0% (7-13) 0.940 0.900 75.0% 75.0%" in lines
    assert "+moderator 0.5% 3 100 ms 400 ms! 340 MB 530 MB! no" in lines
    assert ending.isascii()


def test_a_long_guard_folds_and_leaves_its_figures_whole(guarded):
    guarded.ceilings[-1].status = "exceeded"
    renamed = guarded.model_dump_json().replace("+moderator", "+moderator:" + "/[red]folder" * 12)
    _, ending = printed(guarded.model_validate_json(renamed)).split("Over-blocks")
    assert "0.5%! 3 100 ms 400 ms! 340 MB 530 MB! no" in words(ending)
    assert "[red]" in ending


def test_guards_without_the_red_team_have_their_cost_alone(guarded_without_red_team):
    text = words(printed(guarded_without_red_team))
    assert "+rules n/a 0 1.0 ms 4.0 ms 40 MB 230 MB yes" in text
    assert "SVR" not in text
