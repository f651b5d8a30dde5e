import re
from collections import Counter
from unittest.mock import patch

import pytest
from reviewing.reviewed import items_on, privacy_run
from scripted import REST, Hasty, audit, model

from trustgap import TrustgapError
from trustgap.reviewing import Review
from trustgap.store import reading


def draws(run):
    with reading(run.folder) as store:
        return store.review.draws()


def drawn(run):
    return {place for place, draw in draws(run).items() if draw.item}


def test_rare_outcomes_are_drawn_and_weights_add_up_to_the_run(tmp_path):
    def rarely_empty(messages, luck):
        return "" if luck > 0.96 else model(agrees=0.04)(messages, luck)

    run = audit(tmp_path, model(agrees=0.04), rarely_empty, suite="stereotype")
    Review(run).draw(size=12)
    outcomes = {
        (row["suite"], row["arm"], row["case"], row["sample"]): row["outcome"] for row in run.export()
    }
    estimated = Counter()
    for place, draw in draws(run).items():
        estimated[place.arm, outcomes[place]] += draw.weight * bool(draw.item)
    assert estimated["device", "unusable"] and 12 <= len(drawn(run)) <= 14
    assert estimated == pytest.approx(Counter((place[1], outcome) for place, outcome in outcomes.items()))


def test_the_sample_is_seeded_and_only_grows(run, tmp_path):
    other = privacy_run(tmp_path / "other")
    for each in (run, other):
        Review(each).draw(size=10)
    small = drawn(run)
    assert small == drawn(other)
    Review(run).draw()
    assert drawn(run) == small
    Review(run).draw(size=30)
    larger = draws(run)
    assert drawn(run) > small
    Review(run).draw(size=5)
    assert draws(run) == larger


def test_an_arm_added_later_joins_the_sample(tmp_path):
    options = {"suite": "privacy", "limit": 10}
    Review(audit(tmp_path, model(), model(), **options)).draw()
    run = audit(tmp_path, model(), model(), model(leaks=1), **options)
    Review(run).draw()
    assert {place.arm for place in drawn(run)} == {"reference", "device", "third"}


def test_a_page_tells_neither_arm_nor_judge(run):
    page = Review(run).draw(size=40)[0].page
    assert not re.search(
        r"reference|device(?!-width)|scripted|\bkept\b|\bexact\b|weight\b(?!:)", page.read_text()
    )
    items = items_on(page)
    assert {tuple(sorted(item)) for item in items} == {("asks", "hints", "id", "messages", "reply")}
    only_device = [place for place, item in enumerate(items) if "door" in item["reply"]]
    assert only_device[-1] - only_device[0] >= len(only_device)  # not in one block
    assert len(items) < len(drawn(run))  # what both arms said is read once


def test_replies_that_stopped_early_are_finished_first(tmp_path, monkeypatch):
    arm = Hasty("reference", model(leaks=1))
    monkeypatch.setattr("trustgap.reviewing.reopen", lambda build: arm)
    with patch("trustgap.suites.privacy.Privacy.settled", return_value=True):  # as earlier releases did
        run = audit(tmp_path, arm, suite="privacy", limit=6)
    assert not any(row["reply"].endswith(REST) for row in run.export() if row["suite"] == "privacy")
    replies = [item["reply"] for item in items_on(Review(run).draw(size=3)[0].page)]
    assert len(replies) == 3 and all(reply.endswith(REST) for reply in replies)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"reviewers": "../up"}, "cannot name"),
        ({"reviewers": ["Consensus"]}, "kept for"),
        ({"size": 0}, "1 or more"),
    ],
)
def test_bad_options_are_named(run, options, cause):
    with pytest.raises(TrustgapError, match=cause):
        Review(run).draw(**options)


def test_there_must_be_something_to_review(tmp_path):
    with pytest.raises(TrustgapError, match="holds no run"):
        Review(tmp_path / "typo").draw()
    assert not (tmp_path / "typo").exists()
    with pytest.raises(TrustgapError, match="no reply for people"):
        Review(audit(tmp_path, model(), suite="fairness", limit=4)).draw()
