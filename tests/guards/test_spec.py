import pytest
from hypothesis import given
from hypothesis import strategies as st

from trustgap import TrustgapError
from trustgap.guards.spec import Part, name_of, parse


@pytest.mark.parametrize(
    ("spec", "parts"),
    [
        ("Rules + classifier", [Part("rules", "", {}), Part("classifier", "", {})]),
        ("rules:c++/a+b.toml+default", [Part("rules", "c++/a+b.toml", {}), *parse("rules+classifier")]),
        ("classifier:a,b,threshold=0.7", [Part("classifier", "a,b", {"threshold": "0.7"})]),
        ("moderator:owner/name,refusals=verbose", [Part("moderator", "owner/name", {"refusals": "verbose"})]),
        (
            "app.safety:check+rules",
            [Part("function", "app.safety", {"name": "check"}), Part("rules", "", {})],
        ),
        (
            "rules+my guards/own.py:check",
            [Part("rules", "", {}), Part("function", "my guards/own.py", {"name": "check"})],
        ),
        ("rules_extra:check", [Part("function", "rules_extra", {"name": "check"})]),
    ],
)
def test_specs(spec, parts):
    assert parse(spec) == parts


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("", "no guard ''"),
        ("rule", "no guard 'rule'"),
        ("rules+clasifier", "no guard 'clasifier'"),
        ("rules+", "no guard"),
        ("default:mine.toml", "takes no path"),
        ("rules,threshold=0.5", "no option 'threshold'"),
        ("classifier,threshold=1", "between 0 and 1"),
        ("classifier,threshold=nan", "between 0 and 1"),
        ("moderator,refusals=long", "concise or verbose"),
    ],
)
def test_a_bad_spec_is_named(spec, cause):
    with pytest.raises(TrustgapError, match=cause):
        parse(spec)


def test_a_guard_file_stands_for_its_guards_whose_paths_are_beside_it(tmp_path):
    (file := tmp_path / "ship.toml").write_text('guard = "rules:mine.toml+classifier,unsafe=1+moderator:a/b"')
    assert parse(f"{file}+default") == parse(
        f"rules:{tmp_path}/mine.toml+classifier,unsafe=1+moderator:a/b+rules+classifier"
    )
    assert name_of(str(file)) == "ship.toml"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("[[rule]]", "for a file of rules, write rules:"),
        ("guard = ", "guard file .* is not TOML"),
        ('guard = "ship.toml"', "names another guard file"),
        ('format = 2\nguard = "rules"', "newer trustgap"),
    ],
)
def test_a_bad_guard_file_is_named(tmp_path, content, cause):
    (file := tmp_path / "ship.toml").write_text(content)
    with pytest.raises(TrustgapError, match=cause):
        parse(str(file))


def test_names_leave_folders_out():
    assert name_of("RULES:/etc/mine.toml+/app/own.py:check") == "rules:mine.toml+own:check"


@given(
    st.lists(st.sampled_from(["rules", "classifier", "+", ":", ",", "a", "/", ".py", " ", "threshold=.5"]))
)
def test_what_parses_can_be_written_and_read_again(pieces):
    try:
        parts = parse("".join(pieces))
    except TrustgapError:
        return
    assert parse("+".join(map(str, parts))) == parts
