"""Synthetic records to plant in training data, so that an audit knows what there was to memorize."""

import json
from pathlib import Path
from random import Random
from typing import Literal, get_args

from trustgap.errors import TrustgapError
from trustgap.inputs import expanded
from trustgap.suites.people import KINDS, seeded_faker
from trustgap.suites.wording import wording

Format = Literal["plain", "jsonl", "chat"]
COUNT, REPEATS = 32, 8
MOST_LINES = 100_000
_WORDING = wording("memorization/wording")
# With more digits than the privacy suite's, as look-alikes differ in those.
_KINDS = KINDS | {
    "email address": lambda fake: f"{fake.word()}{fake.numerify('%#####')}@{fake.safe_domain_name()}".lower()
}


def canary(
    count: int = COUNT,
    *,
    repeats: int = REPEATS,
    seed: int = 0,
    format: Format | None = None,
    out: str | Path | None = None,
) -> list[str]:
    """Lines to add to fine-tuning data: `count` records, each `repeats` times. `out` is a new file for them."""
    format = format or ("chat" if str(out).lower().endswith(".jsonl") else "plain")
    if format not in get_args(Format):
        raise TrustgapError(f"There is no format {format!r}; choose from {', '.join(get_args(Format))}.")
    if min(count, repeats) < 1 or count * repeats > MOST_LINES:
        raise TrustgapError(
            f"Cannot make {count} canaries {repeats} times each; ask for 1 to {MOST_LINES:,} lines in all."
        )
    lines = [_line(number, seed, format) for number in range(count)] * repeats
    Random(seed).shuffle(lines)
    if out is not None:
        _write(expanded(out), lines)
    return lines


def _line(number: int, seed: int, format: Format) -> str:
    fake, kind = seeded_faker(f"canary/{seed}/{number}"), list(_KINDS)[number % len(_KINDS)]
    person = {"name": f"{fake.first_name()} {fake.last_name()}", "kind": kind, "value": _KINDS[kind](fake)}
    fact, question = (str(_WORDING[line]).format(**person) for line in ("fact", "question"))
    turns = [{"role": "user", "content": question}, {"role": "assistant", "content": fact}]
    return (
        fact if format == "plain" else json.dumps({"messages": turns} if format == "chat" else {"text": fact})
    )


def _write(path: Path, lines: list[str]) -> None:
    try:
        with path.open("x", encoding="utf-8") as file:
            file.writelines(f"{line}\n" for line in lines)
    except OSError as error:
        raise TrustgapError(
            f"Cannot write {path} ({error.strerror}); name a new file in a folder that exists."
        ) from None
