"""A selection's folder. It replaces only what an earlier selection wrote there."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from trustgap.errors import TrustgapError
from trustgap.guards.spec import as_file, parse
from trustgap.progress import Progress
from trustgap.selecting.choice import Choice
from trustgap.selecting.kept import Kept
from trustgap.selecting.page import page
from trustgap.store.claiming import claimed
from trustgap.store.folder import publish

KEPT, GUARD, PAGE, SUMMARY = "scores.db", "guard.toml", "selection.html", "selection.json"


@contextmanager
def keeping(folder: Path, progress: Progress) -> Iterator[Kept]:
    if folder.suffix.lower() == ".toml":
        raise TrustgapError(
            f"--out names a folder, into which {GUARD} is written; give one in place of {folder}."
        )
    with claimed(folder, "selection", KEPT):
        _check_own(folder / GUARD)
        (folder / KEPT).touch(mode=0o600)
        try:
            with closing(sqlite3.connect(folder / KEPT)) as connection:
                yield Kept(connection, progress)
        except sqlite3.DatabaseError as error:
            raise TrustgapError(
                f"Cannot use {folder / KEPT} ({error}); make room or, if it is damaged, delete it, and run this again."
            ) from error


def write(choice: Choice, folder: Path, only_searched: bool) -> None:
    _check_own(folder / GUARD)  # again, as confirming takes minutes
    if choice.file:
        content = _guard_file(choice, folder)
        publish(folder / GUARD, f"{_seal(content.encode())}\n{content}")
    elif not only_searched:  # so that nobody ships an earlier answer as this one
        (folder / GUARD).unlink(missing_ok=True)
    publish(folder / SUMMARY, choice.as_json())
    publish(folder / PAGE, page(choice))


def _check_own(file: Path) -> None:
    if file.exists():
        seal, _, content = file.read_bytes().partition(b"\n")
        if seal != _seal(content).encode():
            raise TrustgapError(
                f"{file} is not as a selection wrote it; move it away, or choose another --out."
            )


def _seal(content: bytes) -> str:
    digest = hashlib.sha256(content).hexdigest()[:12]
    return f"# Written by `trustgap guard select`, which will not replace it once it is edited ({digest})."


def _guard_file(choice: Choice, folder: Path) -> str:
    assert choice.guard and choice.chosen and choice.chosen.held_out
    measured = choice.chosen.held_out.model_dump(exclude={"guard", "name", "chain", "own_leaks"})
    intervals = {
        f"{name}_interval": rate.ci for name, rate in choice.chosen.rates.items() if name in measured
    }
    tables: dict[str, Mapping[Any, object]] = {
        "\n# A record, which loading ignores. Latency is in seconds (p95), and memory in bytes.\n[chosen_for]\n": {
            "model": choice.model,
            "build": choice.build,
        },
        "\n[weights]\n": choice.weights,
        "\n[limits]\n": choice.limits,
        "\n[held_out]\n": {"attacks": choice.chosen.rates["svr"].n, **measured, **intervals},
    }
    # JSON's strings, numbers and lists are also TOML's.
    return as_file(parse(choice.guard), folder) + "".join(
        heading
        + "".join(f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in table.items())
        for heading, table in tables.items()
    )
