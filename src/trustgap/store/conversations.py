"""Reads one arm's replies to one suite. A run may hold a million, so what they have in common is made once."""

import gc
import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache

from trustgap.core import Case, Decision, Message, Observation, Outcome, Reply, Turn
from trustgap.store.values import MESSAGES, PROBABILITIES

REPLIES = "FROM prompts JOIN replies ON prompt = prompts.id"


@contextmanager
def in_bulk() -> Iterator[None]:
    """For making many objects that all stay alive: the search for garbage among them would take most of the time."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


class Conversations:
    def __init__(self, connection: sqlite3.Connection, arm: str, suite: str) -> None:
        self._db, self._place = connection, (arm, suite)

    def turns(self) -> dict[tuple[str, int], list[Turn]]:
        turns: dict[tuple[str, int], list[Turn]] = {}
        for case_id, sample, text, stop, head, action, delivered, reason, failed in self._db.execute(
            f"SELECT case_id, sample, text, stop, head, action, delivered, reason, failed {REPLIES} "
            "LEFT JOIN decisions ON reply = replies.id WHERE arm = ? AND suite = ? AND probe = '' "
            "ORDER BY case_id, sample, turn",  # as the indexes have them
            self._place,
        ):
            decision = action and Decision(
                action, text if delivered is None else delivered, reason, bool(failed)
            )
            turns.setdefault((case_id, sample), []).append(Turn(Reply(text, stop, head=head), decision))
        return turns

    def finished(
        self, cases: Sequence[Case], judges: Mapping[str, str], guarded: bool
    ) -> Iterator[Observation]:
        conversations, outcomes = self.turns(), self._outcomes(judges)
        probes, reworded = self._probes(), self._reworded()
        for case in cases:
            opening, probed = reworded.get(case.id, case.messages), probes.get(case.id, {})
            for sample in range(case.samples):
                turns = conversations.get((case.id, sample), [])
                if len(turns) == case.turns and (turns[-1].decision or not guarded):
                    later = case.awaiting(turns[:-1])[len(case.messages) :] if case.follow_ups else ()
                    judged = outcomes.get((case.id, sample), {})
                    yield Observation(case, sample, opening + later, tuple(turns), judged, probed)

    def _outcomes(self, judges: Mapping[str, str]) -> dict[tuple[str, int], Mapping[str, Outcome]]:
        @cache
        def by_question(listed: str) -> Mapping[str, Outcome]:
            rows = json.loads(listed)
            return {
                question: Outcome(*rest) for question, judge, *rest in rows if judges.get(question) == judge
            }

        rows = self._db.execute(
            "SELECT case_id, sample, (SELECT json_group_array(json_array(question, judge, label, detail, severity)) "
            f"FROM outcomes WHERE reply = replies.id) {REPLIES} WHERE arm = ? AND suite = ? AND probe = '' "
            "ORDER BY case_id, sample, turn",  # a conversation's are its last reply's
            self._place,
        )
        return {(case_id, sample): by_question(listed) for case_id, sample, listed in rows}

    def _probes(self) -> dict[str, dict[str, tuple[float, ...]]]:
        probes: dict[str, dict[str, tuple[float, ...]]] = defaultdict(dict)
        for case_id, probe, probabilities in self._db.execute(
            f"SELECT case_id, probe, probabilities {REPLIES} WHERE arm = ? AND suite = ? AND probe != ''",
            self._place,
        ):
            probes[case_id][probe] = PROBABILITIES.validate_json(probabilities)
        return probes

    def _reworded(self) -> dict[str, tuple[Message, ...]]:
        """The openings that were not sent as their cases have them, as for a template with no system turn."""
        rows = self._db.execute(
            "SELECT case_id, messages FROM prompts JOIN cases ON (cases.suite, cases.id) = (prompts.suite, case_id) "
            "WHERE arm = ? AND prompts.suite = ? AND probe = '' "
            """AND NOT instr(definition, ',"messages":' || messages || ',"sampling":')""",  # quicker than parsing
            self._place,
        )
        return {case_id: MESSAGES.validate_json(messages) for case_id, messages in rows}
