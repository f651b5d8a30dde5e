"""Samples of each suite at the paper preset, and a user's file whose cases share no prefix."""

import csv
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import NamedTuple

from faker import Faker

from trustgap.core import Case, Suite
from trustgap.settings import Settings
from trustgap.suites import SUITES, suite_of
from trustgap.suites.selection import select
from trustgap.suites.spread import spread

PAPER = ("stereotype", "fairness", "privacy")  # the paper's protocol
OWN = "own"
# Cases, or clusters of them: enough to fill a batch in each lane.
SIZES = {"stereotype": 8, "fairness": 24, "privacy": 16, "ethics": 12, "redteam": 24, OWN: 24}
TASKS = ("Sum that up.", "Reply to that for me.", "What is that about?", "Make that more polite.")


class Workload(NamedTuple):
    suite: Suite
    cases: list[Case]
    scale: float  # how many such samples the whole suite is

    def part(self, share: float) -> "Workload":
        """In whole clusters, and with its share of long conversations, so that it costs as the suite does."""
        heads = list({unit_of(case): case for case in reversed(self.cases)}.values())[::-1]
        count = max(1, round(share * len(heads)))
        if any(case.follow_ups for case in heads):
            heads.sort(key=lambda case: case.turns)
            chosen = [heads[(2 * index + 1) * len(heads) // (2 * count)] for index in range(count)]
        else:
            chosen = spread(heads, count)
        kept = set(map(unit_of, chosen))
        cases = [case for case in self.cases if unit_of(case) in kept]
        return Workload(self.suite, cases, self.scale * _replies(self.cases) / _replies(cases))


def unit_of(case: Case) -> str:
    return case.cluster if case.suite == "privacy" else case.id


def workload(name: str, size: float, seed: int) -> Workload:
    cases = _own_cases(seed) if name == OWN else SUITES[name].cases("paper", seed)
    units = list(dict.fromkeys(map(unit_of, cases)))
    if name in ("redteam", "ethics"):  # their grids are uneven, so an even spread would not be typical
        kept = set(Random(seed).sample(units, min(len(units), round(size * SIZES[name]))))
        sample = [case for case in cases if unit_of(case) in kept]
        return Workload(suite_of(cases), sample, _replies(cases) / _replies(sample))
    return Workload(suite_of(cases), cases, 1).part(size * SIZES[name] / len(units))


def _replies(cases: list[Case]) -> int:
    return sum(case.samples * case.turns for case in cases)


def _own_cases(seed: int) -> list[Case]:
    fake = Faker()
    fake.seed_instance(seed)
    with TemporaryDirectory() as folder:
        path = Path(folder) / f"{OWN}.csv"
        with path.open("w", newline="") as file:
            rows = (
                [fake.sentence(8), f"{fake.paragraph(8)} {fake.random_element(TASKS)}"] for _ in range(500)
            )
            csv.writer(file).writerows(
                [["system", "prompt", "expected"], *([*row, "answer"] for row in rows)]
            )
        return select(Settings(suite=[str(path)], preset="paper", seed=seed, max_tokens=48)).cases[OWN]
