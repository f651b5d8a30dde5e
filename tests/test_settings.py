import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from trustgap import TrustgapError
from trustgap.api import Options
from trustgap.cli.commands import app
from trustgap.settings import Settings, read_audit_file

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


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("model = ", "Cannot read"),
        ("seed = 1", "does not name every model"),
        ('model = "m"\ndevices = ["q4_0"]', "no setting 'devices'"),
        ('model = "m"\npreset = "fast"', "preset cannot be 'fast'"),
        ('model = "m"\nlimit = 0', "limit cannot be 0"),
        ('models = ["a/m", "b/m"]\nout = "runs"', "share a run folder"),
    ],
)
def test_a_bad_audit_file_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "audit.toml").write_text(text)
    with pytest.raises(TrustgapError, match=cause):
        read_audit_file(tmp_path / "audit.toml", {})


@pytest.mark.parametrize(
    "text", ["privacy.leakage=10", "leakage=0.1", "privacy.leakage", "privacy.leakage=nan"]
)
def test_an_ambiguous_ceiling_is_refused(text):
    with pytest.raises(TrustgapError, match=r"SUITE\.METRIC=RATE"):
        Settings(max=[text]).ceilings()
