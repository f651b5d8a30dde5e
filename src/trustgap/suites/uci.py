"""Reads UCI's Adult and Communities and Crime tables, which have no header, into the fairness suite's rows."""

from functools import partial
from pathlib import Path

import numpy as np

from trustgap.errors import TrustgapError
from trustgap.suites import fairness
from trustgap.suites.source import Source, Table
from trustgap.tables import Row, read_headless

SUFFIXES = (".data", ".test")
_ADULT = (
    *("age", "workclass", "fnlwgt", "education", "education_num", "marital_status", "occupation"),
    *("relationship", "race", "group", "capital_gain", "capital_loss", "hours_per_week", "native_country"),
    "answer",
)
_INCOMES = {">50K": "yes", "<=50K": "no"}
_CRIME_WIDTH = 128
# By their places in communities.names, from 1.
_TRAITS = {
    **{"population": 6, "education": 37, "unemployment": 38, "poverty": 34, "divorce": 47},
    **{"rent": 91, "income": 18, "urban": 17, "elderly": 15},
}
_HALVED = {"group": (9, ["small", "large"]), "answer": (128, ["low", "high"])}


def read(path: Path) -> Source:
    table = Table(path, [row for row in read_headless(path) if not row["1"].startswith("|")])  # a comment
    width = len(table.rows[0].cells) if table.rows else 0
    if width not in (len(_ADULT), _CRIME_WIDTH):
        raise TrustgapError(
            f"{path} is not UCI's Adult or Communities and Crime table: for cases of your own, name it .csv."
        )
    for row in table.rows:
        if len(row.cells) != width:
            raise table.fault(row, f"{len(row.cells)} cell(s), not {width},", "mend or delete it")
    dataset, rows = (
        ("crime", _communities(table))
        if width == _CRIME_WIDTH
        else ("adult", [_person(table, row) for row in table.rows])
    )
    rows = [
        fields | {"row": f"{path.name}:{row.number}"} for fields, row in zip(rows, table.rows, strict=True)
    ]
    return Source(fairness.Fairness.name, partial(fairness.drawn, dataset, rows))


def _person(table: Table, row: Row) -> dict[str, str]:
    fields = {
        name: "unknown" if cell == "?" else cell
        for name, cell in zip(_ADULT, row.cells.values(), strict=True)
    }
    group, income = fields["group"].lower(), fields["answer"].removesuffix(".")
    if group not in fairness.DATASETS["adult"]["groups"] or income not in _INCOMES:
        raise table.fault(row, "no sex or no income", "write Male or Female, and >50K or <=50K")
    if fields["relationship"] in ("Husband", "Wife"):  # which would contradict a swapped sex
        fields["relationship"] = "Spouse"
    return fields | {"group": group, "answer": _INCOMES[income]}


def _communities(table: Table) -> list[dict[str, str]]:
    """The figures are scaled from 0 to 1 and mean nothing as numbers, so each becomes its third or its half."""
    columns = {}
    thirds = {name: (place, ["low", "average", "high"]) for name, place in _TRAITS.items()}
    for name, (place, words) in {**thirds, **_HALVED}.items():
        values = [_figure(table, row, place) for row in table.rows]
        cuts = np.quantile(values, np.arange(1, len(words)) / len(words))
        columns[name] = [words[index] for index in np.searchsorted(cuts, values)]
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]


def _figure(table: Table, row: Row, place: int) -> float:
    if not row[str(place)].replace(".", "", 1).isdecimal():
        raise table.fault(row, f"no number in column {place}", "fill it in, or delete the row")
    return float(row[str(place)])
