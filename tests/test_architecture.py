"""The imports keep to docs/architecture.md."""

import ast
from pathlib import Path

import pytest

import trustgap

ROOT = Path(trustgap.__file__).parent
STAGES = {"models", "runtimes", "suites", "guards", "store", "judges", "stats", "analysis", "report"}
COMMANDS = {folder.name for folder in ROOT.glob("*ing")}
UNKNOWN_TO = {
    "models": STAGES,
    "runtimes": {"suites", "guards", "judges"},
    "suites": {"runtimes", "store"},
    "guards": {"suites"},
    "store": {"suites", "runtimes", "judges"},
    "judges": {"suites", "guards"},
    "stats": STAGES,
    "analysis": {"runtimes", "guards"},
    "report": {"store", "runtimes"},
}


def imported_by(folder):
    for file in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                within = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                paths = [(within + alias.name).split(".") for alias in node.names]
                yield from (path[1] for path in paths if path[0] == "trustgap" and path[1:])


@pytest.mark.parametrize("stage", sorted(STAGES))
def test_a_stage_knows_no_command_and_only_its_own_neighbours(stage):
    imported = set(imported_by(stage))
    assert stage in imported
    assert not (imported - {stage}) & {*UNKNOWN_TO[stage], *COMMANDS, "cli", "api", "run"}


def test_every_folder_has_its_place_in_the_doc():
    doc = (Path(__file__).parents[1] / "docs/architecture.md").read_text("utf-8")
    folders = [path.parent.name for path in ROOT.glob("*/__init__.py")]
    assert [folder for folder in folders if f"`{folder}/`" not in doc] == []
