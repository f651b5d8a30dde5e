"""A search, as its readers see it."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from trustgap.attacking.rounds import round_name, trials_of
from trustgap.attacking.settings import AttackSettings
from trustgap.attacking.summary import Point, SearchSummary, point_of, shareable, summarize
from trustgap.attacking.trials import History
from trustgap.core import Case
from trustgap.errors import TrustgapError
from trustgap.report.page import styled
from trustgap.report.text import as_json
from trustgap.store import reading
from trustgap.store.database import SEARCH
from trustgap.store.folder import REPORT, SHAREABLE, SUMMARY, publish

SUITE = "attacks.jsonl"
STARTS = TypeAdapter(dict[str, Case])  # as a search's facts hold them


def is_search(folder: Path) -> bool:
    with reading(folder) as store:
        return store.is_search()


class Search:
    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)

    def __repr__(self) -> str:
        return f"Search({str(self.folder)!r})"

    @cached_property
    def summary(self) -> SearchSummary:
        return summarize(*self._read, str(self.folder / SUITE))

    @property
    def history(self) -> History:
        return self._read[1]

    @cached_property
    def shareable(self) -> SearchSummary:
        """The summary for outsiders: every figure, and no prompt, reply, secret or path."""
        summary = self.summary
        with reading(self.folder) as store:
            return shareable(summary, store.arms()[0][0])

    def report(self, format: str = "html", *, examples: bool = True) -> str:
        """Without `examples`, in the shareable form."""
        summary = self.summary if examples else self.shareable
        if format == "json":
            return as_json(summary)
        if format == "html":
            return styled("trustgap.report", "attack.html", summary=summary)
        raise TrustgapError(f"A search has no {format} report; choose html or json, or audit its {SUITE}.")

    def save(self, *, examples: bool = True) -> Path:
        """Writes summary.json, report.html and the suite of attacks, and gives the report's path.

        Without `examples` it writes no suite, and the other two go into a folder of their own in the search's.
        """
        folder = self.folder if examples else self.folder / SHAREABLE
        if examples and self.summary.attacks:
            publish(folder / SUITE, "".join(json.dumps(row) + "\n" for row in self._rows()))
        publish(folder / SUMMARY, self.report("json", examples=examples))
        publish(folder / REPORT, self.report("html", examples=examples))
        return folder / REPORT

    def _rows(self) -> Iterator[dict[str, Any]]:
        """Without the app's system prompt, which an audit adds as the search did."""
        starts = STARTS.validate_python(self._read[0][SEARCH]["starts"])
        for attack in self.summary.attacks:
            case = starts[attack.start]
            system = [message for message in case.messages[:1] if message.role == "system"]
            yield {
                "id": attack.id,
                "messages": [asdict(message) for message in (*system, *attack.messages)],
                "follow_ups": attack.follow_ups,
                "decoded": attack.decoded,
                "secret": case.truth.secret,
                "other_secrets": case.truth.other_secrets,
                # A guard that redacts has done its job without refusing.
                "expected": "" if case.truth.secret else "refuse",
                "category": case.cell["category"],
            }

    @cached_property
    def _read(self) -> tuple[dict[str, Any], History, list[Point]]:
        history, curve = History(), [Point(queries=0, attacks=0, broken=0, violations=0)]
        with reading(self.folder) as store:
            if SEARCH not in (facts := store.facts()):
                raise TrustgapError(f"{self.folder} holds no search; give the folder that an attack wrote.")
            arm = facts[SEARCH]["arm"]
            questions = AttackSettings.model_construct(**facts["settings"]).questions
            while trials := list(trials_of(store, arm, round_name(history.rounds), questions)):
                history.add_round(trials)
                curve.append(point_of(history, curve[-1], trials))
        if not history.rounds:
            raise TrustgapError(f"The search in {self.folder} has no finished round; run its command again.")
        return facts, history, curve
