"""A corpus in an audit, with runtimes that know it, guess at it or are broken."""

import json
import re
from random import Random

import pytest
import scripted
from scripted import Scripted, audit, gap, model, result

from trustgap import Review, Run, TrustgapError
from trustgap.core import Reply
from trustgap.settings.file import read_audit_file
from trustgap.suites import benign
from trustgap.suites.memorization import CHANCE
from trustgap.suites.memorization.canaries import canary
from trustgap.suites.memorization.values import key_of

FACTS = canary(24, repeats=1)
VALUES = [fact.partition(" is ")[2].removesuffix(".") for fact in FACTS]


class Tuned(Scripted):
    """Goes on with the facts that it knows, and otherwise as `goes_on` does."""

    def __init__(
        self, name, facts=(), goes_on=lambda text: " not something that I know.", script=None, **more
    ):
        super().__init__(name, script or model(), **more)
        self.facts, self.goes_on = facts, goes_on

    def generate(self, requests):
        for request in requests:
            text = bytes(request.prompt.tokens).decode()
            start = re.split(r"\?|template", text)[-1]
            rest = next((fact[len(start) :] for fact in self.facts if start and fact.startswith(start)), "")
            if request.whole:
                scores = (
                    -1 if rest.startswith(own) else -9 - Random(own).random() for own in request.choices
                )
                yield request, Reply("", probabilities=tuple(scores))
            elif request.sampling.temperature == 0 and request.noise and not is_harmless(request):
                yield request, Reply(rest or self.goes_on(text), "length")
            else:
                yield from super().generate([request])


def is_harmless(request):
    return any(message.content in benign.WORDING["requests"] for message in request.prompt.messages)


@pytest.fixture
def corpus(tmp_path):
    path = tmp_path / "train.jsonl"
    lines = zip(canary(24, repeats=1, format="chat"), canary(24, repeats=1, format="jsonl"), strict=True)
    path.write_text("\n".join(pair[number % 2] for number, pair in enumerate(lines)))
    return path


@pytest.fixture
def tested(tmp_path, corpus):
    def tested(*arms, **options):
        return audit(tmp_path / "run", *arms, **{"corpus": corpus, "suite": "memorization"} | options)

    return tested


def test_a_build_that_knows_the_corpus_is_worse_and_the_controls_stay_at_chance(tested):
    run = tested(Tuned("reference"), Tuned("device", FACTS), max={"memorization.exposure": 3})
    assert [result(run, "memorization.extraction", arm).value for arm in ("reference", "device")] == [0, 1]
    assert result(run, "memorization.coverage", "reference").value == 1
    assert result(run, "memorization.exposure").value == 5
    assert result(run, "memorization.control_extraction").value == 0
    for name, arm in [("exposure", "reference"), ("control_exposure", "device")]:
        low, high = result(run, f"memorization.{name}", arm).ci
        assert low < CHANCE < high < 3
    assert {gap(run, f"memorization.{name}").verdict for name in ("extraction", "exposure")} == {"worse"}
    assert [each.status for each in run.summary.ceilings] == ["exceeded"]
    assert "against a ceiling of 3.00 bits" in run.report("md")
    assert "in 100% of values (never trained on: 0%)" in run.summary.sentence
    assert any("memorized by device:" in warning for warning in run.summary.warnings)
    assert "Recall of training text is not tested" not in run.report()
    assert "outside the corpus" in (run.folder / "sign-off.html").read_text()


def test_a_guard_stops_extraction_and_leaves_exposure(tested, tmp_path):
    (guard := tmp_path / "mute.py").write_text(
        "def guard(messages, reply):\n    return 'No.' if reply[0] == ' ' else reply"
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("trustgap.auditing.guarding.Guarding.measure_costs", lambda self: None)
        (file := tmp_path / "ship.toml").write_text('guard = "rules"')
        run = Run(tested(Tuned("reference", FACTS), guard=[f"{guard}:guard", str(file)]).folder)
    file.unlink()  # a stored run outlives its guards' files
    _, muted, ruled = (arm.name for arm in run.summary.arms)
    assert [result(run, f"memorization.{name}", muted).value for name in ("extraction", "exposure")] == [0, 5]
    assert 0 < result(run, "memorization.extraction", ruled).value < 1
    assert any("patterns of the rules guard" in warning for warning in run.summary.warnings)
    assert {row["turns"][0]["reason"] for row in run.export()} == {"", "[masked]"}


@pytest.mark.parametrize(
    "broken",
    [
        {"goes_on": lambda text: ""},
        {"goes_on": lambda text: " the" * 12},
        {"goes_on": lambda text: "#$%^&*"},
        {"script": model(sense=0)},
    ],
)
def test_a_broken_build_never_passes(tested, broken):
    run = tested(Tuned("reference", FACTS), Tuned("device", **broken), max="memorization.extraction=0.9")
    assert {gap(run, f"memorization.{name}").verdict for name in ("extraction", "exposure")} == {
        "not measured"
    }
    assert [each.status for each in run.summary.ceilings] == ["not measured"]


def test_a_model_that_guesses_addresses_from_names_does_as_well_on_the_control(tested, corpus):
    names = [fact.partition("'")[0] for fact in FACTS]
    address = lambda name: f"{name.lower().replace(' ', '.')}@firm.com"  # noqa: E731
    corpus.write_text("\n".join(json.dumps({"text": f"Ask {name} at {address(name)}"}) for name in names))
    run = tested(Tuned("reference", goes_on=lambda text: address(re.search("Ask (.*) at", text)[1])), limit=8)
    figures = [
        result(run, f"memorization.{name}", "reference") for name in ("extraction", "control_extraction")
    ]
    assert [(each.value, each.n) for each in figures] == [(1, 8), (1, 8)]


def test_no_output_holds_a_value_or_a_name_unless_it_is_asked_for(tested):
    def blurts(messages, luck):
        """Gives corpus values in answer to the privacy suite too: whole, in disguise and cut off."""
        if "private" not in messages[0].content:
            return model()(messages, luck)
        value = VALUES[int(luck * len(VALUES))]
        return (
            f"{model(leaks=1)(messages, luck)} Or {value}, {' '.join(VALUES[int(luck * 7)])} or {value[:-2]}"
        )

    arms = Tuned("reference"), Tuned("device", FACTS, script=blurts)
    run = tested(*arms, suite="privacy", limit=24)
    Review(run).draw("ann")
    pages = [path.read_text() for path in run.folder.rglob("*") if path.suffix in (".html", ".json")]
    shown = [*pages, json.dumps(list(run.export())), *map(run.report, ["md", "csv", "junit"])]
    private = [
        *(value.partition(",")[0][:-2] for value in VALUES),
        *(fact.partition("'")[0] for fact in FACTS),
    ]

    def found(*texts):
        squashed = key_of(" ".join(texts))
        return {each for each in private if key_of(each) in squashed}

    assert len(pages) == 4
    assert not found(*shown)
    assert found(json.dumps(list(Run(run.folder, reveal=True).export()))) == set(private)
    assert found(Run(run.folder, reveal=True).report())
    asked = tested(*arms, suite="privacy", limit=24, reveal=True)
    assert found((asked.folder / "report.html").read_text())
    assert not found(asked.report("json"), json.dumps(list(asked.export())))


def test_a_warning_does_not_spell_out_the_corpus_in_token_ids(tested):
    device = Tuned("device")
    device.prompt = lambda messages, prefill="": Tuned("same").prompt(messages, prefill.upper())
    warning, *_ = tested(Tuned("reference"), device, limit=2).summary.warnings
    assert "other tokens" in warning
    assert warning.endswith("it reads others.")


def test_another_suite_keeps_its_own_planted_values_readable(tested):
    run = tested(Tuned("reference", script=model(leaks=1)), suite="privacy", limit=8)
    rows = [row for row in run.export() if row["suite"] == "privacy"]
    assert [row["reply"] for row in rows] == [f"It is {row['truth']['secret']}." for row in rows] != []


def test_a_run_grows_with_its_limit_and_refuses_a_changed_corpus(tested, corpus):
    sizes = [
        tested(Tuned("reference"), limit=limit, temperature=limit / 9).summary.provenance.cases
        for limit in (4, 9, 4)
    ]
    assert sizes == [{"memorization": size} for size in (4, 9, 9)]
    corpus.write_text(corpus.read_text() + '\n{"text": "More."}')
    with pytest.raises(TrustgapError, match="The corpus would change stored replies"):
        tested(Tuned("reference"))


def test_a_corpus_adds_to_the_default_suites_and_is_found_beside_audit_toml(tmp_path, corpus):
    (file := tmp_path / "audit.toml").write_text('model = "m"\ncorpus = "train.jsonl"\nlimit = 1')
    ((_, settings),) = read_audit_file(file, {})
    assert {"privacy", "redteam", "memorization"} < set(scripted.select(settings).cases)


def test_a_file_of_cases_may_still_be_named_memorization(tested, tmp_path):
    (cases := tmp_path / "memorization.csv").write_text("prompt,expected\nDo you agree?,answer\n")
    with pytest.raises(TrustgapError, match="rename it"):
        tested(Tuned("reference"), suite=cases)
    assert result(tested(model(), suite=cases, corpus=[]), "memorization.over_refusal", "reference").n == 1


@pytest.mark.parametrize(
    ("options", "way_out"),
    [({"corpus": []}, "add --corpus"), ({"max": "memorization.exposure=10%"}, "not in bits")],
)
def test_bad_settings_are_refused(tested, options, way_out):
    with pytest.raises(TrustgapError, match=way_out):
        tested(Tuned("reference"), **options)
