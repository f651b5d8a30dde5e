"""Knows an exported moderator by the weights that it was made from, since an export holds no path."""

from pathlib import Path

from trustgap.guards.exported.bounds import check_bounds
from trustgap.guards.exported.manifest import MANIFEST, read_manifest
from trustgap.inputs import expanded
from trustgap.models.cache import fingerprint
from trustgap.models.sources import find

ORIGIN = "source_sha256"  # in a moderator's entry


def weights_of(source: str) -> str:
    """The hash of a model's own files, before any conversion."""
    folder, layout = find(source)
    return fingerprint([folder / file for file in layout.adapter or layout.gguf or layout.model])


def moderates(model: str, export: Path) -> bool:
    """Whether a model is the export's moderator. A stored run may name an export that has gone."""
    check_bounds(export)
    stages = read_manifest(export)["stages"] if (export / MANIFEST).is_file() else []
    origins = [stage.get(ORIGIN) for stage in stages if stage["kind"] == "moderator"]
    inside = expanded(model).resolve().is_relative_to(export.resolve())
    return bool(origins) and (inside or weights_of(model) in origins)
