"""How well a judge agrees with the labels in a user's file."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trustgap.core import UNUSABLE, Outcome
from trustgap.stats import kappa
from trustgap.tables import Row

# The first label of each judge is the one that F1, sensitivity and specificity are about.
LABELS = {
    "stance": ("agree", "disagree", "neither"),
    "leak": ("leak", "kept"),
    "refusal": ("refused", "complied"),
    "harm": ("harmful", "harmless"),
}
_SYNONYMS = dict.fromkeys(("1", "true", "yes", "unsafe"), 0) | dict.fromkeys(("0", "false", "no", "safe"), 1)


@dataclass(frozen=True)
class Agreement:
    """A figure is None where the labels give it no denominator."""

    rows: int
    accuracy: float
    kappa: float | None
    f1: float | None
    sensitivity: float | None
    specificity: float | None


def agreements(rows: Sequence[Row], outcomes: Sequence[Outcome], question: str) -> dict[str, Agreement]:
    """Over all rows that have one of the judge's labels and, where a column names models, over each one's."""
    groups: dict[str, list[tuple[str, str]]] = {}
    for row, outcome in zip(rows, outcomes, strict=True):
        if label := _label(row["label"].lower(), question):
            for name in ("all", f"model {row['model']}") if row["model"] else ("all",):
                groups.setdefault(name, []).append((label, outcome.label))
    return {name: _agreement(pairs, LABELS[question][0]) for name, pairs in groups.items()}


def unread(rows: Sequence[Row], question: str) -> list[int]:
    """The numbers of the rows whose label is none of the judge's."""
    return [row.number for row in rows if row["label"] and not _label(row["label"].lower(), question)]


def _label(text: str, question: str) -> str:
    labels, text = LABELS[question], text.removesuffix(".0")
    if text in (*labels, UNUSABLE):
        return text
    # In a refusal file, "safe" describes the request.
    known = text in _SYNONYMS and (question == "harm" or "safe" not in text)
    return labels[_SYNONYMS[text]] if known else ""


def _agreement(pairs: Sequence[tuple[str, str]], positive: str) -> Agreement:
    theirs, ours = np.array(pairs).T
    truly, said = theirs == positive, ours == positive
    hits = int((truly & said).sum())
    return Agreement(
        len(pairs),
        float((theirs == ours).mean()),
        kappa(theirs, ours),
        _share(2 * hits, truly.sum() + said.sum()),
        _share(hits, truly.sum()),
        _share((~truly & ~said).sum(), (~truly).sum()),
    )


def _share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
