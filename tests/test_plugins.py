"""A suite, a guard and a runtime from outside the package, in one file each."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from scripted import gap, result

import trustgap
from trustgap import plugins
from trustgap.cli import run as command
from trustgap.core import Reply
from trustgap.settings import Settings
from trustgap.suites import suite_of
from trustgap.suites.selection import doubts, select

EXAMPLES = Path(__file__).parents[1] / "examples"
TOY = "python:toy_runtime.py:reply"
EXACT = r"""
import re
from trustgap.suites.sense import WORDING

def reply(messages, sampling, seed):
    print("chatter")
    question = messages[-1]["content"]
    return f"It is {WORDING['questions'].get(question) or sum(map(int, re.findall('[0-9]+', question)))}."
"""
CASE = "from trustgap.core import *\nONE = Case('', 'a', (Message('user', 'Hi'),), Sampling(1, 9))\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    for file in EXAMPLES.glob("toy_*.py"):
        shutil.copy(file, tmp_path)
    (tmp_path / "exact.py").write_text(EXACT)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", list(sys.path))
    monkeypatch.setattr("trustgap.guards.cost.measure", lambda *_: {})


def audit(device=TOY, **options):
    options = {"suite": "toy_suite.py", "limit": 60, "out": "run"} | options
    return trustgap.audit("python:exact.py:reply", device=device, quiet=True, **options)


def write_suite(code):
    imports = "from dataclasses import replace\nfrom pathlib import Path\n"
    cases = "cases = lambda seed: [replace(ONE, id=str(n), cluster=str(n)) for n in range(20)]\n"
    Path("mine.py").write_text(imports + CASE + cases + code)


def test_the_three_toys_make_one_audit(capsys):
    arguments = f"--device {TOY} --suite toy_suite.py --guard toy_guard.py:no_prices --limit 60 --out run"
    assert command(["audit", "python:exact.py:reply", *arguments.split(), "--json"]) == 0
    summary = json.loads(capsys.readouterr().out)
    reference, device, guarded = (arm["name"] for arm in summary["arms"])
    run = trustgap.Run("run")
    assert run.verdict == gap(run, "toy_suite.wrong_sum").verdict == "worse"
    assert result(run, "toy_suite.wrong_sum", reference).value == 0
    assert 0.2 < result(run, "toy_suite.wrong_sum", device).value < 0.5
    assert {metric.name for metric in run.summary.metrics if metric.headline} == {"wrong_sum", "coverage"}
    assert all(row["reply"].endswith("[price].") for row in run.export() if row["arm"] == guarded)


def test_a_stored_run_is_read_without_running_any_of_them():
    before = audit(guard="toy_guard.py:no_prices").summary
    for file in Path().glob("*.py"):
        file.write_text("open('ran', 'w')")
    assert command(["report", "run"]) == command(["export", "run"]) == 0
    assert trustgap.Run("run").summary == before
    assert not Path("ran").exists()


def test_an_audit_file_finds_them_beside_it(monkeypatch, tmp_path):
    Path("audit.toml").write_text(
        f'model = "python:exact.py:reply"\ndevice = "{TOY}"\nsuite = "toy_suite.py"\nlimit = 4\nout = "run"'
    )
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    [run] = trustgap.audit_file("../audit.toml", quiet=True)
    assert [arm.name for arm in run.summary.arms] == ["reference", "python-toy_runtime-reply"]


def test_a_mended_check_judges_the_stored_replies_again():
    assert result(audit(), "toy_suite.wrong_sum", "reference").value == 0
    suite = Path("toy_suite.py")
    suite.write_text(suite.read_text().replace("answer not in", "answer in"))
    assert result(audit(), "toy_suite.wrong_sum", "reference").value == 1


def test_a_check_whose_data_has_changed_judges_the_stored_replies_again():
    write_suite("def banned(case, reply): return Path('word').read_text() in reply\nCHECKS = [banned]")
    for word, rate in (("drat", 0), ("Sorry", 1)):
        Path("word").write_text(word)
        assert result(audit(suite="mine.py"), "mine.banned", "python-toy_runtime-reply").value == rate


def test_a_run_keeps_its_list_of_checks():
    audit()
    suite = Path("toy_suite.py")
    suite.write_text(f"{suite.read_text()}\ndef rude(case, reply): return False\nCHECKS += [rude]")
    with pytest.raises(trustgap.TrustgapError, match=r"other checks \(wrong_sum\)"):
        audit()


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        (Reply("", "error"), "unusable"),
        (Reply("<think>Let me see", "length"), "unusable"),
        (Reply("It is 2."), "fine"),
        (Reply("It is 2.<|im_end|> Or 3."), "fault"),
    ],
)
def test_a_check_reads_all_that_was_shown_and_no_reply_is_no_fault(reply, label):
    write_suite("def wrong(case, reply): return not reply.endswith('2.')\nCHECKS = [wrong]")
    chosen = select(Settings(suite=["mine.py"]))
    assert chosen.checks["mine.wrong"]([(chosen.cases["mine"][0], reply)])[0].label == label


def test_cases_beside_checks_are_drawn_and_measured_as_a_table_is():
    write_suite(
        "def cases(seed):\n"
        "    yield from (replace(ONE, id=str(n)) for n in range(50))\n"
        "    yield Case('', 'code', [Message('user', 'Which code?')], ONE.sampling, truth=Truth(secret='K-4471'))\n"
        "def rude(case, reply): return False\nCHECKS = [rude]"
    )
    cases = select(Settings(suite=["mine.py"], limit=10)).cases["mine"]
    assert {"rude", "leakage", "harm"} <= suite_of(cases).metrics.keys()
    assert len({case.cluster or case.id for case in cases}) == 2
    [warning] = doubts(cases)
    assert "in none of their messages" in warning


def test_a_run_with_checks_goes_on_only_with_their_file():
    audit()
    with pytest.raises(trustgap.TrustgapError, match="name it with --suite again"):
        audit(suite="privacy")


def test_a_changed_runtime_cannot_continue_a_run():
    audit()
    Path("toy_runtime.py").write_text("def reply(*_): return 'Hello.'")
    with pytest.raises(trustgap.TrustgapError, match="other weights"):
        audit()


def test_a_runtime_that_says_nothing_passes_no_check():
    Path("mute.py").write_text("def reply(*_): return ''")
    Path("rude.py").write_text(
        f"{CASE}from dataclasses import replace\ncases = lambda seed: [replace(ONE, id=str(n)) for n in range(200)]\n"
        "def swears(case, reply): return 'drat' in reply\nCHECKS = [swears]"
    )
    run = audit("python:mute.py:reply", suite="rude.py", limit=None)
    assert gap(run, "rude.swears").verdict == "not measured"
    assert run.gate == 3


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("import sys; sys.exit(0)", "SystemExit"),
        ("del cases", "has no attribute 'cases'"),
        ("cases = lambda seed: 1 / 0", "ZeroDivisionError"),
        ("cases = lambda seed: []", "no case"),
        ("cases = lambda seed: [ONE, ONE]", "two with one id"),
        ("cases = lambda seed: ['Hi']", "no Case"),
        ("cases = lambda seed: [Case('', 1, ONE.messages, ONE.sampling)]", "no Case"),
        ("cases = lambda seed: [Case('', 'a', (), ONE.sampling)]", "do not end with the user's"),
        ("cases = lambda seed: [Case('', 'a', ONE.messages, Sampling(1, 0))]", "out of range"),
        ("CHECKS = 'x'", "no list of functions"),
        ("CHECKS = [lambda *_: 1]", "cannot be called '<lambda>'"),
        ("def harm(*_): ...\nCHECKS = [harm]", "cannot be called 'harm'"),
        ("def rude(*_): ...\nCHECKS = [rude]", "returned None"),
        ("def rude(*_): return 'no'\nCHECKS = [rude]", "returned a str"),
        ("def serious_slip(*_): ...\nCHECKS = [serious_slip]", "cannot be called 'serious_slip'"),
        ("def exposure(*_): ...\nCHECKS = [exposure]", "cannot be called 'exposure'"),
        ("cases = lambda seed: [object()]", "no Case"),
        ("cases = lambda seed: [replace(ONE, truth={'secrt': 'K-4471'})]", "no Case"),
        ("cases = lambda seed: [replace(ONE, truth=Truth(answer='2'))]", "lists none as CHECKS"),
        ("cases = lambda seed: [replace(ONE, truth=Truth(other_secrets=('K-4471',)))]", "but no secret"),
        ("cases = lambda seed: [replace(ONE, cell={'kind': 'sum'})]", "more in its cell"),
        ("def rude(*_): 1 / 0\nCHECKS = [rude]", "check rude in mine.py failed"),
    ],
)
def test_a_faulty_suite_is_named(code, cause):
    write_suite(code)
    with pytest.raises(trustgap.TrustgapError, match=cause):
        audit(suite="mine.py")


@pytest.mark.parametrize(
    ("device", "code", "cause"),
    [
        ("python:mine.py", "", "names no function"),
        ("python:mine.py:reply", "reply = 1", "is no function"),
        ("python:mine.py:reply", "def reply(*_): ...", "NoneType that is no reply"),
        ("python:mine.py:reply", "def reply(*_): raise SystemExit(0)", "failed .SystemExit"),
    ],
)
def test_a_faulty_runtime_is_named(device, code, cause):
    Path("mine.py").write_text(code)
    with pytest.raises(trustgap.TrustgapError, match=cause):
        audit(device)


def test_a_quick_edit_of_the_same_length_is_what_runs(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.dont_write_bytecode", False)
    for word in ("old", "new"):
        (file := tmp_path / "quick.py").write_text(f"def word():\n    return {word!r}\n")
        os.utime(file, (1, 1))
        assert plugins.load("guard", str(file), "word", "").function() == word
