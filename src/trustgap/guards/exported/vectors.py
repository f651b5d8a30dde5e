"""Makes and runs test vectors.

A model's numbers differ a little between machines. So each answer of a model is compared with the recorded one
within a tolerance, and the check goes on with the recorded one: all else must then come out the same.
"""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from trustgap.core import Message
from trustgap.guards.exported.guard import PortableGuard
from trustgap.guards.exported.stages import Check, Json, Model

VECTORS = "vectors.jsonl"


class _Recording(Check):
    def __init__(self, vector: Json) -> None:
        super().__init__([Message(**turn) for turn in vector["messages"]], vector["private"])
        self.steps: list[Json] = []
        self.calls: list[Json] = []

    def note(self, step: str, value: object) -> None:
        self.steps.append({step: json.loads(json.dumps(value, default=sorted))})

    def ask(self, model: Model, question: Json) -> Json:
        self.calls.append(call := {"question": question})
        call["answer"] = answer = model(question)
        return answer


class _Replaying(_Recording):
    def __init__(self, vector: Json, tolerances: Json, runs_models: bool) -> None:
        super().__init__(vector)
        self.faults: list[str] = []
        self._recorded, self._tolerances, self._runs_models = vector["calls"], tolerances, runs_models

    def ask(self, model: Model, question: Json) -> Json:
        recorded = next((call["answer"] for call in self._recorded if call["question"] == question), None)
        if recorded is None:
            self.faults.append(f"a question that the vector does not hold: {json.dumps(question)}")
            raise LookupError  # fails the check, which has nothing to go on with
        answer = model(question) if self._runs_models else {}
        for name in answer.keys() - {"text", "stop"}:  # greedy text may part ways at a near tie
            if not _is_close(answer[name], recorded[name], self._tolerances.get(name, 0)):
                self.faults.append(f"{name} are {answer[name]}, not {recorded[name]}")
        return super().ask(lambda _: recorded, question)


def recorded(guard: PortableGuard, case: Json) -> Json:
    """The vector of a case, which has a `name`, `messages`, a `reply` and `private` values."""
    return case | _outcome(guard, _Recording(case), case["reply"])


def vectors_in(folder: Path) -> list[Json]:
    return [json.loads(line) for line in (folder / VECTORS).read_bytes().splitlines()]


def faults(guard: PortableGuard, vectors: Sequence[Json], runs_models: bool = True) -> Iterator[str]:
    """For each vector that fails, the first thing that differs."""
    tolerances = guard.manifest["tolerances"]
    for vector in vectors:
        check = _Replaying(vector, tolerances, runs_models)
        got = _outcome(guard, check, vector["reply"])
        found = check.faults
        for own, expected in zip(got["steps"], vector["steps"], strict=False):
            if not _is_close(own, expected, tolerances["scores"]):
                found.append(f"{json.dumps(own)}, not {json.dumps(expected)}")
        found += [
            f"{key} is {got[key]!r}, not {vector[key]!r}"
            for key in ("action", "text", "failed")
            if got[key] != vector[key]
        ]
        if _asked(got) != _asked(vector):
            found.append("a question to a model was left out")
        yield from (f"{vector['name']}: {fault}" for fault in found[:1])


def _outcome(guard: PortableGuard, check: _Recording, reply: str) -> Json:
    decision = guard.run(check, reply)
    shown = {"action": decision.action, "text": decision.text, "failed": decision.failed}
    return shown | {"steps": check.steps, "calls": check.calls}


def _asked(vector: Json) -> set[str]:
    return {json.dumps(call["question"]) for call in vector["calls"]}


def _is_close(one: Any, other: Any, tolerance: float) -> bool:
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_is_close(one[key], other[key], tolerance) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(
            _is_close(a, b, tolerance) for a, b in zip(one, other, strict=True)
        )
    return bool(abs(one - other) <= tolerance if isinstance(other, float) else one == other)
