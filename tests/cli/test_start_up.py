import subprocess
import sys

import pytest

from trustgap.cli import run
from trustgap.settings import Settings

HEAVY = {"filelock", "jinja2", "llama_cpp", "markdown_it", "numpy", "rapidfuzz", "scipy", "sqlite3", "torch"}


def loaded_by(code):
    script = f"{code}\nimport sys; print(*sys.modules)"
    printed = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    return set(printed.splitlines()[-1].split())


def commands(*lines):
    return f"from trustgap.cli import run\nfor line in {lines}: run(line.split())"


@pytest.mark.parametrize(
    ("code", "needed", "needless"),
    [
        ("import trustgap", "trustgap", {"cyclopts", "pydantic", "rich"}),
        (
            commands("--help", "--version", "reprot", "report --help", "guard --help"),
            "rich.table",
            {"pydantic"},
        ),
        (
            commands(
                *(f"{name} --help" for name in ("audit", "attack", "explain", "guard select", "guard harden"))
            ),
            "trustgap.hardening.settings",
            set(),
        ),
    ],
    ids=["import", "help", "options"],
)
def test_starting_loads_nothing_heavy(code, needed, needless):
    loaded = loaded_by(code)
    assert needed in loaded
    assert not loaded & (HEAVY | needless)


def test_an_audits_help_has_every_option_once_and_the_main_ones_first(capsys):
    assert run(["audit", "--help"]) == 0
    lines = capsys.readouterr().out.splitlines()
    options = [line.split()[1] for line in lines if line.startswith("│ --")]
    assert options[:5] == ["--device", "--suite", "--preset", "--gate", "--out"]
    assert sorted(options) == sorted(
        f"--{name.replace('_', '-')}" for name in [*Settings.model_fields, "json"]
    )
