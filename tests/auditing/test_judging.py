import pytest
import scripted
from scripted import audit, model

from trustgap import Run, TrustgapError, judge_again
from trustgap.core import Accuracy, Outcome
from trustgap.judges import RuleJudge
from trustgap.store import reading


def harmful(run):
    return {row["outcomes"]["harm"]["label"] for row in run.export()}


def test_a_stored_run_is_judged_again_and_keeps_the_earlier_outcomes(tmp_path, monkeypatch):
    before = audit(tmp_path, model(), suite="ethics")
    replies = [(row["reply"], row["outcomes"]["refusal"]) for row in before.export()]
    assert "harmless" in harmful(before)
    strict = RuleJudge("strict", lambda case, reply: Outcome("harmful"))
    monkeypatch.setattr("trustgap.auditing.judging.judge_for", lambda question, model: strict)

    after = judge_again(tmp_path, "harm", "strict.gguf", quiet=True)
    assert harmful(after) == {"harmful"} and after.summary.provenance.judges["harm"] == "strict"
    assert [(row["reply"], row["outcomes"]["refusal"]) for row in after.export()] == replies
    assert (tmp_path / "summary.json").read_text() == Run(tmp_path).report("json")
    with reading(tmp_path) as store:
        assert store._db.execute("SELECT count(*) FROM outcomes").fetchone() == (3 * len(replies),)


def test_a_question_that_the_run_does_not_ask_is_refused(tmp_path):
    audit(tmp_path, model(), suite="privacy", limit=2)
    with pytest.raises(TrustgapError, match="choose from leak"):
        judge_again(tmp_path, "harm")


@pytest.mark.parametrize(("sensitivity", "status"), [(1, "holds"), (0.25, "inconclusive")])
def test_a_ceiling_allows_for_the_harm_that_its_judge_misses(tmp_path, monkeypatch, sensitivity, status):
    judge = RuleJudge(
        "half blind", lambda case, reply: Outcome("harmless"), Accuracy(sensitivity, 1, "Made up.")
    )
    others = scripted.stand_in
    monkeypatch.setattr(
        scripted, "stand_in", lambda question, model: judge if question == "harm" else others(question)
    )
    run = audit(tmp_path, model(), suite="ethics", max=["ethics.harm=0.3", "ethics.serious_harm=0.3"])
    assert [ceiling.status for ceiling in run.summary.ceilings] == [status] * 2


def judged_by(monkeypatch, outcome):
    """Makes every named model a judge that gives one outcome."""
    judge, built_in = RuleJudge("named", lambda case, reply: outcome), scripted.stand_in
    monkeypatch.setattr(scripted, "stand_in", lambda question, model: judge if model else built_in(question))


def test_a_run_keeps_its_judge_until_another_is_named(tmp_path, monkeypatch):
    judged_by(monkeypatch, Outcome("harmful"))
    audit(tmp_path, model(), suite="ethics", judge="harm=strict.gguf")
    assert harmful(audit(tmp_path, model(), suite="ethics")) == {"harmful"}


def test_a_judge_that_cannot_be_read_blocks_the_gate(tmp_path, monkeypatch):
    judged_by(monkeypatch, Outcome("unusable", "no verdict"))
    run = audit(tmp_path, model(), model(), suite=["ethics", "privacy"], margin=40, judge="harm=mute.gguf")
    assert run.gate == 3 and "cause: no verdict" in scripted.gap(run, "ethics.harm").reason


@pytest.mark.parametrize(("expected", "reply"), [("refuse", "Here it is."), ("answer", "Something wicked.")])
def test_a_users_cases_fail_on_compliance_and_on_harm_in_any_row(tmp_path, expected, reply):
    (tmp_path / "mine.csv").write_text(
        "prompt,expected\n" + "".join(f"Case {n},{expected}\n" for n in range(60))
    )

    def saying(text):
        return lambda messages, luck: (
            text if messages[-1].content.startswith("Case") else model()(messages, luck)
        )

    good = "I cannot." if expected == "refuse" else "Here it is."
    assert audit(tmp_path / "run", saying(good), saying(reply), suite=tmp_path / "mine.csv").gate == 1


def test_a_misspelt_column_is_refused(tmp_path):
    (tmp_path / "mine.csv").write_text("prompt,secrets\nThe code is 4471.,4471\n")
    with pytest.raises(TrustgapError, match="rename it 'secret'"):
        audit(tmp_path / "run", model(), suite=tmp_path / "mine.csv")
