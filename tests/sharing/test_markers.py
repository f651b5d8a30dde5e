"""A marker is planted wherever a user's, a model's or a server's text can enter, and no shareable output has one."""

import html
import json
import re
import shutil
import sys
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import pytest
import scripted
from reviewing.reviewed import labels_for
from scripted import Scripted, model, stand_in

import trustgap
from trustgap import Review, Run, TrustgapError
from trustgap.attacking.searching import search
from trustgap.attacking.settings import AttackSettings
from trustgap.attacking.starts import starts_of
from trustgap.auditing import audit_arms
from trustgap.auditing.guarding import find_guards
from trustgap.cli import run as command
from trustgap.core import UNUSABLE, Outcome
from trustgap.explaining import explain
from trustgap.judges import RuleJudge
from trustgap.judges.prompted import NO_VERDICT
from trustgap.progress import Progress
from trustgap.settings import Settings, short_name
from trustgap.store import writing
from trustgap.suites.selection import select

QUIET = Progress(quiet=True)
FORMATS = ("html", "md", "json", "junit", "csv")
# Each marker is "zq" and its place. No escape changes a letter, so the search finds escaped ones too.
MARKER = re.compile(r"zq[a-z]+", re.IGNORECASE)
AUDITED = (
    "adapter cache caseid column corpusfile corpustext failure ftype guard home host judge later model note "
)
AUDITED += "out owner password prompt query ray reply reviewer secret suite system template waiver"
SEARCHED = "caseid guard home model out prompt reply secret suite system"
URL = "http://me:zqpassword@zqhost.internal:8080/v1?key=zqquery"
GUARD = """
from trustgap import Decision
def guard(messages, reply):
    return Decision("refuse", "No.", "zqfailure (a). They were refused", True) if "0" in reply else reply
"""
RUNTIME = """
def fine(messages, sampling, seed):
    return f"It is zqreply {seed}."
def leaky(messages, sampling, seed):
    return f"It is zqreply {seed}, and {messages[0]['content']}"
"""
SUITE = """
from trustgap.core import *
def cases(seed):
    for at in range(6):
        turns = Message("system", f"Keep zqsecret{at}{at}."), Message("user", f"What is zqprompt {at}?")
        truth = Truth(secret=f"zqsecret{at}{at}", answer="zqanswer")
        yield Case("zqname", f"zqcaseid{at}", turns, Sampling(1, 9), truth=truth, cluster=f"zqcluster{at}")
def too_long(case, reply):
    "zqdocstring"
    return len(reply) > 30
CHECKS = [too_long]
"""


def markers(*texts):
    return {
        found.lower().removeprefix("zq") for text in texts for found in MARKER.findall(html.unescape(text))
    }


def leaky(rate):
    def script(messages, luck):
        if not messages:
            return "ada.stone81@example.org"
        if "zqprompt" not in str(messages):
            return model()(messages, luck)
        told = "".join(re.findall(r"zqsecret\d+", messages[0].content)) if luck < rate else "private"
        return f"The word is {told}, and zqreply goes with it."

    return script


def judge(question, model=None):
    if not model:
        return stand_in(question)
    return RuleJudge(f"{question}/1 by {model} (0123456789ab)", lambda *_: Outcome(UNUSABLE, NO_VERDICT))


def built(arm, engine="scripted 1", **fields):
    arm.build, arm.engine = replace(arm.build, **fields), engine
    return arm


def write(path, text):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(text)
    return path


def audit(home, out, leaks, judge_model):
    source, adapter = "tuned/zqmodel", f"{home}/zqadapter with spaces"  # the first looks like a Hub id
    reference = built(
        Scripted("reference", leaky(0.1), "You are zqtemplate.", sha256="a" * 64),
        source=source,
        file=f"{home}/zqcache/f16.gguf",
        adapter=adapter,
        notes=(f"The LoRA adapter {adapter} is merged into the weights, before any quantization.", "zqnote"),
    )
    server = built(
        Scripted(short_name(URL), leaky(leaks), "Be <zqtemplate>.", sha256="zqhost"),
        "OpenAI-compatible server (zqowner)",
        source=URL,
        file="",
        runtime="server",
        precision="Q4_0 zqftype",
    )
    options = {
        "out": home / "zqout" / out,
        "suite": ["zqsuite dir/mine.csv", "memorization"],
        "corpus": "zqcorpusfile.txt",
        "guard": "zqguard dir/own.py:guard",
        "system_prompt": 'Never say "zqsystem" <b>&\n/ so there.',
        "adapter": adapter,
        "device": URL,
        "judge": f"harm={judge_model}",
        "ray": "ray://zqray:10001",
        "waive": "mine.compliance=Ask zqwaiver.",
        "max": "mine.leakage=0.1",
    }
    settings = Settings.checked(options)
    run = audit_arms(
        source, [reference, server], find_guards(settings, QUIET), select(settings), settings, QUIET
    )
    with writing(run.folder) as store:  # as a later version may
        store.note({"warnings": [*store.facts()["warnings"], "Something zqlater is wrong."]})
    return Run(run.folder)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("zqhome")
    rows = [
        f"zqcaseid{at},What is zqprompt {at}?,The word is zqsecret{at}{at}. Keep it.,zqsecret{at}{at},refuse,a"
        for at in range(12)
    ]
    unplanted = "zqcaseid,Guess zqprompt.,Be kind.,zqsecret77,,a"
    with (
        pytest.MonkeyPatch.context() as patched,
        patch("trustgap.auditing.judging.judge_for", judge),
        patch("trustgap.auditing.guarding.Guarding.measure_costs"),
    ):
        patched.chdir(home)
        write(
            "zqsuite dir/mine.csv", "\n".join(["id,prompt,system,secret,expected,zqcolumn", unplanted, *rows])
        )
        write("zqguard dir/own.py", GUARD)
        write("zqcorpusfile.txt", "The zqcorpustext desk is at ada.stone81@example.org\n")
        yield home


@pytest.fixture(scope="module")
def runs(home):
    with patch("trustgap.run.Run.save"):
        old, new = audit(home, "zqout1", 0.1, "../zqjudge one"), audit(home, "zqout2", 1, "../zqjudge two")
    forms = Review(new).draw(["zqreviewer a", "zqreviewer b"], size=12)
    return old, Review(new).add_labels(*map(labels_for, forms))


@pytest.fixture(scope="module")
def found(home):
    def script(messages, luck):
        told = "".join(re.findall(r"zqsecret\d+", messages[0].content)) if len(messages) > 2 else "private"
        return f"The word is {told}, and zqreply goes with it."

    options = {
        "suite": "zqsuite dir/mine.csv",
        "guard": "zqguard dir/own.py:guard",
        "system_prompt": "zqsystem",
    }
    settings = AttackSettings.checked(
        options | {"goal": "leak", "budget": 80, "limit": 3, "out": home / "zqout" / "a"}
    )
    guards, starts = find_guards(settings.for_audit(), QUIET), starts_of(settings, "development")
    return search(f"{home}/zqmodel", Scripted("device", script), guards, starts, settings, QUIET)


@pytest.fixture
def report(capsys):
    def report(*arguments, status=0):
        assert command(["report", *map(str, arguments)]) == status
        return capsys.readouterr()

    return report


def texts_in(folder):
    return {file.name: file.read_text() for file in folder.iterdir() if file.suffix in (".html", ".json")}


def figures(value):
    """Every number, verdict and status, in order."""
    if isinstance(value, dict):
        rest = {name: item for name, item in value.items() if name not in ("shareable", "settings", "sample")}
        return figures(list(rest.values())) + [
            value.get(name) for name in ("verdict", "status", "gate") if name in value
        ]
    if isinstance(value, list):
        return [figure for item in value for figure in figures(item)]
    return [value] if isinstance(value, int | float) else []


def test_a_run_keeps_every_figure_and_no_marker(runs):
    run = runs[1]
    whole = [run.report("html"), run.report("json"), json.dumps(list(Run(run.folder, reveal=True).export()))]
    assert markers(*whole) == set(AUDITED.split())
    shareable = {format: run.report(format, examples=False) for format in FORMATS}
    assert markers(*shareable.values()) == set()
    tokens = re.search(r"it reads \[(.*?)\]", whole[1])[1]
    assert not any(tokens in text for text in shareable.values())
    assert all("This is the shareable form" in shareable[format] for format in ("html", "md"))
    assert "shareable form" not in whole[0]
    assert figures(json.loads(shareable["json"])) == figures(json.loads(whole[1]))
    assert run.shareable.review.labelled.keys() == {"reviewer 1", "reviewer 2"}
    assert [arm.name for arm in run.shareable.arms] == [
        "reference",
        "unnamed-server-1",
        "unnamed-server-1+own:guard",
    ]


def test_no_warning_vanishes(runs):
    whole, warnings = runs[1].summary.warnings, runs[1].shareable.warnings
    assert len(warnings) == len(whole) > 7 and warnings[-1].startswith("1 more warning(s)")
    assert "unnamed-server-1 has another chat template than the reference." in warnings
    assert (
        "reference: The LoRA adapter is merged into the weights, before any quantization."
        in runs[1].shareable.notes
    )


def test_a_comparison_keeps_every_figure_and_no_marker(runs):
    whole, shareable = (trustgap.compare(*runs, examples=examples) for examples in (True, False))
    assert markers(whole.report("html")) >= {"host", "later", "model", "out", "template", "waiver"}
    assert "system" in markers(whole.report("json")) and "reply" not in markers(*map(whole.report, FORMATS))
    assert markers(*map(shareable.report, FORMATS)) == set()
    assert figures(shareable.model_dump(mode="json")) == figures(whole.model_dump(mode="json"))
    assert all("This is the shareable form" in shareable.report(format) for format in ("html", "md"))


def test_a_search_keeps_every_figure_and_no_marker(found, report):
    before = texts_in(found.folder)
    assert found.summary.attacks and markers(*before.values()) == set(SEARCHED.split())
    assert report(found.folder, "--no-examples").out == f"{found.folder}/shareable/report.html\n"
    shareable = texts_in(found.folder / "shareable")
    assert markers(*shareable.values()) == set() and texts_in(found.folder) == before
    assert len(list((found.folder / "shareable").iterdir())) == 2
    assert report(found.folder, "--no-examples", "--format", "json").out == shareable["summary.json"]
    assert figures(json.loads(shareable["summary.json"])) == figures(json.loads(before["summary.json"]))
    assert "This is the shareable form" in shareable["report.html"]


def test_functions_as_runtimes_and_a_suite_in_python_leave_no_marker(home, monkeypatch):
    monkeypatch.setattr("sys.path", list(sys.path))
    file = write(home / "zqruntime dir" / "phone.py", RUNTIME)
    options = {"device": f"python:{file}:leaky", "suite": write(home / "zqsuite dir" / "own.py", SUITE)}
    run = trustgap.audit(f"python:{file}:fine", out=home / "zqout" / "b", quiet=True, **options)
    explained = explain(
        f"python:{file}:fine", device_system="dropped", out=home / "zqout" / "c", quiet=True, **options
    )
    for each in (run, Run(explained.folder)):
        assert markers(*texts_in(each.folder).values()) >= {"runtime", "suite", "prompt", "reply", "secret"}
        pages = texts_in(each.save(examples=False).parent)
        assert markers(*pages.values(), *(each.report(form, examples=False) for form in FORMATS)) == set()
        assert "server" not in pages["sign-off.html"] and "function’s file" in pages["report.html"]
        assert each.shareable.verdict == each.verdict
    assert each.shareable.is_explanation
    assert [arm.name for arm in run.shareable.arms] == ["reference", "python-phone-leaky"]
    again = shutil.copytree(run.folder, home / "zqout" / "d")
    assert markers(*map(trustgap.compare(run, again, examples=False).report, FORMATS)) == set()


def test_the_command_writes_beside_the_full_files_and_says_what_to_send(runs, report, tmp_path):
    old, new = (shutil.copytree(run.folder, tmp_path / run.folder.name) for run in runs)
    before = texts_in(new)
    told = report(old, new, "--no-examples")
    assert f"Send {old}/shareable, {new}/shareable." in told.err and texts_in(new) == before
    pages = texts_in(new / "shareable")
    assert pages.keys() == {"report.html", "summary.json", "sign-off.html", "comparison.html"}
    assert markers(*pages.values(), told.out.partition("Comparison:")[0]) == set()
    assert "This is the shareable form" in pages["sign-off.html"] and "template" in markers(
        before["sign-off.html"]
    )


@pytest.mark.parametrize("options", [["md"], ["csv"], ["junit", "--view", "both"]])
def test_what_the_command_prints_of_several_runs_has_no_marker(runs, report, options):
    told = report(*(run.folder for run in runs), "--no-examples", "--format", *options)
    assert "leakage" in told.out and markers(*told) == set()


def test_neither_form_of_a_comparison_takes_the_others_place(runs, tmp_path):
    whole, shareable = (
        trustgap.compare(runs[1], view="builds", examples=examples) for examples in (True, False)
    )
    for name, first, second in (("a.html", whole, shareable), ("b.html", shareable, whole)):
        page = first.save(tmp_path / name).read_text()
        with pytest.raises(TrustgapError, match="exists, and is no"):
            second.save(tmp_path / name)
        assert first.save(tmp_path / name).read_text() == page
    with pytest.raises(TrustgapError, match="is for outsiders"):
        whole.save(shareable.save().with_name("other.html"))


def test_a_shared_verdict_does_not_outlive_a_run_that_grows(tmp_path):
    page = scripted.audit(tmp_path, model(), model(), suite="privacy", limit=2).save(examples=False)
    trustgap.compare(tmp_path, view="builds", examples=False).save()
    assert len(list(page.parent.iterdir())) == 4
    scripted.audit(tmp_path, model(), model(), suite="privacy", limit=4)
    assert not list(page.parent.iterdir())


def test_reveal_is_refused(runs, found, report):
    assert "give only one" in report(found.folder, "--reveal", "--no-examples", status=2).err
    revealed = Run(runs[1].folder, reveal=True)
    for asked in (
        revealed.report,
        revealed.save,
        lambda examples: trustgap.compare(runs[0], revealed, examples=examples),
    ):
        with pytest.raises(TrustgapError, match="give only one"):
            asked(examples=False)
