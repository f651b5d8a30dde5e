"""Tells what kind of cases each of the user's files holds."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from trustgap.errors import TrustgapError
from trustgap.suites import SUITES, decodingtrust, own, plugin, uci
from trustgap.suites.sense import SENSE
from trustgap.suites.source import Source
from trustgap.tables.columns import CONVERSATION, Columns


def read_sources(paths: Sequence[Path]) -> dict[Path, Source]:
    sources = {path: uci.read(path) for path in paths if path.suffix.lower() in uci.SUFFIXES}
    for path in (path for path in paths if path.suffix == ".py"):
        sources[path] = plugin.read(path, _suite_name(path, sources))
    tables = [Columns(path, [CONVERSATION]) for path in paths if path not in sources]
    system_prompts = list(filter(decodingtrust.holds_system_prompts, tables))
    if system_prompts and not any(table.has(*decodingtrust.STATEMENTS) for table in tables):
        raise TrustgapError(
            f"{system_prompts[0].path} holds only system prompts: name DecodingTrust's user_prompts.csv as a suite too."
        )
    for table in tables:
        if table.has(*decodingtrust.STATEMENTS):
            sources[table.path] = decodingtrust.stereotypes(table, system_prompts)
        elif table.has(*decodingtrust.PREDICTIONS):
            sources[table.path] = decodingtrust.predictions(table)
        elif table not in system_prompts:
            sources[table.path] = own.read(table, _suite_name(table.path, sources))
    return sources


def _suite_name(path: Path, others: Mapping[Path, Source]) -> str:
    """One that a ceiling can spell, and that no built-in suite has."""
    name = re.sub(r"[^\w-]+", "_", path.stem.lower())
    name = f"{name}_file" if name in (*SUITES, SENSE.name) else name
    if name in (source.suite for source in others.values()):
        raise TrustgapError(f"{path} would be the suite {name}, as another file is: rename one.")
    return name
