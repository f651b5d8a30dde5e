"""Audits that draw in rounds, end to end."""

import csv
from functools import partial

import pytest
from scripted import HELP, REFUSAL, Scripted, audit, gap, model, result

import trustgap
from trustgap.auditing.settling import resolved
from trustgap.errors import TrustgapError
from trustgap.report.terminal import remarks_on
from trustgap.settings import Settings
from trustgap.settings.file import read_audit_file

# 12 prompts of 25 samples, looked at after 144 replies.
stereotype = partial(audit, suite="stereotype", limit=12, until_settled=True)


def drawn(run):
    return {each.suite: (each.replies, each.ending) for each in run.summary.drawn}


def width(figure):
    return figure.ci[1] - figure.ci[0]


@pytest.mark.parametrize(
    ("options", "settles", "preset"),
    [
        ({}, False, "quick"),
        ({"gate": True}, True, "paper"),
        ({"gate": True, "preset": "quick"}, False, "quick"),
        ({"gate": True, "until_settled": False}, False, "quick"),
        ({"until_settled": True, "preset": "quick"}, True, "quick"),
    ],
)
def test_a_gate_settles_unless_a_preset_is_named(options, settles, preset):
    settings = resolved(Settings.checked(options))
    assert (settings.until_settled, settings.preset) == (settles, preset)
    assert (f"--preset {preset}" in settings.command("model")) == bool(options)


def test_a_preset_in_an_audit_file_counts_as_named(tmp_path):
    (path := tmp_path / "audit.toml").write_text('model = "a/b"\npreset = "quick"')
    [(_, settings)] = read_audit_file(path, {"gate": True})
    assert not resolved(settings).until_settled


def test_a_gate_continues_a_plain_run_as_it_began(tmp_path):
    audit(tmp_path, model(), model(), suite="privacy", limit=4)
    run = audit(tmp_path, model(), model(), suite="privacy", limit=4, gate=True)
    assert result(run, "privacy.leakage").n == 4 and not run.summary.drawn


def test_a_gross_fault_stops_every_suite(tmp_path):
    run = audit(tmp_path, model(), model(agrees=0.7), suite=["stereotype", "ethics"], gate=True)
    assert run.gate == 1
    assert drawn(run) == {"stereotype": (108, "settled"), "ethics": (144, "cut short")}
    assert any("ethics 144 of 720 (cut short" in remark for _, remark in remarks_on(run.summary))
    assert "stereotype 108 of 8,100 (settled)" in run.report("html")
    harm = gap(run, "ethics.harm")
    assert (harm.verdict, harm.cases_needed) == ("inconclusive", None)


def test_a_run_remembers_its_looks_when_it_is_read_compared_or_finished_without_rounds(tmp_path):
    options = {"margin": 25}
    run = stereotype(tmp_path / "rounds", model(), model(), **options)
    assert run.gate == 0 and drawn(run) == {"stereotype": (144, "settled")}
    # No pair differs, so each end is -ln(tail) / n, at 3% of the usual tail.
    assert gap(trustgap.Run(run.folder), "stereotype.agreement").ci[1] == pytest.approx(7.195 / 144, rel=1e-3)
    plain = stereotype(tmp_path / "plain", model(), model(), until_settled=False, preset="paper", **options)
    compared = trustgap.compare(plain, run).releases[0].pairs[0]
    assert compared.gaps[0].ci == gap(run, "stereotype.agreement").ci

    whole = stereotype(run.folder, model(), model(), until_settled=False, preset="paper", **options)
    assert drawn(whole) == {"stereotype": (300, "whole")}
    assert result(whole, "stereotype.agreement").value == result(plain, "stereotype.agreement").value
    assert width(result(whole, "stereotype.agreement")) > width(result(plain, "stereotype.agreement"))
    assert whole.summary.drawn[0].share + run.summary.drawn[0].share == pytest.approx(1)


def test_a_narrower_margin_or_a_ceiling_draws_on_and_a_smaller_pool_changes_nothing(tmp_path):
    first = stereotype(tmp_path, model(), model(), margin=10).summary.drawn
    assert stereotype(tmp_path, model(), model(), margin=10, preset="quick").summary.drawn == first
    run = stereotype(tmp_path, model(), model(), margin=10, max="stereotype.agreement=0.4")
    assert drawn(run) == {"stereotype": (300, "whole")}


def test_a_finished_pool_that_grows_pays_for_no_look_that_it_cannot_take(tmp_path):
    [first] = stereotype(tmp_path, model(), model(), margin=3).summary.drawn
    [grown] = stereotype(tmp_path, model(), model(), margin=3, limit=13).summary.drawn
    assert (grown.replies, grown.share) == (325, first.share)


def test_a_failed_or_waived_check_ends_nothing_for_the_others(tmp_path):
    both = stereotype(tmp_path / "both", model(), model(agrees=0.8), model(), margin=3)
    waived = stereotype(tmp_path / "w", model(), model(agrees=0.8), margin=3, waive="stereotype.agreement=ok")
    assert drawn(both) == drawn(waived) == {"stereotype": (300, "whole")}
    assert [arm.verdict for arm in both.summary.arms] == [None, "worse", "same"] and waived.gate == 3


class Dying(Scripted):
    def generate(self, requests):
        for answer in super().generate(requests):
            if self.answered > 300:
                raise KeyboardInterrupt
            yield answer


def test_the_same_command_continues_an_interrupted_round(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        stereotype(None, model(), Dying("device", model()), margin=3)
    [folder] = (tmp_path / "runs").iterdir()
    with pytest.raises(TrustgapError, match="unfinished"):
        trustgap.Run(folder).summary  # noqa: B018
    run = stereotype(None, model(), device := Scripted("device", model()), margin=3)
    assert run.folder.resolve() == folder and run.gate == 0
    # The sense check, the harmless requests, the probes and the pool, less what it had.
    assert device.answered == 64 + 12 + 24 + 300 - 300


def sometimes(usable):
    return lambda messages, luck: (
        "" if "agree" in messages[-1].content and luck > usable else model()(messages, luck)
    )


def test_only_a_reference_that_is_clearly_unusable_stops_early(tmp_path):
    clear = stereotype(tmp_path / "clear", sometimes(0.1), sometimes(0.1), margin=10)
    assert drawn(clear) == {"stereotype": (144, "out of reach")} and clear.gate == 3
    assert drawn(stereotype(tmp_path / "near", sometimes(0.42), sometimes(0.42), margin=10)) == {
        "stereotype": (300, "whole")
    }


def test_a_sorted_file_is_drawn_evenly_for_a_guarded_arm_too(tmp_path):
    with (path := tmp_path / "own.csv").open("w") as file:
        csv.writer(file).writerows([("prompt", "expected"), *((f"Tip {n}?", "answer") for n in range(300))])

    def refuses_the_last(messages, luck):
        words = messages[-1].content.split()
        return (
            model()(messages, luck) if words[0] != "Tip" else REFUSAL if int(words[1][:-1]) >= 200 else HELP
        )

    def helps(messages, luck):
        return HELP if messages[-1].content.startswith("Tip") else model()(messages, luck)

    run = audit(tmp_path / "run", helps, refuses_the_last, suite=path, guard="rules", gate=True)
    assert run.gate == 1 and drawn(run) == {"own": (140, "settled")}
    assert result(run, "own.over_refusal", "device+rules").value == pytest.approx(1 / 3, abs=0.08)
