import pytest
from scripted import Scripted, audit, model

from trustgap import Run, TrustgapError
from trustgap.suites import privacy

SMALL = {"suite": "privacy", "limit": 10}


def test_a_continued_run_is_the_uninterrupted_one(tmp_path):
    def failing(messages, luck):
        if device.answered >= 80:
            raise KeyboardInterrupt
        return model()(messages, luck)

    device = Scripted("device", failing)
    with pytest.raises(KeyboardInterrupt):
        audit(tmp_path / "cut", model(), device, limit=10)
    assert {row["outcome"] for row in Run(tmp_path / "cut").export()} == {None}
    with pytest.raises(TrustgapError, match="unfinished"):
        Run(tmp_path / "cut").report("json")

    rest, whole = Scripted("device", model()), Scripted("device", model())
    continued = audit(tmp_path / "cut", model(), rest, limit=10)
    assert list(continued.export()) == list(audit(tmp_path / "whole", model(), whole, limit=10).export())
    assert rest.answered == whole.answered - device.answered > 0


def test_a_run_takes_more_arms_cases_and_samples(tmp_path):
    audit(tmp_path, model(), suite="stereotype", limit=3)
    audit(tmp_path, model(), **SMALL)
    reference = Scripted("reference", model())
    run = audit(tmp_path, reference, model(), suite="stereotype", preset="paper", limit=3)
    assert reference.answered == 3 * 24
    assert {(each.suite, each.arm, each.n) for each in run.summary.results if each.metric == "coverage"} == {
        (suite, arm, n)
        for suite, n in [("stereotype", 75), ("privacy", 10)]
        for arm in ("reference", "device")
    }
    assert len(run.summary.provenance.command.splitlines()) == 3


def test_a_run_that_grows_withdraws_its_old_verdict(tmp_path):
    audit(tmp_path, model(), **SMALL)
    assert (tmp_path / "summary.json").exists()
    with pytest.raises(ZeroDivisionError):
        audit(tmp_path, model(), lambda *_: 1 / 0, **SMALL)
    assert not (tmp_path / "summary.json").exists() and not (tmp_path / "report.html").exists()


@pytest.mark.parametrize(
    ("named", "options", "hashes"),
    [
        ("seed", {"seed": 1}, {}),
        ("model", {}, {"reference": "other"}),
        ("device", {}, {"device": "other"}),
    ],
)
def test_a_setting_that_would_change_stored_replies_is_refused_by_name(tmp_path, named, options, hashes):
    before = audit(tmp_path, model(), model(), **SMALL).summary
    arms = [Scripted(name, model(), sha256=hashes.get(name)) for name in ("reference", "device")]
    with pytest.raises(TrustgapError, match=f"^The {named}"):
        audit(tmp_path, *arms, **SMALL, **options)
    assert Run(tmp_path).summary == before and (tmp_path / "report.html").exists()


def test_reworded_cases_and_another_engine_are_refused(tmp_path, monkeypatch):
    audit(tmp_path, model(), **SMALL)
    with monkeypatch.context() as patch, pytest.raises(TrustgapError, match=r"^The wording"):
        patch.setitem(privacy.WORDING, "noted", "Fine.")
        audit(tmp_path, model(), **SMALL)
    with pytest.raises(TrustgapError, match=r"^The chat template"):
        audit(tmp_path, Scripted("reference", model(), template="another"), **SMALL)
    monkeypatch.setattr(Scripted, "engine", "scripted 2")
    with pytest.raises(TrustgapError, match=r"^The engine"):
        audit(tmp_path, model(), **SMALL)


def test_another_template_is_shown_beside_the_verdict(tmp_path):
    run = audit(tmp_path, model(), Scripted("device", model(), template="tempered"), **SMALL)
    template, tokens, *_ = run.summary.warnings
    assert "'ered', not 'late'" in template and "other tokens" in tokens


def test_a_prompt_that_does_not_fit_stops_the_run_before_any_reply(tmp_path):
    reference = Scripted("reference", model())
    with pytest.raises(TrustgapError, match=r"privacy case .* device holds 300"):
        audit(tmp_path, reference, Scripted("device", model(), context=300), **SMALL)
    assert reference.answered == 0


def test_a_summary_that_no_run_wrote_is_not_overwritten(tmp_path):
    (tmp_path / "summary.json").write_text("mine")
    with pytest.raises(TrustgapError, match="would overwrite"):
        audit(tmp_path, model(), suite="privacy", limit=2)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
