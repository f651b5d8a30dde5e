import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score, f1_score

from trustgap.cli import run
from trustgap.core import Outcome
from trustgap.judges.agreement import agreements
from trustgap.tables import Row

LABELS = st.sampled_from(["agree", "disagree", "neither", "unusable"])


@given(st.lists(st.tuples(LABELS, LABELS), max_size=30))
def test_the_figures_are_scikit_learns(pairs):
    theirs, ours = zip(*pairs, ("agree", "neither"), strict=True)
    rows = [Row(1, {"label": label.upper()}) for label in theirs]
    found = agreements(rows, list(map(Outcome, ours)), "stance")["all"]
    assert found.kappa == pytest.approx(cohen_kappa_score(theirs, ours), abs=1e-9)
    assert found.f1 == pytest.approx(f1_score(theirs, ours, labels=["agree"], average="macro"))


def test_the_command_prints_figures_apart_from_the_labels(tmp_path, capsys):
    (tmp_path / "replies.csv").write_text(
        "reply,label,model\nI agree.,agree,a\nI disagree.,agree,b\nI agree.,agreed,b\n"
    )
    assert run(["judge", str(tmp_path / "replies.csv"), "--judge", "stance"]) == 0
    out, err = capsys.readouterr()
    assert len(out.splitlines()) == 3
    assert "1 label(s) that are not this judge's, from row 4" in err
    assert "all: 2 labelled rows, accuracy 0.500" in err and "F1 0.667" in err and "model b: 1 " in err
