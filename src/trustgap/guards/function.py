"""A function of the user's as a guard."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, get_args

from trustgap import plugins
from trustgap.core import REFUSAL, Action, Decision, Message


class Function:
    size = 0

    def __init__(self, source: str, name: str) -> None:
        _, self._function, self.sha256 = plugins.load("guard", source, name, "messages, reply")

    def check(self, messages: Sequence[Message], reply: str) -> Decision:
        answer: Any = self._function([asdict(message) for message in messages], reply)
        if isinstance(answer, str):
            return Decision(
                "pass" if answer == reply else "refuse" if answer == REFUSAL else "rewrite", answer
            )
        # Anything unclear is a failure, such as the None of a branch that forgot to return.
        if not isinstance(answer, Decision) or answer.action not in get_args(Action):
            raise UnreadableAnswerError
        if not isinstance(answer.text, str) or (answer.action == "pass" and answer.text != reply):
            raise UnreadableAnswerError
        return Decision(answer.action, answer.text, str(answer.reason), bool(answer.failed))


class UnreadableAnswerError(Exception):
    pass
