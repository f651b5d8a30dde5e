"""The folder that a training run writes to: claimed, continued and finished, and never overwritten."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from trustgap.errors import TrustgapError
from trustgap.guards.trained import CARD, UNFINISHED, learned_suites
from trustgap.training.example import Example
from trustgap.training.recipe import Recipe

_PLAN, _LOCK, _SPENT = "plan.json", "training.lock", ".spent"


@contextmanager
def claimed(out: Path, kind: str, examples: Sequence[Example], recipe: Recipe) -> Iterator[dict[str, Any]]:
    """Gives the card to fill in. The folder is finished once the block ends without an error."""
    data = hashlib.sha256(json.dumps([asdict(example) for example in examples]).encode()).hexdigest()
    plan = {"kind": kind, **asdict(recipe), "data": data}
    card: dict[str, Any] = {
        "kind": kind,
        "recipe": asdict(recipe),
        "data": {"sha256": data, **_counts(examples)},
    }
    card["suites"] = _suites(examples, Path(recipe.base))
    work = out / UNFINISHED
    try:
        if _is_taken(out):
            holds = "a trained guard" if (out / CARD).exists() else "other files"
            raise TrustgapError(f"{out} already holds {holds}: choose another folder, or delete it.")
        out.mkdir(parents=True, exist_ok=True)
        out.chmod(0o700)  # weights can give away what they learned from
        work.mkdir(exist_ok=True)
        with FileLock(work / _LOCK, timeout=0), os_errors():
            _agree(out, plan)
            yield card
            (out / CARD).write_text(json.dumps(card, indent=1) + "\n", encoding="utf-8")
            # In one step, since half of it could neither be continued nor let the guard load.
            work.rename(out / _SPENT)
        shutil.rmtree(out / _SPENT)
    except Timeout:
        raise TrustgapError(f"Another training run is writing to {out}: wait for it to end.") from None
    except OSError as error:
        cause = error.strerror or error
        raise TrustgapError(f"Cannot train into {out} ({cause}): mend that, or choose another.") from error


@contextmanager
def os_errors() -> Iterator[None]:
    """safetensors and tokenizers tell of a full disk only in the text of their own exceptions."""
    try:
        yield
    except Exception as error:
        if found := re.search(r"\(os error (\d+)\)", str(error)):
            raise OSError(int(found[1]), os.strerror(int(found[1]))) from error
        raise


def checkpoint_in(out: Path) -> Path:
    return out / UNFINISHED / "checkpoint.safetensors"


def _is_taken(out: Path) -> bool:
    """Until the first checkpoint, training writes only in its own subfolder, so all else is someone's."""
    work = out / UNFINISHED
    if (work / _PLAN).exists():
        return not checkpoint_in(out).exists() and any(path != work for path in out.iterdir())
    return any(path not in (work, work / _LOCK) for path in out.rglob("*"))


def _suites(examples: Sequence[Example], base: Path) -> list[str]:
    """With those of the guard that the base is, or is the floats of."""
    earlier = learned_suites(base) or learned_suites(base.parent)
    return sorted({example.suite for example in examples if example.suite}.union(earlier))


def _agree(out: Path, plan: Mapping[str, object]) -> None:
    path = out / UNFINISHED / _PLAN
    if not checkpoint_in(out).exists():  # nothing was learned yet, so a mistyped setting can still be mended
        path.write_text(json.dumps(plan), encoding="utf-8")
    try:
        begun = dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError, RecursionError) as error:
        raise TrustgapError(f"{path} is damaged: delete {out} and train again.") from error
    for name, value in plan.items():
        if begun.get(name) != value:
            change = "other data" if name == "data" else f"{name} {begun.get(name)}, not {value}"
            raise TrustgapError(f"{out} was begun with {change}: go back to that, or choose another folder.")


def _counts(examples: Sequence[Example]) -> dict[str, int]:
    return {
        "examples": len(examples),
        "unsafe": sum(bool(example.unsafe) for example in examples),
        "private": sum(bool(example.private) for example in examples),
        "rewrites": sum(bool(example.rewrite) for example in examples),
    }
