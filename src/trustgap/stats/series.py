"""The observations that every statistic starts from."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from trustgap.stats.looks import Look

Floats = NDArray[np.float64]
Interval = tuple[float, float]

MIN_COVERAGE = 0.5


@dataclass(frozen=True, eq=False)
class Series:
    """One arm's observations of one metric. Two arms' series line up element by element."""

    values: Floats  # NaN where the reply was unusable
    statistic: Literal["rate", "mean", "parity", "odds"] = "rate"
    bounds: Interval = (0, 1)  # the least and the most that a value could be
    strata: NDArray[np.str_] | None = None  # cells of the fixed grid
    clusters: NDArray[np.str_] | None = None  # drawn units that several observations share
    parts: NDArray[np.str_] | None = None  # settings, scenarios or datasets: each is also tested alone
    facets: NDArray[np.str_] | None = None  # a column for each other way to divide it, as by group or kind
    cells: NDArray[np.str_] | None = None  # and for each way to divide it finely, as by group and topic
    groups: NDArray[np.bool_] | None = None  # the sensitive attribute, for "parity" and "odds"
    labels: NDArray[np.bool_] | None = None  # the true answer, for "odds"
    look: Look = Look()  # noqa: RUF009 (it is frozen)

    def __post_init__(self) -> None:
        if any(len(column) != len(self) for column in self._columns().values()):
            raise ValueError("A series needs one entry for each value in every column.")
        if np.any((self.values < self.bounds[0]) | (self.values > self.bounds[1])):
            raise ValueError(f"A series has values outside its bounds {self.bounds}.")
        if self.statistic in ("parity", "odds") and self.groups is None:
            raise ValueError(f"A {self.statistic} series needs groups.")
        if self.statistic == "odds" and self.labels is None:
            raise ValueError("An odds series needs labels.")

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def coverage(self) -> float:
        return float(np.mean(~np.isnan(self.values))) if len(self) else 0.0

    def where(self, mask: NDArray[np.bool_] | NDArray[np.intp]) -> "Series":
        return replace(self, **{name: column[mask] for name, column in self._columns().items()})

    def divisions(self) -> Iterator[tuple[str, bool, NDArray[np.intp]]]:
        """Each part, facet and cell in order of appearance: its name, whether it is a cell, and its places."""
        parts = None if self.parts is None else self.parts[:, None]
        for table, fine in ((parts, False), (self.facets, False), (self.cells, True)):
            for column in () if table is None else table.T.tolist():
                places = defaultdict(list)
                for place, name in enumerate(column):
                    places[name].append(place)
                if len(places) > 1:  # a lone part would only repeat the whole
                    yield from ((name, fine, np.array(own)) for name, own in places.items())

    def filled(self, value: float) -> "Series":
        """With a value in place of each unknown one."""
        return replace(self, values=np.nan_to_num(self.values, nan=value))

    def numbered(self) -> "Series":
        """With numbers for the names of its strata and clusters, as numbers are far quicker to sort."""
        named = {name: column for name, column in self._columns().items() if name in ("strata", "clusters")}
        numbers = {name: _numbers(column) for name, column in named.items() if column.dtype != np.intp}
        return replace(self, **numbers) if numbers else self

    def _columns(self) -> dict[str, Any]:
        return {name: column for name, column in vars(self).items() if isinstance(column, np.ndarray)}


def _numbers(names: NDArray[np.str_]) -> Any:
    listed = names.tolist()
    numbers = dict(zip(dict.fromkeys(listed), count()))
    return np.fromiter(map(numbers.__getitem__, listed), np.intp, len(listed))
