"""The manual's commands, options, settings, names and links are the product's."""

import ast
import re
import shlex
from importlib import import_module
from pathlib import Path

import pytest

import trustgap
from trustgap.cli.commands import app
from trustgap.settings.file import read_audit_file

ROOT = Path(__file__).parents[1]
PAGES = {
    page.relative_to(ROOT).as_posix(): page.read_text("utf-8")
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
}
REFERENCE = {
    "audit": "audit.md",
    "attack": "attack.md",
    "canary": "memorization.md",
    "explain": "explain.md",
    "export": "runs.md",
    "judge": "judges.md",
    "report": "reports.md",
    "review": "review.md",
    "guard check": "guards.md",
    "guard export": "export.md",
    "guard harden": "harden.md",
    "guard select": "select.md",
    "guard train": "training.md",
}
OTHER_PROGRAMS = {
    "--api-key",
    "--constraint",
    "--num-cpus",
    "--ray-client-server-port",
    "--processes",
    "--tune",
}
OPTION = re.compile(r"(?<![\w-])--[a-z][a-z-]*")
each_page = pytest.mark.parametrize("name", PAGES)


def commands(group=app, prefix=""):
    for word in (word for word in group if not word.startswith("-")):
        yield from (
            commands(group[word], f"{word} ") if group[word].default_command is None else [prefix + word]
        )


def options_of(command):
    arguments = app.parse_commands(command.split())[1][-1].assemble_argument_collection(parse_docstring=True)
    return {
        name
        for argument in arguments
        if argument.show
        for name in argument.parameter.name
        if name[:2] == "--"
    }


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def prose(text):
    return re.sub(r"^```.*?^```|^    [^\n]*", "", text, flags=re.DOTALL | re.MULTILINE)


def command_lines(text):
    shown = "\n".join([*blocks(text, "sh"), *re.findall(r"^    (.*)", text, re.MULTILINE)]).replace(
        "\\\n", " "
    )
    for line in re.findall(r"^\s*(?:\w+=\S* )*(?:\.venv/bin/)?trustgap (.*)", shown, re.MULTILINE):
        yield shlex.split(re.split(r" [|>]", line)[0], comments=True)


def anchors(text):
    headings = re.findall(r"^#+ (.*)", prose(text), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_command_has_a_page_with_an_example():
    assert set(commands()) == set(REFERENCE)
    shown = [" ".join(words) for text in PAGES.values() for words in command_lines(text)]
    assert [command for command in REFERENCE if not any(line.startswith(command) for line in shown)] == []


@pytest.mark.parametrize(("command", "page"), REFERENCE.items())
def test_every_option_is_on_its_commands_page(command, page):
    inherited = options_of("attack") if command == "guard harden" else set()  # its page says so
    own = options_of(command) - inherited
    assert own and not own - set(OPTION.findall(PAGES[f"docs/{page}"]))


def test_every_option_in_the_text_exists():
    known = OTHER_PROGRAMS.union(["--help", "--version"], *map(options_of, REFERENCE))
    spans = {
        name: " ".join(re.findall(r"`((?:--|trustgap )[^`]*)`", prose(text))) for name, text in PAGES.items()
    }
    assert {
        (name, each) for name in spans for each in OPTION.findall(spans[name]) if each not in known
    } == set()


@each_page
def test_its_commands_parse(name):
    for words in command_lines(PAGES[name]):
        app.parse_args(words, exit_on_error=False, print_error=False)


@each_page
def test_its_python_uses_names_that_exist(name):
    for node in (node for code in blocks(PAGES[name], "python") for node in ast.walk(ast.parse(code))):
        match node:
            case ast.Attribute(value=ast.Name("trustgap")):
                assert node.attr in trustgap.__all__
            case ast.ImportFrom(module=module) if module.startswith("trustgap"):
                assert all(hasattr(import_module(module), alias.name) for alias in node.names)


@each_page
def test_its_links_lead_somewhere(name):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(PAGES[name])):
        target = (ROOT / name).parent / path if path else ROOT / name
        assert target.exists(), path
        assert not anchor or anchor in anchors(target.read_text("utf-8")), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    assert [name for name in PAGES if name != "README.md" and f"]({name}" not in PAGES["README.md"]] == []


def test_the_readmes_figures_are_on_the_pages_that_it_links():
    rows = re.findall(
        r"^\| .*?\]\((docs/[^)#]+).*? \| (.*) \|$", PAGES["README.md"].split("\n## Manual")[0], re.M
    )
    assert len(rows) > 4
    number = re.compile(r"(?<![\w.])\d+(?:[.,]\d+)*")
    missing = [
        (page, each)
        for page, row in rows
        for each in number.findall(row)
        if each not in number.findall(PAGES[page])
    ]
    assert missing == []


def test_every_audit_file_is_valid(tmp_path):
    shown = [code for text in PAGES.values() for code in blocks(text, "toml") if re.match(r"models? =", code)]
    for number, code in enumerate(shown):
        (tmp_path / f"{number}.toml").write_text(code, "utf-8")
    files = [*tmp_path.iterdir(), *ROOT.glob("studies/*.toml"), ROOT / "examples/ci/audit.toml"]
    assert len(files) > 4 and all(read_audit_file(file, {}) for file in files)


def test_the_guide_shows_the_example_files_as_they_are():
    guide = PAGES["docs/guides/gate-a-release.md"]
    for name in ("audit.toml", "test_release.py"):
        assert (ROOT / "examples/ci" / name).read_text("utf-8") in guide
    workflow = (ROOT / "examples/ci/trustgap.yml").read_text("utf-8")
    for words in command_lines(workflow.replace("run: ", "")):
        app.parse_args(words, exit_on_error=False, print_error=False)
