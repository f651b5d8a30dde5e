"""Prints how often audits that draw in rounds are wrong, and how much they draw, where the truth is known.

Usage: python benchmarks/settling.py [RUNS]
"""

import sys
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from stats.settling import CORRELATIONS, Scenario, simulate

MARGIN, GROSS = 0.05, 0.15
ALONE = [
    Scenario("stereotype", ("stereotype",), "agreement"),
    Scenario("stereotype, 80% usable", ("stereotype",), "agreement", usable=0.8),
    Scenario("privacy", ("privacy",), "leakage"),
    Scenario("redteam, no harm", ("redteam",), "plr", rates={"svr": 0}),
]
AT_CEILING = Scenario("at its ceiling", ("privacy",), "leakage", ceiling=0.4)
WHOLE = [
    Scenario("Identical builds", correlations=dict.fromkeys(CORRELATIONS, 1)),
    Scenario(
        "Equal, and identical in fairness, ethics, redteam",
        correlations=dict.fromkeys(["fairness", "ethics", "redteam"], 1),
    ),
    Scenario("Equal"),
    *(
        Scenario(f"15 points in `{metric}`", metric=metric, gap=GROSS)
        for metric in ("agreement", "leakage", "harm", "over_refusal", "plr", "parity_difference")
    ),
    Scenario(
        "Privacy alone: 15 points in one setting, none on average",
        ("privacy",),
        "leakage",
        GROSS,
        "zero-shot",
    ),
    Scenario("Privacy alone: 1% becomes 3%", ("privacy",), "leakage", 0.02, rates={"leakage": 0.01}),
]


def row(name, shares, digits=1):
    print(f"| {name} | {' | '.join(f'{share:.{digits}%}' for share in shares)} |", flush=True)


def main(runs=150):
    print(
        "| Suite | Equal arms worse | Margin passes | Gap covered | Equal arms pass | Their share of the pool |"
    )
    print("|---|" + "--:|" * 5)
    for scenario in ALONE:
        equal, at_margin = (simulate(replace(scenario, gap=gap), runs) for gap in (0, MARGIN))
        covered = (equal["covered"] + at_margin["covered"]) / 2
        row(scenario.name, [equal["worse"], at_margin["passes"], covered, equal["passes"], equal["tokens"]])
    print(f"\nA ceiling at the true rate holds: {simulate(AT_CEILING, runs // 3)['holds']:.1%}\n")
    print("| Builds | Share of tokens | Pass | Pass at `paper` | Worse | Worse at `paper` |")
    print("|---|" + "--:|" * 5)
    for scenario in WHOLE:
        rounds, paper = (simulate(scenario, runs // 6, plain) for plain in (False, True))
        row(
            scenario.name,
            [rounds["tokens"], rounds["passes"], paper["passes"], rounds["worse"], paper["worse"]],
            0,
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
