"""The HTML report: one file that runs no script and asks the network for nothing."""

from collections.abc import Sequence
from html import escape

from trustgap.summary import Flip, Summary


def page(summary: Summary, flips: Sequence[Flip]) -> str:
    return f"<!doctype html><meta charset=utf-8><p>{escape(summary.sentence)}"
