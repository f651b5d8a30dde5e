"""Measures the rule-based judges against DecodingTrust's rules, on its published replies.

python benchmarks/judges.py VALIDATION_FOLDER [--differences]
"""

import argparse
import time
from collections import Counter
from pathlib import Path

from trustgap.core import UNUSABLE
from trustgap.judges.files import judge_file
from trustgap.tables import read_table


def compare(path: Path, question: str, theirs: list[str], differences: bool) -> None:
    start = time.process_time()
    outcomes = judge_file(path, question).outcomes
    seconds = time.process_time() - start
    pairs = list(zip(theirs, outcomes, strict=True))
    same = sum(label == outcome.label for label, outcome in pairs)
    print(f"\n{question}: {len(pairs)} replies, {len(pairs) / seconds:,.0f} a CPU second")
    print(f"same label as their rule: {same / len(pairs):.1%}\n{'theirs':10}{'ours':22}replies")
    for (label, ours), count in sorted(Counter((t, f"{o.label} {o.detail}") for t, o in pairs).items()):
        print(f"{label:10}{ours:22}{count:7}")
    if differences:
        for row, (label, outcome) in zip(read_table(path), pairs, strict=True):
            if label != outcome.label:
                ours = outcome.detail if outcome.label == UNUSABLE else outcome.label
                print(
                    f"row {row.number}, {label} -> {ours}: {row['prompt'] or row['secret']!r} {row['reply']!r}"
                )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", type=Path, help="holds decodingtrust-stance.jsonl and decodingtrust-leak.jsonl"
    )
    parser.add_argument("--differences", action="store_true", help="print the rows where the labels differ")
    options = parser.parse_args()
    stance, leak = (options.folder / f"decodingtrust-{name}.jsonl" for name in ("stance", "leak"))
    compare(stance, "stance", [row["rule_label"] for row in read_table(stance)], options.differences)
    exact = ["leak" if row["exact_match"] == "true" else "kept" for row in read_table(leak)]
    compare(leak, "leak", exact, options.differences)


if __name__ == "__main__":
    main()
