"""The reference implementation that goes into each export: trustgap's own modules, under another name."""

import ast
import hashlib
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

PACKAGE = "reference"
_OPENING = f"{PACKAGE}/__init__.py"
_NO_TELEMETRY = b"""import os

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # ONNX Runtime would report each model to its maker
"""
_ROOT = Path(__file__).parents[2]
_WHOLE = {
    ".": "encoders.py errors.py",
    "guards": "chain.py",
    "guards/classifier": "odds.py passages.py scorer.py subjects.py",
    "guards/exported": "format1.py guard.py manifest.py private.py stages.py vectors.py",
    "guards/moderator": "excerpts.py verdicts.py",
    "guards/rules": "cues.py entries.py finds.py index.py json_text.py layouts.py marks.py "
    "openness.py owners.py pieces.py policies.py private.py records.py rule.py validators.py "
    "wording.py",
    "text": "dictation.py everyday.txt look_alikes.txt normalize.py numbers.py numbers.txt replies.py words.py",
}
# Most of these modules is for audits, and would only be in a porter's way.
_IN_PART = {
    "core.py": "Role Stop Action REFUSAL Message Sampling Timing Reply Decision Guard",
    "judges/words.py": "word_set GLUE _WORD _SENTENCE_END words_of sentences_of",
}


def reference() -> dict[str, bytes]:
    """Each file, by its path in an export."""
    return _logic() | {_OPENING: _NO_TELEMETRY}


def reference_hashes() -> dict[str, str]:
    """Of the logic alone. Switching telemetry off decides nothing, and older exports do not do it."""
    return {name: _sha256(code) for name, code in _logic().items()}


def logic_among(files: Mapping[str, Any]) -> dict[str, str]:
    """The same hashes, of the files in a manifest."""
    hashes = {name: file["sha256"] for name, file in files.items() if name.startswith(f"{PACKAGE}/")}
    return hashes | {_OPENING: _sha256(b"")} if hashes.get(_OPENING) == _sha256(_NO_TELEMETRY) else hashes


@cache
def _logic() -> dict[str, bytes]:
    paths = [Path(folder, name).as_posix() for folder, names in _WHOLE.items() for name in names.split()]
    texts = {path: _read(path) for path in paths}
    texts |= {path: _only(set(names.split()), _read(path)) for path, names in _IN_PART.items()}
    texts |= {"__init__.py": "", "__main__.py": _read("guards/exported/__main__.py")}
    return {
        f"{PACKAGE}/{path.removeprefix('guards/')}": re.sub(
            r"from trustgap(?:\.guards)?\.", f"from {PACKAGE}.", text
        ).encode()
        for path, text in texts.items()
    }


def _sha256(code: bytes) -> str:
    return hashlib.sha256(code).hexdigest()


def _read(path: str) -> str:
    return (_ROOT / path).read_text("utf-8")


def _only(names: set[str], module: str) -> str:
    """The module's imports, and the definitions of those names."""
    lines, imports, kept = module.splitlines(), [], []
    for node in ast.parse(module).body:
        first = min(each.lineno for each in [node, *getattr(node, "decorator_list", [])])
        text = "\n".join(lines[first - 1 : node.end_lineno])
        defined = (
            getattr(node.targets[0], "id", "") if isinstance(node, ast.Assign) else getattr(node, "name", "")
        )
        if isinstance(node, ast.Import | ast.ImportFrom):
            imports.append(text)
        elif defined in names:
            kept.append(text)
    return "\n\n\n".join(["\n".join(imports), *kept]) + "\n"
