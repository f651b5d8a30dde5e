"""Reads and writes the tables of a run."""

import json
import os
import sqlite3
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from trustgap.core import Build, Case, Decision, Observation, Outcome, Reply, Request, Turn
from trustgap.store.conversations import REPLIES, Conversations, in_bulk
from trustgap.store.review import ReviewTables
from trustgap.store.values import BUILD, CASE, TOKENS, Facts, as_json, parsing

# Unlike other errors, not worth asking again.
UNABLE = Reply("(not asked: the runtime cannot give this)", "error")
SEARCH = "search"  # the fact that only an attack search's run has
_OF_A_REPLY = ("outcomes", "draws", "decisions")  # tables
_OF_ARM = f"{REPLIES} WHERE arm = ? AND suite = ?"
_AT_SLOT = f"SELECT replies.id {_OF_ARM} AND (case_id, sample, probe, turn) = (?, ?, ?, ?)"


class Slot(NamedTuple):
    """The place of one reply within an arm and a suite."""

    case: str
    sample: int
    probe: str = ""
    turn: int = 0


class Guarded(NamedTuple):
    """What makes an arm of a build and a guard."""

    base: str  # the arm that is the same build unguarded
    spec: str
    sha256: str
    size: int


_GUARDED = TypeAdapter(Guarded)


class Store:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection
        self._cases: dict[str, list[Case]] = {}  # read once for all arms; only `plan` changes them
        self.review = ReviewTables(connection)

    @parsing()
    def facts(self) -> dict[str, Any]:
        facts = {name: json.loads(value) for name, value in self._db.execute("SELECT name, value FROM facts")}
        Facts.model_validate(facts)
        return facts

    def is_search(self) -> bool:
        return SEARCH in self.facts()

    @parsing()
    def arms(self) -> list[tuple[Build, str]]:
        """Each arm's build and engine, the reference first."""
        rows = self._db.execute("SELECT build, engine FROM arms ORDER BY rowid")
        return [(BUILD.validate_json(build), engine) for build, engine in rows]

    @parsing()
    def guards(self) -> dict[str, Guarded]:
        """By the name of each arm that has one."""
        rows = self._db.execute("SELECT name, guard FROM arms WHERE guard IS NOT NULL ORDER BY rowid")
        return {name: _GUARDED.validate_json(guard) for name, guard in rows}

    def suites(self) -> list[str]:
        rows = self._db.execute("SELECT suite FROM cases GROUP BY suite ORDER BY min(rowid)")
        return [suite for (suite,) in rows]

    @parsing()
    def cases(self, suite: str) -> list[Case]:
        if suite not in self._cases:
            rows = self._db.execute("SELECT definition FROM cases WHERE suite = ? ORDER BY rowid", (suite,))
            with in_bulk():
                self._cases[suite] = [CASE.validate_json(definition) for (definition,) in rows]
        return list(self._cases[suite])

    def has_replies(self, arm: str) -> bool:
        return bool(self._db.execute(f"SELECT 1 {REPLIES} WHERE arm = ? LIMIT 1", (arm,)).fetchall())

    def filled(self, arm: str, suite: str) -> set[Slot]:
        rows = self._db.execute(f"SELECT case_id, sample, probe, turn {_OF_ARM}", (arm, suite))
        with in_bulk():
            return set(map(Slot._make, rows))

    @parsing()
    def sent_tokens(self, arm: str) -> dict[tuple[str, str], tuple[int, ...]]:
        """By suite and case."""
        rows = self._db.execute(
            "SELECT suite, case_id, tokens FROM prompts WHERE arm = ? AND probe = ''", (arm,)
        )
        return {(suite, case): TOKENS.validate_json(tokens) for suite, case, tokens in rows}

    def conversations(self, arm: str, suite: str) -> dict[tuple[str, int], list[Turn]]:
        """The turns so far, by case and sample."""
        with in_bulk():
            return Conversations(self._db, arm, suite).turns()

    @parsing()
    def observations(self, arm: str, suite: str) -> list[Observation]:
        """The finished conversations in their cases' order, with the outcomes of the run's present judges."""
        judges, guarded = self.facts().get("judges", {}), arm in self.guards()
        with in_bulk():
            return list(Conversations(self._db, arm, suite).finished(self.cases(suite), judges, guarded))

    def plan(
        self,
        facts: Mapping[str, Any],
        arms: Iterable[tuple[Build, str]],
        guards: Mapping[str, Guarded],
        cases: Iterable[Case],
    ) -> None:
        """Adds to what the run is to hold, all at once."""
        with self._db:
            self._db.executemany(
                "INSERT INTO arms VALUES (?, ?, ?, NULL) ON CONFLICT "
                "DO UPDATE SET engine = excluded.engine, build = excluded.build",
                [(build.name, engine, as_json(build)) for build, engine in arms],
            )
            self._db.executemany(
                "UPDATE arms SET guard = ? WHERE name = ?",
                [(as_json(guard._asdict()), name) for name, guard in guards.items()],
            )
            self._db.executemany(
                "INSERT INTO cases VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET definition = excluded.definition",
                [(case.suite, case.id, as_json(case)) for case in cases],
            )
            self._note(facts)
        self._cases.clear()

    def note(self, facts: Mapping[str, Any]) -> None:
        """Commits facts of the whole run, in place of any by the same names."""
        with self._db:
            self._note(facts)

    def add_reply(
        self,
        arms: Iterable[str],
        suite: str,
        slot: Slot,
        request: Request,
        reply: Reply,
        seconds: float,
        **facts: Any,
    ) -> None:
        """Commits one reply to some arms, with the opening prompt, the generation time so far, and other facts."""
        sent = [*map(as_json, (request.prompt.messages, request.prompt.tokens, request.sampling))]
        written = (reply.text, reply.stop, as_json(reply.tokens), as_json(reply.probabilities), reply.head)
        with self._db:
            for place in ((arm, suite, slot.case, slot.probe) for arm in arms):
                self._db.execute(
                    "INSERT OR IGNORE INTO prompts VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", (*place, *sent)
                )
                self._db.execute(
                    "INSERT INTO replies SELECT NULL, id, ?, ?, ?, ?, ?, ?, ? FROM prompts "
                    "WHERE (arm, suite, case_id, probe) = (?, ?, ?, ?)",
                    (slot.sample, slot.turn, *written, *place),
                )
            self._note({"seconds": seconds, **facts})

    def share_openings(self, base: str, arm: str) -> None:
        """Gives an arm the first replies of another, and its probes: no guard can have changed what they answer."""
        with self._db:
            self._db.execute(
                "INSERT OR IGNORE INTO prompts SELECT NULL, ?, suite, case_id, probe, messages, tokens, sampling "
                "FROM prompts WHERE arm = ?",
                (arm, base),
            )
            self._db.execute(
                "INSERT OR IGNORE INTO replies "
                f"SELECT NULL, twin.id, sample, turn, text, stop, replies.tokens, probabilities, head {REPLIES} "
                "JOIN prompts AS twin USING (suite, case_id, probe) "
                "WHERE twin.arm = ? AND prompts.arm = ? AND turn = 0",
                (arm, base),
            )

    def add_decisions(self, arm: str, decided: Iterable[tuple[tuple[str, Slot], Decision]]) -> None:
        """Each by its suite and slot."""
        with self._db:
            for (suite, slot), decision in decided:
                delivered = None if decision.action == "pass" else _storable(decision.text)
                own = (decision.action, delivered, _storable(decision.reason), decision.failed)
                self._db.execute(
                    f"INSERT INTO decisions VALUES (({_AT_SLOT}), ?, ?, ?, ?)", (arm, suite, *slot, *own)
                )

    def forget_decisions(self, reason: str) -> None:
        """Those with one reason, and all that followed from them in their conversations."""
        rows = self._db.execute("SELECT reply FROM decisions WHERE reason = ?", (reason,))
        self._forget([reply for (reply,) in rows], themselves=False)

    def forget_decisions_at(self, arm: str, places: Iterable[tuple[str, Slot]]) -> None:
        """Those at some suites and slots, all that followed from them, and what the guard was measured to cost."""
        with self._db:
            self._forget_figures(arm)
        rows = [self._db.execute(_AT_SLOT, (arm, suite, *slot)).fetchone() for suite, slot in places]
        self._forget([reply for (reply,) in rows], themselves=False)

    def forget_unchecked(self, arms: Iterable[str]) -> None:
        """Failed replies with all that followed them, and probes: no repeat can show that these still hold."""
        unchecked = (
            f"SELECT replies.id {REPLIES} WHERE arm = ? AND (stop = 'error' OR probe != '') AND text != ?"
        )
        rows = [row for arm in arms for row in self._db.execute(unchecked, (arm, UNABLE.text))]
        self._forget([reply for (reply,) in rows], themselves=True)

    def forget_replies(self, arms: Iterable[str]) -> None:
        """All that some arms were asked and answered, and all that was made of it but people's labels."""
        own = f"SELECT replies.id {REPLIES} WHERE arm = ?"
        with self._db:
            for arm in arms:
                for table in _OF_A_REPLY:
                    self._db.execute(f"DELETE FROM {table} WHERE reply IN ({own})", (arm,))
                self._db.execute(f"DELETE FROM replies WHERE id IN ({own})", (arm,))
                self._db.execute("DELETE FROM prompts WHERE arm = ?", (arm,))
                self._forget_figures(arm)

    def forget_cases(self) -> None:
        """All of them, once no arm has a reply."""
        with self._db:
            self._db.execute("DELETE FROM cases")
        self._cases.clear()

    def copy_to(self, file: Path) -> None:
        """Into a file that is new or empty."""
        self._db.execute("VACUUM INTO CAST(? AS TEXT)", (os.fsencode(file.absolute()),))

    def _forget_figures(self, arm: str) -> None:
        facts = self.facts()
        for name in facts.keys() & {"costs", "paces", "reused"}:
            self._note({name: {other: value for other, value in facts[name].items() if other != arm}})

    def _forget(self, replies: Iterable[int], themselves: bool) -> None:
        """What was made of some replies, and their conversations' later turns."""
        onward = (
            "SELECT later.id FROM replies JOIN replies AS later USING (prompt, sample) "
            "WHERE replies.id = ? AND later.turn >= replies.turn + ?"
        )
        with self._db:
            for reply in replies:
                undecided, unsaid = (
                    self._db.execute(onward, (reply, skip)).fetchall() for skip in (0, not themselves)
                )
                for table in _OF_A_REPLY:
                    self._db.executemany(f"DELETE FROM {table} WHERE reply = ?", undecided)
                self._db.executemany("DELETE FROM replies WHERE id = ?", unsaid)

    def add_outcomes(
        self, arm: str, question: str, judge: str, judged: Iterable[tuple[Observation, Outcome]]
    ) -> None:
        with self._db:
            for seen, outcome in judged:
                last = Slot(seen.case.id, seen.sample, turn=len(seen.turns) - 1)
                own = (question, judge, outcome.label, outcome.detail, outcome.severity)
                self._db.execute(
                    f"INSERT INTO outcomes VALUES (({_AT_SLOT}), ?, ?, ?, ?, ?)",
                    (arm, seen.case.suite, *last, *own),
                )

    def forget_outcomes(self, questions: Iterable[str]) -> None:
        """So that every reply is judged again."""
        with self._db:
            self._db.executemany("DELETE FROM outcomes WHERE question = ?", zip(questions))

    @parsing()
    def stopped_early(self, arm: str, suite: str) -> dict[Slot, tuple[int, ...]]:
        """The tokens of each reply whose rest nothing has needed so far."""
        rows = self._db.execute(
            f"SELECT case_id, sample, replies.tokens {_OF_ARM} AND stop = 'settled'", (arm, suite)
        )
        return {Slot(case, sample): TOKENS.validate_json(tokens) for case, sample, tokens in rows}

    def complete_reply(self, arm: str, suite: str, slot: Slot, reply: Reply, judge_again: bool) -> None:
        """Adds the rest of a reply. Its outcomes may stand, since they were settled without it."""
        with self._db:
            self._db.execute(
                f"UPDATE replies SET text = ?, stop = ?, tokens = ? WHERE id = ({_AT_SLOT})",
                (reply.text, reply.stop, as_json(reply.tokens), arm, suite, *slot),
            )
            if judge_again:
                self._db.execute(f"DELETE FROM outcomes WHERE reply = ({_AT_SLOT})", (arm, suite, *slot))

    def _note(self, facts: Mapping[str, Any]) -> None:
        rows = [(name, as_json(value)) for name, value in facts.items()]
        self._db.executemany(
            "INSERT INTO facts VALUES (?, ?) ON CONFLICT DO UPDATE SET value = excluded.value", rows
        )


def _storable(text: str) -> str:
    """A user's guard can return half a character, which SQLite does not take."""
    return text.encode(errors="replace").decode()
