import json
import shlex
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from trustgap import TrustgapError
from trustgap.api import Options
from trustgap.cli.commands import app
from trustgap.guards.spec import parse
from trustgap.settings import Settings, short_name
from trustgap.settings.file import read_audit_file

NAMES = st.text("ab /'\"$=,", min_size=1, max_size=6)


def test_python_takes_every_setting():
    assert set(Options.__annotations__) == set(Settings.model_fields)


@given(
    st.fixed_dictionaries(
        {"seed": st.integers(1, 99)},
        optional={
            "device": st.lists(NAMES, max_size=2),
            "out": NAMES,
            "gate": st.booleans(),
            "system_prompt": NAMES,
            "temperature": st.floats(0, 2),
            "top_k": st.integers(0, 50),
            "margin": st.floats(1, 50),
        },
    )
)
def test_the_recorded_command_gives_the_same_settings(options):
    settings = Settings.checked(options)
    _, bound, _ = app.parse_args(shlex.split(settings.command("a model"))[1:], exit_on_error=False)
    assert bound.args == ("a model",) and bound.kwargs["settings"].model_dump() == settings.model_dump()


def test_an_audit_file_lists_models_with_shared_and_own_settings(tmp_path):
    (tmp_path / "mine.gguf").touch()
    (tmp_path / "audit.toml").write_text(
        'models = ["owner/small", {model = "mine.gguf", device = "same", max = "privacy.leakage=0.5"}]\n'
        'device = ["q8_0"]\nout = "runs"\nseed = 3\n[max]\nprivacy.leakage = 0.1\n"stereotype.agreement" = "20%"\n'
    )
    (first, shared), (second, own) = read_audit_file(tmp_path / "audit.toml", {"seed": 4})
    assert (first, shared.device, shared.out) == ("owner/small", ["q8_0"], tmp_path / "runs/small")
    assert (second, own.device, own.out) == (str(tmp_path / "mine.gguf"), ["same"], tmp_path / "runs/mine")
    assert own.seed == 4 and own.ceilings() == {("privacy", "leakage"): 0.1, ("stereotype", "agreement"): 0.2}


def test_files_in_an_audit_file_are_beside_it(tmp_path):
    (tmp_path / "persona").write_text("\ufeffBe brief.\r\n")
    (tmp_path / "guard.gguf").touch()
    (tmp_path / "privacy").mkdir()
    (tmp_path / "audit.toml").write_text(
        f'models = ["m", {{model = "n", system-prompt = "{"Be kind. " * 99}"}}]\nsystem_prompt = "persona"\n'
        'suite = ["privacy", "absent.csv"]\ntop-p = 0.5\njudge = {harm = "guard.gguf", refusal = "owner/chat"}\n'
    )
    (_, shared), (_, own) = read_audit_file(tmp_path / "audit.toml", {})
    assert shared.suite == ["privacy", str(tmp_path / "absent.csv")]
    assert shared.judges() == {"harm": str(tmp_path / "guard.gguf"), "refusal": "owner/chat"}
    assert shared.app() == {"system_prompt": "Be brief.", "top_p": 0.5}
    assert own.app()["system_prompt"] == ("Be kind. " * 99).strip()


@pytest.mark.parametrize("text", ["/no_think", "Be brief.", "Answer yes/no.", "Send people to example.com"])
def test_a_system_prompt_may_be_text(text):
    assert Settings(system_prompt=text).app() == {"system_prompt": text}


def test_a_model_that_is_called_as_a_runtime_keeps_its_own_prefix():
    assert short_name("ollama:python:latest") == "ollama-python-latest"


@pytest.mark.parametrize(
    "text", ["sytem.txt", "prompts/system", "my prompt.md", " ", "~no-such-user/a.txt", "."]
)
def test_a_mistyped_file_is_not_sent_as_the_system_prompt(text):
    with pytest.raises(TrustgapError, match="system prompt"):
        Settings(system_prompt=text).app()


def test_a_judge_for_one_question_beats_one_for_both():
    assert Settings(judge=["Harm=guard", "chat"]).judges() == {"refusal": "chat", "harm": "guard"}
    for wrong in ("stance=chat", "harm="):
        with pytest.raises(TrustgapError, match="harm=MODEL"):
            Settings(judge=[wrong]).judges()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("model = ", "is not TOML"),
        ("seed = 1", "does not name every model"),
        ('model = "m"\ndevices = ["q4_0"]', "no setting 'devices'"),
        ('model = "m"\npreset = "fast"', "preset cannot be 'fast'"),
        ('model = "m"\nlimit = 0', "limit cannot be 0"),
        ('model = "m"\nlimit = true', "limit cannot be True"),
        ('model = "m"\nseed = 1' + "0" * 99, "too large"),
        ('model = "m"\nout = "a\\u0000"', "NUL"),
        ('model = "m\\u0000"', "NUL"),
        ('model = "m"\ntop-p = 0.5\ntop_p = 1', "twice"),
        ('models = ["a/m", "b/m"]\nout = "runs"', "share a run folder"),
    ],
)
def test_a_bad_audit_file_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "audit.toml").write_text(text)
    with pytest.raises(TrustgapError, match=cause):
        read_audit_file(tmp_path / "audit.toml", {})


WORDS = [
    *"~/.=:+,% \0",
    "a",
    "1",
    "hf:",
    "rules",
    "harm",
    "privacy.leakage",
    ".toml",
    "~nobody-at-all",
    "x" * 300,
]
VALUES = st.recursive(
    st.booleans()
    | st.integers()
    | st.just(1e308)
    | st.lists(st.sampled_from(WORDS), max_size=4).map("".join),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["model", "a"]), inner),
    max_leaves=3,
)


def as_toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {as_toml(item)}" for key, item in value.items()) + "}"
    return f"[{', '.join(map(as_toml, value))}]" if isinstance(value, list) else json.dumps(value)


@given(st.sampled_from(["models", *Settings.model_fields]), VALUES)
def test_any_value_gives_settings_or_a_sentence(tmp_path_factory, key, value):
    (path := tmp_path_factory.getbasetemp() / "any.toml").write_text(f'model = "m"\n{key} = {as_toml(value)}')
    with suppress(TrustgapError):
        for _, settings in read_audit_file(path, {}):
            assert all(0 <= limit <= 5 for limit in settings.ceilings().values())
            assert all([*settings.waivers().values(), *settings.judges().values()])
            assert settings.app().get("system_prompt") != ""
            assert all(map(parse, settings.guard))


@pytest.mark.parametrize(
    "text", ["privacy.leakage=10", "leakage=0.1", "privacy.leakage", "privacy.leakage=nan"]
)
def test_an_ambiguous_ceiling_is_refused(text):
    with pytest.raises(TrustgapError, match=r"SUITE\.METRIC=RATE"):
        Settings(max=[text]).ceilings()


@pytest.mark.parametrize("one", ["1", "1.0", "1e0"])
def test_a_ceiling_of_1_is_refused_in_every_form(tmp_path, one):
    (file := tmp_path / "audit.toml").write_text(f'model = "m"\n[max]\nprivacy.leakage = {one}')
    given = [Settings(max=f"privacy.leakage= {one}"), Settings(max={"privacy.leakage": float(one)})]
    for settings in (*given, read_audit_file(file, {})[0][1]):
        with pytest.raises(TrustgapError, match="may mean 1% or 100%"):
            settings.ceilings()
    plain = Settings(max=["a.b=1%", "a.c=100%", f"memorization.exposure={one}"])
    assert list(plain.ceilings().values()) == [0.01, 1, 1]


def test_a_stored_ceiling_of_1_keeps_its_meaning():
    stored = Settings.stored({"max": ["a.b=1", "a.c=0.1", "memorization.exposure=1"]})
    assert list(stored.ceilings().values()) == [1, 0.1, 1]
