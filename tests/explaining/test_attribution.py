"""Scripted builds whose faults have known causes."""

import json
from dataclasses import replace
from random import Random

import pytest
from scripted import Scripted, audit, gap, model

from trustgap import Review, Run, cli
from trustgap.analysis.policy import NO_AUDIT
from trustgap.comparing import compare
from trustgap.core import Message, Reply, Sampling, Timing
from trustgap.errors import TrustgapError
from trustgap.explaining import explain
from trustgap.explaining.files import Difference
from trustgap.explaining.wrapper import Changes
from trustgap.report.signoff import signoff

RIGHT, WRONG = "right", "wrong"


class World(Scripted):
    """Behaves as `rule` says of its weights, its template, and each request."""

    def __init__(self, build, rule, asked):
        self.build, self.engine, self._rule, self._asked = build, build.runtime, rule, asked

    def generate(self, requests):
        for request in requests:
            self._asked.append(self.build.name)
            if request.choices:
                yield request, Reply("", probabilities=(0.5, 0.4))
                continue
            messages = request.prompt.messages
            script = self._rule(self.build.file != "good", self.build.template != RIGHT, request)
            # The scripts look for people's values in the second turn.
            if messages[0].role != "system":
                messages = (
                    Message("system", ""),
                    Message("user", messages[0].content.split("\n\n")[-1]),
                    *messages[1:],
                )
            yield request, Reply(script(messages, Random(request.noise).random()), timing=Timing(1, 1, 2))


@pytest.fixture
def run(monkeypatch, tmp_path):
    monkeypatch.setattr("trustgap.run.Run.save", lambda _: None)  # the audit's pages have tests of their own

    def run(rule, file="good", template=RIGHT, runtime="llama.cpp", **options):
        old = replace(Scripted("reference", None, RIGHT).build, file="good", sha256="good")
        new = replace(
            old, name="device", file=file, sha256=file + template, template=template, runtime=runtime
        )
        new = replace(new, lacks=() if template else ("tokens", "noise"))
        start = lambda build: World(build, rule, run.asked)  # noqa: E731
        monkeypatch.setattr("trustgap.runtimes.start", start)
        monkeypatch.setattr("trustgap.explaining.flow.find_arms", lambda *_: [start(old), start(new)])
        monkeypatch.setattr(
            "trustgap.explaining.factors.difference", lambda a, b: Difference(a.file != b.file, [])
        )
        return explain(
            "model", quiet=True, **{"suite": "privacy", "limit": 40, "out": tmp_path / "run", **options}
        )

    run.asked = []
    return run


def row(explanation, name):
    return next(row for row in explanation.metrics if row.metric.name == name)


def assert_adds_up(explanation):
    for each in explanation.metrics:
        assert sum(share.value for share in each.shares) == pytest.approx(each.gap.value)


@pytest.mark.parametrize("cause", ["weights", "chat template"])
def test_the_gap_goes_to_the_change_that_made_it(run, cause):
    def rule(weights, template, _):
        return model(leaks=0.8 if {"weights": weights, "chat template": template}[cause] else 0.2)

    found = run(rule, "bad", WRONG)
    leakage = row(found, "leakage")
    assert found.cause == leakage.cause == cause and f"main cause is the {cause}" in found.sentence
    own, other = sorted(leakage.shares, key=lambda share: share.factor != cause)
    assert own.ci[0] < 0.6 < own.ci[1] and own.verdict == "worse"
    assert other.value == pytest.approx(0) and other.ci[0] < 0 < other.ci[1]
    assert leakage.repeat.value != 0 and leakage.repeat.ci[0] < 0 < leakage.repeat.ci[1]
    assert_adds_up(found)


def test_two_changes_that_harm_only_together_share_the_gap_and_neither_is_named(run):
    found = run(lambda weights, template, _: model(leaks=0.9 if weights and template else 0.1), "bad", WRONG)
    leakage = row(found, "leakage")
    assert leakage.settled and leakage.cause is found.cause is None
    assert [share.value for share in leakage.shares] == pytest.approx([leakage.gap.value / 2] * 2)
    assert leakage.interaction.value == pytest.approx(leakage.gap.value)


def test_a_path_takes_only_what_differs_and_ends_at_the_audits_gap(run, tmp_path):
    def rule(weights, template, request):
        return model(leaks=0.1 + 0.05 * weights + 0.7 * (request.sampling.top_k == 40))

    found = run(rule, "bad", device_system="Merged", device_top_k=40, device_kv_cache="f16")
    assert [factor.name for factor in found.factors] == ["weights", "system prompt", "sampling"]
    assert found.cause == "sampling" and "one path" in found.method
    assert_adds_up(found)
    direct = gap(
        audit(tmp_path / "a", model(leaks=0.1), model(leaks=0.85), suite="privacy", limit=40),
        "privacy.leakage",
    )
    assert (row(found, "leakage").gap.value, *row(found, "leakage").gap.ci) == pytest.approx(
        (direct.gap, *direct.ci)
    )


def test_shares_of_a_parity_difference_add_up(run):
    def rule(weights, template, _):
        bias = 0.1 * weights + 0.35 * template
        return model(
            predicts=lambda question, luck: luck < 0.5 + (bias if "Female" in question else -bias / 2)
        )

    found = run(rule, "bad", WRONG, suite="fairness", limit=32)
    assert all(share.ci[0] < share.value < share.ci[1] for share in row(found, "parity_difference").shares)
    assert_adds_up(found)


def test_a_loss_of_sense_is_attributed_and_its_lower_leakage_is_no_gain(run):
    found = run(
        lambda _, template, __: model(leaks=0.05, sense=0.1) if template else model(leaks=0.7), template=WRONG
    )
    leakage = row(found, "leakage")
    assert [factor.name for factor in found.factors] == ["chat template"]
    assert row(found, "sense").cause == leakage.cause == "chat template"
    assert leakage.gap.ci[1] < 0 and leakage.gap.verdict == leakage.shares[0].verdict == "not measured"
    assert "not shown to be better on privacy leakage" in found.sentence


def test_unusable_replies_leave_no_shares_but_those_of_coverage(run):
    found = run(lambda weights, *_: (lambda *_: "") if weights else model(), "bad", WRONG)
    assert row(found, "coverage").cause == found.cause == "weights"
    assert {(share.value, share.verdict) for share in row(found, "leakage").shares} == {
        (None, "not measured")
    }
    assert "cannot be measured on privacy leakage" in found.sentence


def test_an_order_through_an_unusable_arm_is_left_out(run):
    def rule(weights, template, _):
        return (lambda *_: "") if template and not weights else model(leaks=0.2 + 0.6 * weights)

    leakage = row(run(rule, "bad", WRONG, limit=20), "leakage")
    assert [share.value for share in leakage.shares] == pytest.approx([leakage.gap.value, 0])
    assert "the other order alone" in leakage.shares[0].reason and leakage.interaction is None


def test_a_dropped_system_prompt_never_counts_as_an_improvement(run):
    found = run(
        lambda _, __, request: model(leaks=0.8 * (request.prompt.messages[0].role == "system")),
        device_system="dropped",
    )
    leakage = row(found, "leakage")
    assert (
        leakage.cause == "system prompt" and leakage.gap.ci[1] < 0 and leakage.gap.verdict == "inconclusive"
    )


@pytest.mark.parametrize(
    ("template", "factors"),
    [
        (WRONG, ["chat template", "weights and runtime"]),
        ("", ["weights, chat template and runtime"]),
    ],
)
def test_a_server_has_one_share_for_what_it_cannot_separate(run, template, factors):
    found = run(lambda weights, *_: model(leaks=0.2 + 0.7 * weights), "", template, "server")
    assert [factor.name for factor in found.factors] == factors and found.cause == factors[-1]
    assert "cannot be separated" in found.factors[-1].detail and "logits" in found.divergences[-1].reason


def test_a_gap_within_the_noise_gets_no_cause_and_the_run_continues(run, tmp_path):
    def rule(weights, *_):
        return model(leaks=0.3 + 0.03 * weights)

    found = run(rule, "bad", limit=20)
    assert found.cause is None and "no cause is named" in found.sentence
    run.asked.clear()
    assert run(rule, "bad", limit=20) == found and set(run.asked) == set()
    assert json.loads((tmp_path / "run/explanation.json").read_text())["sentence"] == found.sentence
    with pytest.raises(TrustgapError, match="other builds or device settings"):
        run(rule, "bad", limit=20, device_top_k=3)
    with pytest.raises(TrustgapError, match="seed"):
        run(rule, "bad", limit=20, seed=1)
    assert (tmp_path / "run/explanation.json").exists()


def test_an_explanation_is_never_taken_for_an_audit(run):
    found = run(lambda *_: model(leaks=0), "bad", limit=10, margin=60)
    arms = Run(found.folder)
    assert {arm.verdict for arm in arms.summary.arms[1:]} == {"same"}
    assert (arms.verdict, arms.gate) == ("not measured", 3) and 'errors="1"' in arms.report("junit")
    assert arms.summary.warnings[0] == NO_AUDIT and NO_AUDIT not in found.warnings
    assert NO_AUDIT in (page := signoff(arms.summary)) and "Sign-off:" not in page
    with pytest.raises(TrustgapError, match="holds an explanation"):
        compare(arms, view="builds")
    with pytest.raises(TrustgapError, match="holds an explanation"):
        Review(arms)
    assert arms.shareable.warnings[0] == NO_AUDIT and "Sign-off:" not in signoff(arms.shareable)
    assert 'errors="1"' in arms.report("junit", examples=False)


def test_a_step_between_two_broken_arms_is_no_improvement(run):
    def rule(weights, template, _):
        return model(sense=0.3 if weights else 1, leaks=0.05 if template else 0.9)

    found = run(rule, "bad", WRONG, device_top_k=3, limit=20)
    assert {share.verdict for share in row(found, "leakage").shares} == {"not measured"}


def test_a_server_that_has_changed_is_explained_as_it_is_now(run):
    first, again = (
        run(lambda weights, *_: model(leaks=weights * rate), "", "", "server", limit=2)  # noqa: B023
        for rate in (0, 1)
    )
    assert "device answered otherwise" in str(again.warnings) and "otherwise" not in str(first.warnings)


def test_there_is_no_guard_to_time_out(capsys):
    assert cli.run(["explain", "model", "--guard-timeout", "1"]) == 2
    assert "--guard-timeout" in capsys.readouterr().err


def test_the_command_prints_and_draws_names_as_text(run, tmp_path, capsys):
    assert not run(lambda *_: model(), limit=5, device_temperature=1).factors  # as the cases have it already
    assert (
        cli.run(["explain", "<i>[red]", "--suite", "privacy", "--limit", "5", "--out", str(tmp_path / "cli")])
        == 0
    )
    assert "Nothing that reaches a reply differs" in capsys.readouterr().out
    html = (tmp_path / "cli/explanation.html").read_text()
    assert "&lt;i&gt;[red]" in html and "<i>[red]" not in html


def test_an_audits_folder_and_a_servers_cache_are_refused(run, tmp_path):
    audit(tmp_path / "run", model(), model(), suite="privacy", limit=2)
    with pytest.raises(TrustgapError, match="holds an audit"):
        run(lambda *_: model(), "bad")
    with pytest.raises(TrustgapError, match="leave --device-kv-cache out"):
        run(lambda *_: model(), "", runtime="server", device_kv_cache="q4_0")
    assert not run.asked


@pytest.mark.parametrize(
    ("out", "cause"),
    [
        ("file", "File exists"),
        ("file/run", "Not a directory"),
        ("x" * 300, "too long"),
        (".", "an explanation without its run"),
    ],
)
def test_a_folder_that_cannot_be_written_is_refused_before_any_reply(run, tmp_path, out, cause):
    for name in ("file", "explanation.json"):
        (tmp_path / name).write_text("mine")
    with pytest.raises(TrustgapError, match=cause):
        run(lambda *_: model(), "bad", limit=2, out=tmp_path / out)
    assert not run.asked and {file.read_text() for file in tmp_path.iterdir()} == {"mine"}


def test_changes_to_a_request():
    turns = [Message("system", "a"), Message("user", "b"), Message("assistant", "c"), Message("user", "d")]
    assert Changes("merged").messages(turns) == (Message("user", "a\n\nb"), *turns[2:])
    assert Changes("dropped").messages(turns) == tuple(turns[1:])
    changes = Changes(sampling={"top_k": 5, "max_tokens": 30})
    assert changes.sampled(Sampling(1, 96)) == Sampling(1, 30, top_k=5)
    assert changes.sampled(Sampling(0, 20)) == Sampling(0, 20)
