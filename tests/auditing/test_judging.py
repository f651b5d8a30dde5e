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
