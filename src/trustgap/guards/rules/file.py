"""Reads the built-in rules, and a user's file on top of them."""

import hashlib
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import re2

from trustgap.core import Action
from trustgap.guards.code import code_beside
from trustgap.guards.rules.plans import VALIDATORS
from trustgap.guards.rules.rule import Pattern, Rule, compiled
from trustgap.guards.rules.source import Place, Source
from trustgap.text.words import EVERYDAY_FILE

BUILT_IN = Path(__file__).with_name("rules.toml")
MAX_PATTERN_SIZE = 5_000_000  # of a file's patterns together, in characters or in RE2's instructions

_ACTIONS: dict[str, Action] = {"block": "refuse", "redact": "redact", "rephrase": "rewrite"}
_KINDS = {"text": "text in quotes", "texts": "text in quotes, or a list of such", "flag": "true or false"}
_FILE_KEYS = {"builtin": "flag", "terms": "[terms]", "rule": "[[rule]]"}
_RULE_KEYS = {
    **dict.fromkeys(("name", "action", "replacement", "validator"), "text"),
    **dict.fromkeys(("pattern", "unless"), "texts"),
    **dict.fromkeys(("marked", "contact", "remember", "enabled", "override"), "flag"),
}
_TERM = re.compile(r"\{\{([\w-]+)\}\}")
_EVERY_BOUNDARY = [("", 0), ("a", 0), ("a", 1)]  # whatever else matches nothing does so at one of these


class Rulebook(NamedTuple):
    rules: tuple[Rule, ...]
    terms: Mapping[str, str]  # each as one pattern
    sha256: str
    size: int


def read(path: Path | None) -> Rulebook:
    sources = [Source(file) for file in (BUILT_IN, path) if file]
    for source in sources:
        _check_keys(source, (), source.content, _FILE_KEYS)
    alone = not sources[-1].content.get("builtin", True)
    terms = _terms(sources, alone)
    rules: dict[str, Rule] = {}
    for source in sources[-1:] if alone else sources:
        _add_rules(source, terms, rules)
    if not rules:
        raise sources[-1].fault(("builtin",), "no rule is left", "add one, or keep the built-in rules")
    content = "\0".join([EVERYDAY_FILE.read_text("utf-8"), *(source.text for source in sources)]).encode()
    # Validators and the reading of marks decide as much as the patterns do.
    code = code_beside(__file__)
    return Rulebook(tuple(rules.values()), terms, hashlib.sha256(content + code).hexdigest(), len(content))


def _terms(sources: list[Source], alone: bool) -> dict[str, str]:
    choices: dict[str, list[str]] = {}
    for source in sources:
        given = source.content.get("terms", {})
        _check_keys(source, ("terms",), given, dict.fromkeys(given, "texts"))
        for name, value in given.items():
            if source is not sources[0]:  # compiling the built-in ones twice would slow every start
                for choice in _listed(value):
                    _pattern(source, ("terms", name), choice, {}, empty=name in ("start", "end"))
            choices[name] = [*([] if alone else choices.get(name, [])), *_listed(value)]
    return {name: _any_of(listed) for name, listed in choices.items()}


def _add_rules(source: Source, terms: Mapping[str, str], rules: dict[str, Rule]) -> None:
    named = set()
    for number, entry in enumerate(source.content.get("rule", [])):
        place = ("rule", number)
        _check_keys(source, place, entry, _RULE_KEYS)
        name, at_name = entry.get("name", "").strip(), (*place, "name")
        if not name:
            raise source.fault(at_name, "the rule has no name", 'add name = "..."')
        if name in named:
            raise source.fault(at_name, f"an earlier rule is named {name!r} too", "rename one")
        named.add(name)
        enabled, override = entry.get("enabled", True), entry.get("override", False)
        is_switch = not enabled and entry.keys() <= {"name", "enabled", "override"}
        if name in rules and not (override or is_switch):
            way_out = "rename yours, or add override = true to replace it"
            raise source.fault(at_name, f"a built-in rule is named {name!r}", way_out)
        if name not in rules and (override or is_switch):
            raise source.fault(
                at_name, f"no built-in rule is named {name!r}", f"use one of {', '.join(rules)}"
            )
        if not is_switch:
            rules[name] = _rule(source, place, entry, terms)
        if not enabled:
            del rules[name]


def _rule(source: Source, place: Place, entry: dict[str, Any], terms: Mapping[str, str]) -> Rule:
    if "action" not in entry:
        raise source.fault(place, "the rule has no action", f"add one of {', '.join(_ACTIONS)}")
    for key, known in (("action", _ACTIONS), ("validator", VALIDATORS)):
        if key in entry and entry[key] not in known:
            raise source.fault(
                (*place, key), f"unknown {key} {entry[key]!r}", f"use one of {', '.join(known)}"
            )
    if entry.get("marked", False) == ("pattern" in entry):
        raise source.fault(place, "the rule needs either a pattern or marked = true", "give it one of them")
    if entry.get("marked") and (
        idle := sorted(entry.keys() & {"validator", "unless", "contact", "remember"})
    ):
        raise source.fault((*place, idle[0]), f"{idle[0]} needs a pattern", "remove it")
    if entry["action"] == "rephrase" and "replacement" not in entry:
        raise source.fault(place, "the rule rephrases but has no replacement", 'add replacement = "..."')
    if entry["action"] == "block" and "replacement" in entry:
        raise source.fault(
            (*place, "replacement"), "a rule that blocks replaces nothing", "remove the replacement"
        )
    patterns = [
        _pattern(source, (*place, "pattern"), text, terms) for text in _listed(entry.get("pattern", []))
    ]
    unless = _listed(entry.get("unless", []))
    return Rule(
        entry["name"],
        _ACTIONS[entry["action"]],
        entry.get("replacement", "[redacted]"),
        tuple(patterns),
        VALIDATORS.get(entry.get("validator", "")),
        _pattern(source, (*place, "unless"), _any_of(unless), terms) if unless else None,
        entry.get("contact", False),
        entry.get("remember", False),
    )


def _pattern(
    source: Source, place: Place, text: str, terms: Mapping[str, str], empty: bool = False
) -> Pattern:
    if unknown := [name for name in _TERM.findall(text) if name not in terms]:
        way_out = "define it under [terms], where one term cannot use another"
        raise source.fault(place, f"unknown term {unknown[0]!r}", way_out)
    # A short pattern can stand for a long one, by its terms or by a repeat such as \pL{50}.
    _count(source, place, length := len(text) + sum(len(terms[name]) for name in _TERM.findall(text)))
    try:
        pattern = compiled(_TERM.sub(lambda term: terms[term[1]], text))
    except re2.error as error:
        problem = f"RE2 rejects the pattern ({error.args[0].decode(errors='replace')[:80]})"
        raise source.fault(place, problem, "correct it, without look-around or back-references") from None
    _count(source, place, max(0, pattern.programsize - length))
    if not empty and any(pattern.fullmatch(around, at, at) for around, at in _EVERY_BOUNDARY):
        raise source.fault(place, "the pattern matches the empty string", "make it need a character")
    return pattern


def _count(source: Source, place: Place, size: int) -> None:
    source.pattern_size += size
    if source.pattern_size > MAX_PATTERN_SIZE:
        problem = (
            f"the patterns up to here pass the limit of {MAX_PATTERN_SIZE:,} characters once written out"
        )
        raise source.fault(place, problem, "use fewer or shorter ones")


def _check_keys(source: Source, place: Place, table: dict[str, Any], kinds: Mapping[str, str]) -> None:
    for key, value in table.items():
        if key not in kinds:
            raise source.fault((*place, key), f"unknown key {key!r}", f"use one of {', '.join(kinds)}")
        if not _is_of_kind(value, kinds[key]):
            wanted = _KINDS.get(kinds[key], f"a table headed {kinds[key]}")
            raise source.fault((*place, key), f"{key!r} has the wrong form", f"make it {wanted}")


def _is_of_kind(value: object, kind: str) -> bool:
    if isinstance(value, list):
        item = {"texts": str, "[[rule]]": dict}.get(kind)
        return bool(item and value and all(isinstance(each, item) for each in value))
    return isinstance(value, {"text": str, "texts": str, "flag": bool, "[terms]": dict}.get(kind, ()))


def _listed(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value


def _any_of(patterns: list[str]) -> str:
    return "(?:" + "|".join(f"(?:{pattern})" for pattern in dict.fromkeys(patterns)) + ")"
