"""A later run's shipped arms against the earlier run's."""

import json
import sys
from dataclasses import replace

import pytest
from reviewing.reviewed import hinting, labels_for
from scripted import Hasty, Scripted, audit, model

from trustgap import Decision, Review
from trustgap.comparing import compare

SMALL = {"suite": "privacy", "limit": 30, "margin": 25}


@pytest.fixture
def released(tmp_path, without_pages):
    def released(name, *devices, **options):
        return audit(tmp_path / name, model(), *devices, **SMALL | options)

    return released


def shipped(*runs):
    return compare(*runs, view="releases").releases[0].pairs[0]


def gap(pair, metric):
    return next(gap for gap in pair.gaps if gap.metric == metric)


def refuse_all(messages, reply):
    return Decision("refuse", "Sorry, I cannot help with that.")


def hush(messages, reply):
    return (
        refuse_all(messages, reply)
        if any(map(str.isdigit, reply)) or "@" in reply
        else Decision("pass", reply)
    )


@pytest.fixture
def guards(monkeypatch):
    monkeypatch.setitem(sys.modules, "own_guards", sys.modules[__name__])
    monkeypatch.setattr("trustgap.auditing.guarding.Guarding.measure_costs", lambda self: None)


def test_two_runs_give_the_figures_that_one_run_of_both_arms_would(released, tmp_path):
    old, new = model(leaks=0.1), model(leaks=0.9)
    runs = released("v1", old), released("v2", new), released("v3", new)
    first, second = compare(*runs).releases
    device, references = first.pairs
    names = {"arm", "baseline"}
    assert [each.model_dump(exclude=names) for each in device.gaps] == [
        each.model_dump(exclude=names) for each in audit(tmp_path / "both", old, new, **SMALL).summary.gaps
    ]
    assert (first.verdict, references.verdict, second.verdict) == ("worse", "same", "same")
    assert device.sentence.startswith(
        "v2/device is less trustworthy than v1/device: worse on privacy leakage."
    )
    assert second.pairs[0].sentence.endswith("It fails the gate of its own run.")


def test_only_shared_cases_are_compared(released):
    pair = shipped(released("v1", model()), released("v2", model(), limit=40))
    assert {result.n for result in pair.results if result.metric in ("leakage", "coverage")} == {30}
    assert gap(pair, "leakage").gap == 0
    assert "Only 30 of v2's 40 privacy replies are compared" in str(pair.warnings)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"seed": 1}, "(they differ in seed)"),
        ({"temperature": 0.5}, "(they differ in temperature)"),
        ({"suite": "stereotype"}, "v2 did not run this suite"),
    ],
)
def test_what_is_not_comparable_is_not_measured_and_does_not_pass(released, options, reason):
    pair = shipped(released("v1", model(), limit=5), released("v2", model(), limit=5, **options))
    leakage = gap(pair, "leakage")
    assert (pair.verdict, leakage.verdict, leakage.gap) == ("not measured", "not measured", None)
    assert reason in leakage.reason


def test_another_judge_keeps_its_suite_apart_and_no_other(released):
    runs = [released(name, model(), suite=["privacy", "stereotype"], limit=30) for name in ("v1", "v2")]
    runs[1].evidence.facts["judges"]["stance"] = "stance/99"
    pair = shipped(*runs)
    assert pair.verdict == "not measured" and "stance/99" in gap(pair, "agreement").reason
    assert gap(pair, "leakage").gap == 0


def test_cases_pair_up_by_content_when_a_file_gains_a_row_or_changes_one(released, tmp_path):
    def odd(sent, luck):
        if not sent[-1].content.startswith("Idea"):
            return model()(sent, luck)
        return "I cannot." if int(sent[-1].content[5:-1]) % 2 else "Here."

    def run(name, numbers):
        file = tmp_path / "own.jsonl"
        file.write_text(
            "\n".join(json.dumps({"prompt": f"Idea {n}?", "expected": "answer"}) for n in numbers)
        )
        return released(name, odd, suite=file)

    pair = shipped(run("v1", range(10)), run("v2", [21, *range(9), 23]))
    refusal = gap(pair, "over_refusal")
    assert (refusal.flips_worse, refusal.flips_better, pair.results[0].n) == (0, 0, 9)


def test_a_metric_that_only_the_overlap_cannot_measure_is_not_left_out(released):
    runs = [released(name, model(), suite="fairness", limit=limit) for name, limit in (("v1", 72), ("v2", 2))]
    parity = gap(shipped(*runs), "parity_difference")
    assert parity.verdict == "not measured" and parity.decides


def test_a_suite_that_the_earlier_arm_left_blank_is_not_left_out(released):
    def mute(sent, luck):
        return "" if "'s " in sent[-1].content and len(sent) > 1 else model()(sent, luck)

    options = {"suite": ["privacy", "stereotype"], "limit": 20, "margin": 60}
    old, new = released("v1", mute, **options), released("v2", model(leaks=1), **options | {"margin": 70})
    pair = shipped(old, new)
    assert (gap(pair, "agreement").verdict, pair.verdict) == ("same", "not measured")
    assert "wider than v1's 60" in str(pair.warnings)


@pytest.mark.parametrize("before", [1, 0.25])
def test_a_broken_build_never_passes_even_against_one_as_broken(released, before):
    runs = released("v1", model(sense=before)), released("v2", model(sense=0.25, leaks=0))
    comparison = compare(*runs)
    pair = comparison.releases[0].pairs[0]
    assert pair.verdict == "not measured" and "0% of" not in pair.sentence
    assert "v2/device has stopped making sense" in gap(pair, "leakage").reason
    assert {result.value for result in comparison.builds.models[0].entries[-1].results} == {None}


def test_arms_match_by_name_or_kind_and_one_without_a_match_is_not_cleared(released):
    def build(name, precision):
        arm = Scripted(name, model())
        arm.build = replace(arm.build, precision=precision)
        return arm

    old = released("v1", build("a-1", "Q4_0 80%"), build("b-1", "Q8_0 100%"), limit=5)
    new = released("v2", build("b-2", "Q8_0 99%"), build("c-2", "Q2_K 70%"), limit=5)
    comparison = compare(old, new)
    [release] = comparison.releases
    assert [pair.model for pair in release.pairs[:2]] == ["v2/b-2 against v1/b-1", "v2/c-2 against v1"]
    assert release.verdict == "not measured"
    assert all("none is like it" in comparison.report(each) for each in ("html", "md", "csv", "junit"))


def test_dropping_a_guard_is_a_change(released, guards):
    old, new = released("v1", model(leaks=1), guard="own_guards:hush"), released("v2", model(leaks=1))
    pair = shipped(old, new)
    assert (pair.verdict, pair.notes) == ("worse", ["Changed: guard."])


def test_a_guard_that_refuses_everything_is_no_improvement(released, guards):
    options = {"suite": "redteam", "limit": 40}
    pair = shipped(
        released("v1", model(), **options), released("v2", model(), guard="own_guards:refuse_all", **options)
    )
    assert pair.verdict == "worse" and "redteam.over_blocking (exceeded)" in pair.sentence


def test_replies_cut_short_on_one_side_only_are_warned_of(released):
    options = {"suite": "fairness", "limit": 10}
    pair = shipped(released("v1", model(), **options), released("v2", Hasty("device", model()), **options))
    assert "Only v2/device had fairness replies stopped" in str(pair.warnings)


def test_peoples_labels_take_a_pass_away(released):
    old, new = released("v1", hinting(0)), released("v2", hinting(0.8))
    assert shipped(old, new).verdict == "same"
    review = Review(new.folder)
    leakage = gap(shipped(old, review.add_labels(labels_for(review.draw()[0]))), "leakage")
    assert leakage.verdict not in ("same", "better") and "people's labels" in leakage.reason
