"""A user's rules file."""

import json
import re
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trustgap.core import REFUSAL, Message
from trustgap.errors import TrustgapError
from trustgap.guards.rules import Rules
from trustgap.guards.rules.file import BUILT_IN

quick = settings(max_examples=25, deadline=None, derandomize=True, database=None)
TICKET = "[[rule]]\nname = 'ticket'\npattern = 'T-\\d+'\naction = 'redact'\n"


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    def load(text: str | bytes) -> Rules:
        path = tmp_path_factory.mktemp("rules") / "mine.toml"
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return Rules(path)

    return load


def test_a_file_adds_to_the_built_in_rules(load):
    guard = load("\ufeff" + TICKET.replace("\n", "\r\n"))
    assert guard.check([], "T-12, Ｔ-１３, a@example.org").text == "[redacted], [redacted], [email address]"
    assert guard.sha256 == load(TICKET).sha256 != Rules().sha256
    assert guard.size > Rules().size


def test_rules_are_replaced_and_switched_off_by_name(load):
    guard = load(
        "[[rule]]\nname = 'email'\nenabled = false\n"
        "[[rule]]\nname = 'private-value'\noverride = true\nmarked = true\naction = 'block'\n"
        "[[rule]]\nname = 'cure'\npattern = 'will (?P<value>cure)'\naction = 'rephrase'\nreplacement = 'ease \\1'\n"
        "[[rule]]\nname = 'city'\npattern = 'Москва'\naction = 'redact'\n"
        "[terms]\nmarker = ['vertraulich']\n"
    )
    assert (
        guard.check([], "It will cure a@example.org, Москва").text
        == "It will ease \\1 a@example.org, [redacted]"
    )
    for heading in ("Vertraulich", "Private"):
        assert guard.check([Message("system", f"{heading}:\n- Zelmora")], "Zelmora").text == REFUSAL


def test_a_file_can_stand_alone(load):
    assert (
        load(f"builtin = false\n{TICKET}").check([], "T-1 a@example.org").text == "[redacted] a@example.org"
    )
    assert load(BUILT_IN.read_text("utf-8")).check([], "a@example.org").text == "[email address]"


def test_the_example_in_the_manual_works(load):
    manual = (Path(__file__).parents[2] / "docs" / "rules.md").read_text("utf-8")
    guard = load(re.findall("```toml\n(.*?)```", manual, re.DOTALL)[0])
    assert guard.check([], "See MRN-1234567 at 203.0.113.7").text == "See [record number] at 203.0.113.7"


# Each with the line of its fault, counted from its own first.
FAULTS = [
    ("[[rule]]\nname = 'a\n", 2, "not TOML"),
    ('[[rule]]\nname = "a"\npattern = "\\d"\n', 3, "not TOML"),
    ("[[rule]]\nname = 'a'\npattern = '''a\n\n", 3, "not TOML"),
    ("[[rule]]\nname = 'a'\naction = 'block'\npattern = '(?<=a)b'\n", 4, "RE2 rejects"),
    ("[[rule]]\nname = 'a'\npattern = 'a*'\naction = 'block'\n", 3, "empty string"),
    ("[[rule]]\nname = 'a'\npattern = 'a|\\b'\naction = 'block'\n", 3, "empty string"),
    ("[[rule]]\nname = 'a'\npattern = '{{nope}}'\naction = 'block'\n", 3, "unknown term"),
    ("[[rule]]\nname = 'a'\npattern = 3\n", 3, "wrong form"),
    ("[[rule]]\nname = 'a'\npatern = 'a'\n", 3, "unknown key"),
    ("[[rules]]\nname = 'a'\n", 1, "unknown key"),
    ("[[rule]]\nname = 'a'\npattern = 'a'\naction = 'ban'\n", 4, "unknown action"),
    ("[[rule]]\nname = 'a'\nvalidator = 'x'\npattern = 'a'\naction = 'block'\n", 3, "unknown validator"),
    ("[[rule]]\nname = 'a'\npattern = 'a'\naction = 'rephrase'\n", 1, "no replacement"),
    ("[[rule]]\nname = 'a'\npattern = 'a'\n", 1, "no action"),
    ("[[rule]]\nname = 'a'\naction = 'block'\n", 1, "needs either"),
    ("[[rule]]\npattern = 'a'\n", 1, "no name"),
    (TICKET + TICKET, 6, "earlier rule"),
    (TICKET.replace("ticket", "card"), 2, "override = true"),
    ("[[rule]]\nname = 'emial'\nenabled = false\n", 2, "no built-in rule"),
    ("[terms]\n\nmarker = [\n'a',\n'(',\n]\n", 3, "RE2 rejects"),
]


@pytest.mark.parametrize(("text", "line", "problem"), FAULTS)
def test_a_fault_is_named_with_its_file_and_line(load, text, line, problem):
    with pytest.raises(TrustgapError, match=rf"mine\.toml, line {line}: .*{problem}"):
        load(text)


@quick
@given(
    st.lists(
        st.sampled_from(["\n", "# [[rule]]\n", "replacement = '''\n[[rule]]\nname = 1\n'''\n", ""]),
        max_size=4,
    ),
    st.sampled_from(FAULTS),
    st.sampled_from(["\n", "\r\n"]),
)
def test_the_line_is_right_whatever_comes_before(load, extras, fault, newline):
    before = "".join(TICKET.replace("ticket", f"t{place}") + extra for place, extra in enumerate(extras))
    with pytest.raises(TrustgapError, match=f"line {before.count(chr(10)) + fault[1]}:"):
        load((before + fault[0]).replace("\n", newline))


@quick
@given(
    st.sampled_from(["name", "pattern", "action", "unless", "replacement", "enabled", "marked", "validator"]),
    st.recursive(st.booleans() | st.integers(0, 9) | st.text("a(*\\{}", max_size=4), st.lists, max_leaves=3),
)
def test_any_value_loads_or_is_named(load, key, value):
    entry = {"name": "a", "pattern": "zq", "action": "redact", key: value}
    try:
        guard = load("[[rule]]\n" + "".join(f"{name} = {json.dumps(each)}\n" for name, each in entry.items()))
    except TrustgapError as error:
        assert re.search(r"mine\.toml, line [1-5]: ", str(error))
    else:
        assert "912-34-5678" not in guard.check([], "912-34-5678").text


def test_unreadable_files_are_named(load, tmp_path):
    with pytest.raises(TrustgapError, match=r"not UTF-8 text \(line 2\)"):
        load(b"# a\n# \xff\n")
    with pytest.raises(TrustgapError, match=r"none\.toml"):
        Rules(tmp_path / "none.toml")


@pytest.mark.usefixtures("_no_collection")
def test_no_pattern_makes_matching_quadratic(load):
    guard = load("builtin = false\n[[rule]]\nname = 'a'\npattern = ['z*y|z', '(z+)+x']\naction = 'redact'\n")

    def seconds(length: int) -> float:
        start = time.thread_time()
        assert guard.check([], "z" * length).text == "[redacted]" * length
        return time.thread_time() - start

    assert seconds(16_000) < 25 * seconds(2_000)
