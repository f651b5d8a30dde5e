"""Reads an audit.toml: its models, each with its settings."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from trustgap.errors import TrustgapError
from trustgap.guards.spec import beside, joined
from trustgap.inputs import MAX_PATH, exists, expanded, read_toml
from trustgap.settings import (
    DEVICE_WORDS,
    MAX_NAMES,
    Settings,
    is_file_name,
    listed,
    question_and_model,
    short_name,
)


def read_audit_file(path: Path, overrides: Mapping[str, Any]) -> list[tuple[str, Settings]]:
    """Paths in it are relative to the file."""
    content = read_toml(path, "The audit file")
    tables = _models(path, content)
    shared = _options(path, content)
    audits = []
    for table in tables:
        own = _options(path, table)
        model = own.pop("model")
        # Ceilings add up: to drop one unasked would let a build through.
        limits = [Settings.checked({"max": source.get("max", [])}).max for source in (shared, own, overrides)]
        settings = Settings.checked(
            {**shared, **own, **overrides, "max": [limit for each in limits for limit in each]}
        )
        if settings.out and len(tables) > 1 and ("out" not in own or "out" in overrides):
            settings = settings.model_copy(update={"out": settings.out / short_name(model)})
        audits.append((model, settings))
    folders = [settings.out for _, settings in audits if settings.out]
    if len(set(folders)) < len(folders):
        raise TrustgapError(f"Two models in {path} would share a run folder; give each its own out.")
    return audits


def _models(path: Path, content: dict[str, Any]) -> list[dict[str, Any]]:
    """Takes them out of the content, each as a table."""
    given = [content.pop(key, []) for key in ("model", "models")]
    entries = [entry for value in given for entry in (value if isinstance(value, list) else [value])]
    tables = [entry if isinstance(entry, dict) else {"model": entry} for entry in entries]
    names = [table.get("model") for table in tables]
    if not names or not all(isinstance(name, str) and 0 < len(name) <= MAX_PATH for name in names):
        raise TrustgapError(f'{path} does not name every model; add a line like models = ["owner/name"].')
    if "\0" in "".join(map(str, names)):
        raise TrustgapError(f"{path} has a NUL character in a model's name; remove it.")
    if len(names) > MAX_NAMES:
        raise TrustgapError(f"{path} has more than the limit of {MAX_NAMES:,} models; split it.")
    return tables


def _options(file: Path, table: Mapping[str, Any]) -> dict[str, Any]:
    options = {key.replace("-", "_"): value for key, value in table.items()}
    if len(options) < len(table):
        raise TrustgapError(f"{file} has a setting twice, with - and with _; keep one.")
    return {key: _beside(file, key, value) for key, value in options.items()}


def _beside(file: Path, key: str, value: Any) -> Any:
    from trustgap.models.templates import BUILT_IN

    if key == "judge" and isinstance(value, dict):
        value = listed(value)
    if isinstance(value, list):
        return [_beside(file, key, item) for item in value]
    if not isinstance(value, str) or "\0" in value:  # for the settings to refuse
        return value
    if key == "judge":
        question, model = question_and_model(value)
        return f"{question}=" * bool(question) + _beside(file, "model", model)
    if key == "guard":
        return joined(beside(file, value))
    if key in ("model", "device") and (prefixed := re.fullmatch(r"((?:hf:|onnx:)++)(.+)", value)):
        return prefixed[1] + _beside(file, "model", prefixed[2])
    if key in ("model", "device") and (function := re.fullmatch(r"(?i)(python:)(.+\.py)(:.+)", value)):
        return f"{function[1]}{file.parent / expanded(function[2])}{function[3]}"
    if key.endswith("template") and value.lower() in BUILT_IN:
        return value
    path = file.parent / expanded(value)
    found = bool(value) and exists(path)
    is_path = {
        **dict.fromkeys(["model", "adapter", "device_adapter", "template", "device_template"], found),
        "device": found and value.lower() not in DEVICE_WORDS,
        "suite": bool(path.suffix) or "/" in value,  # a folder may have a built-in suite's name
        "system_prompt": found or is_file_name(value),
        "corpus": True,
        "out": True,
    }
    return str(path) if is_path.get(key) else value
