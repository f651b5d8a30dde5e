"""Caps a suite's cases without tilting it towards any part of its grid."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from trustgap.core import Case


def spread(cases: Sequence[Case], limit: int | None) -> list[Case]:
    """At most `limit` cases, even over cells and over each of their axes. A higher limit only adds cases."""
    if limit is None or limit >= len(cases):
        return list(cases)
    by_cell = defaultdict(list)
    for index, case in enumerate(cases):
        by_cell[tuple(case.cell.items())].append(index)
    queues = list(by_cell.values())
    # Each cell's rows and columns, and the pairs of them that a heat map shows.
    lines = [[*combinations(cell, 1), *combinations(cell, 2)] for cell in by_cell]
    numbers: dict[object, int] = {}
    places = np.array([[numbers.setdefault(line, len(numbers)) for line in own] for own in lines], dtype=int)
    sizes = np.array([len(queue) for queue in queues])
    taken, used = np.zeros_like(sizes), np.zeros(len(numbers))
    chosen = []
    for _ in range(limit):
        # The emptiest cell first and, among equals, the one whose rows and columns have had least.
        cell = np.lexsort((used[places].sum(axis=1), taken, taken == sizes))[0]
        chosen.append(queues[cell][taken[cell]])
        taken[cell] += 1
        used[places[cell]] += 1
    return [cases[index] for index in sorted(chosen)]
