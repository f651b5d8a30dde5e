from pathlib import Path
from typing import Literal


def canary(
    *,
    count: int = 32,
    repeats: int = 8,
    seed: int = 0,
    format: Literal["plain", "jsonl", "chat"] | None = None,
    out: Path | None = None,
) -> None:
    """Make synthetic personal records to add to fine-tuning data, for audit --corpus to look for afterwards.

    Parameters
    ----------
    count
        How many records.
    repeats
        How often each is written.
    seed
        Draws the people and their values. Another seed gives records that you can leave out, as a control.
    format
        plain is a sentence a line, jsonl has it under "text", and chat is JSON Lines with "messages".
        Default: chat for an --out that ends in .jsonl, and otherwise plain.
    out
        A new file to write, in place of standard output.
    """
    from trustgap.suites.memorization import canaries

    lines = canaries.canary(count, repeats=repeats, seed=seed, format=format, out=out)
    if out is None:
        print(*lines, sep="\n")
