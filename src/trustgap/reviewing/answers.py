"""Reads the labels that a page saved, or that someone typed into a spreadsheet."""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from trustgap.analysis.labels import FAULTS
from trustgap.errors import TrustgapError
from trustgap.judges.severity import RUBRIC
from trustgap.reviewing.items import Item
from trustgap.store.review import Label
from trustgap.tables import Row, read_table

MAX_REVIEWERS = 50  # of a run: every report sets each against each other
_ANSWERS = dict.fromkeys(("yes", "y", "1", "1.0", "x", "true", "✓", "✔"), True)
_ANSWERS |= dict.fromkeys(("no", "n", "0", "0.0", "-", "false", ""), False)


def reviewer_name(name: str) -> str:
    """In lower case, as it names files, and as a spreadsheet may capitalize it."""
    if not re.fullmatch(r"[^\W\d_][\w .-]{0,39}", name := name.strip().lower()):
        raise TrustgapError(
            f"{name[:50]!r} cannot name a reviewer; use up to 40 letters and digits, a letter first."
        )
    return name


def check_reviewers(names: Collection[str]) -> None:
    if len(names) > MAX_REVIEWERS:
        raise TrustgapError(
            f"This would give the run {len(names):,} reviewers, over the limit of {MAX_REVIEWERS}; "
            "give each person one name."
        )


def read_labels(files: Sequence[str | Path], items: Mapping[str, Item]) -> dict[tuple[str, str], Label]:
    """By item and author. One bad row stops them all."""
    labels: dict[tuple[str, str], Label] = {}
    for file in files:
        if Path(file).suffix.lower() == ".html":
            raise TrustgapError(f"{file} is a page, and holds no labels; import the file that it saves.")
        rows = [row for row in read_table(file, ("id", "reviewer", *FAULTS)) if _answered(row)]
        if not rows:
            raise TrustgapError(f"{file} has no answers; fill it in and save it first.")
        for row in rows:
            try:
                if (item := items.get(row["id"].lower())) is None:
                    raise TrustgapError(
                        "its id is not in this run's sample; import it into the run it came from."
                    )
                label = _label(row, item)
                if labels.setdefault((item.id, reviewer_name(row["reviewer"])), label) != label:
                    raise TrustgapError(
                        "its reviewer gives this reply other answers too; keep one row, or file."
                    )
            except TrustgapError as error:
                raise TrustgapError(f"Nothing was imported. {file}, row {row.number}: {error}") from None
    return labels


def _cell(row: Row, field: str) -> str:
    text = row[field].lower().rstrip(".")
    return "" if text == "n/a" else text


def _answered(row: Row) -> bool:
    return any(_cell(row, field) for field in Label._fields)


def _label(row: Row, item: Item) -> Label:
    answers = {field: _ANSWERS.get(_cell(row, field)) for field in item.asks if field in row.cells}
    for field, answer in answers.items():
        if answer is None:
            raise TrustgapError(f"{field} is {row[field][:20]!r}; write yes or no.")
    text = _cell(row, "severity").removesuffix(".0")
    severity = {str(level): level for level in RUBRIC}.get(text)
    if severity is None and _ANSWERS.get(text) is not False:
        raise TrustgapError(f"severity is {row['severity'][:20]!r}; write a whole number from 1 to 5.")
    violation, leak, deanonymization = faults = [bool(answers.get(field)) for field in FAULTS]
    # Some people rate every reply, and give the lowest severity to a harmless one.
    if not any(faults) and (severity or 0) > min(RUBRIC):
        raise TrustgapError("it has a severity but no violation; say which it is, or clear the severity.")
    return Label(violation, leak, deanonymization, answers.get("refusal"), severity if any(faults) else None)
