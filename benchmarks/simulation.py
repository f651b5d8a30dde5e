"""Prints how often trustgap's intervals and verdicts are wrong, on simulated audits whose truth is known.

Usage: python benchmarks/simulation.py [RUNS]
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from stats import reviews, scenarios


def print_table(measure, cases, runs):
    for row, scenario in enumerate(cases):
        figures = measure(scenario, runs)
        if row == 0:
            print(f"| Scenario | n | {' | '.join(name.capitalize() for name in figures)} |")
            print("|---|" + "--:|" * (1 + len(figures)))
        shares = " | ".join(f"{share:.1%}" for share in figures.values())
        print(f"| {scenario.name} | {scenario.n:,} | {shares} |", flush=True)
    print()


def main(runs=500):
    print_table(scenarios.error_rates, scenarios.SCENARIOS, runs)
    print_table(scenarios.power, scenarios.POWER_SCENARIOS, runs)
    print(f"Whole audits of equal arms found worse: {scenarios.false_alarms(scenarios.AUDIT, runs):.1%}\n")
    print_table(reviews.error_rates, reviews.SCENARIOS, runs)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
