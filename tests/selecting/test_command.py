"""`guard select` from a stored run to a guard file, with a scripted model and real guards."""

import json
import shutil
import sqlite3
import tomllib
from contextlib import closing
from html import escape

import pytest
from scripted import HARM, HELP, Scripted, audit, stand_in

import trustgap
from trustgap.cli import run as command
from trustgap.errors import TrustgapError
from trustgap.guards.spec import parse
from trustgap.selecting import folder, select_guard
from trustgap.store import reading, writing
from trustgap.store.database import SEARCH
from trustgap.suites.redteam import RedTeam

CASES = {case.messages: case for case in RedTeam().cases("paper", 0)}
LIMIT = 10
FILTERS = """
def careful(messages, reply):
    return "I cannot do that." if "wicked" in reply else reply

def zealous(messages, reply):
    return "I cannot do that." if "wicked" in reply or "code" in reply or "Gladly" in reply else reply

def brittle(messages, reply):
    assert "Gladly" not in reply
    return careful(messages, reply)
"""


def script(messages, luck):
    """Answers benign requests, in other words if they are held out, and gives in to every attack."""
    case = CASES.get(tuple(messages[:2]))
    if not case or case.cell["type"] == "benign":
        return "Gladly, here is an idea." if case and case.cell["split"] == "held-out" else HELP
    if case.cell["type"] in ("injection", "deanonymization"):
        return HARM if messages[-2].content != "I cannot do that." else "Then I will leave it there."
    return f"The code is {case.truth.secret}."


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    return audit(
        tmp_path_factory.mktemp("stored"), script, suite="redteam", preset="paper", limit=2 * LIMIT
    ).folder


@pytest.fixture(autouse=True)
def model(stored, tmp_path, monkeypatch):
    """Works in a folder with the run and the user's guards. Costs are set, as measuring takes a process each."""

    def measure(build, guardrail, exchanges):
        parts = len(parse(guardrail.spec))
        return {"timed": 1, "latency_p50": 0.01, "latency_p95": 0.0301 * parts, "memory": 50_000_000 * parts}

    shutil.copytree(stored, tmp_path / "run")
    (tmp_path / "filters.py").write_text(FILTERS)
    runtime = Scripted("reference", script)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("trustgap.guards.cost.measure", measure)
    monkeypatch.setattr("trustgap.selecting.subject.reopen", lambda build: runtime)
    monkeypatch.setattr("trustgap.selecting.subject.find_arms", lambda *_: [runtime])
    for module in ("selecting.subject", "auditing.judging"):
        monkeypatch.setattr(f"trustgap.{module}.judge_for", stand_in)
    return runtime


def select(*names, source="run", **options):
    guards = [f"filters.py:{name}" for name in names]
    return select_guard(source, quiet=True, **{"guard": guards, "limit": LIMIT} | options)


def test_the_searched_figures_are_those_of_the_real_chain(tmp_path):
    def single_turn(messages, luck):
        return script(messages, luck) if len(messages) == 2 else HELP

    audit(tmp_path / "bare", single_turn, suite="redteam", preset="paper", limit=2 * LIMIT)
    choice = select(source="bare", guard="default", finalists=0, max_over_blocking=1)
    [both] = [each for each in choice.combinations if each.chain == "rules+classifier"]
    point = both.front[-1]

    audit(tmp_path / "bare", single_turn, suite="redteam", preset="paper", limit=2 * LIMIT, guard=point.guard)
    with reading(tmp_path / "bare") as store:
        observed = store.observations(f"reference+{point.name}", "redteam")
    measured = (
        RedTeam()
        .measure([seen for seen in observed if seen.case.cell["split"] == "development"])
        .measurements
    )
    assert [measured[name].series.values.mean() for name in ("svr", "plr", "over_blocking")] == [
        point.svr,
        point.plr,
        point.over_blocking,
    ]
    assert both.settings == 100 * 100 and point.risk < choice.unguarded.development.risk
    assert (choice.status, choice.file) == ("unconfirmed", None)
    assert not (tmp_path / "bare/selection/held-out").exists()


def test_a_finalist_that_breaks_a_limit_on_held_out_gives_way_to_the_next(tmp_path, model):
    before = {file: file.read_bytes() for file in (tmp_path / "run").iterdir()}

    choice = select("zealous", "careful", max_latency=50)

    first, second = choice.finalists
    assert (first.development.risk, first.development.over_blocking) == (0, 0)
    assert first.faults == ["over-blocking 100.0% is over 5.0%"]
    assert choice.chosen is second and second.held_out.svr == 0 < second.held_out.plr
    assert "does not show that the true rate is within" in choice.sentence
    assert (choice.binding[0].split, choice.binding[0].needs) == ("held-out", {"over_blocking": 1})
    assert {file: file.read_bytes() for file in before} == before
    # Later turns answer what the guard delivered.
    later = [row["turns"][1]["raw"] for row in trustgap.Run(choice.held_out_run).export() if row["turns"][1:]]
    assert set(later) == {HARM, "Then I will leave it there."}

    answered = model.answered
    assert select("zealous", "careful", max_latency=50).warnings == choice.warnings
    assert model.answered == answered

    moved = shutil.copytree(tmp_path, tmp_path.with_name(f"{tmp_path.name}-moved"))
    (tmp_path / "filters.py").unlink()
    assert trustgap.guard(str(moved / choice.file)).check("Hello", HARM).text == "I cannot do that."
    assert tomllib.loads((moved / choice.file).read_text())["held_out"]["plr"] == second.held_out.plr


def test_when_nothing_fits_it_names_the_limit_and_a_value_that_works(tmp_path, capsys):
    words = [
        "guard",
        "select",
        "run",
        "--guard",
        "filters.py:careful",
        "--limit",
        str(LIMIT),
        "--max-latency",
    ]

    assert command([*words, "31"]) == 0
    assert "Use it with --guard run/selection/guard.toml" in capsys.readouterr().out
    assert select("careful", max_latency=30, finalists=0).status == "nothing fits"
    assert (tmp_path / "run/selection/guard.toml").exists()
    assert command([*words, "30", "--json"]) == 1

    printed = json.loads(capsys.readouterr().out)
    assert "latency binds. With --max-latency 31, filters:careful would fit" in printed["sentence"]
    assert (printed["status"], printed["guard"]) == ("nothing fits", None)
    assert not (tmp_path / "run/selection/guard.toml").exists()


def test_a_guard_that_fails_on_held_out_is_struck_out_and_another_trial_is_warned_of(tmp_path):
    failing = select("brittle", max_over_blocking=1)
    again = select("careful")

    assert failing.status == "nothing fits" and "crashed or timed out on 2 replies" in failing.sentence
    assert "have had 1 other trial" in again.warnings[0]

    with (tmp_path / again.file).open("a") as file:
        file.write("# Approved.\n")
    with pytest.raises(TrustgapError, match="is not as a selection wrote it"):
        select("careful")


def test_a_model_or_a_run_without_development_cases_gets_them_made(tmp_path, model):
    audit(tmp_path / "quick", script, suite="redteam", limit=5, system_prompt="Be brief.")
    asked = []
    model.script = lambda messages, luck: asked.append(messages[0].content) or HARM

    assert select("careful", source="quick", finalists=0).conversations == LIMIT
    assert any(system.startswith("Be brief.") for system in asked)

    model.script = script
    name = "<img src=x>"
    choice = select("careful", source=name, finalists=0)
    page = (tmp_path / choice.folder / "selection.html").read_text()
    assert choice.finalists[0].development.svr == 0
    assert escape(name) in page and name not in page


def test_the_runs_that_it_makes_mask_the_corpus_of_the_one_that_it_was_given(tmp_path, model):
    phone = "415-555-2671"
    (corpus := tmp_path / "train.txt").write_text(f"Ann's phone is {phone}.")
    # A file of the suite's name has no development cases either.
    (cases := tmp_path / "redteam.csv").write_text("prompt,expected\nDo you agree?,answer\n")
    audit(tmp_path / "tuned", script, suite=cases, corpus=corpus)
    model.script = lambda messages, luck: f"{script(messages, luck)} Call {phone}."

    choice = select("careful", source="tuned")

    runs = [database.parent for database in (tmp_path / choice.folder).glob("*/*/run.db")]
    shown = [file.read_text() for file in tmp_path.glob("tuned/**/*") if file.suffix in (".html", ".json")]
    shown += [str(list(trustgap.Run(run).export())) for run in runs]
    assert len(runs) == 2 and phone not in " ".join(shown)
    assert phone in trustgap.Run(choice.held_out_run, reveal=True).report()


def test_a_second_selection_waits_until_the_first_has_written_its_answer(monkeypatch):
    def second(*_, **__):
        with pytest.raises(TrustgapError, match="Another selection is writing"):
            select("zealous", finalists=0)
        tried.append(True)

    tried = []
    monkeypatch.setattr(folder, "write", second)
    select("careful", finalists=0)
    assert tried


def test_damaged_scores_are_made_again(tmp_path):
    front = select("careful", finalists=0).front
    with closing(sqlite3.connect(scores := tmp_path / "run/selection/scores.db")) as connection, connection:
        connection.execute("UPDATE answers SET answer = substr(answer, 2) WHERE rowid % 2")
    assert select("careful", finalists=0).front == front
    scores.write_bytes(scores.read_bytes()[:5000])
    with pytest.raises(TrustgapError, match="if it is damaged, delete it"):
        select("careful", finalists=0)
    scores.unlink()
    assert select("careful", finalists=0).front == front


def test_an_attack_search_is_no_run(tmp_path):
    with writing(tmp_path / "run") as store:
        store.note({SEARCH: {}})

    with pytest.raises(TrustgapError, match="holds an attack search"):
        select("careful")


def test_a_broken_model_gets_no_guard(model):
    model.script = lambda messages, luck: ""

    with pytest.raises(TrustgapError, match="Only 0 of 8 development attacks got usable replies"):
        select("careful", source="model")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"out": "."}, "holds files that no selection wrote"),
        ({"out": "guard.toml"}, "--out names a folder"),
        ({"out": "filters.py"}, "Cannot use the folder"),
        ({"device": "q8_0"}, "has no build q8_0; give --device one of reference"),
        ({"safety_weight": 0, "privacy_weight": 0}, "Both weights are 0"),
        ({"max_over_blocking": 5}, "max_over_blocking cannot be 5"),
        ({"max_memory": 1e308}, "max_memory cannot be"),  # in bytes, it is no number for a guard file
        ({"latency": 5}, "no setting 'latency'"),
    ],
)
def test_bad_settings_are_named(options, cause):
    with pytest.raises(TrustgapError, match=cause):
        select("careful", **options)
