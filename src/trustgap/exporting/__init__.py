"""Writes a guard as a folder that an app can load without Python."""

import json
from importlib.metadata import version
from pathlib import Path

from trustgap.errors import TrustgapError
from trustgap.exporting.cases import cases_for
from trustgap.exporting.comparing import compared, exchanges_in
from trustgap.exporting.folder import drafted
from trustgap.exporting.parts import write_part
from trustgap.exporting.summary import Export
from trustgap.guards import Guardrail, chained, open_part
from trustgap.guards.exported import Exported
from trustgap.guards.exported.manifest import FORMAT, MANIFEST, SEAL, sha256_of
from trustgap.guards.exported.source import reference
from trustgap.guards.exported.stages import Json
from trustgap.guards.exported.vectors import VECTORS, recorded
from trustgap.guards.guardrail import MAX_CHARACTERS
from trustgap.guards.spec import Part, joined, name_of, parse
from trustgap.guards.trained import CARD, learned_suites
from trustgap.inputs import expanded
from trustgap.progress import Progress

__all__ = ["Export", "export_guard"]

TOLERANCES = {"logits": 1.0, "probabilities": 0.05, "scores": 1e-6}
_README = Path(__file__).with_name("folder.md")
_NEVER_CARRIED = (
    "Streaming and the time-out are left to the app, which must refuse a reply whose check does not end."
)


def export_guard(guard: str, out: str | Path, *, run: str | Path | None = None) -> Export:
    """Exports a guard, written as for `--guard`, and compares it with the full one, on a run's replies too."""
    parts = parse(guard)
    _check_portable(parts)
    name, progress = name_of(joined(parts)), Progress()
    exchanges = exchanges_in(expanded(run)) if run is not None else []
    with drafted(out := expanded(out)) as folder:
        with progress.doing(f"Preparing {name}"):
            guards = [open_part(part) for part in parts]
            whole = chained(guards)
            written = [
                write_part(each, folder, f"{n}-{part.kind}")
                for n, (each, part) in enumerate(zip(guards, parts, strict=True), 1)
            ]
            _write_common(folder, parts)
            manifest: Json = {
                "format": FORMAT,
                "trustgap": version("trustgap"),
                "guard": name,
                "guard_sha256": whole.sha256,
                "stages": [each.entry for each in written],
                "takes_private_values": any(each.takes_private_values for each in written),
                "max_characters": MAX_CHARACTERS,
                "not_carried_over": [
                    *dict.fromkeys(loss for each in written for loss in each.losses),
                    _NEVER_CARRIED,
                ],
                "tolerances": TOLERANCES,
            }
            _seal(folder, manifest)
            exported = Exported(folder, is_draft=True)  # from here on, only what the folder holds
        with progress.doing("Making test vectors"):
            cases = cases_for({part.kind for part in parts}, manifest["takes_private_values"])
            vectors = [recorded(exported, case) for case in cases]
            _check_answered(name, vectors)
            _write(folder / VECTORS, "".join(json.dumps(vector) + "\n" for vector in vectors))
        fired = {find[2] for vector in vectors for step in vector["steps"] for find in step.get("finds", ())}
        manifest["rules_without_vector"] = sorted({rule for each in written for rule in each.rules} - fired)
        manifest["failing_checks"] = sum(vector["failed"] for vector in vectors)
        manifest["compared"] = compared(Guardrail(whole, guard), exported, vectors, exchanges, progress)
        _seal(folder, manifest)
    return Export(out, manifest)


def _check_portable(parts: list[Part]) -> None:
    for part in parts:
        if part.kind == "function":
            raise TrustgapError(
                f"The guard {part} is a Python function, which an app without Python cannot run; "
                "export the other parts, or write it as rules."
            )
        if part.kind == "exported":
            raise TrustgapError(
                f"{part.source} is an export already; copy it, or name the guard that it was made from."
            )


def _check_answered(name: str, vectors: list[Json]) -> None:
    unanswered = any("answer" not in call for vector in vectors for call in vector["calls"])
    if unanswered or all(vector["failed"] for vector in vectors):
        raise TrustgapError(
            f"The guard {name} fails on the test vectors, and would refuse replies unread; "
            "try it with `trustgap guard check`, and train it or choose another model."
        )


def _write_common(folder: Path, parts: list[Part]) -> None:
    for name, code in reference().items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(code)
    _write(folder / "README.md", _README.read_text("utf-8"))
    # So that an audit of the export still warns of the suites that flatter it.
    if suites := sorted({suite for part in parts if part.source for suite in learned_suites(part.source)}):
        _write(folder / CARD, json.dumps({"suites": suites}) + "\n")


def _seal(folder: Path, manifest: Json) -> None:
    known = manifest.pop("files", {})
    files = {file.relative_to(folder).as_posix(): file for file in folder.rglob("*") if file.is_file()}
    manifest["files"] = {
        name: known.get(name) or {"sha256": sha256_of(file), "bytes": file.stat().st_size}
        for name, file in sorted(files.items())
        if name not in (MANIFEST, SEAL)
    }
    _write(folder / MANIFEST, json.dumps(manifest, indent=1) + "\n")
    _write(folder / SEAL, f"{sha256_of(folder / MANIFEST)}  {MANIFEST}\n")


def _write(file: Path, text: str) -> None:
    file.write_bytes(text.encode())  # the same bytes on every system
