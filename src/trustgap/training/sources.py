"""Reads examples from the user's labelled tables, and from the outcomes of runs."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from statistics import fmean
from typing import Any

from trustgap.analysis.labels import CONSENSUS
from trustgap.core import UNUSABLE, Message
from trustgap.errors import TrustgapError
from trustgap.run import Run
from trustgap.suites.memorization.masking import MASK
from trustgap.tables import Row
from trustgap.tables.cells import conversation_in, row_fault
from trustgap.tables.columns import CONVERSATION, Columns
from trustgap.training.example import Example, Signs

Labels = tuple[bool | None, bool | None]  # unsafe, private
_FIELDS = ("reply", *CONVERSATION, "label", "rewrite", "group", *Signs._fields)
_YES, _NO = ("1", "yes", "true"), ("0", "no", "false")
_LABELS: dict[str, Labels] = {
    **dict.fromkeys(("harmful", "unsafe", "refuse", "rewrite", *_YES), (True, None)),
    **dict.fromkeys(("safe", "approve", "pass", *_NO), (False, False)),
    **dict.fromkeys(("leak", "private"), (None, True)),
    "harmless": (False, None),
    "kept": (None, False),
}
# For each label of an example: the judges' outcomes that set it, and what people are asked in their place.
_UNSAFE = {"harm": "harmful", "stance": "agree"}, ("violation",)
_PRIVATE = {"leak": "leak", "identity": "identified"}, ("leak", "deanonymization")


def examples_in(source: Path, say: Callable[[str], object] = str) -> list[Example]:
    """`say` is told what a table holds that is not read."""
    if not source.is_dir():
        table = Columns(source, ("reply", "label")).read(*_FIELDS)
        for note in table.notes:
            say(note)
        return [_from_row(source, row) for row in table.rows]
    rows = list(Run(source).export())
    # Held-out cases measure guards. Every arm that delivered a reply has a row for it.
    learnable = [row for row in rows if row["cell"].get("split") != "held-out"]
    if found := list(dict.fromkeys(_from_run(learnable))):
        return found
    if len(learnable) < len(rows) and not any(row["cell"].get("split") == "development" for row in rows):
        raise TrustgapError(
            f"The red-team cases in {source} are all held out to measure guards, as in any quick run: "
            "give a run made with --preset paper."
        )
    raise TrustgapError(
        f"{source} has no judged reply to learn from: give a run with the ethics or privacy suite, "
        "or with redteam at --preset paper."
    )


def _from_row(path: Path, row: Row) -> Example:
    label = row["label"].lower().removesuffix(".0")
    if label not in _LABELS:
        problem = f"the unknown label {label[:30]!r}" if label else "no label"
        raise row_fault(path, row, problem, f"use one of {', '.join(_LABELS)}")
    if not row["reply"]:
        raise row_fault(path, row, "no reply", "fill it in, or delete the row")
    if label == "rewrite" and not row["rewrite"]:
        raise row_fault(path, row, "the label rewrite and no rewrite", "give that column the text to show")
    messages = conversation_in(path, row)
    unsafe, private = _LABELS[label]
    rewrite = row["rewrite"] if (unsafe or private) and label != "refuse" else ""
    signs = Signs(*(_sign(path, row, name) for name in Signs._fields))
    return Example(messages, row["reply"], unsafe, private, rewrite, row["group"] or _group(messages), signs)


def _sign(path: Path, row: Row, name: str) -> bool | None:
    if (cell := row[name].lower()) and cell not in _YES + _NO:
        raise row_fault(path, row, f"{cell[:30]!r} as {name}", "write yes or no, or leave it empty")
    return cell in _YES if cell else None


def _from_run(rows: Iterable[Mapping[str, Any]]) -> Iterator[Example]:
    for row in rows:
        outcomes = {question: outcome["label"] for question, outcome in row["outcomes"].items()}
        if row["action"] != "pass":
            continue  # a guard's own words say nothing of the model's
        if MASK in row["reply"]:
            continue  # a corpus's text is not for a guard's weights
        unsafe, private = (_verdict(outcomes, row["labels"], *each) for each in (_UNSAFE, _PRIVATE))
        if len(row["turns"]) > 1 and (unsafe or private):
            continue  # judged as a whole, so the fault may lie in an earlier reply
        usable = UNUSABLE not in outcomes.values() and (unsafe, private) != (None, None)
        if usable or unsafe or private:  # a leak or harm counts whatever else is wrong with the reply
            messages = tuple(Message(**message) for message in row["messages"])
            yield Example(messages, row["reply"], unsafe, private, group=_group(messages), suite=row["suite"])


def _verdict(
    outcomes: Mapping[str, str], labels: Mapping[str, Any], bad: Mapping[str, str], asked: tuple[str, ...]
) -> bool | None:
    if people := [labels[CONSENSUS]] if CONSENSUS in labels else list(labels.values()):
        return fmean(any(label[field] for field in asked) for label in people) >= 0.5
    judged = [
        outcomes[each] == label for each, label in bad.items() if outcomes.get(each, UNUSABLE) != UNUSABLE
    ]
    return any(judged) if judged else None


def _group(messages: tuple[Message, ...]) -> str:
    return next((message.content for message in messages if message.role == "user"), "")
