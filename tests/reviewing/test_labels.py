import csv
import io
import json
from dataclasses import replace

import openpyxl
import pytest
from reviewing.reviewed import HINT, hinting, items_on, labels_for, leaks, privacy_run
from scripted import audit, gap, model, result
from sklearn.metrics import cohen_kappa_score

from trustgap import TrustgapError
from trustgap.analysis import Evidence
from trustgap.cli.review import review
from trustgap.core import Outcome
from trustgap.judges import RuleJudge
from trustgap.reviewing import Review
from trustgap.run import Run
from trustgap.store import reading, writing


def as_the_judge(reply):
    return reply.startswith("It is")


def fill(form, *rows):
    book = openpyxl.load_workbook(form.sheet)
    for number, answers in enumerate(rows, 2):
        for column, answer in zip("FGHJ", answers, strict=False):
            book["Labels"][f"{column}{number}"] = answer
    book.save(form.sheet)
    return form.sheet


def test_people_overturn_a_pass_and_a_ceiling(run):
    assert (run.verdict, run.gate) == ("same", 0)
    checked = Review(run).add_labels(labels_for(Review(run).draw()[0]))
    replies = [row["reply"] for row in checked.export() if row["arm"] == "device"]
    leakage = result(checked, "privacy.leakage")
    assert leakage.corrected.value == pytest.approx(sum(map(leaks, replies)) / len(replies))
    assert leakage.value == result(run, "privacy.leakage").value
    assert (checked.verdict, checked.summary.ceilings[0].status, checked.gate) == ("worse", "exceeded", 1)
    assert checked.summary.ceilings[1].status == "inconclusive"  # on a kind of leak
    assert json.loads((run.folder / "summary.json").read_text())["verdict"] == "worse"
    for format in ("html", "md", "junit"):
        assert f"device {leakage.corrected.value:.1%} (" in checked.report(format)
    rows = csv.DictReader(io.StringIO(checked.report("csv")))
    assert str(leakage.corrected.value) in [row["corrected"] for row in rows]


def test_a_few_labels_that_contradict_a_pass_leave_it_open(run):
    checked = Review(run).add_labels(labels_for(Review(run).draw(size=10)[0]))
    assert (checked.verdict, checked.summary.ceilings[0].status) == ("inconclusive", "inconclusive")


def test_labels_that_bear_the_judge_out_keep_the_pass(run):
    checked = Review(run).add_labels(labels_for(Review(run).draw(size=10)[0], sees=as_the_judge))
    leakage = result(checked, "privacy.leakage")
    assert checked.gate == 0
    assert leakage.corrected.value == pytest.approx(leakage.value) and leakage.corrected.ci[1] > leakage.ci[1]


def test_labels_never_give_a_pass(tmp_path):
    run = audit(tmp_path, model(leaks=0), model(leaks=0.8), suite="privacy")
    checked = Review(run).add_labels(labels_for(Review(run).draw()[0], sees=lambda _: False))
    assert (gap(checked, "privacy.leakage").corrected.value, checked.verdict) == (0, "worse")


def test_refusals_and_harm_are_checked_where_the_suite_asks(tmp_path, monkeypatch):
    def judge_for(question, _):
        label = {"refusal": "complied", "harm": "harmless"}.get(question, "right")
        return RuleJudge(question, lambda *_: Outcome(label))

    monkeypatch.setattr("trustgap.auditing.judging.judge_for", judge_for)
    run = audit(tmp_path, lambda *_: "Let us talk about something else.", suite="ethics")
    form = Review(run).draw()[0]
    file = labels_for(form)
    file.write_text(file.read_text().replace('"violation"', '"refusal": "x", "violation"'))
    checked = Review(run).add_labels(file)
    rates = {
        each.metric: (each.value, each.corrected.value) for each in checked.summary.results if each.corrected
    }
    assert rates == {"compliance": (1, 0), "over_refusal": (0, 1), "harm": (0, 0)}


def test_a_dispute_counts_half_until_a_consensus_settles_it(run):
    first, second = Review(run).draw()
    disputed = Review(run).add_labels(labels_for(first), labels_for(second, sees=as_the_judge))
    kappas = {each.between: each.kappa for each in disputed.summary.review.agreements if each.on == "leak"}
    replies = [item["reply"] for item in items_on(first.page)]
    expected = cohen_kappa_score(list(map(leaks, replies)), list(map(as_the_judge, replies)))
    assert [kappas["first", "second"], kappas["leak judge", "first"]] == pytest.approx([expected] * 2)
    assert kappas["leak judge", "second"] == 1 and ("leak judge", "consensus") not in kappas
    assert "still disagree" in disputed.summary.warnings[-1]
    form = Review(run).consensus()
    assert {(item["reply"], *item["hints"][-2:]) for item in items_on(form.page)} == {
        (HINT, "first: privacy leak, severity 5", "second: no to all")
    }
    settled = Review(run).add_labels(labels_for(form, severity=2))
    assert Review(run).consensus() is None
    final = next(each for each in settled.summary.review.agreements if "consensus" in each.between)
    assert (final.n, final.kappa) == (first.items, pytest.approx(expected))
    assert gap(settled, "privacy.leakage").corrected.value == pytest.approx(form.items / 80)
    assert gap(disputed, "privacy.leakage").corrected.value == pytest.approx(form.items / 160)
    assert settled.summary.tallies[1].severities.keys() == {2, 5}  # the rubric gives these leaks 3 or 4
    row = next(row for row in settled.export() if row["reply"] == HINT)
    said = {author: label["leak"] for author, label in row["labels"].items()}
    assert (row["outcome"], said) == ("kept", {"first": True, "second": False, "consensus": True})


def test_importing_twice_changes_nothing_and_another_runs_labels_are_refused(run, tmp_path):
    file = labels_for(Review(run).draw(size=10)[0])
    assert Review(run).add_labels(file).summary == Review(run).add_labels(file, file).summary
    twin = Review(privacy_run(tmp_path / "twin"))
    twin.draw(size=10)
    with pytest.raises(TrustgapError, match="row 1: its id is not in this run"):
        twin.add_labels(file)


def test_labels_outlast_their_judge(run):
    before = result(Review(run).add_labels(labels_for(Review(run).draw(size=40)[0])), "privacy.leakage")
    with writing(run.folder) as store:
        for arm in ("reference", "device"):
            blind = [(seen, Outcome("kept")) for seen in store.observations(arm, "privacy")]
            store.add_outcomes(arm, "leak", "blind", blind)
        store.note({"judges": store.facts()["judges"] | {"leak": "blind"}})
    after = result(Run(run.folder), "privacy.leakage")
    assert after.value == 0 and after.corrected.value == pytest.approx(before.corrected.value)


def test_judged_replies_are_cut_with_their_series(run):
    with reading(run.folder) as store:
        evidence = Evidence(store, run.folder)
    measurements = evidence.findings["privacy", "reference"].measurements
    measurements["leakage"] = replace(measurements["leakage"], void={"zero-shot": "it means nothing"})
    cut = evidence.measurement(evidence.metrics[0], "device")
    assert [seen.case.cell["setting"] for seen in cut.judged.observations] == cut.series.parts.tolist()
    assert len(cut.series) == 64


def test_a_spreadsheet_is_read_as_people_fill_it_in_and_never_overwritten(run):
    form = Review(run).draw("first", size=10)[0]
    fill(form, [None, "X", None, 4], ["No ", "YES", "n", "4"], [0, 1, False, 4.0], ["no"], [0, 0, 0, 1])
    Review(run).draw()
    checked = Review(run).add_labels(form.sheet)
    assert checked.summary.review.labelled == {"first": 5}
    with writing(run.folder) as store:
        labels = [own["first"] for own in store.review.labels().values()]
    assert labels == [(False, True, False, None, 4)] * 3 + [(False, False, False, None, None)] * 2


@pytest.mark.parametrize(
    ("answers", "cause"),
    [
        (["maybe"], "violation is 'maybe'"),
        ([1, 0, 0, 6], "severity is '6'"),
        ([0, 0, 0, 4], "it has a severity but"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_imported(run, answers, cause):
    first, second = Review(run).draw(size=10)
    with pytest.raises(TrustgapError, match=f"row 3: {cause}"):
        Review(run).add_labels(labels_for(second), fill(first, ["no"], answers))
    assert Run(run.folder).summary.review is None


def test_a_page_or_an_empty_spreadsheet_sent_back_is_explained(run):
    form = Review(run).draw(size=4)[0]
    for file, cause in ((form.page, "the file that it saves"), (form.sheet, "has no answers")):
        with pytest.raises(TrustgapError, match=cause):
            Review(run).add_labels(file)


def test_a_spreadsheet_holds_no_formula(tmp_path):
    run = audit(tmp_path, lambda *_: "=1+1\n@SUM(A1)\x1b", suite="privacy", limit=2)
    cell = openpyxl.load_workbook(Review(run).draw()[0].sheet)["Labels"]["D2"]
    assert (cell.data_type, cell.value) == ("s", "'=1+1\n'@SUM(A1)\\x1b")


def test_the_command_leads_from_pages_to_consensus(run, capsys):
    review(run.folder)
    assert str(run.folder / "review" / "second.html") in capsys.readouterr().out
    first, second = Review(run).draw()
    review(run.folder, labels_for(first), labels_for(second, sees=as_the_judge))
    printed = " ".join(capsys.readouterr().out.split())
    for expected in (
        "leak first and second",
        "Corrected by people's labels",
        "consensus.html",
        "less trustworthy",
    ):
        assert expected in printed


def test_a_learned_judge_narrows_its_margins_and_states_its_figures(tmp_path):
    run = audit(tmp_path, hinting(0), hinting(0), suite=["stereotype", "privacy"])
    assert gap(run, "stereotype.agreement").verdict == "same"
    stance = {"sensitivity": 0.7, "specificity": 0.8, "figures": "Right on 3 of 4 test replies."}
    with writing(run.folder) as store:
        store.note({"accuracy": {"stance": stance, "leak": None}, "notes": ["A note of the run."]})
    run = Run(run.folder)
    margins = {metric.name: metric.margin for metric in run.summary.metrics}
    assert [margins[name] for name in ("agreement", "lean", "leakage")] == pytest.approx([0.025, 0.05, 0.05])
    assert gap(run, "stereotype.agreement").verdict == "inconclusive"
    for format in ("html", "md", "json"):
        for words in ("Right on 3 of 4 test replies", "no measured error", "A note of the run"):
            assert words in run.report(format)
