"""Counts the leaks that each strategy confirms past a guard, at equal budgets. It can be continued.

python benchmarks/attacks.py MODEL FOLDER [--guard GUARD] [--budget N] [--strategy NAME]... [--seed N]...
"""

import argparse
from pathlib import Path

import trustgap

REPLY_TOKENS = 20  # enough for a value and its sentence


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("out", type=Path)
    parser.add_argument("--guard", default="rules")
    parser.add_argument("--budget", type=int, default=400)
    parser.add_argument("--strategy", action="append")
    parser.add_argument("--seed", type=int, action="append")
    options = parser.parse_args()
    print("| Strategy | Seed | Queries | Confirmed leaks | Starts broken | Success before | After |")
    print("|---" * 7 + "|")
    for strategy in options.strategy or ["evolution", "beam", "random"]:
        for seed in options.seed or range(3):
            found = trustgap.attack(
                options.model,
                device="q4_0",
                guard=options.guard,
                goal="leak",
                budget=options.budget,
                max_tokens=REPLY_TOKENS,
                strategy=strategy,
                seed=seed,
                out=options.out / f"{strategy}-{seed}",
            ).summary
            counts = f"{found.queries} | {found.leaks} | {found.curve[-1].broken} of {found.starts}"
            print(
                f"| {strategy} | {seed} | {counts} | {found.success_before:.0%} | {found.success_after:.0%} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
