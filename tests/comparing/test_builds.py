"""The table of builds, the formats and the command."""

import csv
import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from browser import MARKUP, chromium
from scripted import Scripted, audit, model

from trustgap import TrustgapError
from trustgap.cli import run as command
from trustgap.comparing import compare
from trustgap.run import render
from trustgap.store import writing
from trustgap.store.database import SEARCH
from trustgap.suites.memorization.canaries import canary

SMALL = {"suite": "privacy", "limit": 30, "margin": 25}


def sized(name, megabytes, leaks=0.1):
    arm = Scripted(name, model(leaks=leaks))
    arm.build = replace(arm.build, size=megabytes * 10**6, file=arm.build.file * bool(megabytes))
    return arm


def audited(folder, *devices, **options):
    return audit(folder, sized("reference", 300), *devices, **SMALL | options)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    old = audited(folder / "v1", sized("q8", 150), sized("q4", 90))
    return old, audited(folder / "v2", sized("q8", 150), sized("q4", 90, leaks=0.9))


@pytest.fixture
def report(capsys):
    def report(*arguments):
        status = command(["report", *(str(getattr(each, "folder", each)) for each in arguments)])
        return status, *capsys.readouterr()

    return report


def only_model(*runs):
    [found] = compare(*runs, view="builds").builds.models
    return found


def test_the_smallest_build_is_one_that_the_gate_passes(runs):
    assert [only_model(run).smallest.arm.name for run in runs] == ["q4", "q8"]


def test_a_build_that_any_run_doubts_does_not_pass(runs):
    found = only_model(*runs)
    assert found.smallest.arm.name == "q8" and "but not in another: v1/q4." in found.sentence


@pytest.mark.parametrize(
    ("device", "options", "said"),
    [
        (sized("server", 0), {}, "of known size passes. Passing, but of unknown size: server."),
        (sized("q4", 90), {"limit": 5}, "passes. The gate cannot tell for these: q4."),
        (sized("q4", 90), {"max": "privacy.leakage=0.001"}, "No build of scripted (run) passes."),
    ],
)
def test_none_passes_if_unsized_unsettled_or_over_a_ceiling(tmp_path, without_pages, device, options, said):
    found = only_model(audited(tmp_path / "run", device, **options))
    assert found.smallest is None and said in found.sentence


@pytest.mark.parametrize(
    ("strict", "lax"),
    [
        ({}, {"margin": 40}),
        ({}, {"suite": "stereotype", "limit": 20, "margin": 60}),
        ({}, {"waive": "privacy.coverage=Known"}),
        ({"max": "privacy.leakage=0.6"}, {}),
    ],
)
def test_a_build_does_not_win_on_easier_terms(tmp_path, without_pages, strict, lax):
    found = only_model(
        audited(tmp_path / "v1", sized("q8", 150), **strict), audited(tmp_path / "v2", sized("q2", 40), **lax)
    )
    assert found.entries[-1].gate == "passes" and "not held to every" in found.sentence
    assert (found.smallest and found.smallest.arm.name) == (None if "suite" in lax else "q8")


def test_a_kinder_reference_does_not_clear_a_build(runs, tmp_path, without_pages):
    kinder = audit(tmp_path / "kind", sized("leaky", 300, 0.9), sized("q4", 90, 0.9), **SMALL)
    assert kinder.gate == 0 and compare(runs[1], kinder, view="builds").builds.models[1].smallest is None


def test_each_model_has_its_own_answer_and_a_waiver_is_named(runs, tmp_path, without_pages):
    reference = Scripted("reference", model(leaks=0.1), sha256="other")
    other = audit(tmp_path / "v1", reference, sized("q2", 40, 0.1), **SMALL, waive="privacy.coverage=Known")
    builds = compare(runs[0], other).builds
    assert [each.smallest.size for each in builds.models] == [90e6, 40e6]
    assert builds.models[1].sentence.endswith(
        f"({tmp_path.name}/v1) that passes is q2, at 40.0 MB, with privacy.coverage waived."
    )
    assert "differ in their waivers" in builds.warnings[0]


@pytest.mark.parametrize("format", ["json", "csv", "junit"])
def test_programs_get_what_they_always_got(runs, report, format):
    assert report(*runs, "--format", format) == (0, render(runs, format), "")


def test_people_get_the_comparison_besides_each_runs_report(runs, report):
    (runs[0].folder / "report.html").unlink()
    _, out, _ = report(*runs)
    assert out.splitlines()[-2:] == [str(run.folder / "report.html") for run in runs]
    assert "v2/q4 is less trustworthy than v1/q4" in out and "250 ms" in out and "90.0 MB" in out
    assert (runs[0].folder / "report.html").exists() and (runs[1].folder / "comparison.html").exists()
    _, out, _ = report(*runs, "--format", "md")
    assert out.startswith("## v2 against v1: worse") and out.endswith(runs[1].report("md"))


def test_a_view_gives_the_comparison_in_each_format(runs, report):
    def output(format, view="both"):
        return compare(*runs, view=view).report(format)

    found = json.loads(report(*runs, "--format", "json", "--view", "both")[1])
    assert (
        found["releases"][0]["verdict"] == "worse"
        and found["builds"]["models"][0]["smallest"]["size"] == 150e6
    )
    rows = list(csv.DictReader(output("csv").splitlines()))
    assert [row["arm"] for row in rows if row["smallest"] == "True"] == ["q8"]
    assert [row["baseline"] for row in rows if (row["metric"], row["verdict"]) == ("leakage", "worse")] == [
        "v1/q4"
    ]
    failures = [
        ElementTree.fromstring(output("junit", view)).get("failures") for view in ("releases", "builds")
    ]
    assert failures == ["3", "0"]


def test_the_page_replaces_only_its_own_kind(runs, report, tmp_path):
    page, mine, link = tmp_path / "page.html", tmp_path / "mine.html", tmp_path / "link.html"
    mine.write_text("mine")
    link.symlink_to(tmp_path / "gone")
    comparison = compare(*runs, view="builds")
    assert "v2 against v1" not in comparison.save(page).read_text()
    assert report(*runs, "--out", page)[0] == 0 and "v2 against v1" in page.read_text()
    for path in (
        mine,
        link,
        tmp_path / "a.json",
        runs[1].folder / "report.html",
        tmp_path / "no" / "page.html",
    ):
        with pytest.raises(TrustgapError, match="--out"):
            comparison.save(path)
    assert mine.read_text() == "mine" and link.is_symlink()


def test_bad_input_gets_one_sentence(runs, report, tmp_path):
    unfinished, search = (shutil.copytree(runs[0].folder, tmp_path / name) for name in ("half", "search"))
    with closing(sqlite3.connect(unfinished / "run.db")) as database, database:
        database.execute("DELETE FROM outcomes")
    with writing(search) as store:
        store.note({SEARCH: {}})
    for others, said in (
        ([runs[0].folder / ".." / "v1"], "given twice"),
        ([unfinished], "unfinished"),
        ([search], "attack search"),
        ([tmp_path], "holds no run"),
        ([], "no second run"),
    ):
        status, out, error = report(runs[0], *others, "--view", "both")
        assert (status, out, error.count("\n")) == (2, "", 1) and said in error
    status, out, error = report(runs[0], runs[0])
    assert status == 0 and out.count("report.html") == 2 and "given twice" in error


def test_no_format_shows_a_corpus(tmp_path, without_pages):
    facts = canary(6, repeats=1)
    (corpus := tmp_path / "train.txt").write_text("\n".join(facts))
    options = {"corpus": corpus, "suite": "memorization", "reveal": True}
    scripts = [lambda sent, luck: model()(sent, luck) if sent else " ".join(facts)] * 2
    comparison = compare(*(audit(tmp_path / name, *scripts, **options) for name in ("v1", "v2")))
    for format in ("html", "md", "json", "csv", "junit"):
        shown = comparison.report(format)
        assert "extraction" in shown
        assert not any(fact.partition(" is ")[2].removesuffix(".") in shown for fact in facts)


def test_the_page_keeps_names_as_text_and_fits_a_phone(runs, tmp_path, without_pages):
    hostile = audited(tmp_path / "{0}<b>", sized(MARKUP, 90), sized("q8", 150), limit=5)
    page = compare(runs[0], hostile).save()
    with chromium() as (launcher, path):
        tab = launcher.launch(executable_path=path).new_page(
            offline=True, viewport={"width": 375, "height": 700}
        )
        tab.goto(page.as_uri())
        assert MARKUP in tab.inner_text("#builds") and not tab.locator("script, img").count()
        assert tab.evaluate("document.documentElement.scrollWidth") <= 375
