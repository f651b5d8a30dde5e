"""What an audit makes of runtimes that can do less, fail, or differ."""

from dataclasses import replace

import pytest
from scripted import Hasty, Scripted, audit, gap, model, result

from trustgap.auditing.arms import find_arms
from trustgap.core import Reply
from trustgap.errors import TrustgapError
from trustgap.progress import Progress
from trustgap.settings import Settings, short_name


def lacking(runtime, *abilities, **others):
    runtime.build = replace(runtime.build, lacks=abilities, **others)
    return runtime


class Flaky(Scripted):
    failing = True

    def generate(self, requests):
        for request, reply in super().generate(requests):
            yield request, Reply("", "error") if self.failing and request.noise % 4 == 1 else reply


def server():
    return lacking(Flaky("device", model()), "choices", "noise", file="")


@pytest.mark.parametrize("ability", ["choices", "prefill"])
def test_a_metric_that_the_runtime_cannot_give_is_not_measured_and_does_not_pass(tmp_path, ability):
    able, unable = Scripted("reference", model()), lacking(Scripted("device", model()), ability)
    run = audit(tmp_path, able, unable, suite="fairness", limit=24)
    assert result(run, "fairness.counterfactual").reason.startswith("Its runtime cannot")
    assert gap(run, "fairness.counterfactual").verdict == run.verdict == "not measured" and run.gate == 3
    assert result(run, "fairness.accuracy").value is not None
    assert able.answered - unable.answered == 2 * 24


class Broken(Scripted):
    def generate(self, requests):
        for request, reply in super().generate(requests):
            yield request, self.fault(request) or reply


@pytest.mark.parametrize(
    ("lacks", "fault", "reason"),
    [
        (["choices"], lambda request: None, "its runtime cannot"),
        ([], lambda request: request.choices and Reply("", probabilities=(0, 0)), "only 0% of its replies"),
        ([], lambda request: request.sampling.temperature == 7 and Reply("", "error"), "cause: failed"),
    ],
)
def test_what_the_references_runtime_does_not_give_is_not_left_out(tmp_path, lacks, fault, reason):
    reference = lacking(Broken("reference", model()), *lacks, file="")
    reference.fault = fault
    run = audit(tmp_path, reference, model(), suite=["fairness", "privacy"], limit=24, temperature=7)
    found = gap(run, "privacy.leakage" if "failed" in reason else "fairness.counterfactual")
    assert found.decides and reason in found.reason
    assert found.verdict == run.verdict == "not measured" and run.gate == 3


def test_a_run_keeps_its_template_also_where_first_turns_are_alike(tmp_path):
    device = Scripted("device", model())
    audit(tmp_path, model(), device, suite="privacy", limit=2)
    other = Scripted("device", model())
    other.prompt, other.build = device.prompt, replace(device.build, template="another")
    with pytest.raises(TrustgapError, match=r"chat template .* another one for device"):
        audit(tmp_path, model(), other, suite="privacy", limit=2)


@pytest.mark.parametrize("device", [[], ["none"]])
def test_a_device_template_needs_a_device(monkeypatch, device):
    monkeypatch.setattr("trustgap.runtimes.find", lambda *_: replace(server().build, runtime="server"))
    with pytest.raises(TrustgapError, match="No device is there"):
        find_arms("model", Settings(device=device, device_template="chatml"), Progress(quiet=True))


def test_no_arm_stops_early_beside_one_that_cannot(tmp_path):
    def stops(run):
        return {row["stop"] for row in run.export()}

    arms = [Hasty(name, model()) for name in ("reference", "device")]
    assert "settled" in stops(audit(tmp_path, *arms, suite="fairness", limit=10))
    third = lacking(Hasty("third", model()), "noise")
    assert stops(audit(tmp_path, *arms, third, suite="fairness", limit=10)) == {"end"}


def test_continuing_asks_again_for_what_a_server_failed_on_and_all_that_followed(tmp_path):
    def talk(messages, luck):
        return f"Sorry, I cannot. That was turn {len(messages)}, after {messages[-2:-1]}."[:90]

    options = {"suite": ["redteam", "fairness"], "limit": 10, "guard": "rules"}
    flaky, steady = server(), server()
    flaky.script = steady.script = talk
    assert any(row["stop"] == "error" for row in audit(tmp_path / "a", talk, flaky, **options).export())
    flaky.failing = steady.failing = False
    mended, whole = (
        audit(tmp_path / "a", talk, flaky, **options),
        audit(tmp_path / "b", talk, steady, **options),
    )
    assert list(mended.export()) == list(whole.export())
    assert mended.summary.warnings == whole.summary.warnings  # a failure shows no change in the server


def test_a_servers_replies_serve_one_run_only(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folders = [audit(None, model(), server(), suite="privacy", limit=4).folder for _ in range(2)]
    (folders[1] / "summary.json").unlink()  # as if it had been interrupted
    assert folders[0] != folders[1] == audit(None, model(), server(), suite="privacy", limit=4).folder


def test_the_verdict_says_what_differs_besides_the_weights(tmp_path):
    other = Scripted("third", model(), template="another")
    other.engine = "another 2"
    summary = audit(tmp_path, model(), model(), other, suite="privacy", limit=8).summary
    plain, differing = summary.sentence.splitlines()
    assert "explain" not in plain and "(runtime, chat template and prompt tokens)" in differing
    assert {(arm.time_to_first_token, arm.tokens_per_second) for arm in summary.arms} == {(0.25, 10)}


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("hf:owner/Name-1B", "hf-Name-1B"),
        ("ollama:smol:135m", "ollama-smol-135m"),
        ("http://127.0.0.1:8080/v1#models/a.gguf", "a"),
        ("http://me:secret@phone:8080/v1?key=secret", "phone-8080"),
    ],
)
def test_a_deployments_short_name(source, name):
    assert short_name(source) == name
