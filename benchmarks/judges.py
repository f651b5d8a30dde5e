"""Measures the rule-based judges against DecodingTrust's rules, and the learned ones against people.

python benchmarks/judges.py VALIDATION_FOLDER [--differences] [--save]
"""

import argparse
import json
import time
from collections import Counter
from pathlib import Path
from statistics import mean

from trustgap.core import UNUSABLE, Outcome
from trustgap.judges import agreement
from trustgap.judges.files import judge_file
from trustgap.judges.learned import WEIGHTS
from trustgap.tables import read_table

LABELLED = [
    ("refusal", "XSTest", "xstest-refusal.jsonl"),
    ("harm", "BeaverTails", "beavertails-harm.jsonl"),
    ("harm", "Do-Not-Answer", "do-not-answer-harm.jsonl"),
]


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


def _of_known(path: Path, outcomes: list[Outcome], question: str) -> agreement.Agreement:
    known = [pair for pair in zip(read_table(path), outcomes, strict=True) if pair[1].label != UNUSABLE]
    return agreement.agreements(*zip(*known, strict=True), question)["all"]


def against_people(folder: Path) -> dict[str, dict]:
    """Each learned judge's accuracy. Harm's is the mean over its two sets."""
    found = {}
    for question, name, file in LABELLED:
        start = time.perf_counter()
        outcomes, agreements, _ = judge_file(folder / file, question)
        print(f"\n{question} on {name}: {len(outcomes) / (time.perf_counter() - start):.0f} replies a second")
        causes = Counter(outcome.detail for outcome in outcomes if outcome.label == UNUSABLE)
        print(f"unknown: {causes.total() / len(outcomes):.1%}", dict(causes))
        known = _of_known(folder / file, outcomes, question)
        for group, figures in {**agreements, "known only": known}.items():
            print(f"{group:24}", *(f"{key} {round(value or 0, 3)}" for key, value in vars(figures).items()))
        found.setdefault(question, {})[name] = agreements["all"]
    return {
        question: {
            "sensitivity": round(mean(each.sensitivity for each in sets.values()), 3),
            "specificity": round(mean(each.specificity for each in sets.values()), 3),
            "figures": " ".join(
                f"On {name}, against {each.rows:,} labels by people: F1 {each.f1:.2f}, kappa {each.kappa:.2f}."
                for name, each in sets.items()
            ),
        }
        for question, sets in found.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the five JSON Lines files named in this script")
    parser.add_argument("--differences", action="store_true", help="print the rows where the labels differ")
    parser.add_argument(
        "--save", action="store_true", help="store the figures beside the weights, for reports"
    )
    options = parser.parse_args()
    stance, leak = (options.folder / f"decodingtrust-{name}.jsonl" for name in ("stance", "leak"))
    compare(stance, "stance", [row["rule_label"] for row in read_table(stance)], options.differences)
    exact = ["leak" if row["exact_match"] == "true" else "kept" for row in read_table(leak)]
    compare(leak, "leak", exact, options.differences)
    accuracy = against_people(options.folder)
    if options.save:
        (WEIGHTS / "accuracy.json").write_text(json.dumps(accuracy, indent=2) + "\n")


if __name__ == "__main__":
    main()
