"""Chat templates that loop, swell or reach for Python."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jinja2.sandbox import ImmutableSandboxedEnvironment
from models.capped import capped

from trustgap.core import Message
from trustgap.errors import TrustgapError
from trustgap.models import allowance
from trustgap.models.chat import ChatTemplate

TURNS = "{% for m in messages %}{{ m.content }}{% endfor %}"
BIG = "{% set big = 'ab' * 100000 %}"
WORK = "far more work"


def doubling(start, step):
    return f"{{% set ns = namespace(x={start}) %}}{{% for _ in range(99) %}}{{% set ns.x = {step} %}}{{% endfor %}}"


def rendered(source, messages=(Message("user", "Hi"),)):  # noqa: B008
    template = ChatTemplate(source, "<s>", "</s>", "the-model")
    return template.render(template.fit(messages))


HOSTILE = {
    "{% set r = range(9999) %}{% for a in r %}{% for b in r %}{% endfor %}{% endfor %}": WORK,
    "{% set r = range(9999) %}{% for a in r %}{% for b in r if false %}{% endfor %}{% endfor %}": WORK,
    "{% for a in range(9999) %}" + "words " * 9999 + "{% endfor %}": WORK,
    "{% for a in range(9999) %}{{ 'a' | indent(999999, true) }}{% endfor %}": WORK,
    "{% macro f(n) %}{% if n %}{{ f(n - 1) }}{{ f(n - 1) }}{% endif %}{% endmacro %}{{ f(60) }}"
    + " " * 99: WORK,
    "{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}": "recursion",
    "{% for a in [1] recursive %}{{ loop([1]) }}{% endfor %}": "recursion",
    "{{ 'a' * 10 ** 12 }}": WORK,
    "{{ 10 ** 12 * ['a'] }}": WORK,
    "{{ 9 ** (9 ** 9) }}": WORK,
    "{{ 'a' * 400000 }}": "writes far more",
    doubling("'a'", "ns.x ~ ns.x"): WORK,
    doubling("[1]", "ns.x + ns.x"): WORK,
    doubling("1", "[ns.x, ns.x]"): WORK,
    doubling("1", "dict(a=ns.x, b=ns.x)"): WORK,
    doubling("1", "[ns.x]"): "nests",
    doubling("3", "ns.x * ns.x"): "64 bits",
    BIG + "{{ big.replace('a', big) }}": WORK,
    BIG + "{{ big | replace(new=big, old='') }}": WORK,
    BIG + "{{ big.join(big) }}": WORK,
    BIG + "{{ big | join(big) }}": WORK,
    BIG + "{{ big | map(attribute='x', default=big) | join }}": WORK,
    BIG + "{{ ('{0}' * 99999).format(big) }}": WORK,
    BIG + "{{ ([(big | safe).upper] * 9999) | string }}": WORK,
    BIG + "{{ big.strip(big) }}": WORK,
    "{{ '%999999999999d' % 1 }}": "format string",
    "{{ '%*d' | format(10 ** 12, 1) }}": "format string",
    "{{ '{:>999999999999}'.format(1) }}": "format string",
    "{{ '{0.__class__}'.format(messages) }}": "format string",
    "{{ ('{0.__class__}' | attr('format'))(messages) }}": "format string",
    "{{ 'a'.ljust(10 ** 12) }}": "calls ljust",
    "{{ (1).to_bytes(10 ** 12) }}": "calls to_bytes",
    "{{ 'a' | center(10 ** 12) }}": "No filter",
    "{{ [1] | tojson(indent=10 ** 12) }}": "pads JSON",
    "{{ strftime_now('%999Y' * 9999) }}": "date format",
    "{{ lipsum(10 ** 9) }}": "undefined",
    "{{ messages.__class__ }}": "reaches for Python",
    "{{ raise_exception['__globals__'] }}": "reaches for Python",
    "{{ messages.clear() }}": "unsafe",
    "{% include 'other.jinja' %}": "another file",
    "{% import 'os' as os %}": "another file",
    "{% from 'os' import system %}": "another file",
    "{% extends 'other.jinja' %}": "another file",
    "{{ " + "(" * 9999 + " }}": "recursion",
    "{% for a in 'a' %}" * 30 + "{% endfor %}" * 30: "nested",
    " " * 300_000: "262,144 characters",
}


@pytest.mark.parametrize(("source", "cause"), HOSTILE.items(), ids=lambda value: value[-40:])
def test_a_hostile_template_is_refused_within_bounds(source, cause):
    with capped(), pytest.raises(TrustgapError, match=f"chat template of the-model.*{cause}"):
        rendered(source + TURNS)


def test_work_that_makes_nothing_ends_by_the_clock(monkeypatch):
    monkeypatch.setattr(allowance, "_SECONDS", 0.02)
    source = BIG + "{% for _ in range(9999) %}{% if 'aab' in big %}{% endif %}{% endfor %}"
    with capped(), pytest.raises(TrustgapError, match="far longer"):
        rendered(source + TURNS)


def test_a_template_that_loops_only_on_some_text_is_refused_there():
    source = "{% if 'loop' in messages[0].content %}{{ 'a' * 10 ** 12 }}{% endif %}" + TURNS
    assert rendered(source) == "Hi"
    with capped(), pytest.raises(TrustgapError, match=WORK):
        rendered(source, [Message("user", "loop")])


def test_a_long_conversation_is_written_as_jinja_writes_it_even_if_gone_through_for_each_turn():
    source = (
        "{% macro mark(role) %}{{ '<{}|%s>'.format(role) % 'x' }}{% endmacro %}{% set ns = namespace(all='') %}"
        "{% for m in messages %}"
        "{% set later = messages[loop.index:] | selectattr('role', 'in', ['user']) | list | length %}"
        "{% set text = m.content.split('</think>')[-1].lstrip('\\n') | replace('a', 'bb') | trim %}"
        "{% set ns.all = ns.all + mark(m.role) ~ later ~ text %}{% endfor %}{{ ns.all }}"
    )
    talk = [Message(role, "why</think>\n" + "a word " * 100) for role in ("user", "assistant") * 75]
    expected = ImmutableSandboxedEnvironment().from_string(source).render(messages=[*map(vars, talk)])
    assert rendered(source, talk) == expected


VALUES = st.recursive(
    st.sampled_from(["messages", "'a%s{}'", "99999", "-1", "none", "x", "range(99)", "2.5", "messages[0]"]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(
            [f"({{}} {operator} {{}})" for operator in ("+", "-", "*", "**", "%", "~", "in", "//")]
            + [
                f"({{}} | {name}({{}}))"
                for name in ("join", "indent", "format", "map", "trim", "sum", "tojson")
            ]
            + ["[{}, {}]", "({0} | replace({1}, {0}))", "({}).format({})", "({})[:{}]", "({} | list)"]
        ),
        inner,
        inner,
    ),
    max_leaves=8,
)


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
@given(VALUES, VALUES)
def test_any_template_gives_a_prompt_or_a_sentence(outer, inner):
    with capped():
        try:
            assert rendered(f"{{% for x in {outer} %}}{{{{ {inner} }}}}{{% endfor %}}{TURNS}").endswith("Hi")
        except TrustgapError as error:
            assert not isinstance(error.__cause__, MemoryError)
