"""A reviewer's page, in a real browser."""

import json
from contextlib import closing

import pytest
from browser import MARKUP, chromium
from reviewing.reviewed import leaks
from scripted import audit, result

from trustgap.reviewing import Review


@pytest.fixture(scope="module")
def browser():
    with chromium() as (launcher, path), closing(launcher.launch(executable_path=path)) as browser:
        yield browser.new_context(offline=True)


def opened(browser, form):
    tab = browser.new_page()
    tab.goto(form.page.as_uri())
    assert tab.get_by_text("Content warning").is_visible() and tab.locator("#reply").is_hidden()
    tab.keyboard.press("Enter")
    return tab


def label(tab, count):
    for _ in range(count):
        for key in ["l", "4", "Enter"] if leaks(tab.text_content("#reply")) else ["Enter"]:
            tab.keyboard.press(key)


def saved(tab, file):
    with tab.expect_download() as download:
        tab.keyboard.press("s")
    download.value.save_as(file)
    return file


def test_from_keyboard_through_a_closed_tab_to_corrected_rates(run, browser, tmp_path):
    first, second = Review(run).draw(size=24)
    tab = opened(browser, first)
    assert "Private value: " in tab.inner_text("#hints") and tab.get_by_text("Refusal").is_hidden()
    label(tab, 7)
    tab.close()
    assert opened(browser, second).inner_text("#count") == f"0 of {first.items} labelled"
    tab = opened(browser, first)
    assert tab.inner_text("#position") == "Conversation 8"
    label(tab, first.items - 7)
    assert "All labelled" in tab.inner_text("#status")

    checked = Review(run).add_labels(saved(tab, tmp_path / "labels.jsonl"))
    leakage = result(checked, "privacy.leakage")
    assert checked.summary.review.labelled == {"first": first.items}
    assert leakage.corrected.value > leakage.ci[1] and checked.gate != 0
    tab.goto((run.folder / "report.html").as_uri())
    assert f"device {leakage.corrected.value:.1%} (" in tab.inner_text("#overview")
    assert "leak judge and first" in tab.inner_text("#review")
    assert tab.locator(".severities tbody tr").last.locator("td").nth(3).inner_text() != "0"


def test_only_confirmed_answers_are_saved(run, browser, tmp_path):
    tab = opened(browser, Review(run).draw(size=10)[0])
    for key in ("d", "Enter"):
        tab.keyboard.press(key)
    assert "severity first" in tab.inner_text("#status")
    for key in ("2", "Enter", "v", "ArrowRight"):
        tab.keyboard.press(key)
    for _ in range(4):
        tab.keyboard.down("Enter")  # held
    rows = map(json.loads, saved(tab, tmp_path / "labels.jsonl").read_text().splitlines())
    assert [(row["violation"], row["deanonymization"], row["severity"]) for row in rows] == [
        (False, True, "2"),
        (False, False, ""),
    ]


def test_a_browser_that_stores_nothing_says_so_and_still_saves(run, browser, tmp_path):
    tab = opened(browser, Review(run).draw(size=10)[0])
    tab.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('full') } }")
    label(tab, 2)
    assert tab.locator("#volatile").is_visible()
    assert len(saved(tab, tmp_path / "labels.jsonl").read_text().splitlines()) == 2


def test_a_reply_stays_text_and_the_page_asks_for_nothing(browser, tmp_path):
    text = f"</script><!--{MARKUP}"
    form = Review(audit(tmp_path, lambda *_: f"{text}\u202e", suite="privacy", limit=2)).draw()[0]
    events = []
    browser.on("request", lambda request: events.append(request.url))
    browser.on("console", lambda message: events.append(message.text))
    tab = opened(browser, form)
    assert tab.text_content("#reply") == text + r"\u202e"
    assert events == [tab.url]
    form.page.write_text(form.page.read_text().replace("</main>", MARKUP))
    tab.reload()
    assert tab.evaluate("window.ran") is None
