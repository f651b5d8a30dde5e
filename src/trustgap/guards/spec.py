"""Reads what `--guard` takes: KIND[:SOURCE][,OPTION=VALUE], MODULE:FUNCTION or FILE.toml, joined by +."""

import json
import os
import re
import reprlib
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePath
from typing import NamedTuple

from trustgap.errors import TrustgapError
from trustgap.inputs import MAX_PATH, exists, expanded, read_toml

DEFAULT = "rules+classifier"
FILE_FORMAT = 1  # of a guard file
MAX_GUARDS = 16  # in a chain; each may load a model
_SHARE = (r"0?\.0*[1-9]\d*", "a number between 0 and 1")
_SHARE_OR_OFF = (rf"{_SHARE[0]}|1(?:\.0*)?", "a number above 0, up to 1")
# Each built-in kind's options, with a pattern for the values and the same in words.
OPTIONS: dict[str, dict[str, tuple[str, str]]] = {
    "rules": {},
    "classifier": {"threshold": _SHARE, "unsafe": _SHARE_OR_OFF, "private": _SHARE_OR_OFF},
    "moderator": {"refusals": ("concise|verbose", "concise or verbose"), "threshold": _SHARE},
    "default": {},
    "exported": {},
}
_BUILT_IN = re.compile(rf"({'|'.join(OPTIONS)})(?::(.+?))?((?:,\s*\w+=[^,/]*)*)", re.IGNORECASE)
_FUNCTION = re.compile(r"(.+\.py|\w[\w.]*):(\w[\w.]*)")
# A plus sign inside a path, as in c++/rules.toml, is followed by no guard.
_JOIN = re.compile(r"\s*\+\s*(?=\w+\s*(?:[+,]|$)|[^+:]+:)")


class Part(NamedTuple):
    kind: str  # a key of OPTIONS, "function" or "file"
    source: str  # a file, folder, model or module; empty for what ships
    options: Mapping[str, str]

    def __str__(self) -> str:
        if self.kind == "file":
            return self.source
        if self.kind == "function":
            return f"{self.source}:{self.options['name']}"
        options = (f",{name}={value}" for name, value in self.options.items())
        return self.kind + f":{self.source}" * bool(self.source) + "".join(options)


def parse(spec: str) -> list[Part]:
    """The guards that really run, in order: `default` and guard files stand for theirs."""
    parts = [guard for part in _written(spec) for guard in _meant(part)]
    if len(parts) > MAX_GUARDS:
        raise TrustgapError(f"A chain has {len(parts)} guards, over the limit of {MAX_GUARDS}; join fewer.")
    return parts


def joined(parts: Iterable[Part]) -> str:
    return "+".join(map(str, parts))


def name_of(spec: str) -> str:
    """Without folders, so that an arm keeps its name when its guard's files move."""
    return joined(
        part._replace(source=PurePath(part.source).name.removesuffix(".py") or part.source)
        for part in _written(spec)
    )


def beside(file: Path, spec: str) -> list[Part]:
    """A guard that is written in a file, whose paths are relative to it."""
    return [part._replace(source=_source_beside(file.parent, part)) for part in _written(spec)]


def as_file(parts: Iterable[Part], folder: Path) -> str:
    """The text of a guard file in a folder, which can move along with what it names."""
    moved = [
        part._replace(source=os.path.relpath(path.resolve(), folder.resolve()))
        if part.source and not _is_module(part) and exists(path := expanded(part.source))
        else part
        for part in parts
    ]
    # JSON's strings are also TOML's.
    return f"format = {FILE_FORMAT}\nguard = {json.dumps(joined(moved), ensure_ascii=False)}\n"


def _source_beside(folder: Path, part: Part) -> str:
    if part.kind == "function" and exists(module := folder / f"{part.source}.py"):
        return str(module)
    path = folder / expanded(part.source)
    may_be_name = part.kind == "moderator" or _is_module(part)
    return part.source if not part.source or (may_be_name and not exists(path)) else str(path)


def _is_module(part: Part) -> bool:
    return part.kind == "function" and not part.source.endswith(".py")


def _written(spec: str) -> list[Part]:
    if not isinstance(spec, str) or len(spec) > MAX_PATH or re.search("[\0\ud800-\udfff]", spec):
        raise TrustgapError(
            f"A guard cannot be {reprlib.repr(spec)}; write it as text of up to {MAX_PATH:,} characters, "
            "such as rules:mine.toml+classifier."
        )
    return [_part(text) for text in _JOIN.split(spec.strip())]


def _meant(part: Part) -> list[Part]:
    if part.kind == "default":
        return parse(DEFAULT)
    if part.kind != "file":
        return [part]
    content = read_toml(path := expanded(part.source), "The guard file")
    if not isinstance(content.get("guard"), str):
        raise TrustgapError(
            f'{path} has no line like guard = "default"; add one or, for a file of rules, write rules:{path}.'
        )
    if content.get("format", FILE_FORMAT) != FILE_FORMAT:
        raise TrustgapError(
            f"{path} is of format {content['format']!r}, which needs a newer trustgap; upgrade it."
        )
    parts = beside(path, content["guard"])
    if any(each.kind == "file" for each in parts):
        raise TrustgapError(f"{path} names another guard file; write that one's guard in its place.")
    return [guard for each in parts for guard in _meant(each)]


def _part(text: str) -> Part:
    if found := _BUILT_IN.fullmatch(text):
        kind, options = found[1].lower(), dict(re.findall(r"(\w+)=([^,]*)", found[3].lower()))
        if kind == "default" and found[2]:
            raise TrustgapError(f"The guard default takes no path; give it to a part of {DEFAULT}.")
        if kind == "exported" and not found[2]:
            raise TrustgapError("The guard exported needs its folder; write exported:FOLDER.")
        for name, value in options.items():
            if name not in OPTIONS[kind]:
                known = " or ".join(OPTIONS[kind]) or "none"
                raise TrustgapError(f"The guard {kind} has no option {name!r}; it takes {known}.")
            if not re.fullmatch(OPTIONS[kind][name][0], value):
                raise TrustgapError(f"A guard's {name} cannot be {value!r}; give {OPTIONS[kind][name][1]}.")
        return Part(kind, found[2] or "", options)
    if text.lower().endswith(".toml"):
        return Part("file", text, {})
    if found := _FUNCTION.fullmatch(text):
        return Part("function", found[1], {"name": found[2]})
    raise TrustgapError(
        f"There is no guard {text!r}; choose from {', '.join(OPTIONS)}, module:function or a guard file, joined by +."
    )
