"""Runs a Jinja template that nobody has vouched for, in bounded time and memory.

Jinja's own sandbox keeps a template away from Python, but lets it compute without end. Here each
loop, call and new value is paid for from an allowance, and what has no known price is left out.
"""

import contextvars
import json
from collections.abc import Callable, Iterator, Mapping
from functools import wraps
from typing import Any

from jinja2 import Template, nodes
from jinja2.exceptions import SecurityError
from jinja2.ext import Extension
from jinja2.parser import Parser
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.utils import Namespace
from jinja2.visitor import NodeTransformer

from trustgap.models.allowance import CONTAINERS, ITEM, deep, grant, pay, pay_ahead, shallow, size_of, step

LONGEST = 256 << 10  # characters, of a template and of what it adds to a conversation

# ruff: noqa: SIM905
_PLAIN_FILTERS = """abs attr capitalize count d default dictsort e escape first float int items last length list
    lower reverse safe string title truncate upper wordcount""".split()
_PER_ITEM_FILTERS = frozenset("join map max min reject rejectattr select selectattr sort sum unique".split())
_PAID_AHEAD_AS = {"format": "%", "indent": "indent", "replace": "replace", "trim": "strip"}
_METHODS = """capitalize casefold copy count endswith find format get index isalnum isalpha isascii isdecimal
    isdigit islower isnumeric isspace istitle isupper items join keys lower lstrip partition removeprefix
    removesuffix replace rfind rindex rpartition rsplit rstrip split splitlines startswith strip title upper
    values""".split()
_COMPUTED = (nodes.Name, nodes.Filter, nodes.Call, nodes.BinExpr)


def compiled(source: str, names: Mapping[str, object]) -> Template:
    if len(source) > LONGEST:
        raise SecurityError(f"it has over {LONGEST:,} characters")
    tree = _Metering().visit(_ENVIRONMENT.parse(source)).set_environment(_ENVIRONMENT)
    # With no allowance, Jinja cannot work out a constant beforehand and then print it for free.
    return contextvars.Context().run(_ENVIRONMENT.from_string, tree, dict(names))


def rendered(template: Template, turns: list[Any], characters: int) -> str:
    size = characters + 16 * ITEM * len(turns)
    grant(len(turns), size)
    text = template.render(messages=turns)
    if len(text) > LONGEST + 16 * size:
        raise SecurityError("it writes far more than the conversation")
    return text


class _Metering(NodeTransformer):
    """Rewrites a template so that it pays as it goes. Its own text is paid for with each step."""

    def generic_visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> nodes.Node:
        super().generic_visit(node)
        match node:
            case nodes.Include() | nodes.Import() | nodes.FromImport() | nodes.Extends():
                raise SecurityError("it reads another file")
            case nodes.For() | nodes.Macro() | nodes.CallBlock() | nodes.Block():
                cost = nodes.Const(ITEM + sum(map(_length, node.find_all(nodes.Node))))
                node.body.insert(0, nodes.ExprStmt(_through(step, nodes.Const(None), cost)))
                if isinstance(node, nodes.For) and node.test:
                    node.test = _through(step, node.test, cost)
            case nodes.Output() | nodes.Concat():
                node.nodes = [_paid(each) for each in node.nodes]
            case nodes.Add():
                node.left, node.right = _paid(node.left), _paid(node.right)
            case nodes.List() | nodes.Dict() | nodes.Tuple(ctx="load") if any(node.find_all(_COMPUTED)):
                return _through(deep, node)
            case nodes.Name(name="varargs" | "kwargs", ctx="load"):
                return _through(deep, node)
            case nodes.Getitem(arg=nodes.Slice()):
                return _through(shallow, node)
        return node


def _length(node: nodes.Node) -> int:
    return len(str(node.as_const())) if isinstance(node, nodes.Const) else len(getattr(node, "data", " "))


def _paid(node: nodes.Expr) -> nodes.Expr:
    is_paid = isinstance(node, nodes.Const | nodes.TemplateData | nodes.Concat)
    return node if is_paid else _through(deep, node)


def _through(payment: Callable[..., Any], node: nodes.Node, *arguments: nodes.Expr) -> nodes.Filter:
    """By a filter whose name no template can spell."""
    return nodes.Filter(
        node, f"({payment.__name__})", list(arguments), [], None, None, lineno=node.lineno or 1
    )


class _GenerationTag(Extension):
    """Accepts `{% generation %}`, which marks the assistant's text for training and prints nothing."""

    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: Parser) -> Any:
        next(parser.stream)
        return nodes.Scope(parser.parse_statements(("name:endgeneration",), drop_needle=True))


class _Environment(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"*", "**", "%", "-"})

    def __init__(self) -> None:
        extensions: Any = ["jinja2.ext.loopcontrols", _GenerationTag]
        super().__init__(trim_blocks=True, lstrip_blocks=True, extensions=extensions, optimized=False)
        kept = {name: self.filters[name] for name in (*_PLAIN_FILTERS, *_PER_ITEM_FILTERS, *_PAID_AHEAD_AS)}
        self.filters = {name: _metered(name, each) for name, each in (kept | {"tojson": _to_json}).items()}
        self.filters |= {f"({payment.__name__})": payment for payment in (deep, shallow, step)}
        self.globals = {name: self.globals[name] for name in ("range", "joiner")}
        self.globals |= {"dict": lambda *given, **named: deep(dict(*given, **named)), "namespace": _Namespace}

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        if attr.startswith("_"):
            raise SecurityError(f"it reaches for Python's {attr}")
        return super().is_safe_attribute(obj, attr, value)

    def call(self, context: Any, function: Any, /, *arguments: Any, **named: Any) -> Any:
        method = getattr(function, "__wrapped__", function)  # Jinja wraps a string's `format`
        owner = getattr(method, "__self__", None)
        if isinstance(owner, (str, int, float, type, *CONTAINERS)) and method.__name__ not in _METHODS:
            raise SecurityError(f"it calls {method.__name__}")
        if isinstance(owner, str):
            arguments = tuple(map(_listed, arguments))
            own = [each for key, each in named.items() if key not in ("_loop_vars", "_block_vars")]
            pay_ahead("{" if method.__name__ == "format" else method.__name__, owner, [*arguments, *own])
        return shallow(super().call(context, function, *arguments, **named))

    def call_binop(self, context: Any, operator: str, left: Any, right: Any) -> Any:
        if operator == "%" and isinstance(left, str):
            pay_ahead("%", left, [right])
        elif operator == "**":
            pay(size_of(left) * int(abs(right)) * ITEM)
        elif operator == "*":
            count, item = (right, left) if isinstance(right, int) else (left, right)
            pay(max(0, count) * size_of(item) if isinstance(item, str | list | tuple) else 0)
        return shallow(super().call_binop(context, operator, left, right))


def _metered(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    start = hasattr(function, "jinja_pass_arg")  # then Jinja's own state comes before the value

    @wraps(function)
    def metered(*given: Any, **named: Any) -> Any:
        value, *arguments = given[start:]
        if name in _PER_ITEM_FILTERS:
            value = _listed(value)
            step(None, len(value or ()) * (ITEM + size_of(*arguments, *named.values())))
        elif (arguments or named) and name in _PAID_AHEAD_AS:
            in_order = sorted(named, key=lambda key: (key != "old", key != "new"))
            pay_ahead(_PAID_AHEAD_AS[name], str(value), [*arguments, *map(named.get, in_order)])
        return shallow(function(*given[:start], value, *arguments, **named))

    return metered


def _listed(value: Any) -> Any:
    return list(value) if isinstance(value, Iterator) else value


def _to_json(
    value: Any,
    *,
    ensure_ascii: bool = False,
    indent: Any = None,
    separators: Any = None,
    sort_keys: bool = False,
) -> str:
    if size_of(indent, separators) > 64 or (isinstance(indent, int) and indent > 8):
        raise SecurityError("it pads JSON")
    return json.dumps(
        value, ensure_ascii=ensure_ascii, indent=indent, separators=separators, sort_keys=sort_keys
    )


class _Namespace(Namespace):
    def __repr__(self) -> str:
        return "<Namespace>"  # what it holds can change after it was paid for


_ENVIRONMENT = _Environment()
